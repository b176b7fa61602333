package audit

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/query"
)

const (
	// Sums in another order differ in their last digits.
	roundingSlack = 1e-9
	// More points than this make a plot slow to show, and no clearer.
	pointsKept = 400
	trailsKept = 20
	faultsKept = 5
)

// check collects what the answers to one statement got right and wrong.
type check struct {
	request query.Request
	skipped string   // why it cannot be audited
	failure error    // that made it so, if any
	names   []string // of its tables and views, in lower case
	redrawn bool
	joint   bool
	// trimmed is set where a filter or a LIMIT may pick among the groups, so that an estimate may
	// rightly show others than the exact answer does. If partial is too, truths may lack some of those.
	trimmed, partial bool
	// truths has every group; expected has those of the exact answer.
	truths, expected map[string][]query.Cell
	exactTime        time.Duration

	plan                      query.Plan
	rounds                    []round
	trails                    [][]round        // of the first rounds, bucket by bucket
	cells                     map[cellName]int // misses
	errors                    []float64        // relative, of each estimate
	estimates, misses, unmet  int
	missing, displaced, extra int
	unchecked                 int
	plots                     []scatter // for each column
	faults, notes             []string
}

type cellName struct{ group, column string }

type round struct {
	rowsRead   int64
	elapsed    time.Duration
	worstError float64
	missed     bool
}

type scatter struct {
	column string
	points []point
}

type point struct {
	group                   string
	truth, value, low, high float64
	held                    bool
}

// runWarm returns the fastest of a few runs, so that neither side pays for a cold
// cache or a busy moment.
func runWarm(ctx context.Context, db *query.DB, request query.Request) (fastest *query.Result, _ error) {
	for run := 0; run < 2 || run < 5 && fastest.Elapsed < 20*time.Millisecond; run++ {
		result, err := db.Run(ctx, request)
		if err != nil {
			return nil, err
		}
		if run < 2 || result.Elapsed < fastest.Elapsed {
			fastest = result
		}
	}
	return fastest, nil
}

func (c *check) try(ctx context.Context, db *query.DB) error {
	if len(c.trails) < trailsKept {
		if err := c.trace(ctx, db); err != nil {
			return err
		}
	}
	answer, err := runWarm(ctx, db, c.request)
	if err == nil {
		c.observe(answer)
	}
	return err
}

// trace notes how the error falls from bucket to bucket. It is a run of its own,
// since a query that nobody watches may skip buckets.
func (c *check) trace(ctx context.Context, db *query.DB) error {
	var trail []round
	request := c.request
	request.Progress = func(estimate *query.Result) {
		scratch := check{truths: c.truths, cells: map[cellName]int{}, plots: make([]scatter, len(c.plots))}
		if scratch.observe(estimate); len(scratch.errors) > 0 {
			trail = append(trail, scratch.rounds[0])
		}
	}
	answer, err := db.Run(ctx, request)
	if err == nil {
		request.Progress(answer)
		c.trails = append(c.trails, trail)
	}
	return err
}

func (c *check) observe(answer *query.Result) {
	c.plan = answer.Plan
	r := round{rowsRead: answer.Plan.RowsRead, elapsed: answer.Elapsed}
	shown := map[string]bool{}
	for _, row := range answer.Rows {
		group := render.GroupKey(answer.Columns, row)
		truth := c.truths[group]
		if truth == nil && c.partial {
			c.unchecked++
			continue
		}
		if truth == nil || shown[group] {
			c.extra++
			c.fault("the group (%s) is not in the table, or was given twice", group)
			continue
		}
		shown[group] = true
		for i, col := range answer.Columns {
			if col.Aggregate {
				c.plots[i].column = col.Name
				c.observeCell(&r, &c.plots[i], cellName{group, col.Name}, row[i], truth[i])
			}
		}
	}
	for group := range c.expected {
		switch {
		case shown[group]:
		case c.trimmed:
			c.displaced++
		default:
			c.missing++
			if answer.Plan.GroupsComplete {
				c.fault("groups were missing from an answer that said it had them all")
			}
		}
	}
	c.rounds = append(c.rounds, r)
}

func (c *check) observeCell(r *round, plot *scatter, name cellName, cell, exact query.Cell) {
	truth, held := exact.Value, holds(cell, exact.Value, c.plan)
	if cell.Digits != "" && exact.Digits != "" {
		held = cell.Digits == exact.Digits
	}
	if cell.Status == query.Exact {
		if !held {
			c.fault("%s was given as exactly %s, but is %s", name, cmp.Or(cell.Digits, cell.Value.String()), cmp.Or(exact.Digits, truth.String()))
		}
		return
	}
	c.estimates++
	if cell.Status == query.Unmet {
		c.unmet++
	}
	misses := c.cells[name]
	if !held {
		misses++
		c.misses++
		r.missed = true
	}
	c.cells[name] = misses
	x, estimate := truth.Number(), cell.Value.Number()
	if truth.Null || cell.Value.Null || !truth.Type.Numeric() || !finite(x) || !finite(estimate) {
		return
	}
	if relative := math.Abs(estimate/x - 1); finite(relative) {
		c.errors = append(c.errors, relative)
		r.worstError = max(r.worstError, relative)
	}
	if len(plot.points) < pointsKept || !held && len(plot.points) < 2*pointsKept {
		plot.points = append(plot.points, point{name.group, x, estimate, cell.Low, cell.High, held})
	}
}

// holds reports whether a cell kept its promise: an exact one equals the truth,
// any other has it in its interval, and a met one is also as near as was asked.
func holds(cell query.Cell, truth column.Value, plan query.Plan) bool {
	x := truth.Number()
	slack := roundingSlack * max(1, math.Abs(x))
	switch unknown := math.IsInf(cell.Low, -1) && math.IsInf(cell.High, 1); {
	case cell.Status == query.Unmet && (unknown || cell.Value.Null && truth.Null):
		return true
	case truth.Null || cell.Value.Null && cell.Status != query.Unmet:
		return truth.Null == cell.Value.Null
	case truth.Type == column.String || !finite(x) || cell.Status == query.Exact && truth.Type != column.Float && cell.Value.Type == truth.Type:
		return truth.Compare(cell.Value) == 0
	case cell.Status == query.Exact:
		return math.Abs(cell.Value.Number()-x) <= slack
	case x < cell.Low-slack || x > cell.High+slack:
		return false
	}
	allowed := max(plan.RelativeError*math.Abs(x), plan.AbsoluteError)
	return cell.Status == query.Unmet || plan.RelativeError+plan.AbsoluteError == 0 || math.Abs(cell.Value.Number()-x) <= allowed+slack
}

func (c *check) fault(format string, args ...any) {
	if text := fmt.Sprintf(format, args...); len(c.faults) < faultsKept && !slices.Contains(c.faults, text) {
		c.faults = append(c.faults, text)
	}
}

func (n cellName) String() string {
	if n.group == "" {
		return n.column
	}
	return n.column + " of (" + n.group + ")"
}

func finite(x float64) bool { return !math.IsInf(x, 0) && !math.IsNaN(x) }
