package sampler

import (
	"math"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/strata/estimate"
)

// A count that is too low would pass for proof that no group is missing. One that is too high proves nothing.
func TestValuesAreCountedExactly(t *testing.T) {
	moments := &column.Vector{Type: column.Timestamp}
	for at := time.Date(1969, 11, 20, 7, 0, 0, 0, time.UTC); at.Year() < 1972; at = at.Add(time.Hour) {
		moments.Ints = append(moments.Ints, at.UnixMicro())
	}
	ranges := []expr.Range{{Low: float64(moments.Ints[0]), High: float64(moments.Ints[moments.Len()-1])}}
	keys := []string{"ts::DATE", "year(ts)", "hour(ts)", "dayofweek(ts)", "date_trunc('month', ts)::DATE", "strftime(date_trunc('month', ts), '%Y-%m')"}
	for _, unit := range []string{"hour", "day", "week", "month", "quarter", "year", "decade", "century"} {
		keys = append(keys, "date_trunc('"+unit+"', ts)")
	}
	for _, text := range keys {
		key, _, err := expr.Member(text, []column.Field{{Name: "ts", Type: column.Timestamp}})
		if err != nil {
			t.Fatal(err)
		}
		all, err := expr.NewEvaluator(key).Eval([]*column.Vector{moments}, expr.Rows(0, moments.Len()))
		if err != nil {
			t.Fatal(err)
		}
		distinct := group.NewTable([]column.Type{key.Type})
		distinct.Assign([]*column.Vector{all}, all.Len())
		if got := values(key, ranges, (*expr.Node).RangeOfKnown); got != float64(distinct.Len()) {
			t.Errorf("%s has %d values, not %g", text, distinct.Len(), got)
		}
	}
	if got := values(expr.NewSlot(0, column.Float), ranges, (*expr.Node).Range); !math.IsInf(got, 1) {
		t.Errorf("a float has %g values", got)
	}
}

func TestAKeyOfLargeValuesSetsTheJoinedSpan(t *testing.T) {
	whole := []estimate.Span{{Low: 0, High: 400}, {Low: -400, High: 400}}
	got := meanSpans(whole, []estimate.Span{{High: 50 * 400}, {Low: -50, High: 100}}, 50)
	if got[0] != whole[0] || got[1] != (estimate.Span{Low: -2, High: 4}) {
		t.Errorf("got %v", got)
	}
}
