package join

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

const (
	batchRows = 8192
	noPartner = -1 // an outer join's row of NULLs
)

// ErrSeveralRows is the error of a subquery that stands for one value.
var ErrSeveralRows = errors.New("a subquery that stands for one value has more than one row: add an aggregate or LIMIT 1, or use IN")

// Batch is filtered, joined rows. It is valid only while it is being handed over.
type Batch struct {
	Slots []*column.Vector
	Rows  []int32
	// Origins has, for each of Rows, the row of the driver's block that it came from, never descending.
	Origins []int32
}

// Pipeline runs a plan for one goroutine.
type Pipeline struct {
	// Slots holds the driver's block after Load.
	Slots []*column.Vector
	// LatestOnly joins a ripple's newest increment alone: the rows have met the others before.
	LatestOnly bool

	plan   *Plan
	loader *scan.Loader
	filter expr.Filter
	stages []*stage
}

// stage is a step's working memory.
type stage struct {
	*Step
	types           []column.Type
	probe           expr.Evaluators
	residual, after expr.Filter
	finders         map[*side]*group.Finder
	checked         bool    // pairs must pass the residual
	screened        []int32 // stands in for the side's sole
	carried, added  []int   // slots from the tables before, and from this one
	slots           []*column.Vector

	positions, partners []int32 // matched pairs
	sources, origins    []int32
	matched             []bool
	absent              []uint8 // flags the pairs with noPartner; empty where there are none
	present, kept       []int32
	candidates          candidates
	existence
}

// NewPipeline returns a pipeline whose batches hold the needed slots, for about this many driver rows.
func (p *Plan) NewPipeline(needs []int, rows int64) *Pipeline {
	line := &Pipeline{plan: p, Slots: make([]*column.Vector, p.Width()), filter: expr.NewFilter(p.Filter), stages: make([]*stage, len(p.Steps))}
	needs = slices.Clone(needs)
	for _, step := range p.Steps {
		if step.Sample != nil {
			needs = append(needs, step.Partner)
		}
	}
	for i, step := range slices.Backward(p.Steps) {
		screened, residual, after := step.screen(rows)
		s := &stage{
			Step: step, types: p.Query.Types, probe: expr.NewEvaluators(step.Probe), residual: expr.NewFilter(residual), checked: len(residual) > 0, after: expr.NewFilter(after),
			finders: map[*side]*group.Finder{}, screened: screened,
		}
		later := expr.Slots(needs, after)
		gathered := expr.Slots(nil, residual)
		if step.Table.Kind.Pairs() {
			gathered = expr.Slots(later, residual)
		}
		for _, slot := range gathered {
			if step.Table.Has(slot) || slot == step.Partner {
				s.added = append(s.added, slot)
			} else {
				s.carried = append(s.carried, slot)
			}
		}
		needs = slices.DeleteFunc(expr.Slots(slices.Clone(later), residual), func(slot int) bool { return step.Table.Has(slot) || slot == step.Partner })
		line.stages[i], needs = s, expr.Slots(needs, step.Probe)
	}
	if p.Driver.Derive != nil {
		return line
	}
	var columns []int
	for _, slot := range expr.Slots(needs, p.Filter) {
		columns = append(columns, slot-p.Driver.Offset)
	}
	line.loader = p.Driver.NewLoader(columns, rows)
	return line
}

// Charge makes a budget pay for the pipeline's expressions, until Release.
func (l *Pipeline) Charge(budget *memory.Budget) {
	if l.loader != nil {
		l.loader.Budget = budget
	}
	l.filter.Charge(budget)
	for _, s := range l.stages {
		s.probe.Charge(budget)
		s.residual.Charge(budget)
		s.after.Charge(budget)
	}
}

// Release gives back what Charge has taken.
func (l *Pipeline) Release() {
	l.filter.Release()
	for _, s := range l.stages {
		s.probe.Release()
		s.residual.Release()
		s.after.Release()
	}
}

// Load reads a piece of the driver and returns its rows that pass the filter.
func (l *Pipeline) Load(ctx context.Context, piece *scan.Piece) ([]int32, error) {
	rows, err := l.LoadAll(ctx, piece)
	if err != nil {
		return nil, err
	}
	return l.filter.Select(l.Slots, rows)
}

// LoadAll reads a piece of the driver and returns all its rows, for Feed.
func (l *Pipeline) LoadAll(ctx context.Context, piece *scan.Piece) ([]int32, error) {
	return l.loader.Load(ctx, piece, l.Slots[l.plan.Driver.Offset:])
}

// Push joins rows of Slots and hands the result to sink, in no batches or many.
func (l *Pipeline) Push(ctx context.Context, rows []int32, sink func(Batch) error) error {
	return l.push(ctx, 0, Batch{l.Slots, rows, rows}, sink)
}

// Feed filters and joins rows of a driver that is derived, or that LoadAll has read.
func (l *Pipeline) Feed(ctx context.Context, in Batch, sink func(Batch) error) error {
	rows, err := l.filter.Select(in.Slots, in.Rows)
	if err != nil {
		return err
	}
	return l.push(ctx, 0, Batch{in.Slots, rows, rows}, sink)
}

// Run loads a piece and pushes its rows.
func (l *Pipeline) Run(ctx context.Context, piece *scan.Piece, sink func(Batch) error) error {
	rows, err := l.Load(ctx, piece)
	if err != nil {
		return err
	}
	return l.Push(ctx, rows, sink)
}

func (l *Pipeline) push(ctx context.Context, i int, in Batch, sink func(Batch) error) error {
	if len(in.Rows) == 0 {
		return nil
	}
	if i == len(l.stages) {
		return sink(in)
	}
	s := l.stages[i]
	keys, err := s.probe.Eval(in.Slots, in.Rows)
	if err != nil {
		return err
	}
	if s.candidates.find(s.band, in); !s.Table.Kind.Pairs() {
		out, err := s.exists(ctx, in, keys)
		if err != nil {
			return err
		}
		return l.push(ctx, i+1, out, sink)
	}
	sides := s.sides
	if s.Sample != nil && !s.Sample.Walks() {
		if l.LatestOnly {
			sides = sides[len(sides)-1:]
		} else {
			s.Sample.arriveAll(keys, in)
		}
	}
	if s.Table.keepsUnmatched() {
		s.matched = append(s.matched[:0], make([]bool, len(in.Rows))...)
	}
	for j, from := range sides {
		flush := func() error {
			out, err := s.emit(in, from)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				return err
			}
			return l.push(ctx, i+1, out, sink)
		}
		if err := l.match(s, from, in, keys, s.Table.keepsUnmatched() && j == len(sides)-1, flush); err != nil {
			return err
		}
	}
	return nil
}

// match pairs rows with their partners in a side, and flushes the pairs in batches. With
// outer, a row that may stay unmatched is also paired with noPartner, in its own place, so
// that the order of rows does not depend on the size of blocks.
func (l *Pipeline) match(s *stage, from *side, in Batch, keys []*column.Vector, outer bool, flush func() error) error {
	found, walks := s.find(from, keys, len(in.Rows)), s.Sample != nil && s.Sample.Walks()
	if from.longest == 1 && !walks && !s.checked {
		s.matchUnique(from, found, outer)
		return flush()
	}
	for position, key := range found {
		partners := s.partnersOf(from, position, key)
		if walks && len(partners) > 0 {
			s.Sample.arrive(key, l.pathWeight(s, in.Slots, int(in.Rows[position])), in.Slots, in.Rows[position])
			partners = []int32{s.Sample.step(key, partners)}
		}
		for _, partner := range partners {
			if len(s.positions) >= batchRows {
				if err := flush(); err != nil {
					return err
				}
			}
			s.positions, s.partners = append(s.positions, int32(position)), append(s.partners, partner)
		}
		if outer && (len(partners) == 0 || s.checked) {
			s.positions, s.partners = append(s.positions, int32(position)), append(s.partners, noPartner)
		}
	}
	return flush()
}

// find returns the key of each of n rows in a side's index, or -1.
func (s *stage) find(in *side, keys []*column.Vector, n int) []int32 {
	if s.finders[in] == nil {
		s.finders[in] = new(in.keys.Finder())
	}
	return s.finders[in].Find(keys, n)
}

// matchUnique is match, without branches, for a side with at most one row for a key.
func (s *stage) matchUnique(from *side, found []int32, outer bool) {
	positions, partners := slices.Grow(s.positions, len(found))[:len(found)], slices.Grow(s.partners, len(found))[:len(found)]
	sole, n, keepAll := from.sole, 0, int32(0)
	if s.screened != nil {
		sole = s.screened
	}
	if outer {
		keepAll = 1
	}
	for position, key := range found {
		partner := sole[key+1]
		positions[n], partners[n] = int32(position), partner
		n += int((partner>>31 + 1) | keepAll)
	}
	s.positions, s.partners = positions[:n], partners[:n]
}

// pathWeight returns the weight of a row's walk before a stage.
func (l *Pipeline) pathWeight(at *stage, slots []*column.Vector, row int) float64 {
	weight := 1.0
	for _, s := range l.stages {
		if s == at {
			break
		}
		if partners := slots[s.Partner]; s.Sample != nil && !partners.IsNull(row) {
			weight *= s.Sample.Weight(partners.Ints[row])
		}
	}
	return weight
}

// emit turns the pairs so far into a batch.
func (s *stage) emit(in Batch, from *side) (out Batch, err error) {
	positions, partners := s.positions, s.partners
	s.positions, s.partners = s.positions[:0], s.partners[:0]
	if len(positions) == 0 {
		return Batch{}, nil
	}
	s.gather(in, from, positions, partners)
	out = Batch{Slots: s.slots, Rows: expr.Rows(0, len(positions))}
	if s.Table.keepsUnmatched() && (s.checked || len(s.sides) > 1 || s.Table.Kind == plan.Single && from.longest > 1) {
		if out.Rows, err = s.keepOuter(positions); err != nil {
			return out, err
		}
	}
	if out.Rows, err = s.after.Select(out.Slots, out.Rows); err != nil {
		return out, err
	}
	if len(out.Rows) < len(positions) {
		s.sources = pick(s.sources, positions, out.Rows)
		positions = s.sources
	}
	s.origins = pick(s.origins, in.Origins, positions)
	out.Origins = s.origins
	return out, nil
}

// gather fills the stage's slots with a row for each pair.
func (s *stage) gather(in Batch, from *side, positions, partners []int32) {
	if s.slots == nil {
		s.slots = make([]*column.Vector, len(in.Slots))
		for _, slot := range slices.Concat(s.carried, s.added) {
			s.slots[slot] = new(column.Vector)
		}
	}
	s.sources = pick(s.sources, in.Rows, positions)
	for _, slot := range s.carried {
		s.slots[slot].Gather(in.Slots[slot], s.sources)
	}
	if s.absent = s.absent[:0]; s.Table.keepsUnmatched() && slices.Contains(partners, noPartner) {
		for i, partner := range partners {
			s.absent, partners[i] = append(s.absent, uint8(partner>>31)&1), max(partner, 0)
		}
	}
	for _, slot := range s.added {
		s.add(slot, from, partners)
	}
}

// keepOuter returns the pairs that pass the rest of ON, and the NULLs of rows that have no such pair.
func (s *stage) keepOuter(positions []int32) ([]int32, error) {
	isAbsent := func(pair int32) bool { return len(s.absent) > 0 && s.absent[pair] != 0 }
	s.present = slices.DeleteFunc(append(s.present[:0], expr.Rows(0, len(positions))...), isAbsent)
	passed, err := s.residual.Select(s.slots, s.present)
	s.kept = s.kept[:0]
	for pair, position := range positions {
		if len(passed) > 0 && int(passed[0]) == pair {
			if s.matched[position] && s.Table.Kind == plan.Single {
				return nil, ErrSeveralRows
			}
			s.kept, s.matched[position], passed = append(s.kept, int32(pair)), true, passed[1:]
		} else if isAbsent(int32(pair)) && !s.matched[position] {
			s.kept = append(s.kept, int32(pair))
		}
	}
	return s.kept, err
}

func (s *stage) add(slot int, from *side, partners []int32) {
	vector, col := s.slots[slot], slot-s.Table.Offset
	switch {
	case slot == s.Partner:
		vector.Reset(column.Int, len(partners))
		for i, partner := range partners {
			vector.Ints[i] = from.first + int64(partner)
		}
	case from.longest == 0:
		vector.FillNulls(s.types[slot], len(partners))
	default:
		vector.Gather(from.vectors[col], partners)
	}
	if len(vector.Nulls) == 0 {
		vector.Nulls = append(vector.Nulls, s.absent...)
		return
	}
	for i, absent := range s.absent {
		vector.Nulls[i] |= absent
	}
}

// pick returns the values at some places, reusing into.
func pick(into, values, places []int32) []int32 {
	into = column.Resize(into, len(places))
	for i, place := range places {
		into[i] = values[place]
	}
	return into
}
