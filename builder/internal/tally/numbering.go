package tally

import (
	"math"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// numbering gives distinct values the numbers 0, 1, 2, … in order of first
// appearance. One numbering serves values of one type.
type numbering struct {
	count uint32
	null  uint32 // like every stored number below: one more, and 0 for none yet

	slots []slot // open addressing, at most a quarter full
	shift uint

	texts  map[string]uint32
	dict   *column.Dict
	byCode []uint32 // for entries of dict
}

type slot struct {
	word   uint64
	number uint32
}

func newNumbering() *numbering {
	return &numbering{slots: make([]slot, 1<<8), shift: 64 - 8, texts: map[string]uint32{}}
}

func (n *numbering) next() uint32 {
	n.count++
	return n.count
}

func (n *numbering) ofNull() uint32 {
	if n.null == 0 {
		n.null = n.next()
	}
	return n.null - 1
}

func (n *numbering) home(word uint64) uint64 { return word * 0x9e3779b97f4a7c15 >> (n.shift & 63) }

// probe finds or adds a word.
func (n *numbering) probe(word uint64) uint32 {
	s := n.find(word)
	if s.number != 0 {
		return s.number - 1
	}
	*s = slot{word, n.next()}
	if old := n.slots; int(n.count) > len(old)/4 {
		n.slots, n.shift = make([]slot, 2*len(old)), n.shift-1
		for _, s := range old {
			if s.number != 0 {
				*n.find(s.word) = s
			}
		}
	}
	return n.count - 1
}

func (n *numbering) find(word uint64) *slot {
	for i := n.home(word); ; i = (i + 1) & uint64(len(n.slots)-1) {
		if s := &n.slots[i]; s.number == 0 || s.word == word {
			return s
		}
	}
}

func numberWords[T uint8 | int64 | uint64](n *numbering, words []T, nulls []uint8, numbers []uint32) {
	for i, word := range words {
		if len(nulls) > 0 && nulls[i] != 0 {
			numbers[i] = n.ofNull()
		} else if s := &n.slots[n.home(uint64(word))]; s.word == uint64(word) && s.number != 0 {
			numbers[i] = s.number - 1
		} else {
			numbers[i] = n.probe(uint64(word))
		}
	}
}

// numberTexts hashes a string once for each dictionary entry, not for each row.
func (n *numbering) numberTexts(v *column.Vector, numbers []uint32) {
	if v.Dict != n.dict {
		n.dict, n.byCode = v.Dict, n.byCode[:0]
	}
	n.byCode = append(n.byCode, make([]uint32, v.Dict.Len()-len(n.byCode))...)
	byCode, nulls := n.byCode, v.Nulls
	for i, code := range v.Codes {
		if len(nulls) > 0 && nulls[i] != 0 {
			numbers[i] = n.ofNull()
			continue
		}
		if byCode[code] == 0 {
			text := v.Dict.At(code)
			if n.texts[text] == 0 {
				n.texts[strings.Clone(text)] = n.next()
			}
			byCode[code] = n.texts[text]
		}
		numbers[i] = byCode[code] - 1
	}
}

// canonical maps floats that SQL holds equal to one bit pattern.
func canonical(x float64) float64 {
	switch {
	case x == 0:
		return 0
	case math.IsNaN(x):
		return math.NaN()
	}
	return x
}
