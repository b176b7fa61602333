package colfile

import (
	"fmt"
	"hash/maphash"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/internal/codec"
)

const (
	// A memo keeps its dictionary alive, so only the latest few are held. Parallel
	// readers take turns with one dictionary each. The bytes are for all columns.
	maxMemos      = 32
	allMemosBytes = 8 << 20
	// Hashing one string costs about as much as clearing this many memo entries.
	entriesPerHash = 32
	lookupBatch    = 64
)

// stringCoder gives a column's strings their codes: in the file's dictionary
// until a block takes that past its cap, and from that block on in each block's own.
type stringCoder struct {
	entries      interner
	settled      int    // entries that finished blocks use
	settledBytes int64  // of those entries
	encodedDict  []byte // the file's dictionary, once it is closed
	maxBytes     int64  // that the file's dictionary may have after the open block
	memos        []*memo
	memoBytes    int64 // the most that they hold
}

// memo remembers the file's codes for those of one incoming dictionary.
type memo struct {
	dict  *column.Dict
	codes []uint32 // plus one; 0 for an entry not yet seen
	rows  int
	bytes int64 // of dict when last seen: its owner may be adding to it now
}

// appendCodes appends a code for each row of v, and 0 for a NULL.
func (s *stringCoder) appendCodes(codes []uint32, v *column.Vector) ([]uint32, error) {
	start := len(codes)
	codes = slices.Grow(codes, len(v.Codes))[:start+len(v.Codes)]
	added, known, nulls := codes[start:], s.recall(v), v.Nulls
	unknown := make([]int, 0, lookupBatch)
	for i, code := range v.Codes {
		switch {
		case i < len(nulls) && nulls[i] != 0:
			added[i] = 0
		case uint(code) < uint(len(known)) && known[code] != 0:
			added[i] = known[code] - 1
		case v.Dict == nil || uint(code) >= uint(v.Dict.Len()):
			return nil, fmt.Errorf("code %d is not in its dictionary", code)
		default:
			if unknown = append(unknown, i); len(unknown) < lookupBatch {
				continue
			}
			if err := s.lookUp(v, unknown, added, known); err != nil {
				return nil, err
			}
			unknown = unknown[:0]
		}
	}
	return codes, s.lookUp(v, unknown, added, known)
}

// lookUp finds the codes of some rows by their text. Each step is a loop of its
// own, so that the rows' cache misses overlap.
func (s *stringCoder) lookUp(v *column.Vector, rows []int, codes, known []uint32) error {
	var (
		texts, guesses [lookupBatch]string
		slots          [lookupBatch]slot
	)
	for i, row := range rows {
		texts[i] = v.Dict.At(v.Codes[row])
		slots[i].hash = hashOf(texts[i])
	}
	if table := s.entries.slots; len(table) > 0 {
		for i := range rows {
			slots[i].code = table[slots[i].hash&uint32(len(table)-1)].code
		}
	}
	for i := range rows {
		if slots[i].code != 0 {
			guesses[i] = s.entries.dict.At(slots[i].code - 1)
		}
	}
	for i := range rows {
		if guesses[i] != texts[i] {
			slots[i].code = 0
		}
	}
	for i, row := range rows {
		if slots[i].code == 0 {
			slots[i].code = s.entries.code(texts[i], slots[i].hash) + 1
			if s.entries.dict.Bytes() > codec.MaxTextBytes {
				return fmt.Errorf("a value is too long: the limit is about %d MiB", codec.MaxTextBytes>>20)
			}
		}
		if codes[row] = slots[i].code - 1; int(v.Codes[row]) < len(known) {
			known[v.Codes[row]] = slots[i].code
		}
	}
	return nil
}

// recall returns the memo for v's dictionary. It stays short of the dictionary
// until enough rows have come to pay for it.
func (s *stringCoder) recall(v *column.Vector) []uint32 {
	if v.Dict == nil {
		return nil
	}
	var m *memo
	if at := slices.IndexFunc(s.memos, func(m *memo) bool { return m.dict == v.Dict }); at >= 0 {
		m = s.memos[at]
		s.memos = slices.Delete(s.memos, at, at+1)
	} else {
		m = &memo{dict: v.Dict}
		s.forgetOldest()
	}
	s.memos, m.bytes = append(s.memos, m), v.Dict.Bytes()
	if m.rows += len(v.Codes); m.rows >= v.Dict.Len()/entriesPerHash {
		m.codes = append(m.codes, make([]uint32, v.Dict.Len()-len(m.codes))...)
	}
	return m.codes
}

func (s *stringCoder) forgetOldest() {
	var held int64
	for i, m := range slices.Backward(s.memos) {
		held += m.bytes
		if held > s.memoBytes || len(s.memos)-i >= maxMemos {
			s.memos = slices.Delete(s.memos, 0, i+1)
			return
		}
	}
}

// shareDictBytes says how far each open dictionary may grow in the next block.
// Once all together have taken half their room, that is an equal part of the
// rest, so the columns that grow fastest close first.
func shareDictBytes(coders []*stringCoder) {
	left, open := int64(allDictsBytes), int64(0)
	for _, s := range coders {
		left -= s.settledBytes
		if s.encodedDict == nil {
			open++
		}
	}
	for _, s := range coders {
		s.maxBytes = maxDictBytes
		if left < allDictsBytes/2 {
			s.maxBytes = min(maxDictBytes, s.settledBytes+max(0, left)/max(1, open))
		}
	}
}

// textBytes returns the length of all values in rows [from, to) of a vector. It
// passes over a code that is not in the dictionary, which appendCodes refuses.
func textBytes(v *column.Vector, from, to int) (bytes int64) {
	if v.Dict == nil {
		return 0
	}
	for row, code := range v.Codes[from:to] {
		if uint(code) < uint(v.Dict.Len()) && !v.IsNull(from+row) {
			bytes += int64(len(v.Dict.At(code)))
		}
	}
	return bytes
}

// endBlock sets the block's Dict if it has to carry its own.
func (s *stringCoder) endBlock(e *codec.Encoder, block *column.Vector) {
	if s.encodedDict == nil {
		all := s.entries.dict
		if all.Len() <= maxDictEntries && all.Bytes() <= s.maxBytes {
			s.settled, s.settledBytes = all.Len(), all.Bytes()
			return
		}
		s.closeDict(e)
		for i, code := range block.Codes {
			if !block.IsNull(i) {
				block.Codes[i] = s.entries.code(all.At(code), hashOf(all.At(code)))
			}
		}
	}
	own := s.entries.dict
	block.Dict = &own
	clear(s.entries.slots)
	s.entries.dict, s.memos = column.Dict{}, nil
}

func (s *stringCoder) closeDict(e *codec.Encoder) {
	s.encodedDict = e.AppendDict(nil, &s.entries.dict, s.settled)
	s.entries = interner{}
}

var hashSeed = maphash.MakeSeed()

func hashOf(text string) uint32 { return uint32(maphash.String(hashSeed, text)) }

// interner numbers distinct strings in order of first appearance. Unlike a map,
// it holds no pointers for the collector to follow.
type interner struct {
	dict  column.Dict
	slots []slot
}

type slot struct {
	hash uint32
	code uint32 // plus one; 0 in a free slot
}

func (n *interner) code(text string, hash uint32) uint32 {
	if 2*n.dict.Len() >= len(n.slots) {
		n.grow()
	}
	mask := uint32(len(n.slots) - 1)
	for at := hash & mask; ; at = (at + 1) & mask {
		s := &n.slots[at]
		if s.code == 0 {
			*s = slot{hash, n.dict.Add(text) + 1}
			return s.code - 1
		}
		if s.hash == hash && n.dict.At(s.code-1) == text {
			return s.code - 1
		}
	}
}

func (n *interner) grow() {
	slots := make([]slot, max(16, 2*len(n.slots)))
	mask := uint32(len(slots) - 1)
	for _, s := range n.slots {
		if s.code != 0 {
			at := s.hash & mask
			for slots[at].code != 0 {
				at = (at + 1) & mask
			}
			slots[at] = s
		}
	}
	n.slots = slots
}
