package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/moments"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// hashScale measures hashes in the rows that they are predicted to have: read, of those stored, of size.
type hashScale struct {
	read, stored, size int64
	last               int64 // the greatest hash that is stored
}

func newHashScale(rows float64, last int64) hashScale {
	s := hashScale{size: max(int64(rows), 2), last: last}
	if s.stored = s.size; last < math.MaxInt64 {
		s.stored = min(max(int64(float64(s.size)*scan.HashShare(last)), 1), s.size-1)
	}
	return s
}

// hash returns the greatest that is read with so many rows.
func (s *hashScale) hash(rows int64) int64 {
	if rows >= s.stored {
		return s.last
	}
	return min(s.last, int64(float64(rows)/float64(s.size)*0x1p63))
}

func (s *hashScale) reading() selector.Reading {
	return selector.Reading{Observation: selector.Observation{Read: s.read, Stored: s.stored, Size: s.size}, Rows: s.read, StoredRows: s.stored}
}

// Compute hands over a tree's rows, with a vector for each output, where some pieces stand for each table.
type Compute func(ctx context.Context, outputs []*expr.Node, rows map[*plan.Scan][]scan.Piece, emit func([]*column.Vector, int) error) error

// Hashed samples the values of a key, for an aggregate over a tree that splits by it. It computes
// the tree exactly for the values of low hash, and the rows of one value are one draw.
// A value of which some rows are not stored is left out, and counted as undecided.
type Hashed struct {
	*Split
	hashScale
	spec    *moments.Spec
	compute Compute
	budget  *memory.Budget
	held    memory.Account
	reader  *moments.Reader
	design  moments.Design
	sample  Sample

	values int64 // that have had rows
	capped int
}

// Each value is drawn on its own. That is like drawing a share of so many places, nearly all of them empty.
const hashPlaces = 0x1p40

// NewHashed returns the sampler of a split.
func NewHashed(split *Split, spec *moments.Spec, compute Compute, budget *memory.Budget) *Hashed {
	var rows float64
	last := int64(math.MaxInt64 / 2) // past that, the exact answer costs little more
	for _, table := range split.tables {
		rows, last = rows+table.Rows, min(last, table.Through)
	}
	keys := plan.ValuesOf(split.Aggregate.Keys)
	h := &Hashed{
		Split: split, hashScale: newHashScale(rows, last), spec: spec, compute: compute, budget: budget, held: budget.Open("its sample"),
		reader: moments.NewReader(spec, keys, budget), design: moments.Design{Draws: make([]estimate.Draw, 1), SliceOf: []int32{0}, Slices: 1},
	}
	h.sample = Sample{SliceKeys: make([]*column.Vector, len(keys)), Size: h.size, UnitRows: split.mostRows}
	h.sample.Slices = []Slice{{Size: h.size, Spans: make([]estimate.Span, len(spec.Measures))}}
	if spec.Spans(split.columns.limits, h.sample.Slices[0].Spans); split.undecided {
		h.sample.UnitRows = math.Inf(1) // a group of only undecided values is never shown
	}
	return h
}

func (h *Hashed) Sample() *Sample { return &h.sample }

func (h *Hashed) Start(ctx context.Context) error {
	h.sample.Moments = moments.NewGrouped(h.spec, expr.Types(plan.ValuesOf(h.Aggregate.Keys)), &h.design, h.budget)
	return h.Grow(ctx, h.Plan([]int64{2 * pilotRows}))
}

func (h *Hashed) Reading(int) selector.Reading { return h.reading() }

func (h *Hashed) Plan(targets []int64) Step {
	return Step{Rows: max(min(targets[0], h.stored)-h.read, 0)}
}

func (h *Hashed) Grow(ctx context.Context, step Step) error {
	through := h.hash(h.read + step.Rows)
	capped := map[int64]bool{}
	for _, table := range h.tables {
		if !table.Capped {
			continue
		}
		_, _, err := table.Next(ctx, through, func(run scan.KeyRun) bool {
			if run.Capped {
				capped[run.Hash] = true
			}
			return true
		})
		if err != nil {
			return err
		}
	}
	rows, next := map[*plan.Scan][]scan.Piece{}, slices.Clone(h.tables)
	var read int64
	for i, table := range h.tables {
		var err error
		if rows[table.scan], next[i].KeySample, err = table.Next(ctx, through, func(run scan.KeyRun) bool { return len(capped) == 0 || !capped[run.Hash] }); err != nil {
			return err
		}
		read += scan.Rows(rows[table.scan]...)
	}
	lane, values, err := h.tally(ctx, rows)
	if err != nil {
		return err
	}
	h.tables, h.read, h.values, h.capped, h.sample.RowsRead = next, h.read+step.Rows, h.values+values, h.capped+len(capped), h.sample.RowsRead+read
	h.design.Draws[0] = estimate.Draw{Size: hashPlaces, Drawn: hashPlaces * scan.HashShare(through)}
	var exposure estimate.Exposure
	exposure.Add(h.design.Draws[0])
	s := &h.sample.Slices[0]
	s.Read, s.Changed, s.Weight, s.Exposure = h.read, true, h.design.Draws[0].Weight(), exposure.Clustered(h.mostRows)
	h.sample.Moments.Merge(lane)
	h.sample.Moments.Update()
	return h.held.Hold(h.sample.Moments.Bytes())
}

// tally adds up the tree's rows for some stored ones, and counts their values.
func (h *Hashed) tally(ctx context.Context, rows map[*plan.Scan][]scan.Piece) (_ *moments.Tally, values int64, _ error) {
	keys := plan.ValuesOf(h.Aggregate.Keys)
	needs := h.spec.Slots(expr.Slots([]int{h.slot}, keys))
	outputs, slots := make([]*expr.Node, len(needs)), make([]*column.Vector, len(h.Types))
	for i, slot := range needs {
		outputs[i] = h.Types.Read(slot)
	}
	lane, numbers := moments.New(h.spec, expr.Types(keys), 1, h.budget), group.NewTable([]column.Type{h.Types[h.slot]})
	var units []int64
	err := h.compute(ctx, outputs, rows, func(columns []*column.Vector, count int) error {
		for i, slot := range needs {
			slots[slot] = columns[i]
		}
		units = units[:0]
		for _, number := range numbers.Assign(slots[h.slot:][:1], count) {
			units = append(units, h.values+int64(number))
		}
		if err := h.reader.AddUnits(lane, join.Batch{Slots: slots, Rows: expr.Rows(0, count)}, units); err != nil {
			return err
		}
		return h.held.Hold(h.sample.Moments.Bytes() + lane.Bytes() + numbers.Bytes())
	})
	return lane, int64(numbers.Len()), err
}

// Undecided bounds the rows of a group that the estimates leave out: those of capped values, and of NULL.
func (h *Hashed) Undecided(level estimate.Level) (rows float64) {
	if !h.undecided {
		return 0
	}
	return h.mostRows * (level.Distinct(float64(h.capped), 0, 1/h.sample.Slices[0].Weight).High + 1)
}

func (h *Hashed) ScanRows(context.Context) (rows int64, _ error) {
	for _, table := range h.tables {
		rows += table.scan.Table.Rows()
	}
	return rows, nil
}

func (h *Hashed) Release() {
	h.reader.Release()
	h.held.Release()
}
