// Package keyed chooses what a segment keeps of a key column: the rows of the values
// whose hash is low, and the values with the most rows. Its memory does not grow
// with the number of values. It writes no files, and knows nothing of budgets.
package keyed

import (
	"context"
	"math"
	"math/bits"

	"github.com/zeebo/xxh3"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/strata"
)

// nullHash stands for NULL. No value has a negative hash.
const nullHash = -1

// Census counts a column's rows in bins of the hash, which bounds the rows of every value.
type Census struct {
	Nulls int64

	rows *rowset.Set
	col  int
	seed uint64

	bins  []int64
	shift int // from a hash to its bin
}

// Count takes the census of a column. Equal seeds give equal values equal hashes.
func Count(ctx context.Context, rows *rowset.Set, col int, seed uint64) (*Census, error) {
	const mostBits = 21
	width := min(bits.Len64(uint64(rows.Rows)), mostBits)
	c := &Census{rows: rows, col: col, seed: seed, bins: make([]int64, 1<<width), shift: 63 - width}
	return c, c.each(ctx, func(_ int64, hashes []int64) {
		for _, hash := range hashes {
			if hash == nullHash {
				c.Nulls++
			} else {
				c.bins[hash>>c.shift]++
			}
		}
	})
}

// each visits the hashes of every block of the column.
func (c *Census) each(ctx context.Context, visit func(start int64, hashes []int64)) error {
	var hashes []int64
	return c.rows.Each(ctx, c.col, func(start int64, values *column.Vector) {
		hashes = c.hashAll(hashes, values)
		visit(start, hashes)
	})
}

func (c *Census) hashAll(into []int64, values *column.Vector) []int64 {
	into = column.Resize(into, values.Len())
	for row := range into {
		into[row] = hashOf(c.seed, values, row)
	}
	return into
}

// hashOf is part of the store's format: segments written at different times must agree on it.
func hashOf(seed uint64, values *column.Vector, row int) int64 {
	var word int64
	switch {
	case values.IsNull(row):
		return nullHash
	case values.Type == column.String:
		word = int64(xxh3.HashStringSeed(values.Dict.At(values.Codes[row]), seed))
	case values.Type == column.Bool:
		word = int64(values.Bools[row])
	case values.Type != column.Float:
		word = values.Ints[row]
	case math.IsNaN(values.Floats[row]):
		word = -1
	case values.Floats[row] != 0: // 0 and -0 are one value
		word = int64(math.Float64bits(values.Floats[row]))
	}
	return int64(strata.Key(seed, word) >> 1)
}
