package codec

import (
	"encoding/binary"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
)

// The numbers are written to files and must not change.
const (
	formPacked = iota
	formDelta
	formLookup
	formRuns
	formSparse
	formDecimal
	formCompressed
)

const (
	// maxDepth bounds how far forms nest: at this depth words are packed.
	maxDepth = 4
	// Fewer words than minShaped cannot repay the fields of a further form.
	minShaped = 16
	// probes is how many words are looked at to see whether a form is worth a pass.
	probes    = 32
	maxLookup = 256
)

// workspace holds what a form sets aside at one depth.
type workspace struct{ words, rows, values []int64 }

// sized makes *buffer n long, with any content, and returns it.
func sized[T any](buffer *[]T, n int) []T {
	*buffer = column.Resize(*buffer, n)
	return *buffer
}

// Encoder holds memory for reuse. Its output depends on its input alone.
type Encoder struct {
	depths      [maxDepth]workspace
	words       []int64
	flags       []uint8
	plain, text []byte
}

// run is words on their way to a form.
type run struct {
	words  []int64
	floats bool // the words are the bits of floats
	depth  int
}

func (r run) nested(words []int64) run { return run{words, r.floats, r.depth + 1} }
func (r run) counts(words []int64) run { return run{words, false, r.depth + 1} }

// appendWords takes the first form that clearly beats packing, trying them in
// the order of their decoding speed.
func (e *Encoder) appendWords(out []byte, r run) []byte {
	if len(r.words) == 0 {
		return out
	}
	f := frameOf(r.words)
	if f.width == 0 || len(r.words) < minShaped || r.depth == maxDepth {
		return appendPacked(out, r.words, f)
	}
	for _, try := range [...]func([]byte, run, frame) []byte{e.tryRuns, e.trySparse, e.tryDelta, e.tryLookup, e.tryDecimal, e.tryCompressed} {
		if shaped := try(out, r, f); shaped != nil {
			return shaped
		}
	}
	return appendPacked(out, r.words, f)
}

// worthwhile reports whether a form of this many bits saves a quarter.
func worthwhile(size int, r run, f frame) bool { return 4*size <= 3*len(r.words)*f.width }

func rowBits(r run) int { return bits.Len(uint(len(r.words) - 1)) }

// probeStride is odd so that it does not fall in step with a pattern of 2ⁿ rows.
func probeStride(r run) int { return len(r.words)/probes | 1 }

func one(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

func (e *Encoder) tryRuns(out []byte, r run, f frame) []byte {
	limit := len(r.words) / 16 // shorter runs mispredict too many branches
	space := &e.depths[r.depth]
	values, lengths := sized(&space.values, limit+1), sized(&space.rows, limit+1)
	n, previous := 0, r.words[0]
	for i, w := range r.words {
		values[n], lengths[n] = previous, int64(i)
		if n += one(w != previous); n >= limit {
			return nil
		}
		previous = w
	}
	values[n], lengths[n] = previous, int64(len(r.words))
	for i := n; i > 0; i-- {
		lengths[i] -= lengths[i-1]
	}
	if n++; !worthwhile(n*(f.width+rowBits(r)), r, f) {
		return nil
	}
	out = e.appendWords(AppendCount(append(out, formRuns), n), r.nested(values[:n]))
	return e.appendWords(out, r.counts(lengths[:n]))
}

func (e *Encoder) trySparse(out []byte, r run, f frame) []byte {
	var common int64
	for i, lead := 0, 0; i < len(r.words); i += probeStride(r) { // a majority vote
		if lead == 0 {
			common = r.words[i]
		}
		lead += 2*one(r.words[i] == common) - 1
	}
	limit := len(r.words) / 4
	space := &e.depths[r.depth]
	rows, values := sized(&space.rows, limit+1), sized(&space.values, limit+1)
	n := 0
	for i, w := range r.words {
		rows[n], values[n] = int64(i), w
		if n += one(w != common); n > limit {
			return nil
		}
	}
	if !worthwhile(n*(f.width+rowBits(r)), r, f) {
		return nil
	}
	out = binary.AppendVarint(append(out, formSparse), common)
	return e.appendPatches(out, rows[:n], r.nested(values[:n]))
}

func (e *Encoder) appendPatches(out []byte, rows []int64, values run) []byte {
	out = AppendCount(out, len(rows))
	if len(rows) == 0 {
		return out
	}
	return e.appendWords(appendPacked(out, rows, frameOf(rows)), values)
}

func (e *Encoder) tryDelta(out []byte, r run, f frame) []byte {
	if r.floats {
		return nil
	}
	for i := 1; i < len(r.words); i += probeStride(r) {
		if gap := r.words[i] - r.words[i-1]; uint64(max(gap, -gap)) > uint64(f.top-f.base)/8 {
			return nil
		}
	}
	gaps := sized(&e.depths[r.depth].words, len(r.words)-1)
	for i, w := range r.words[1:] {
		gaps[i] = w - r.words[i]
	}
	shaped := e.appendWords(binary.AppendVarint(append(out, formDelta), r.words[0]), r.counts(gaps))
	if !worthwhile(8*(len(shaped)-len(out)), r, f) {
		return nil
	}
	return shaped
}

func (e *Encoder) tryLookup(out []byte, r run, f frame) []byte {
	if f.width <= 4 {
		return nil
	}
	// Places must be half as wide as the words, to pay for a second pass.
	limit := min(maxLookup, 1<<min(8, f.width/2), len(r.words)/4)
	space := &e.depths[r.depth]
	table, places := sized(&space.values, limit)[:0], sized(&space.words, len(r.words))
	var slots [1 << 10]uint16 // a place plus one
	for i, w := range r.words {
		slot := uint64(w) * 0x9e3779b97f4a7c15 >> 54
		for slots[slot] != 0 && table[slots[slot]-1] != w {
			slot = (slot + 1) % uint64(len(slots))
		}
		if slots[slot] == 0 {
			if len(table) == limit {
				return nil
			}
			table = append(table, w)
			slots[slot] = uint16(len(table))
		}
		places[i] = int64(slots[slot] - 1)
	}
	out = e.appendWords(AppendCount(append(out, formLookup), len(table)), r.nested(table))
	return appendPacked(out, places, frame{step: 1, width: bits.Len(uint(len(table) - 1))})
}

func (e *Encoder) tryCompressed(out []byte, r run, f frame) []byte {
	if !r.floats || f.width <= 32 {
		return nil
	}
	e.plain = appendPacked(e.plain[:0], r.words, frame{step: 1, width: 64})
	shaped := appendCompressed(append(out, formCompressed), e.plain)
	// zstd decodes many times slower than packing, so it must halve the size.
	if 2*(len(shaped)-len(out)) > packedBytes(len(r.words), f.width) {
		return nil
	}
	return shaped
}
