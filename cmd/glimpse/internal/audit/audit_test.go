package audit

import (
	"errors"
	"io"
	"io/fs"
	"math"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/query"
)

func row(group string, x, halfWidth float64, status query.Status) []query.Cell {
	return []query.Cell{
		{Value: column.Value{Type: column.String, Text: group}},
		{Value: column.Value{Type: column.Float, Float: x}, Low: x - halfWidth, High: x + halfWidth, Status: status},
	}
}

func answer(complete bool, rows ...[]query.Cell) *query.Result {
	return &query.Result{
		Columns: []query.Column{{Name: "g", Type: column.String}, {Name: "<b>x</b>", Type: column.Float, Aggregate: true}},
		Rows:    rows, Plan: query.Plan{RelativeError: 0.05, Confidence: 0.95, GroupsComplete: complete},
	}
}

// audited judges rounds of answers, of which the first few are bad, against a = 100 and b = 200.
func audited(t *testing.T, rounds, badRounds int, bad *query.Result, adjust func(*check)) Finding {
	t.Helper()
	truths, err := render.Groups(answer(true, row("a", 100, 0, query.Exact), row("</title><script>", 200, 0, query.Exact)))
	if err != nil {
		t.Fatal(err)
	}
	c := &check{truths: truths, expected: truths, cells: map[cellName]int{}, plots: make([]scatter, 2)}
	if adjust != nil {
		adjust(c)
	}
	for round := range rounds {
		if round < badRounds {
			c.observe(bad)
		} else {
			c.observe(answer(true, row("a", 101, 4, query.Met), goodB))
		}
	}
	return c.finding()
}

var goodB = row("</title><script>", 198, 8, query.Met)

func TestVerdicts(t *testing.T) {
	outside := answer(true, row("a", 103, 2, query.Met), goodB)
	for name, test := range map[string]struct {
		rounds, bad int
		answer      *query.Result
		adjust      func(*check)
		want        verdict
	}{
		"no miss":                       {40, 0, nil, nil, held},
		"misses that chance explains":   {40, 8, outside, nil, held},
		"one more miss":                 {40, 9, outside, nil, broken},
		"too few rounds":                {2, 2, outside, nil, inconclusive},
		"met, but farther than asked":   {40, 20, answer(true, row("a", 110, 20, query.Met), goodB), nil, broken},
		"unmet, with a true interval":   {40, 20, answer(true, row("a", 110, 20, query.Unmet), goodB), nil, held},
		"one wrong exact cell":          {40, 1, answer(true, row("a", 100.01, 0, query.Exact), goodB), nil, broken},
		"all exact":                     {3, 3, answer(true, row("a", 100, 0, query.Exact), row("</title><script>", 200, 0, query.Exact)), nil, exact},
		"a lost group, as warned":       {40, 30, answer(false, goodB), nil, held},
		"a lost group, said impossible": {40, 1, answer(true, goodB), nil, broken},
		"a group that LIMIT displaced":  {40, 1, answer(true, goodB), func(c *check) { c.trimmed = true }, held},
		"a group that does not exist":   {40, 1, answer(false, row("c", 1, 1, query.Met)), nil, broken},
		"a row that a subquery let in":  {40, 1, answer(false, row("c", 1, 1, query.Met)), func(c *check) { c.trimmed, c.partial = true, true }, held},
		"JOINT counts whole rounds":     {40, 8, outside, func(c *check) { c.joint = true }, broken},
	} {
		if f := audited(t, test.rounds, test.bad, test.answer, test.adjust); f.Verdict != test.want {
			t.Errorf("%s: %s (p = %g, %q), want %s", name, f.Verdict, f.PValue, f.Notes, test.want)
		}
	}
}

func TestFigures(t *testing.T) {
	f := audited(t, 10, 2, answer(false, row("a", 110, 2, query.Met)), nil)
	tail := 1 - math.Pow(0.95, 10) - 10*0.05*math.Pow(0.95, 9)
	if f.Estimates != 18 || f.Misses != 2 || f.MissingGroups != 2 || math.Abs(*f.WorstError-0.1) > 1e-12 || math.Abs(f.PValue-2*tail) > 1e-12 {
		t.Errorf("got %+v", f)
	}
}

func TestNullsHoldOnlyAgainstNulls(t *testing.T) {
	null, one := column.Value{Type: column.Float, Null: true}, column.Value{Type: column.Float, Float: 1}
	for i, test := range []struct {
		cell  query.Cell
		truth column.Value
		want  bool
	}{
		{query.Cell{Value: null, Status: query.Exact}, null, true},
		{query.Cell{Value: null, Status: query.Exact}, one, false},
		{query.Cell{Value: null, Status: query.Met, Low: 0, High: 2}, one, false},
		{query.Cell{Value: one, Status: query.Met, Low: 0, High: 2}, null, false},
		{query.Cell{Value: null, Status: query.Unmet, Low: math.Inf(-1), High: math.Inf(1)}, one, true},
	} {
		if holds(test.cell, test.truth, query.Plan{}) != test.want {
			t.Errorf("case %d: want %v", i, test.want)
		}
	}
}

func TestExactDecimalsAreComparedToTheLastDigit(t *testing.T) {
	cents := func(digits string) *query.Result {
		r := answer(true, row("a", 1e15, 0, query.Exact))
		r.Rows[0][1].Digits = digits
		return r
	}
	f := audited(t, 1, 1, cents("1000000000000000.02"), func(c *check) {
		c.truths, _ = render.Groups(cents("1000000000000000.01"))
		c.expected = c.truths
	})
	if f.Verdict != broken || !strings.Contains(f.Notes[0], ".02, but is 1000000000000000.01") {
		t.Errorf("got %s, %q", f.Verdict, f.Notes)
	}
}

func TestValuesStayTextInThePage(t *testing.T) {
	f := audited(t, 5, 1, answer(false, row("<img src=x>", 1, 1, query.Met)), nil)
	f.SQL = "SELECT '</code><script>'"
	var page strings.Builder
	if err := (&Report{Queries: []Finding{f}}).WriteHTML(&page); err != nil {
		t.Fatal(err)
	}
	for _, unwanted := range []string{"<script", "<img", "<b>", "NaN", "ZgotmplZ"} {
		if strings.Contains(page.String(), unwanted) {
			t.Errorf("the page holds %s", unwanted)
		}
	}
	if marks := strings.Count(page.String(), "<circle"); marks != 8+5 || !strings.Contains(page.String(), "&lt;img src=x&gt;") {
		t.Errorf("the page has %d marks, or lost the note:\n%s", marks, page.String())
	}
}

func TestOverlayNeitherChangesNorFollowsTheStore(t *testing.T) {
	ctx := t.Context()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	put := func(s blobs.Store, name string) error { return s.Put(ctx, name, func(io.Writer) error { return nil }) }
	names := func(s blobs.Store) (all string) {
		infos, err := s.List(ctx, "")
		must(err)
		for _, info := range infos {
			all += info.Name + " "
		}
		return all
	}
	beneath, err := blobs.Open(ctx, t.TempDir())
	must(err)
	above, err := blobs.Open(ctx, t.TempDir())
	must(errors.Join(err, put(beneath, "b"), put(beneath, "deleted")))
	snapshot, err := beneath.List(ctx, "")
	view := newOverlay(above, beneath, snapshot)
	must(errors.Join(err, put(beneath, "later"), put(view, "a"), view.Delete(ctx, "deleted")))
	if _, err := view.Open(ctx, "later"); !errors.Is(err, fs.ErrNotExist) || !errors.Is(put(view, "b"), fs.ErrExist) {
		t.Errorf("a later object gave %v, or a taken name was accepted", err)
	}
	if names(view) != "a b " || names(beneath) != "b deleted later " {
		t.Errorf("the view has %q and the store %q", names(view), names(beneath))
	}
}
