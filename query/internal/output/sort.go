package output

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/join"
)

// Wanted returns how many rows OFFSET and LIMIT reach to, or -1 for all.
func Wanted(q *join.Block) int {
	if q.Limit < 0 || q.Limit > math.MaxInt32 || q.Offset > math.MaxInt32 {
		return -1
	}
	return int(q.Limit + q.Offset)
}

func page(q *join.Block, rows []int32) []int32 {
	rows = rows[min(q.Offset, int64(len(rows))):]
	if q.Limit >= 0 {
		rows = rows[:min(q.Limit, int64(len(rows)))]
	}
	return rows
}

// comparison orders rows by some keys, and ties by their place.
func comparison(order []join.Order, keys []*column.Vector) func(a, b int32) int {
	return func(a, b int32) int {
		for i, key := range keys {
			if c := compareKey(order[i], key, a, key, b); c != 0 {
				return c
			}
		}
		return cmp.Compare(a, b)
	}
}

func compareKey(order join.Order, x *column.Vector, a int32, y *column.Vector, b int32) (c int) {
	reverse := order.Descending
	switch {
	case x.IsNull(int(a)) || y.IsNull(int(b)):
		c, reverse = x.Value(int(a)).Compare(y.Value(int(b))), order.NullsFirst
	case x.Type == column.Float:
		c = cmp.Compare(-y.Floats[b], -x.Floats[a]) // NaN is above every number
	case x.Type == column.String:
		c = strings.Compare(x.Dict.At(x.Codes[a]), y.Dict.At(y.Codes[b]))
	case x.Type == column.Bool:
		c = cmp.Compare(x.Bools[a], y.Bools[b])
	default:
		c = cmp.Compare(x.Ints[a], y.Ints[b])
	}
	if reverse {
		return -c
	}
	return c
}

// first returns the k first rows in order, or all where k is -1. Once it has k,
// a later row costs one comparison.
func first(rows []int32, k int, compare func(a, b int32) int) []int32 {
	if k < 0 || k > len(rows) {
		k = len(rows)
	}
	if k == 0 {
		return nil
	}
	best, trimmed := make([]int32, 0, min(len(rows), 2*k+256)), false
	for _, row := range rows {
		if len(best) == cap(best) {
			slices.SortFunc(best, compare)
			best, trimmed = best[:k], true
		}
		if !trimmed || compare(row, best[k-1]) < 0 {
			best = append(best, row)
		}
	}
	slices.SortFunc(best, compare)
	return best[:k]
}
