package join

import (
	"slices"
	"sync"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// screening is a step's conditions on its own table, applied to that table's rows once for all workers.
type screening struct {
	mutex      sync.Mutex
	conditions []*expr.Node
	sole       []int32
}

// screen decides a step's conditions on its own table beforehand, where its key is unique and
// its rows are few, or fewer than the driver's. It returns a sole without the rows that fail, or
// nil, and the conditions that are left.
func (s *Step) screen(driverRows int64) (sole []int32, residual, after []*expr.Node) {
	residual, after = s.Residual, s.After
	if s.screening == nil || s.Sample != nil || s.sides[0].sole == nil || int64(s.sides[0].count) > max(batchRows, driverRows) {
		return nil, residual, after
	}
	conditions := &after
	if s.Table.Kind != plan.Inner {
		conditions = &residual
	}
	// The row that makes a condition fail may never be joined.
	early := func(c *expr.Node) bool { return s.Table.Slots.Covers(c) && !c.CanFail() }
	own := slices.DeleteFunc(slices.Clone(*conditions), func(c *expr.Node) bool { return !early(c) })
	rest := slices.DeleteFunc(slices.Clone(*conditions), early)
	// An outer join that checks its pairs does not go by the sole.
	if len(own) == 0 || s.Table.keepsUnmatched() && len(rest) > 0 {
		return nil, residual, after
	}
	s.screening.mutex.Lock()
	defer s.screening.mutex.Unlock()
	if !slices.EqualFunc(s.screening.conditions, own, (*expr.Node).Same) {
		s.screening.conditions, s.screening.sole = own, s.sides[0].passing(own, s.Table.Offset)
	}
	if s.screening.sole != nil {
		*conditions = rest
	}
	return s.screening.sole, residual, after
}

// passing returns sole without the rows that fail some conditions, or nil if they outgrow memory.
func (from *side) passing(conditions []*expr.Node, offset int) []int32 {
	slots, filter := append(make([]*column.Vector, offset), from.vectors...), expr.NewFilter(conditions)
	failed := slices.Repeat([]int8{noPartner}, from.count+1) // by row plus 1
	for first := 0; first < from.count; first += batchRows {
		rows, err := filter.Select(slots, expr.Rows(first, min(first+batchRows, from.count)))
		if err != nil {
			return nil
		}
		for _, row := range rows {
			failed[row+1] = 0
		}
	}
	sole := make([]int32, len(from.sole))
	for i, row := range from.sole {
		sole[i] = row | int32(failed[row+1])
	}
	return sole
}
