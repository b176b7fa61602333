// Package approx runs the sample loop: read a little more, carry the estimates to the
// statement's cells, and ask the selector what next. Every error and time clause goes
// through it. It knows samples only as samplers, and never reads the exact answer.
package approx

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/selector"
)

// Settings are what a loop runs under.
type Settings struct {
	Goal    sql.Goal
	Budget  *memory.Budget
	Workers int
	// NoFallback says that there is no exact answer to turn to, so samples are read to their end.
	NoFallback bool
	Deadline   time.Time
	// Looked is called after each look but the last.
	Looked func(context.Context) error
	Recipe Recipe
}

// Recipe is how intervals are made. Only tests choose another than the zero one,
// to show what its parts are for.
type Recipe uint8

const (
	// Unguarded leaves out the guard term.
	Unguarded Recipe = iota + 1
	// Textbook is the plain normal interval, without outliers or controls either.
	Textbook
	// Uncontrolled leaves out the controls, as an Engine does.
	Uncontrolled
)

// Loop estimates a statement from a sample for each grouping of some of its aggregates.
type Loop struct {
	Settings
	// Looks describes each look so far.
	Looks []Look

	tree   *flow.Tree
	bound  selector.Goal
	inputs []*input
	added  int // samples, ever
	// onWidth says that only the widths of the intervals decide when to stop.
	onWidth bool

	result *flow.Result // nil where the inputs have changed since
	claims float64      // the error rate is shared among this many
	missed Look         // the result's cells that miss the bound
	// retired counts the rows that inputs read before they were dropped.
	retired int64
	timing  timing
}

// Look is one round of the loop.
type Look struct {
	Rows int64
	// Open counts the values that still miss the goal, by this factor at worst.
	Open int
	Miss float64
}

// timing is what the last look cost.
type timing struct {
	rows             int64
	reading, judging time.Duration
}

// New returns a loop without samples.
func New(tree *flow.Tree, settings Settings) *Loop {
	l := &Loop{Settings: settings, tree: tree, claims: 1, bound: selector.Goal{Relative: settings.Goal.Relative, Absolute: settings.Goal.Absolute}}
	// A loose relative bound is met sooner by an estimate that has come out large.
	const looseBound = 0.1
	l.onWidth = settings.Goal.Relative <= looseBound && !tree.Decides()
	if settings.Goal.Confidence == 0 {
		l.bound.Relative = 1e-100 // estimates on the way to an exact answer never meet theirs
	}
	return l
}

// Add has an aggregate estimated, from a source for each of its flow.Groupings.
func (l *Loop) Add(a *plan.Aggregate, sources []Source) {
	for set, source := range sources {
		l.inputs = append(l.inputs, l.newInput(Grouping{a, set}, source))
	}
	l.result = nil
}

// Grouping is one of an aggregate's flow.Groupings.
type Grouping struct {
	Aggregate *plan.Aggregate
	Set       int
}

func (l *Loop) find(g Grouping) int {
	return slices.IndexFunc(l.inputs, func(in *input) bool { return in.Grouping == g })
}

// Try puts another source in a grouping's place. settle then gives up either the one before, or the new one.
func (l *Loop) Try(g Grouping, source Source) (settle func(keep bool)) {
	place, looks := l.find(g), len(l.Looks)
	spare := l.inputs[place]
	l.inputs[place], l.result, l.retired = l.newInput(g, source), nil, l.retired+spare.sample.RowsRead
	return func(keep bool) {
		if !keep {
			spare, l.inputs[place] = l.inputs[place], spare
			l.result, l.Looks, l.retired = nil, l.Looks[:looks], l.retired+spare.sample.RowsRead-l.inputs[place].sample.RowsRead
		}
		spare.release()
	}
}

// Drop gives up the samples of an aggregate, which is exact from now on.
func (l *Loop) Drop(a *plan.Aggregate) {
	l.inputs = slices.DeleteFunc(l.inputs, func(in *input) bool {
		if in.Aggregate == a {
			l.retired += in.sample.RowsRead
			in.release()
		}
		return in.Aggregate == a
	})
	l.result = nil
}

// Sampled returns the aggregates that are being estimated.
func (l *Loop) Sampled() (all []*plan.Aggregate) {
	for _, in := range l.inputs {
		all = append(all, in.Aggregate)
	}
	return slices.Compact(all)
}

// RowsRead counts the rows of all samples so far.
func (l *Loop) RowsRead() int64 {
	rows := l.retired
	for _, in := range l.inputs {
		rows += in.sample.RowsRead
	}
	return rows
}

// Pilot takes the first look at each sample that has had none. It ignores the deadline,
// for there must be some answer. Like Run, it may return a *flow.Refusal.
func (l *Loop) Pilot(ctx context.Context) error {
	if l.result != nil {
		return nil
	}
	started, before := time.Now(), l.RowsRead()
	for _, in := range l.inputs {
		if err := in.start(ctx); err != nil {
			return err
		}
	}
	return l.conclude(ctx, started, l.RowsRead()-before)
}

// Run reads until every cell is met, or the time is up, or a sample is Exhausted and the exact answer can take its place.
func (l *Loop) Run(ctx context.Context) error {
	if err := l.Pilot(ctx); err != nil {
		return err
	}
	for {
		if err := l.completeEarly(ctx); err != nil {
			return err
		}
		steps, rows, err := l.nextSteps(ctx)
		if err != nil || rows == 0 {
			return err
		}
		if l.Looked != nil {
			if err := l.Looked(ctx); err != nil {
				return err
			}
		}
		if err := l.look(ctx, steps, rows); errors.Is(err, errLate) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// errLate marks a look that the deadline cut short. The step that it cut was not counted.
var errLate = errors.New("the time is up")

func (l *Loop) look(ctx context.Context, steps []step, rows int64) error {
	started, before, reading := time.Now(), l.RowsRead(), ctx
	if !l.Deadline.IsZero() {
		var cancel context.CancelFunc
		reading, cancel = Until(ctx, l.Deadline.Add(-l.timing.reserve(float64(before+rows)/float64(before))))
		defer cancel()
	}
	for _, next := range steps {
		if err := next.input.Sampler.Grow(reading, next.Step); err != nil {
			if ctx.Err() == nil && reading.Err() != nil {
				return errLate
			}
			return err
		}
	}
	return l.conclude(ctx, started, l.RowsRead()-before)
}

func (l *Loop) conclude(ctx context.Context, started time.Time, rows int64) error {
	read := time.Now()
	err := l.judge(ctx, false)
	if rows > 0 {
		l.timing, l.missed.Rows = timing{rows: rows, reading: read.Sub(started), judging: time.Since(read)}, rows
		l.Looks = append(l.Looks, l.missed)
	}
	return err
}
