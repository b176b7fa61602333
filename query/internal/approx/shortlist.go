package approx

import (
	"cmp"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/strata/estimate"
)

// paged reports whether LIMIT and OFFSET, among so many rows, pick some by their aggregates.
func (l *Loop) paged(rows int) bool {
	q := l.query
	cuts := q.Offset > 0 || q.Limit >= 0 && q.Limit < int64(rows)
	return cuts && slices.ContainsFunc(q.Order, func(key join.Order) bool { return q.Aggregated(key.Node) })
}

// ranked reports whether each group's place rests first of all on an aggregate.
func (l *Loop) ranked() bool {
	q := l.query
	return len(q.Keys) > 0 && len(q.Order) > 0 && q.Aggregated(q.Order[0].Node) && !q.Distinct
}

// wholeRanks returns the first sort key of each exact group that passes HAVING, the greatest coming first.
func (l *Loop) wholeRanks() ([]estimate.Interval, error) {
	if l.whole == nil {
		return nil, nil
	}
	key := l.query.Order[0]
	rows, err := expr.NewFilter(l.query.Having.Conjuncts()).Select(l.whole.Slots, expr.Rows(0, l.whole.Count))
	if err != nil || len(rows) == 0 || key.Node.Type == column.String {
		return nil, err
	}
	values, err := expr.NewEvaluator(key.Node).Eval(l.whole.Slots, rows)
	if err != nil {
		return nil, err
	}
	ranks := make([]estimate.Interval, len(rows))
	for i := range ranks {
		value := values.Value(i)
		rank, last := value.Number(), !key.Descending
		if value.Null {
			rank, last = math.Inf(1), !key.NullsFirst
		} else if math.IsNaN(rank) {
			rank = math.Inf(1)
		}
		if last {
			rank = -rank
		}
		ranks[i] = estimate.Interval{Value: rank, Low: rank, High: rank}
	}
	return ranks, nil
}

// shortlist marks the groups that HAVING or LIMIT surely drops, and returns among
// how many claims the error rate must be shared. Showing k groups of m because
// their estimates came out high shows the lucky ones; at α·k/m the share of shown
// intervals that miss is α again (Benjamini and Yekutieli, 2005).
func (l *Loop) shortlist() (claims float64, _ error) {
	l.out = slices.Grow(l.out[:0], len(l.verdicts))[:len(l.verdicts)]
	for g, v := range l.verdicts {
		l.out[g] = v.Decided && !v.Passes
	}
	places := output.Wanted(l.query)
	if !l.ranked() || places <= 0 {
		places = math.MaxInt
	} else if err := l.dropOutranked(places); err != nil {
		return 0, err
	}
	contenders, shown := 0, 0
	l.contested = false
	for g, v := range l.verdicts {
		if l.estimated(g) && !l.out[g] {
			if contenders++; v.Passes {
				shown++
			}
			l.contested = l.contested || !v.Decided || contenders > places
		}
	}
	if l.query.Goal.Joint {
		return float64(max(contenders*l.sheet.Shown, 1)), nil
	}
	if q := l.query; l.paged(shown + l.wholeCount()) {
		if shown -= int(min(q.Offset, int64(shown))); q.Limit >= 0 {
			shown = int(min(int64(shown), q.Limit))
		}
	}
	return float64(max(contenders, 1)) / float64(max(shown, 1)), nil
}

func (l *Loop) dropOutranked(places int) error {
	sure, err := l.wholeRanks()
	if err != nil {
		return err
	}
	for g, v := range l.verdicts {
		if l.estimated(g) && l.exists(g) && v.Decided && v.Passes {
			sure = append(sure, v.Rank)
		}
	}
	if len(sure) < places {
		return nil
	}
	slices.SortFunc(sure, func(a, b estimate.Interval) int { return cmp.Compare(b.Low, a.Low) })
	for g, v := range l.verdicts {
		l.out[g] = l.out[g] || v.Rank.High < sure[places-1].Low
	}
	return nil
}

func (l *Loop) wholeCount() int {
	if l.whole == nil {
		return 0
	}
	return l.whole.Count
}
