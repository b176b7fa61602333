package approx

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/strata/estimate"
)

func groupCount(n int) string {
	if n == 1 {
		return "1 group"
	}
	return humanize.Comma(int64(n)) + " groups"
}

// noteMissing bounds the size of a group that the sample may not have shown. At
// most N/s groups have s rows, and each is missed with a chance below e^(−fs).
func (l *Loop) noteMissing(answer *output.Answer) {
	unseen := 0
	for g := range l.verdicts {
		if l.estimated(g) && !l.out[g] && !l.exists(g) {
			unseen++
		}
	}
	if unseen > 0 {
		answer.Partial = l.query.Limit >= 0 || l.query.Offset > 0 // they may take the places of others
		answer.Notes = append(answer.Notes, groupCount(unseen)+" known from the strata had no matching row in the sample, and may have none at all")
	}
	if len(l.keys) == 0 || !l.sampled() {
		return
	}
	answer.Partial = true
	rate := 1.0
	for _, s := range l.slices {
		for i := 0; s.state != whole && i < len(s.places); i++ {
			rate = min(rate, 1/l.design.Draws[s.places[i]].Weight())
		}
	}
	if len(l.design.Joined) > 0 || rate == 0 {
		answer.Notes = append(answer.Notes, "groups that the sample has not shown may be missing")
		return
	}
	rows, alpha, size := float64(l.cover.Size()), 1-confidence(l.query), 1/rate
	for range 8 {
		size = max(math.Log(rows/(size*alpha)), 1) / rate
	}
	size = math.Ceil(size * float64(l.unitRows) * l.plan.Fanout(0))
	answer.Notes = append(answer.Notes, "groups of fewer than "+humanize.Commaf(size)+" matching rows may be missing; a column set with the grouping columns would show them all")
}

// Why says why the samples did not serve.
func (l *Loop) Why() string {
	switch {
	case l.Unestimable() != "":
		return l.Unestimable() + " cannot be estimated from a sample"
	case slices.ContainsFunc(l.slices, func(s slice) bool { return s.state != whole && math.IsInf(s.gap.Least, 1) }):
		return "an aggregate's values have no finite bound"
	case l.plan.Driver.Sample != nil:
		return "the table sample is too small"
	case !l.Spent():
		return "the time ran out"
	}
	return cmp.Or(l.reason, "no bucket has enough matching rows")
}

func (l *Loop) noteNearZero(answer *output.Answer) {
	var half float64
	for g, v := range l.verdicts {
		if l.estimated(g) && !l.out[g] {
			half = max(half, v.NearZero)
		}
	}
	if half > 0 && l.goal.Absolute == 0 && l.goal.Relative > 0 {
		step := math.Pow(10, math.Floor(math.Log10(half)))
		answer.Notes = append(answer.Notes, fmt.Sprintf("a value near zero cannot meet a relative bound from a sample; add OR ABSOLUTE %.1g, or another bound in its own units", math.Ceil(half/step)*step))
	}
}

func (l *Loop) noteUnmet(answer *output.Answer) {
	if slices.ContainsFunc(l.slices, func(s slice) bool { return s.state != whole && !s.gap.Met() }) {
		answer.Notes = append(answer.Notes, "some cells are unmet: "+l.Why())
		l.noteNearZero(answer)
	}
}

func (l *Loop) noteExact(answer *output.Answer, groups int) {
	switch {
	case l.endless():
		return
	case answer.Source == output.FromSampleAndBase:
		answer.Notes = append(answer.Notes, groupCount(groups)+" computed exactly: "+l.Why())
	default:
		answer.Notes = append(answer.Notes, "computed exactly: "+l.Why())
	}
	l.noteNearZero(answer)
}

// noteSelection says where HAVING, ORDER BY and LIMIT rest on estimates, among the groups that kept accepts.
func (l *Loop) noteSelection(answer *output.Answer, kept func(g int) bool) error {
	var ranks []estimate.Interval
	undecided := 0
	for g, v := range l.verdicts {
		if !l.estimated(g) || !kept(g) {
			continue
		}
		if answer.Partial = answer.Partial || l.out[g] || !v.Passes; l.out[g] {
			continue
		}
		if !v.Decided {
			undecided++
		}
		if v.Passes {
			ranks = append(ranks, v.Rank)
		}
	}
	if undecided > 0 {
		answer.Notes = append(answer.Notes, "HAVING is too close to call for "+groupCount(undecided)+", kept or dropped by the estimate")
	}
	// A row that an estimate has placed, kept or merged may take the place of a true one.
	q := l.query
	limited := q.Limit >= 0 || q.Offset > 0
	answer.Partial = answer.Partial || len(ranks) > 0 && (l.paged(len(ranks)+l.wholeCount()) || q.Distinct || undecided > 0 && limited)
	if !l.ranked() || len(ranks) == 0 {
		return nil
	}
	exact, err := l.wholeRanks()
	ranks = append(ranks, exact...)
	places := output.Wanted(l.query)
	if places < 0 || places >= len(ranks) {
		places = len(ranks)
	}
	if runs := overlaps(ranks, places); runs != "" {
		answer.Notes = append(answer.Notes, "the intervals of ranks "+runs+" overlap, so their order may differ")
	}
	return err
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
