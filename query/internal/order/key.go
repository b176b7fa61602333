// Package order compares and sorts rows as SQL does: NaN is above every number, 0 equals -0,
// and strings go by their bytes. It knows nothing of expressions or plans.
package order

import (
	"cmp"
	"math"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// Key is one column to sort by.
type Key struct {
	Vector                 *column.Vector
	Descending, NullsFirst bool
}

// Compare returns a negative number if the key's row comes before the row its of
// another vector of the same type, a positive one if it comes after, and else 0.
func (k Key) Compare(row int32, other *column.Vector, its int32) (c int) {
	v := k.Vector
	switch null, otherNull := v.IsNull(int(row)), other.IsNull(int(its)); {
	case null && otherNull:
		return 0
	case null || otherNull:
		if null == k.NullsFirst {
			return -1
		}
		return 1
	case v.Type == column.Float:
		c = cmp.Compare(-other.Floats[its], -v.Floats[row]) // cmp puts NaN first
	case v.Type == column.String:
		c = strings.Compare(v.Dict.At(v.Codes[row]), other.Dict.At(other.Codes[its]))
	case v.Type == column.Bool:
		c = cmp.Compare(v.Bools[row], other.Bools[its])
	default:
		c = cmp.Compare(v.Ints[row], other.Ints[its])
	}
	if k.Descending {
		return -c
	}
	return c
}

const signBit = 1 << 63

func intWord(x int64) uint64 { return uint64(x) ^ signBit }

func floatWord(x float64) uint64 {
	if x != x {
		return math.MaxUint64
	}
	word := math.Float64bits(x + 0) // -0 becomes 0
	return word ^ (uint64(int64(word)>>63) | signBit)
}

// Words returns, in spare's memory, a word for each value of any type but String:
// an unsigned integer that sorts as the value does. That of a NULL means nothing.
func Words(spare []uint64, v *column.Vector) []uint64 {
	words := column.Resize(spare, v.Len())
	switch v.Type {
	case column.Bool:
		for i, x := range v.Bools {
			words[i] = intWord(int64(x))
		}
	case column.Float:
		for i, x := range v.Floats {
			words[i] = floatWord(x)
		}
	default:
		for i, x := range v.Ints {
			words[i] = intWord(x)
		}
	}
	return words
}

// Value returns the value that has a word.
func Value(t column.Type, word uint64) column.Value {
	if t == column.Float {
		return column.Value{Type: t, Float: math.Float64frombits(word ^ (uint64(int64(^word)>>63) | signBit))}
	}
	return column.Value{Type: t, Int: int64(word ^ signBit)}
}
