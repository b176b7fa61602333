package group

import (
	"hash/maphash"

	"github.com/glimpse/glimpse/blobs/column"
)

// slots is an open-addressed table of ids. A slot has 32 bits of a hash above id + 1, or is 0.
type slots []uint64

// first returns where probing for a hash, or for a slot that holds it, starts.
func (s slots) first(hash uint64) int { return int(hash >> 32 * uint64(len(s)) >> 32) }

func (s slots) next(at int) int { return (at + 1) & (len(s) - 1) }

func newSlot(hash uint64, id int) uint64 { return hash>>32<<32 | uint64(id+1) }

// withRoom returns a table with the same entries that can take this many in all.
func (s slots) withRoom(entries int) slots {
	size := max(len(s), 64)
	for 8*entries > 5*size {
		size *= 2
	}
	if size == len(s) {
		return s
	}
	larger := make(slots, size)
	for _, slot := range s {
		if slot != 0 {
			at := larger.first(slot)
			for larger[at] != 0 {
				at = larger.next(at)
			}
			larger[at] = slot
		}
	}
	return larger
}

// touch reads where each hash starts. Unlike probes these reads do not wait for each other, so their cache misses overlap.
func (s slots) touch(hashes []uint64) (sum uint64) {
	if len(s) > 1<<15 {
		for _, hash := range hashes {
			sum += s[s.first(hash)]
		}
	}
	return sum
}

// probeRows is how many rows are touched and then probed at a time: few enough to stay in the cache.
const probeRows = 256

// textMap numbers strings. Each is in dict once, with its id for a code.
type textMap struct {
	dict  *column.Dict
	slots slots
}

var textSeed = maphash.MakeSeed()

func (m *textMap) id(text string, hash uint64, grow bool) int32 {
	at := m.slots.first(hash)
	for ; m.slots[at] != 0; at = m.slots.next(at) {
		if slot := m.slots[at]; (slot^hash)>>32 == 0 && m.dict.At(uint32(slot)-1) == text {
			return int32(slot) - 1
		}
	}
	if !grow {
		return -1
	}
	m.slots[at] = newSlot(hash, m.dict.Len())
	return int32(m.dict.Add(text))
}

// memo remembers the id of each code of a dictionary, plus 2; 0 is unknown.
type memo struct {
	dict *column.Dict
	ids  []int32
}

// strings writes the id of each code, or -1 for an unknown one unless grow is set.
func (f *Finder) strings(i int, dict *column.Dict, codes []uint32, out []int32, grow bool) {
	m := &f.memos[i]
	if m.dict != dict {
		m.dict, m.ids = dict, m.ids[:0]
	}
	m.ids = append(m.ids, make([]int32, dict.Len()-len(m.ids))...)
	known, out := m.ids, out[:len(codes)]
	for row, code := range codes {
		if known[code] == 0 {
			f.learn(&f.table.columns[i].texts, m, codes[row:min(row+probeRows, len(codes))], grow)
		}
		out[row] = known[code] - 2
	}
}

// learn looks up the codes that a memo lacks.
func (f *Finder) learn(texts *textMap, m *memo, codes []uint32, grow bool) {
	const listed = -1
	unknown, hashes := f.unknown[:0], f.hashes[:0]
	for _, code := range codes {
		if m.ids[code] == 0 {
			m.ids[code], unknown, hashes = listed, append(unknown, code), append(hashes, maphash.String(textSeed, m.dict.At(code)))
		}
	}
	if grow {
		texts.slots = texts.slots.withRoom(texts.dict.Len() + len(unknown))
	}
	f.unknown, f.hashes, f.touched = unknown, hashes, texts.slots.touch(hashes)
	for i, code := range unknown {
		m.ids[code] = texts.id(m.dict.At(code), hashes[i], grow) + 2
	}
}
