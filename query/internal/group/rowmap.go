package group

import (
	"math/bits"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/memory"
)

// rowMap numbers whole tuples, each held as a word for every column and one with a bit for every NULL.
type rowMap struct {
	width int
	count int
	words []int64
	slots slots
}

func (m *rowMap) bytes() int64 { return 8 * int64(cap(m.words)+len(m.slots)) }

// byRows numbers n rows through the table's rowMap.
func (f *Finder) byRows(keys []*column.Vector, n int, grow bool) {
	m := f.table.rows
	f.tuples = memory.Resize(f.budget, f.tuples, n*m.width)
	for row := range n {
		f.tuples[(row+1)*m.width-1] = 0
	}
	for i, key := range keys {
		var words []int64
		if key.Type == column.String {
			// An unknown string's -1 is in no tuple.
			words = f.scratch(n)
			for row, id := range f.column(i, key, n, grow) {
				words[row] = int64(id)
			}
		} else {
			words = f.words(key)
		}
		for row, word := range words[:n] {
			f.tuples[row*m.width+i] = word
		}
		for row, null := range key.Nulls[:min(n, len(key.Nulls))] {
			if null != 0 {
				f.tuples[row*m.width+i] = 0
				f.tuples[(row+1)*m.width-1] |= 1 << i
			}
		}
	}
	for from := 0; from < n; from += probeRows {
		to := min(from+probeRows, n)
		f.probe(f.tuples[from*m.width:to*m.width], f.ids[from:to], grow)
	}
}

func (f *Finder) probe(tuples []int64, ids []int32, grow bool) {
	m := f.table.rows
	if grow {
		m.slots, m.words = m.slots.withRoom(m.count+len(ids)), withRoom(m.words, len(tuples))
	}
	f.hashes = column.Resize(f.hashes, len(ids))
	for row := range ids {
		var hash uint64
		for _, word := range tuples[row*m.width:][:m.width] {
			high, low := bits.Mul64(hash^uint64(word), goldenRatio)
			hash = high ^ low + goldenRatio
		}
		f.hashes[row] = hash
	}
	f.touched = m.slots.touch(f.hashes)
	for row, hash := range f.hashes {
		tuple, at := tuples[row*m.width:][:m.width], m.slots.first(hash)
		for slot := m.slots[at]; slot != 0; slot = m.slots[at] {
			if (slot^hash)>>32 == 0 && slices.Equal(m.words[int(int32(slot)-1)*m.width:][:m.width], tuple) {
				break
			}
			at = m.slots.next(at)
		}
		if m.slots[at] == 0 && grow {
			m.slots[at], m.words = newSlot(hash, m.count), append(m.words, tuple...)
			m.count++
		}
		ids[row] = int32(m.slots[at]) - 1
	}
}
