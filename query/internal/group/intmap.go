package group

import "math/bits"

// intMap numbers 64-bit keys from 0. Small keys index an array, which suits
// codes and dense ids; the rest are hashed with linear probing.
type intMap struct {
	count  int32
	direct []int32 // id + 1
	hashed []intEntry
	filled int
	shift  uint8
}

type intEntry struct {
	key uint64
	id  int32 // + 1
}

const goldenRatio = 0x9e3779b97f4a7c15

// ids writes the id of each key. An unknown key gets a new one, or -1 unless grow is set.
func (m *intMap) ids(keys []int64, out []int32, grow bool) {
	out = out[:len(keys)]
	direct := m.direct
	for i, signed := range keys {
		key, id := uint64(signed), int32(0)
		if key < uint64(len(direct)) {
			id = direct[key]
		} else if len(m.hashed) > 0 {
			id = m.probe(key).id
		}
		if id == 0 && grow {
			id = m.add(key)
			direct = m.direct
		}
		out[i] = id - 1
	}
}

func (m *intMap) probe(key uint64) *intEntry {
	for at := key * goldenRatio >> (m.shift & 63); ; at = (at + 1) & uint64(len(m.hashed)-1) {
		if entry := &m.hashed[at]; entry.key == key || entry.id == 0 {
			return entry
		}
	}
}

func (m *intMap) add(key uint64) int32 {
	if key >= uint64(len(m.direct)) && key < 8*uint64(m.count)+4096 {
		m.direct = append(m.direct, make([]int32, 1<<bits.Len64(key|63)-len(m.direct))...)
		m.rehash(len(m.hashed))
	}
	m.count++
	m.place(key, m.count)
	return m.count
}

func (m *intMap) place(key uint64, id int32) {
	if key < uint64(len(m.direct)) {
		m.direct[key] = id
		return
	}
	// A sparse table has few collisions, and so few mispredicted branches.
	if size := len(m.hashed); 2*m.filled >= size || size < 4096 && 8*m.filled >= size {
		m.rehash(max(2*size, 128))
	}
	m.filled++
	*m.probe(key) = intEntry{key, id}
}

func (m *intMap) rehash(size int) {
	old := m.hashed
	m.hashed, m.filled, m.shift = make([]intEntry, size), 0, uint8(65-bits.Len(uint(size)))
	for _, entry := range old {
		if entry.id != 0 {
			m.place(entry.key, entry.id)
		}
	}
}

func (m *intMap) bytes() int64 { return int64(4*len(m.direct) + 16*len(m.hashed)) }
