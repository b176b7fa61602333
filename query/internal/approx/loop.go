// Package approx runs the sample loop: read a little more of a family, estimate,
// and ask the selector what next. Every error and time clause, and every join
// method, goes through it. It never reads base rows that a sample does not name.
package approx

import (
	"context"
	"errors"
	"time"

	"github.com/glimpse/glimpse/query/internal/cell"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/exact"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/tally"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Settings are what a loop runs under.
type Settings struct {
	Workers int
	Budget  *memory.Budget
	Joins   *join.Loader
	// Patient says that there is no exact answer to turn to, so samples are read to their end.
	Patient  bool
	Deadline time.Time
	// Listing says that the sampled rows themselves are wanted, so none is set aside as an outlier.
	Listing bool
	// Matching is a guess at the number of rows that pass the filter.
	Matching float64
	// Looked is called after each look but the last.
	Looked func(*Loop) error
	Engine Engine
	Recipe Recipe
}

// Recipe is how intervals are made. Only tests choose another than the zero one,
// to show what its parts are for.
type Recipe uint8

const (
	// Unguarded leaves out the guard term.
	Unguarded Recipe = iota + 1
	// Textbook is the plain normal interval, without outliers either.
	Textbook
)

// Loop estimates a query from one family.
type Loop struct {
	Settings
	// Looks describes each look so far.
	Looks []Look

	plan  *join.Plan
	query *join.Block
	cover *cover.Cover
	goal  selector.Goal
	sheet *cell.Sheet
	known *output.Groups // by slice, where the statistics give an aggregate
	keys  []*expr.Node   // those that the strata do not determine

	// Parts are the cover's strata, and then each slice's outliers.
	design   tally.Design
	drawn    []int64
	slices   []slice
	unitRows int64
	columns  *columns
	cuts     []Cut
	ledger   *tally.Ledger
	held     memory.Account
	readers  []*reader
	whole    *output.Groups // of the slices that were read whole

	verdicts  []cell.Verdict
	out       []bool  // groups that HAVING or LIMIT surely drops
	contested bool    // some groups may yet be dropped
	claims    float64 // the error rate is shared among this many
	exactRows int64
	rowsRead  int64
	timing    timing
	reason    string // for giving up
}

// Look is one round of the loop.
type Look struct {
	Rows int64
	// Open counts the groups that still miss the goal, by this factor at worst.
	Open int
	Miss float64
}

// slice is the strata that hold the same groups, and are read at one rate.
type slice struct {
	places             []int32 // in the cover
	size, stored, read int64
	worth              int64 // when the selector was last asked
	storedWorth        int64
	rate               float64
	state              state
	spans, usual       []estimate.Span
	exposure           estimate.Exposure
	gap                selector.Gap
	stale              bool // its verdicts
}

type state uint8

const (
	sampling state = iota
	whole          // the family holds all its rows, and they were read
	spent          // no bucket meets the goal
)

// New prepares a loop over a cover.
func New(ctx context.Context, p *join.Plan, c *cover.Cover, settings Settings) (*Loop, error) {
	return newLoop(ctx, p, c, 1, settings)
}

func newLoop(ctx context.Context, p *join.Plan, c *cover.Cover, unitRows int64, settings Settings) (_ *Loop, err error) {
	q := p.Query
	l := &Loop{
		Settings: settings, plan: p, query: q, cover: c, goal: goalOf(q), unitRows: unitRows, claims: 1,
		held: settings.Budget.Open("its sample"), readers: make([]*reader, settings.Workers),
	}
	for _, step := range p.Steps {
		if step.Sample != nil {
			l.design.Joined = append(l.design.Joined, step.Sample)
		}
	}
	covered := c.Keys
	for i, key := range q.Keys {
		if len(covered) > 0 && covered[0] == i {
			covered = covered[1:]
		} else {
			l.keys = append(l.keys, key)
		}
	}
	known := make([]bool, len(q.Aggregates))
	for i, a := range q.Aggregates {
		if known[i] = !l.Listing && p.Driver.Sample == nil && exact.Known(p, c, a); known[i] && l.known == nil {
			if l.known, err = exact.FromStatistics(ctx, p, c); err != nil {
				return nil, err
			}
		}
	}
	if l.columns, err = newColumns(ctx, p, c); err != nil {
		return nil, err
	}
	l.sheet = cell.NewSheet(q, l.goal, known, l.columns.shape, unitRows > 1 || p.Fanout(0) > 1 || len(l.design.Joined) > 0)
	l.cutSlices()
	return l, nil
}

// goalOf returns a query's bound. Estimates on the way to an exact answer never meet theirs.
func goalOf(q *join.Block) selector.Goal {
	if q.Goal.Confidence == 0 {
		return selector.Goal{Relative: 1e-100}
	}
	return selector.Goal{Relative: q.Goal.Relative, Absolute: q.Goal.Absolute}
}

func (l *Loop) cutSlices() {
	c, strata := l.cover, len(l.cover.Strata)
	l.slices, l.drawn = make([]slice, c.Slices.Len()), make([]int64, strata)
	l.design.Slices, l.design.Draws = len(l.slices), make([]estimate.Draw, strata+len(l.slices))
	l.design.SliceOf = append(append(make([]int32, 0, len(l.design.Draws)), c.SliceOf...), expr.Rows(0, len(l.slices))...)
	measures := len(l.sheet.Spec.Measures)
	spans := make([]estimate.Span, len(l.slices)*measures)
	for i, places := range c.Places() {
		l.slices[i].places = places
		l.slices[i].spans = spans[i*measures:][:measures]
		l.design.Draws[strata+i] = estimate.Draw{Size: 1, Drawn: 1}
	}
	walks := len(l.design.Joined) > 0 && l.design.Joined[0].Walks()
	for place, h := range c.Strata {
		s := &l.slices[c.SliceOf[place]]
		s.size, s.stored = s.size+c.Family.Sizes[h], s.stored+c.Family.Stored[h]
		l.design.Draws[place] = estimate.Draw{Size: float64(c.Family.Sizes[h]), Noisy: walks}
	}
}

// Unestimable returns an aggregate of which a sample says nothing, or "".
func (l *Loop) Unestimable() string { return l.sheet.Unestimable() }

// Run reads until every group is met or cannot be, or the time is up.
func (l *Loop) Run(ctx context.Context) error {
	if len(l.Looks) == 0 {
		if err := l.Pilot(ctx); err != nil {
			return err
		}
	}
	for {
		next, err := l.nextStep(ctx)
		if err != nil || next.rows == 0 {
			return err
		}
		if l.Looked != nil {
			if err := l.Looked(l); err != nil {
				return err
			}
		}
		if err := l.look(ctx, next); errors.Is(err, errLate) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

// Persist makes a loop that gave up go on, for the exact answer is not to be had.
func (l *Loop) Persist() {
	l.Patient = true
	for i := range l.slices {
		if l.slices[i].state == spent {
			l.slices[i].state = sampling
		}
	}
}

// Pilot takes the first look. It ignores the deadline, for there must be some answer.
func (l *Loop) Pilot(ctx context.Context) error {
	started := time.Now()
	l.cuts = l.guessCuts()
	for again := false; ; again = true {
		l.ledger, l.readers = tally.NewLedger(&l.sheet.Spec, expr.Types(l.keys), &l.design), make([]*reader, l.Workers)
		if err := l.read(ctx, l.firstStep()); err != nil {
			return err
		}
		// The sample's rows were counted against the outliers' thresholds, so new ones mean a new start.
		better := l.reconsiderCuts()
		if again || better == nil {
			break
		}
		l.cuts = better
		for i := range l.slices {
			if s := &l.slices[i]; s.state == sampling {
				for _, place := range s.places {
					s.read, l.drawn[place] = 0, 0
				}
			}
		}
	}
	if err := l.readOutliers(ctx); err != nil {
		return err
	}
	l.setSpans()
	return l.conclude(started, l.rowsRead)
}

// errLate marks an increment that the deadline cut short. None of it was counted.
var errLate = errors.New("the time is up")

func (l *Loop) look(ctx context.Context, next step) error {
	started, before, reading := time.Now(), l.rowsRead, ctx
	if !l.Deadline.IsZero() {
		var cancel context.CancelFunc
		reading, cancel = context.WithDeadline(ctx, l.Deadline.Add(-l.timing.reserve(float64(before+next.rows)/float64(before))))
		defer cancel()
	}
	if err := l.read(reading, next); err != nil {
		if ctx.Err() == nil && reading.Err() != nil {
			return errLate
		}
		return err
	}
	return l.conclude(started, l.rowsRead-before)
}

func (l *Loop) conclude(started time.Time, rows int64) error {
	read := time.Now()
	if err := l.judge(false); err != nil {
		return err
	}
	l.timing = timing{rows: rows, reading: read.Sub(started), judging: time.Since(read)}
	look := Look{Rows: rows}
	for g := range l.verdicts {
		if gap := l.gapOf(g); l.estimated(g) && !gap.Met() {
			look.Open, look.Miss = look.Open+1, max(look.Miss, gap.Miss)
		}
	}
	l.Looks = append(l.Looks, look)
	return nil
}

// Scale estimates a query from its driver's table sample, in one look.
func Scale(ctx context.Context, p *join.Plan, uniform *cover.Cover, sample *scan.TableSample, settings Settings) (*Loop, error) {
	l, err := newLoop(ctx, p, uniform, sample.UnitRows, settings)
	if err != nil {
		return nil, err
	}
	l.setSpans()
	l.design.Draws, l.design.SliceOf = sample.Draws, []int32{0}
	l.slices[0].places, l.slices[0].stale = []int32{0}, true
	l.ledger = tally.NewLedger(&l.sheet.Spec, expr.Types(l.keys), &l.design)
	lanes, err := l.scan(ctx, sample.Pieces, (*reader).addSample)
	if err != nil {
		return nil, err
	}
	l.rowsRead = sample.Rows
	if err := l.commit(lanes); err != nil {
		return nil, err
	}
	return l, l.conclude(time.Now(), sample.Rows)
}
