package approx

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/strata/estimate"
)

func groupCount(n int) string {
	if n == 1 {
		return "1 group"
	}
	return humanize.Comma(int64(n)) + " groups"
}

// notes says where the rows of the result, or their order, rest on estimates.
func (l *Loop) notes() (notes []string) {
	r, unseen := l.result, 0
	for _, is := range r.Unseen {
		if is {
			unseen++
		}
	}
	if unseen > 0 {
		notes = append(notes, groupCount(unseen)+" known from the strata had no matching row in the sample, and may have none at all")
	}
	if note := l.missingNote(); note != "" {
		notes = append(notes, note)
	}
	if r.CloseCalls > 0 {
		notes = append(notes, "a condition is too close to call for "+groupCount(r.CloseCalls)+", kept or dropped by the estimate")
	}
	if runs := overlaps(r.Ranks, min(r.Places, len(r.Ranks))); runs != "" {
		notes = append(notes, "the intervals of ranks "+runs+" overlap, so their order may differ")
	}
	return notes
}

// missingNote bounds the size of a group that the samples may not have shown.
func (l *Loop) missingNote() string {
	var size float64
	for _, in := range l.inputs {
		if !slices.Contains(l.result.Missing, flow.Missing(&in.missing)) {
			continue
		}
		weight := 1.0
		for _, s := range in.sample.Slices {
			if !s.Whole {
				weight = max(weight, s.Weight)
			}
		}
		size = max(size, in.mostMissingRows(weight, l.alpha()))
	}
	switch {
	case len(l.result.Missing) == 0:
		return ""
	case !(size < math.Inf(1)):
		return "groups that the sample has not shown may be missing"
	}
	return "groups of fewer than " + humanize.Commaf(size) + " matching rows may be missing; a column set with the grouping columns would show them all"
}

// overlaps spells the runs of ranks, starting within the first places, whose intervals meet.
func overlaps(ranks []estimate.Interval, places int) string {
	const mostRuns = 5
	slices.SortFunc(ranks, func(a, b estimate.Interval) int { return cmp.Compare(b.Value, a.Value) })
	highest := make([]float64, len(ranks)+1) // from each rank on
	highest[len(ranks)] = math.Inf(-1)
	for i, rank := range slices.Backward(ranks) {
		highest[i] = max(highest[i+1], rank.High)
	}
	var runs []string
	for from, to := 0, 0; from < places; from = to {
		lowest := ranks[from].Low
		for to = from + 1; to < len(ranks) && highest[to] > lowest; to++ {
			lowest = min(lowest, ranks[to].Low)
		}
		if to-from > 1 {
			runs = append(runs, fmt.Sprintf("%d to %d", from+1, to))
		}
	}
	if len(runs) > mostRuns {
		runs = append(runs[:mostRuns], "more")
	}
	return strings.Join(runs, ", ")
}
