package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"gonum.org/v1/gonum/mathext"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
)

// falseAlarm is the chance that a query whose intervals are true is called broken.
const falseAlarm = 1e-3

type verdict string

const (
	held         verdict = "holds"
	broken       verdict = "broken"
	exact        verdict = "exact"        // no cell was an estimate
	inconclusive verdict = "inconclusive" // too few rounds for the test to fail
	skipped      verdict = "skipped"
)

// Finding is the outcome for one query. Counts are summed over the rounds.
type Finding struct {
	SQL           string  `json:"sql"`
	Verdict       verdict `json:"verdict"`
	Rounds        int     `json:"rounds"`
	RelativeError float64 `json:"relative_error"`
	AbsoluteError float64 `json:"absolute_error"`
	Confidence    float64 `json:"confidence"`

	// Estimates counts the cells that were not exact. The pointers are nil without any.
	Estimates   int      `json:"estimates"`
	Misses      int      `json:"misses"`
	Unmet       int      `json:"unmet"`
	Coverage    *float64 `json:"coverage"`
	MedianError *float64 `json:"median_error"`
	WorstError  *float64 `json:"worst_error"`
	// PValue is the chance of so many misses in the worst cell if the promise holds, times the number of cells.
	PValue float64 `json:"p_value"`

	Groups          int `json:"groups"`
	MissingGroups   int `json:"missing_groups"`
	DisplacedGroups int `json:"displaced_groups"`
	SpuriousGroups  int `json:"spurious_groups"`

	// RowsRead and Elapsed are medians over the rounds.
	RowsRead  int64    `json:"rows_read"`
	RowsTotal int64    `json:"rows_total"`
	Elapsed   float64  `json:"elapsed_ms"`
	ExactTime float64  `json:"exact_ms"`
	SpeedUp   float64  `json:"speed_up"`
	Notes     []string `json:"notes"`

	rounds []round
	trails [][]round
	plots  []scatter
}

func (c *check) finding() Finding {
	f := Finding{SQL: render.OneLine(c.request.SQL), PValue: 1}
	if c.skipped != "" {
		f.Verdict, f.Notes = skipped, []string{c.skipped}
		return f
	}
	f.Rounds, f.rounds, f.trails, f.plots = len(c.rounds), c.rounds, c.trails, c.plots
	f.RelativeError, f.AbsoluteError, f.Confidence = c.plan.RelativeError, c.plan.AbsoluteError, c.plan.Confidence
	f.Estimates, f.Misses, f.Unmet = c.estimates, c.misses, c.unmet
	f.Groups, f.MissingGroups, f.DisplacedGroups, f.SpuriousGroups = len(c.expected), c.missing, c.displaced, c.extra
	if c.estimates > 0 {
		f.Coverage = new(1 - float64(c.misses)/float64(c.estimates))
	}
	if len(c.errors) > 0 {
		f.MedianError, f.WorstError = new(median(c.errors)), new(slices.Max(c.errors))
	}
	var rows []int64
	var times []float64
	for _, r := range c.rounds {
		rows, times = append(rows, r.rowsRead), append(times, render.Milliseconds(r.elapsed))
	}
	f.RowsRead, f.RowsTotal = median(rows), c.plan.RowsTotal
	f.Elapsed, f.ExactTime = median(times), render.Milliseconds(c.exactTime)
	if f.Elapsed > 0 {
		f.SpeedUp = f.ExactTime / f.Elapsed
	}
	f.Verdict, f.PValue = c.judge()
	f.Notes = append(append([]string{}, c.faults...), c.notes...)
	if f.Verdict == held && f.Coverage != nil && *f.Coverage < f.Confidence {
		f.Notes = append(f.Notes, fmt.Sprintf("%d of %d estimates missed, which can be chance; more --rebuilds would tell", c.misses, c.estimates))
	}
	if c.missing > 0 && len(c.faults) == 0 {
		f.Notes = append(f.Notes, "small groups were missing, as the answers said they might be; a column set on the grouping keeps them all")
	}
	if c.displaced > 0 {
		f.Notes = append(f.Notes, render.Count(int64(c.displaced), "time", "times")+", a group of the exact answer was not among those that the statement's filters or LIMIT kept")
	}
	if c.unchecked > 0 {
		f.Notes = append(f.Notes, render.Count(int64(c.unchecked), "time", "times")+", a row was kept that the exact answer leaves out, so its cells could not be checked")
	}
	return f
}

// judge applies a one-sided binomial test to each cell, with Bonferroni's
// correction. A cell's rounds are independent; the cells of one round are not,
// so their misses cannot be pooled. JOINT promises that whole rounds hold.
func (c *check) judge() (verdict, float64) {
	cells, rounds := c.cells, len(c.rounds)
	if c.joint {
		missed := slices.DeleteFunc(slices.Clone(c.rounds), func(r round) bool { return !r.missed })
		cells = map[cellName]int{{column: "the answer as a whole"}: len(missed)}
	}
	rate, tests, pValue := 1-c.plan.Confidence, float64(len(cells)), 1.0
	for _, name := range slices.SortedFunc(maps.Keys(cells), func(a, b cellName) int { return cmp.Compare(a.String(), b.String()) }) {
		// A round that left the cell out still counts: LIMIT shows a cell most when it is overestimated.
		p := tests * atLeast(cells[name], rounds, rate)
		if pValue = min(pValue, p); p < falseAlarm {
			c.fault("%s missed in %d of %d rounds", name, cells[name], rounds)
		}
	}
	switch {
	case len(c.faults) > 0:
		return broken, pValue
	case c.estimates == 0 && c.missing+c.displaced+c.unchecked == 0:
		return exact, pValue
	case tests*atLeast(rounds, rounds, rate) >= falseAlarm:
		c.notes = append(c.notes, fmt.Sprintf("%s cannot show a broken promise", render.Count(int64(rounds), "round", "rounds")))
		return inconclusive, pValue
	}
	return held, pValue
}

// atLeast is the binomial distribution's upper tail, P(X ≥ misses).
func atLeast(misses, trials int, rate float64) float64 {
	if misses == 0 {
		return 1
	}
	return mathext.RegIncBeta(float64(misses), float64(trials-misses+1), rate)
}

func median[T cmp.Ordered](values []T) T { return slices.Sorted(slices.Values(values))[len(values)/2] }
