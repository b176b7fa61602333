package join

import (
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/strata"
	"github.com/glimpse/glimpse/strata/estimate"
)

// Sample is a joined table that is read from a family, in one of two ways. A walk
// takes one stored partner at random from the strata with the row's key. A ripple
// takes all partners in a growing prefix of the uniform family. One goroutine uses it.
type Sample struct {
	// StratumOf has the stratum of each row, by its Partner number.
	StratumOf []int32

	family *scan.Family
	drawn  []int64 // of each stratum
	// arrivals has, for each key, the paths that have come with it, each at the weight of its walk so far.
	arrivals []float64
	// magnitudes has, for each key and then each measure, the same weighted sum of the
	// most that each path could add to the measure, and of the most that it could take away.
	magnitudes []estimate.Span
	measures   int
	pathSpans  func(slots []*column.Vector, row int32) []estimate.Span

	*walkIndex
	seed uint64

	arrived *group.Table // a ripple's keys, matched or not
}

// walkIndex lists a family's stored rows by stratum; the side's index lists strata by key.
type walkIndex struct {
	byKey, byStratum *index
	stratumOf        []int32
	keyOf            []int32   // of each stratum
	keyRows          []float64 // in the table
	mostRows         float64
}

// Walks reports whether partners are drawn at random.
func (s *Sample) Walks() bool { return s.walkIndex != nil }

// Draw describes one stratum.
func (s *Sample) Draw(stratum int32) estimate.Draw {
	return estimate.Draw{Size: float64(s.family.Sizes[stratum]), Drawn: float64(s.drawn[stratum])}
}

// Weight returns the inverse of the chance that a row is taken as a partner.
func (s *Sample) Weight(partner int64) float64 {
	stratum := s.StratumOf[partner]
	if s.Walks() {
		return s.keyRows[s.keyOf[stratum]]
	}
	return s.Draw(stratum).Weight()
}

// atMost returns a generous bound on a count of which this many have been seen at rate 1.
func atMost(seen float64) float64 { return seen + 2*math.Sqrt(seen) + 2 }

func (s *Sample) exposure(strata ...int32) (exposure estimate.Exposure) {
	for _, stratum := range strata {
		exposure.Add(s.Draw(stratum))
	}
	return exposure
}

func (s *Sample) fanout(step *Step) float64 {
	if s.Walks() {
		return s.mostRows
	}
	var seen float64
	for _, increment := range step.sides {
		seen += float64(increment.longest)
	}
	return seen + s.exposure(expr.Rows(0, len(s.drawn))...).Guard*atMost(seen)
}

// Measure gives the sample, before any row arrives, what bounds each of so many measures on a path, whatever its partner.
func (s *Sample) Measure(measures int, pathSpans func(slots []*column.Vector, row int32) []estimate.Span) {
	s.measures, s.pathSpans = measures, pathSpans
}

// arrive counts a path to a key.
func (s *Sample) arrive(key int32, weight float64, slots []*column.Vector, row int32) {
	if more := int(key) + 1 - len(s.arrivals); more > 0 {
		s.arrivals, s.magnitudes = append(s.arrivals, make([]float64, more)...), append(s.magnitudes, make([]estimate.Span, more*s.measures)...)
	}
	s.arrivals[key] += weight
	for m, span := range s.pathSpans(slots, row) {
		if sum := &s.magnitudes[int(key)*s.measures+m]; !(span.Low > span.High) {
			sum.Low, sum.High = sum.Low+weight*min(span.Low, 0), sum.High+weight*max(span.High, 0)
		}
	}
}

func (s *Sample) arriveAll(keys []*column.Vector, in Batch) {
	for i, key := range s.arrived.Assign(keys, len(in.Rows)) {
		s.arrive(key, 1, in.Slots, in.Rows[i])
	}
}

// Guard returns the most that one unread row of the table could add to a count of paths
// and to each measure, for each unit of the driver's weight. That is its own weight
// times the paths to its key, or times their values.
func (s *Sample) Guard() (paths float64, measures []estimate.Span) {
	measures = make([]estimate.Span, s.measures)
	var weight float64
	if !s.Walks() {
		weight = s.exposure(expr.Rows(0, len(s.drawn))...).Guard
	}
	paths = weight
	for key, arrivals := range s.arrivals {
		if s.Walks() && arrivals > 0 {
			weight = s.exposure(s.byKey.list(int32(key))...).Guard
		}
		if arrivals == 0 || weight == 0 {
			continue
		}
		paths = max(paths, weight*arrivals)
		for m, sum := range s.magnitudes[key*s.measures:][:s.measures] {
			measures[m] = estimate.Span{Low: min(measures[m].Low, weight*sum.Low), High: max(measures[m].High, weight*sum.High)}
		}
	}
	return paths, measures
}

// Derived returns the values of a slot in a joined table that is not stored.
func (s *Step) Derived(slot int) *column.Vector { return s.sides[0].vectors[slot-s.Table.Offset] }

// KeyFamily returns a family whose strata determine a step's keys, or nil.
func KeyFamily(ctx context.Context, step *Step) (*scan.Family, error) {
	best := -1
	for i, set := range step.Table.ColumnSets {
		covers := len(step.Build) > 0
		for _, key := range step.Build {
			covers = covers && key.Op == expr.Slot && slices.Contains(set, step.Table.Columns[key.Slot-step.Table.Offset].Name)
		}
		if covers && (best < 0 || len(set) < len(step.Table.ColumnSets[best])) {
			best = i
		}
	}
	if best < 0 {
		return nil, nil
	}
	family, err := step.Table.Family(ctx, best)
	if err != nil || slices.Contains(family.Stored, 0) {
		return nil, err
	}
	return family, nil
}

// Walk makes a step draw its partners from a KeyFamily.
func (l *Loader) Walk(ctx context.Context, p *Plan, step *Step, family *scan.Family) error {
	type walkKey struct {
		family int
		keys   string
	}
	type storedKey int
	pieces, err := scan.Remember(family.Table, storedKey(family.Index), func() (*[]scan.Piece, int64, error) {
		pieces, err := family.Pieces(ctx, stretches(make([]int64, len(family.Stored)), family.Stored))
		return &pieces, int64(24 * len(family.Stored) * family.Buckets), err
	})
	if err != nil {
		return err
	}
	stored, err := l.collect(ctx, p, step, *pieces, "family "+strconv.Itoa(family.Index))
	if err != nil {
		return err
	}
	keys, _ := step.keyName()
	walk, err := scan.Remember(family.Table, walkKey{family.Index, keys}, func() (*walkIndex, int64, error) {
		return newWalkIndex(ctx, step, family, *pieces)
	})
	if err != nil {
		return err
	}
	stored.index, step.sides, l.RowsRead = walk.byKey, []*side{stored}, l.RowsRead+int64(len(walk.stratumOf))
	step.Sample = &Sample{
		StratumOf: walk.stratumOf, family: family, drawn: family.Stored,
		walkIndex: walk, seed: strata.Seed(step.Table.Seed, "walk", step.Table.Alias),
	}
	return nil
}

func stretches(from, to []int64) (all []scan.Stretch) {
	for h := range to {
		all = append(all, scan.Stretch{Stratum: int32(h), Label: int32(h), From: from[h], To: to[h]})
	}
	return all
}

func appendStrata(stratumOf []int32, pieces []scan.Piece) []int32 {
	for _, piece := range pieces {
		for _, run := range piece.Runs {
			for range run.To - run.From {
				stratumOf = append(stratumOf, run.Stratum)
			}
		}
	}
	return stratumOf
}

func newWalkIndex(ctx context.Context, step *Step, family *scan.Family, pieces []scan.Piece) (_ *walkIndex, bytes int64, err error) {
	table := step.Table
	members := make([]*column.Vector, len(table.Columns))
	for _, key := range step.Build {
		col := key.Slot - table.Offset
		name := catalog.StratumKey(slices.Index(table.ColumnSets[family.Index], table.Columns[col].Name))
		if members[col], err = family.Column(ctx, name, key.Type); err != nil {
			return nil, 0, err
		}
	}
	w := &walkIndex{byStratum: new(index), stratumOf: appendStrata(nil, pieces), keyOf: make([]int32, len(family.Sizes))}
	if w.byKey, err = newIndex(ctx, step, members, len(family.Sizes)); err != nil {
		return nil, 0, err
	}
	w.byStratum.fill(w.stratumOf, len(family.Sizes))
	w.keyRows = make([]float64, w.byKey.keys.Len())
	for key := range w.keyRows {
		for _, stratum := range w.byKey.list(int32(key)) {
			w.keyOf[stratum] = int32(key)
			w.keyRows[key] += float64(family.Sizes[stratum])
		}
		w.mostRows = max(w.mostRows, w.keyRows[key])
	}
	return w, w.byKey.bytes() + int64(8*len(w.stratumOf)+16*len(family.Sizes)), nil
}

// step draws a partner for a key: a stratum in proportion to its size, then a stored row of it.
func (s *Sample) step(key int32, candidates []int32) int32 {
	s.seed = strata.Key(s.seed, 0)
	place := int64(s.seed % uint64(s.keyRows[key]))
	for place >= s.family.Sizes[candidates[0]] {
		place, candidates = place-s.family.Sizes[candidates[0]], candidates[1:]
	}
	rows := s.byStratum.list(candidates[0])
	return rows[strata.Key(s.seed, 1)%uint64(len(rows))]
}

// Ripple makes a step join a prefix of the uniform family, empty until Grow.
func (l *Loader) Ripple(ctx context.Context, step *Step) error {
	family, err := step.Table.Family(ctx, 0)
	if err != nil {
		return err
	}
	step.sides = nil
	step.Sample = &Sample{family: family, drawn: make([]int64, len(family.Sizes)), arrived: group.NewTable(expr.Types(step.Probe))}
	return nil
}

// Rows returns how many rows a ripple has loaded.
func (s *Sample) Rows() int64 { return int64(len(s.StratumOf)) }

// Left returns how many stored rows a ripple has not loaded.
func (s *Sample) Left() (rows int64) {
	for h, drawn := range s.drawn {
		rows += s.family.Stored[h] - drawn
	}
	return rows
}

// Grow extends a ripple to about this many rows. undo takes the increment back;
// it is nil where there was nothing to add.
func (l *Loader) Grow(ctx context.Context, p *Plan, step *Step, rows int64) (undo func(), _ error) {
	s := step.Sample
	before, after := s.drawn, slices.Clone(s.drawn)
	for h, size := range s.family.Sizes {
		after[h] = max(before[h], min(s.family.Stored[h], int64(float64(rows)*float64(size)/float64(step.Table.Rows()))+2))
	}
	pieces, err := s.family.Pieces(ctx, stretches(before, after))
	if err != nil || len(pieces) == 0 {
		return nil, err
	}
	increment, err := l.collect(ctx, p, step, pieces, "")
	if err != nil {
		return nil, err
	}
	added := scan.Rows(pieces...)
	if increment.index, err = newIndex(ctx, step, increment.vectors, int(added)); err != nil {
		return nil, err
	}
	increment.first = int64(len(s.StratumOf))
	s.drawn, s.StratumOf, step.sides = after, appendStrata(s.StratumOf, pieces), append(step.sides, increment)
	l.RowsRead += added
	return func() {
		s.drawn, s.StratumOf, step.sides = before, s.StratumOf[:increment.first], step.sides[:len(step.sides)-1]
	}, nil
}

// Repeats reports whether a key is seen twice among a few of a table's rows, which
// rules out a foreign key without reading the table.
func (l *Loader) Repeats(ctx context.Context, p *Plan, step *Step) (bool, error) {
	const glanceRows = 4096
	type repeatsKey string
	keys, plain := step.keyName()
	repeats, err := remember(step.Table.Table, plain, repeatsKey(keys), func() (*bool, int64, error) {
		trial, glance := *step, Loader{Budget: l.Budget}
		if err := glance.Ripple(ctx, &trial); err != nil {
			return nil, 0, err
		}
		_, err := glance.Grow(ctx, p, &trial, glanceRows)
		return new(len(trial.sides) > 0 && trial.sides[0].longest > 1), 1, err
	})
	return err == nil && *repeats, err
}
