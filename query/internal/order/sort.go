package order

import (
	"context"
	"encoding/binary"
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
)

// Bytes returns the memory that Sort needs for this many rows, with its result.
func Bytes(rows int) int64 { return 24 * int64(rows) }

// Sort returns the numbers of the first so many of some rows in order, or of all for -1. Rows that tie keep their order.
//
// It is a radix sort from the most significant bits, of one word for each row: a value of one key, or
// seven bytes of a string. Only rows that tie go on to their next word, and none past the first wanted.
func Sort(ctx context.Context, keys []Key, rows int, first int) ([]int32, error) {
	if first < 0 || first > rows {
		first = rows
	}
	s := &sorter{ctx: ctx, keys: keys, wanted: first, rows: make([]int32, rows)}
	for i := range s.rows {
		s.rows[i] = int32(i)
	}
	if len(keys) > 0 && first > 0 {
		s.words, s.spareWords, s.spareRows = make([]uint64, rows), make([]uint64, rows), make([]int32, rows)
		s.ranks = make([][]uint32, len(keys))
		for i, key := range keys {
			if v := key.Vector; v.Type == column.String && rows > 0 && v.Dict.Len() <= rows/4 {
				s.ranks[i] = rankEntries(ctx, v.Dict)
			}
		}
		if ctx.Err() == nil {
			s.byKey(0, rows, place{})
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return s.rows[:first], nil
}

// rankEntries returns the rank of each entry of a dictionary, the same for equal ones, or nil once ctx is done.
func rankEntries(ctx context.Context, dict *column.Dict) []uint32 {
	entries := &column.Vector{Type: column.String, Dict: dict, Codes: make([]uint32, dict.Len())}
	for i := range entries.Codes {
		entries.Codes[i] = uint32(i)
	}
	sorted, err := Sort(ctx, []Key{{Vector: entries}}, dict.Len(), -1)
	if err != nil {
		return nil
	}
	ranks := make([]uint32, len(sorted))
	for i := 1; i < len(sorted); i++ {
		if ranks[sorted[i]] = ranks[sorted[i-1]]; dict.At(uint32(sorted[i])) != dict.At(uint32(sorted[i-1])) {
			ranks[sorted[i]]++
		}
	}
	return ranks
}

type sorter struct {
	ctx    context.Context
	keys   []Key
	ranks  [][]uint32 // for keys whose strings repeat
	wanted int

	rows, spareRows   []int32
	words, spareWords []uint64
	work              int
	stopped           bool
}

// place is a key, and how many bytes of its strings are known to tie.
type place struct{ key, offset int }

const (
	// block is how many rows are handled between looks at the context.
	block = 1 << 17
	// Up to this many rows, insertion is quicker than counting.
	fewRows = 32
	// textBytes of a string go into a word. Its last byte says how many there were, or one more if others follow.
	textBytes = 7
)

// blocks yields [from, to) in parts, until the context is done.
func (s *sorter) blocks(from, to int) func(yield func(from, to int) bool) {
	return func(yield func(from, to int) bool) {
		for ; from < to && s.goesOn(min(to-from, block)) && yield(from, min(from+block, to)); from += block {
		}
	}
}

func (s *sorter) goesOn(rows int) bool {
	if s.work += rows; s.work >= block && !s.stopped {
		s.work, s.stopped = 0, s.ctx.Err() != nil
	}
	return !s.stopped
}

// byKey sorts rows [from, to), which tie on everything before a place.
func (s *sorter) byKey(from, to int, at place) {
	for at.key < len(s.keys) && to-from > 1 && from < s.wanted && !s.stopped {
		if at.offset == 0 && len(s.keys[at.key].Vector.Nulls) > 0 {
			if from, to = s.partNulls(from, to, at.key); to-from < 2 {
				return
			}
		}
		for from, to := range s.blocks(from, to) {
			s.load(s.rows[from:to], s.words[from:to], at)
		}
		if !s.byWords(from, to, at) {
			return
		}
		at = s.after(at, s.words[from])
	}
}

// after returns what decides between rows that have the same word at a place.
func (s *sorter) after(at place, word uint64) place {
	key := s.keys[at.key]
	if key.Descending {
		word = ^word
	}
	if key.Vector.Type == column.String && s.ranks[at.key] == nil && uint8(word) > textBytes {
		return place{at.key, at.offset + textBytes}
	}
	return place{key: at.key + 1}
}

// partNulls moves the NULLs of a key to their end of [from, to), sorts them, and returns the rest.
func (s *sorter) partNulls(from, to, key int) (int, int) {
	nulls, leading := s.keys[key].Vector.Nulls, uint8(0)
	if s.keys[key].NullsFirst {
		leading = 1
	}
	middle, trailing := from, s.spareRows[:0]
	for _, row := range s.rows[from:to] {
		if nulls[row] == leading {
			s.rows[middle] = row
			middle++
		} else {
			trailing = append(trailing, row)
		}
	}
	if copy(s.rows[middle:], trailing); leading == 1 {
		s.byKey(from, middle, place{key: key + 1})
		return middle, to
	}
	s.byKey(middle, to, place{key: key + 1})
	return from, middle
}

func (s *sorter) load(rows []int32, words []uint64, at place) {
	v, ranks, flip := s.keys[at.key].Vector, s.ranks[at.key], uint64(0)
	if s.keys[at.key].Descending {
		flip = ^flip
	}
	switch {
	case v.Type == column.Bool:
		for i, row := range rows {
			words[i] = uint64(v.Bools[row]) ^ flip
		}
	case v.Type == column.Float:
		for i, row := range rows {
			words[i] = floatWord(v.Floats[row]) ^ flip
		}
	case v.Type != column.String:
		for i, row := range rows {
			words[i] = intWord(v.Ints[row]) ^ flip
		}
	case ranks != nil:
		for i, row := range rows {
			words[i] = uint64(ranks[v.Codes[row]]) ^ flip
		}
	default:
		for i, row := range rows {
			var word [8]byte
			text := v.Dict.At(v.Codes[row])[at.offset:]
			copy(word[:textBytes], text)
			word[textBytes] = uint8(min(len(text), textBytes+1))
			words[i] = binary.BigEndian.Uint64(word[:]) ^ flip
		}
	}
}

// byWords sorts rows [from, to), whose words are loaded. Where all are equal it only says so.
func (s *sorter) byWords(from, to int, at place) (equal bool) {
	least, greatest, sorted := s.words[from], s.words[from], true
	for _, word := range s.words[from:to] {
		least, greatest, sorted = min(least, word), max(greatest, word), sorted && word >= greatest
	}
	switch {
	case least == greatest:
		return true
	case sorted:
		s.breakTies(from, to, at)
	case to-from <= fewRows:
		insertion(s.rows[from:to], s.words[from:to])
		s.breakTies(from, to, at)
	case to-from < 1<<12:
		s.distribute(from, to, at, least, greatest, make([]int32, 1<<8)[:min(1<<8, 1<<bits.Len(uint(to-from)))])
	default:
		s.distribute(from, to, at, least, greatest, make([]int32, 1<<11))
	}
	return false
}

// distribute deals rows into buckets by the leading bits in which their words differ, and sorts each.
func (s *sorter) distribute(from, to int, at place, least, greatest uint64, ends []int32) {
	shift := max(bits.Len64(greatest-least)-bits.Len(uint(len(ends)-1)), 0) & 63
	for from, to := range s.blocks(from, to) {
		for _, word := range s.words[from:to] {
			ends[(word-least)>>shift]++
		}
	}
	next := int32(from)
	for i, count := range ends {
		ends[i], next = next, next+count
	}
	for from, to := range s.blocks(from, to) {
		rows, spareRows, spareWords := s.rows[from:to], s.spareRows, s.spareWords
		for i, word := range s.words[from:to] {
			end := &ends[(word-least)>>shift]
			spareRows[*end], spareWords[*end] = rows[i], word
			*end++
		}
	}
	for from, to := range s.blocks(from, to) {
		copy(s.rows[from:to], s.spareRows[from:to])
		copy(s.words[from:to], s.spareWords[from:to])
	}
	for _, end := range ends {
		if from >= s.wanted || s.stopped {
			return
		}
		if int(end)-from > 1 && s.byWords(from, int(end), at) {
			s.byKey(from, int(end), s.after(at, s.words[from]))
		}
		from = int(end)
	}
}

// breakTies sorts each run of equal words in [from, to) by what comes after them.
func (s *sorter) breakTies(from, to int, at place) {
	for from < min(to, s.wanted) && s.goesOn(1) {
		end := from + 1
		for end < to && s.words[end] == s.words[from] {
			end++
		}
		if end-from > 1 {
			s.byKey(from, end, s.after(at, s.words[from]))
		}
		from = end
	}
}

func insertion(rows []int32, words []uint64) {
	for i := 1; i < len(words); i++ {
		row, word, j := rows[i], words[i], i
		for ; j > 0 && words[j-1] > word; j-- {
			rows[j], words[j] = rows[j-1], words[j-1]
		}
		rows[j], words[j] = row, word
	}
}
