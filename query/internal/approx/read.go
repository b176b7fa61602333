package approx

import (
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/exact"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/tally"
)

const (
	// Rows are dealt into lanes by their number alone, and lanes are merged in
	// order, so that sums round alike with any number of workers.
	laneRows, mostLanes = 6000, 32
	// A look this long is told to the loader, which may then bypass the cache.
	longLookRows = 1 << 21
)

// reader is one goroutine's share of a loop.
type reader struct {
	*Loop
	terms   *tally.Reader
	sample  *join.Pipeline
	long    bool
	inside  []int32
	outlier *join.Pipeline
	covered expr.Evaluators
	finder  group.Finder
}

func (l *Loop) needs() []int { return l.sheet.Spec.Slots(expr.Slots(nil, l.keys)) }

// undecided is the plan for rows of the cover's strata, which have passed part of the filter.
func (l *Loop) undecided() *join.Plan {
	if l.plan.Driver.Sample != nil {
		return l.plan
	}
	return l.cover.Rest(l.plan, l.needs())
}

func (l *Loop) reader(worker int, rows int64) *reader {
	r := l.readers[worker]
	if r == nil {
		r = &reader{Loop: l, terms: tally.NewReader(&l.sheet.Spec, l.keys)}
		r.terms.UnitRows = l.unitRows
		for _, step := range l.plan.Steps {
			if step.Sample != nil {
				r.terms.Partners = append(r.terms.Partners, step.Partner)
			}
		}
		l.readers[worker] = r
	}
	if long := rows > longLookRows; r.sample == nil || long && !r.long {
		r.sample, r.long = l.undecided().NewPipeline(l.needs(), rows), long
	}
	return r
}

// scan tallies pieces, in lanes that are not yet counted.
func (l *Loop) scan(ctx context.Context, pieces []scan.Piece, add func(*reader, context.Context, *scan.Piece, *tally.Tally) error) ([]*tally.Tally, error) {
	rows := scan.Rows(pieces...)
	count := min(rows/int64(max(laneRows, len(l.design.Draws)))+1, mostLanes) // merging a lane costs by the part
	if len(l.design.Joined) > 0 {
		count = 1 // a joined sample keeps count of what arrives
	}
	var shares [][]scan.Piece
	for from, to, dealt := 0, 0, int64(0); to < len(pieces); to++ {
		if dealt += scan.Rows(pieces[to]); dealt*count >= rows*int64(len(shares)+1) {
			shares, from = append(shares, pieces[from:to+1]), to+1
		}
	}
	lanes := make([]*tally.Tally, len(shares))
	accounts := make([]func(), len(shares))
	err := scan.Parallel(ctx, l.Workers, len(shares), func(worker, lane int) error {
		r, account := l.reader(worker, rows), l.Budget.Open("its sample")
		lanes[lane], accounts[lane] = tally.New(&l.sheet.Spec, expr.Types(l.keys), len(l.design.Draws)), account.Release
		for i := range shares[lane] {
			if err := ctx.Err(); err != nil {
				return err
			}
			if err := add(r, ctx, &shares[lane][i], lanes[lane]); err != nil {
				return err
			}
			if err := account.Hold(lanes[lane].Bytes()); err != nil {
				return err
			}
		}
		return nil
	})
	for _, release := range accounts {
		if release != nil {
			release()
		}
	}
	return lanes, err
}

func (r *reader) addSample(ctx context.Context, piece *scan.Piece, into *tally.Tally) error {
	rows, err := r.sample.Load(ctx, piece)
	if err != nil {
		return err
	}
	return r.sample.Push(ctx, r.within(r.cuts, r.sample.Slots, piece.Segment, rows), func(batch join.Batch) error {
		return r.terms.AddRuns(into, batch, piece.Runs)
	})
}

// addLatest joins rows that were read before with a ripple's new increment.
func (r *reader) addLatest(ctx context.Context, piece *scan.Piece, into *tally.Tally) error {
	r.sample.LatestOnly = true
	defer func() { r.sample.LatestOnly = false }()
	return r.addSample(ctx, piece, into)
}

// addOutliers reads a piece of the list of the cut that its run names, less the rows of earlier lists.
func (r *reader) addOutliers(ctx context.Context, piece *scan.Piece, into *tally.Tally) error {
	if r.outlier == nil {
		var covered []*expr.Node
		for _, i := range r.cover.Keys {
			covered = append(covered, r.query.Keys[i])
		}
		r.outlier = r.plan.NewPipeline(expr.Slots(r.needs(), covered), 0)
		r.covered, r.finder = expr.NewEvaluators(covered), r.cover.Slices.Finder()
	}
	rows, err := r.outlier.Load(ctx, piece)
	if err != nil {
		return err
	}
	rows = r.within(r.cuts[:piece.Runs[0].Stratum], r.outlier.Slots, piece.Segment, rows)
	return r.outlier.Push(ctx, rows, func(batch join.Batch) error {
		keys, err := r.covered.Eval(batch.Slots, batch.Rows)
		if err != nil {
			return err
		}
		parts := r.finder.Find(keys, len(batch.Rows))
		if slices.Contains(parts, -1) {
			return errStrayOutlier
		}
		for i := range parts {
			parts[i] += int32(len(r.cover.Strata))
		}
		return r.terms.AddCertain(into, batch, parts)
	})
}

// within drops the rows that are outliers of some cuts.
func (r *reader) within(cuts []Cut, slots []*column.Vector, segment int, rows []int32) []int32 {
	for _, cut := range cuts {
		if level := cut.Levels[segment]; level.Rows > 0 && len(rows) > 0 {
			v := slots[r.plan.Driver.Offset+cut.Column]
			if r.inside = slices.Grow(r.inside[:0], len(rows)); v.Type == column.Int {
				rows = keepWithin(r.inside, rows, v.Ints, v.Nulls, level.Low, level.High)
			} else {
				rows = keepWithin(r.inside, rows, v.Floats, v.Nulls, level.Low, level.High)
			}
		}
	}
	return rows
}

// keepWithin may write over rows. Outliers are rare, so it copies only once it has met one.
func keepWithin[T int64 | float64](into, rows []int32, values []T, nulls []uint8, low, high float64) []int32 {
	kept, from := into[:0], 0
	for i, row := range rows {
		if x := float64(values[row]); (x < low || x > high) && (len(nulls) == 0 || nulls[row] == 0) {
			kept, from = append(kept, rows[from:i]...), i+1
		}
	}
	if from == 0 {
		return rows
	}
	return append(kept, rows[from:]...)
}

func (l *Loop) stretches(from, to []int64) []scan.Stretch {
	count := 0
	for place := range to {
		if from[place] < to[place] {
			count++
		}
	}
	all := make([]scan.Stretch, 0, count)
	for place, h := range l.cover.Strata {
		if from[place] < to[place] {
			all = append(all, scan.Stretch{Stratum: h, Label: int32(place), From: from[place], To: to[place]})
		}
	}
	return all
}

func (l *Loop) scanStretches(ctx context.Context, stretches []scan.Stretch, add func(*reader, context.Context, *scan.Piece, *tally.Tally) error) ([]*tally.Tally, error) {
	if l.Engine != nil && len(stretches) > 0 {
		if lanes, err := l.ask(ctx, stretches); !errors.Is(err, ErrNotThere) {
			return lanes, err
		}
	}
	pieces, err := l.cover.Family.Pieces(ctx, stretches)
	if err != nil {
		return nil, err
	}
	return l.scan(ctx, pieces, add)
}

// read takes a step, whole or not at all.
func (l *Loop) read(ctx context.Context, next step) (err error) {
	var lanes []*tally.Tally
	rippled := false
	if ripple := l.ripple(); ripple != nil {
		undo, growErr := l.Joins.Grow(ctx, l.plan, ripple, next.ripple)
		if rippled = undo != nil; !rippled && growErr != nil {
			return growErr
		} else if rippled {
			defer func() {
				if err != nil {
					undo()
				}
			}()
			if lanes, err = l.scanStretches(ctx, l.stretches(make([]int64, len(l.drawn)), l.drawn), (*reader).addLatest); err != nil {
				return err
			}
		}
	}
	fresh, err := l.scanStretches(ctx, l.stretches(l.drawn, next.drawn), (*reader).addSample)
	if err != nil {
		return err
	}
	if err := l.readWhole(ctx, next.whole); err != nil {
		return err
	}
	for place, rows := range next.drawn {
		s, added := &l.slices[l.cover.SliceOf[place]], rows-l.drawn[place]
		s.read, s.stale, l.rowsRead = s.read+added, s.stale || added > 0 || rippled, l.rowsRead+added
		l.design.Draws[place].Drawn = float64(rows)
	}
	l.drawn = next.drawn
	return l.commit(append(lanes, fresh...))
}

func (l *Loop) commit(lanes []*tally.Tally) error {
	for _, lane := range lanes {
		l.ledger.Merge(lane)
	}
	l.ledger.Update()
	return l.held.Hold(l.ledger.Bytes() + int64(len(l.ledger.Groups)*len(l.query.Outputs))*output.CellBytes)
}

// readWhole computes slices exactly, from a family that holds all their rows.
func (l *Loop) readWhole(ctx context.Context, wanted []int32) error {
	if len(wanted) == 0 {
		return nil
	}
	pieces, _, err := l.cover.Whole(ctx, func(place int) bool {
		_, found := slices.BinarySearch(wanted, l.cover.SliceOf[place])
		return found
	})
	if err != nil {
		return err
	}
	aggregator := exact.NewAggregator(l.cover.Rest(l.plan, l.query.Needs()), l.Workers, l.Budget, nil)
	if err := aggregator.Add(ctx, pieces); err != nil {
		return err
	}
	groups, err := aggregator.Finish()
	if err != nil {
		return err
	}
	if l.rowsRead += aggregator.RowsRead; l.whole == nil {
		l.whole = copyOf(groups)
	} else {
		l.whole.Append(groups)
	}
	for _, i := range wanted {
		l.slices[i].state = whole
	}
	return nil
}

// copyOf returns groups that may be appended to.
func copyOf(groups *output.Groups) *output.Groups {
	all := new(output.Groups)
	for _, slot := range groups.Slots {
		all.Slots = append(all.Slots, &column.Vector{Type: slot.Type})
	}
	all.Append(groups)
	return all
}
