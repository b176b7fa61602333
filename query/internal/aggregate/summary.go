package aggregate

import (
	"context"

	"github.com/glimpse/glimpse/blobs/column"
)

// Summary computes a count, sum, mean, minimum or maximum, or any DISTINCT call that is not
// Positional, from what is known of rows and not from the rows. It leaves FILTER to the caller.
type Summary struct{ state state }

// NewSummary returns a summary of no rows in each of some groups.
func NewSummary(c Call, groups int) Summary {
	s := Summary{newState(c)}
	s.state.grow(groups)
	return s
}

// AddRepeated adds row i of the arguments times[i] times to groups[i].
func (s Summary) AddRepeated(groups []int32, args []*column.Vector, times []int64) {
	in := input{groups: groups, args: args}
	totals, ok := s.state.(interface {
		addTimes(g int32, value column.Value, times int64)
	})
	if !ok {
		s.state.add(in) // how often a value stands does not matter
		return
	}
	var value column.Value
	for i, null := range in.nulls(0) {
		if len(args) > 0 {
			value = args[0].Value(i)
		}
		totals.addTimes(groups[i], value, times[i]*int64(null^1))
	}
}

// AddSum adds a sum of count values, in the two halves that the catalog stores, to a group of a sum or mean.
func (s Summary) AddSum(group int32, high, low column.Value, count int64) {
	s.state.(interface {
		addSum(g int32, high, low column.Value, count int64)
	}).addSum(group, high, low, count)
}

// Finish returns the value of each group.
func (s Summary) Finish(ctx context.Context) (*column.Vector, error) { return s.state.finish(ctx) }
