package strata

import (
	"math/bits"
	"sort"
)

const (
	// Fetching a stratum with more than this part of the rows saves little on a scan.
	indexedPart = 64
	// An index is in memory while it is made.
	mostIndexWords = 16 << 20
	// indexWordBytes is the size of a word of an Index.
	indexWordBytes = 8
)

// Index places the row positions of a family's small strata in an array of words, in
// Elias and Fano's code: the low bits of each position as they are, and then a bit
// set at its other bits plus its rank. That takes about 2 + log2(N/N_h) bits a row,
// and the place of every stratum follows from the sizes alone.
type Index struct {
	sizes  []int64
	rows   int64
	starts []int64 // the first bit of each stratum, and the end
}

// NewIndex lays out the strata that have at most largest rows.
func NewIndex(sizes []int64, largest int64) *Index {
	x := &Index{sizes: sizes, rows: totalOf(sizes), starts: make([]int64, len(sizes)+1)}
	for h, size := range sizes {
		x.starts[h+1] = x.starts[h] + indexBits(size, x.rows, largest)
	}
	return x
}

func totalOf(sizes []int64) (rows int64) {
	for _, size := range sizes {
		rows += size
	}
	return rows
}

func lowBits(size, rows int64) int64 { return int64(bits.Len64(uint64(rows/size))) - 1 }

func indexBits(size, rows, largest int64) int64 {
	if size < 1 || size > largest {
		return 0
	}
	low := lowBits(size, rows)
	return size*(low+1) + (rows-1)>>low
}

// LargestIndexed returns, for each family, the size up to which so many bytes pay for
// indexing its strata, and the bytes that this takes. The smallest strata come first,
// as they gain most. The size is 0 for a family with no such stratum.
func LargestIndexed(families [][]int64, room int64) (largest []int64, bytes int64) {
	rows := totalOf(families[0])
	largest = make([]int64, len(families))
	words := func(limit int64) (all int64) {
		for f, sizes := range families {
			var own int64
			largest[f] = 0
			for _, size := range sizes {
				if n := indexBits(size, rows, limit); n > 0 {
					own, largest[f] = own+n, max(largest[f], size)
				}
			}
			all += (own + 63) / 64
		}
		return all
	}
	most := min(room/indexWordBytes, mostIndexWords)
	limit := sort.Search(int(rows/indexedPart), func(limit int) bool { return words(int64(limit)+1) > most })
	return largest, words(int64(limit)) * indexWordBytes
}

// Words returns the length of the array.
func (x *Index) Words() int64 { return (x.starts[len(x.sizes)] + 63) / 64 }

// Has reports whether a stratum is indexed.
func (x *Index) Has(stratum int) bool { return x.starts[stratum] < x.starts[stratum+1] }

// Span returns the words [from, to) that hold a stratum.
func (x *Index) Span(stratum int) (from, to int64) {
	return x.starts[stratum] / 64, (x.starts[stratum+1] + 63) / 64
}

// Positions returns the ascending positions of a stratum's rows, given the words of
// its Span. It reports false for words that no IndexWriter makes.
func (x *Index) Positions(stratum int, words []int64) ([]int64, bool) {
	size, start := x.sizes[stratum], x.starts[stratum]%64
	low, positions := lowBits(size, x.rows), make([]int64, size)
	marks, last := start+size*low, int64(-1)
	at, word := marks/64, uint64(words[marks/64])&^(1<<(marks%64)-1)
	for rank := range size {
		for ; word == 0; word = uint64(words[at]) {
			if at++; at == int64(len(words)) {
				return nil, false
			}
		}
		high, bit := 64*at+int64(bits.TrailingZeros64(word))-marks-rank, start+rank*low
		rest := uint64(words[bit/64]) >> (bit % 64)
		if bit%64+low > 64 {
			rest |= uint64(words[bit/64+1]) << (64 - bit%64)
		}
		position := high<<low | int64(rest&(1<<low-1))
		if position <= last || position >= x.rows {
			return nil, false
		}
		positions[rank], last, word = position, position, word&(word-1)
	}
	return positions, true
}

// IndexWriter fills the words of an Index from a segment's rows, in their order.
type IndexWriter struct {
	Words   []int64
	cursors []indexCursor
}

// indexCursor is where a stratum's next low bits go, and its next mark if the other bits are 0.
type indexCursor struct {
	bit, mark uint64
	low       uint8
	indexed   bool
}

// NewWriter returns a writer to which the caller's stratum h is the index's stratum places[h].
func (x *Index) NewWriter(places []uint32) *IndexWriter {
	w := &IndexWriter{Words: make([]int64, x.Words()), cursors: make([]indexCursor, len(places))}
	for h, place := range places {
		if size, start := x.sizes[place], x.starts[place]; x.Has(int(place)) {
			low := lowBits(size, x.rows)
			w.cursors[h] = indexCursor{bit: uint64(start), mark: uint64(start + size*low), low: uint8(low), indexed: true}
		}
	}
	return w
}

// Add takes the strata of the rows from a position on.
func (w *IndexWriter) Add(start int64, strata []uint32) {
	for i, h := range strata {
		c := &w.cursors[h]
		if !c.indexed {
			continue
		}
		position, low := uint64(start)+uint64(i), uint64(c.low%64)
		rest, mark := position&(1<<low-1), c.mark+position>>low
		w.Words[c.bit/64] |= int64(rest << (c.bit % 64))
		if c.bit%64+low > 64 {
			w.Words[c.bit/64+1] |= int64(rest >> (64 - c.bit%64))
		}
		w.Words[mark/64] |= 1 << (mark % 64)
		c.bit, c.mark = c.bit+low, c.mark+1
	}
}
