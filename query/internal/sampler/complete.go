package sampler

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Completer computes some of a sample's groups exactly, from their own rows, where the sample has too few of those.
type Completer struct {
	f *family
	// Spent is the rows of a scan that would have taken as long as its work so far.
	Spent int64
}

// NewCompleter returns that of a sampler, or nil if its groups can only all be computed at once.
func NewCompleter(s Sampler) *Completer {
	if f, ok := s.(*family); ok && !f.Listing && f.Engine == nil && (f.Joining.Driver.HasBase() || f.Joining.Driver.IsSynopsis()) {
		return &Completer{f: f}
	}
	return nil
}

// Cost returns the rows of a scan that would take as long as Slices.
func (c *Completer) Cost(wanted []int32) int64 {
	if whole := c.f.Cover.Whole(c.f.Joining, wanted); whole != nil {
		return whole.Cost()
	}
	return math.MaxInt64
}

// Slices makes some slices Whole. They must be in ascending order.
func (c *Completer) Slices(ctx context.Context, wanted []int32) error {
	c.Spent += c.Cost(wanted)
	if err := c.f.readWhole(ctx, wanted); err != nil {
		return err
	}
	return c.f.commit(nil)
}

// readWhole computes slices exactly, from all their rows.
func (f *family) readWhole(ctx context.Context, wanted []int32) error {
	if len(wanted) == 0 {
		return nil
	}
	whole, needs := f.Cover.Whole(f.Joining, wanted), f.Joining.Query.Needs()
	plan := f.Cover.Rest(f.Joining, needs)
	if whole.Scanned > 0 { // other strata come too, which have not passed the cover's part of the filter
		plan = f.Joining
	}
	pieces, err := whole.Pieces(ctx, plan.DriverColumns(needs), f.Joining.Bounds(), f.Workers)
	if err != nil {
		return err
	}
	columns, count, err := f.groupsOf(ctx, plan, pieces)
	if err != nil {
		return err
	}
	var rows []int32
	for row, slice := range f.slicesOf(columns, count) {
		if _, found := slices.BinarySearch(wanted, slice); found {
			rows = append(rows, int32(row))
		}
	}
	f.addExact(columns, count, rows)
	for _, i := range wanted {
		f.sample.Slices[i].Whole, f.sample.Slices[i].Changed = true, true
	}
	f.sample.BaseRead = f.sample.BaseRead || whole.Sampled < whole.Rows()
	return nil
}

// slicesOf returns the slice of each of some groups, given their keys.
func (f *family) slicesOf(keys []*column.Vector, count int) []int32 {
	var covered []*column.Vector
	for _, i := range f.Cover.Keys {
		covered = append(covered, keys[i])
	}
	finder := f.Cover.Slices.Finder()
	return finder.Find(covered, count)
}

// groupsOf returns the keys and then the aggregates of the groups that some rows of the driver have.
func (f *family) groupsOf(ctx context.Context, plan *join.Plan, pieces []scan.Piece) (columns []*column.Vector, count int, _ error) {
	q, rows, lines := f.Joining.Query, scan.Rows(pieces...), make([]*join.Pipeline, f.Workers)
	grouper := aggregate.NewGrouper(q.Keys, q.Aggregates, f.Workers, f.Budget)
	defer grouper.Release()
	err := parallel.Each(ctx, f.Workers, len(pieces), func(worker, piece int) error {
		if lines[worker] == nil {
			lines[worker] = plan.NewPipeline(q.Needs(), rows)
			lines[worker].Charge(f.Budget)
		}
		return lines[worker].Run(ctx, &pieces[piece], func(in join.Batch) error { return grouper.Add(worker, in.Slots, in.Rows, int64(piece)) })
	})
	for _, line := range slices.DeleteFunc(lines, func(line *join.Pipeline) bool { return line == nil }) {
		line.Release()
	}
	if err != nil {
		return nil, 0, err
	}
	f.sample.RowsRead += rows
	return grouper.Finish(ctx)
}

// addExact adds some of count groups to the sample's exact ones, but for those that are settled already.
func (f *family) addExact(columns []*column.Vector, count int, rows []int32) {
	if f.settled != nil {
		finder := f.settled.Finder()
		found := finder.Find(columns[:len(f.Joining.Query.Keys)], count)
		rows = slices.DeleteFunc(slices.Clone(rows), func(row int32) bool { return found[row] >= 0 })
	}
	for i, values := range columns {
		if i == len(f.sample.Exact) {
			f.sample.Exact = append(f.sample.Exact, &column.Vector{Type: values.Type})
		}
		f.sample.Exact[i].AppendRows(values, rows)
	}
	f.sample.ExactRows += len(rows)
}

// keysOf returns all keys of some of the sample's groups.
func (f *family) keysOf(groups []int32) (keys []*column.Vector) {
	all, free := f.sample.Moments, f.sample.Moments.Keys.Keys
	keyOf, sliceOf := make([]int32, len(groups)), make([]int32, len(groups))
	for i, g := range groups {
		keyOf[i], sliceOf[i] = all.Groups[g].Key, all.Groups[g].Slice
	}
	for _, from := range f.sample.SliceKeys {
		rows, key := sliceOf, new(column.Vector)
		if from == nil {
			from, free, rows = free[0], free[1:], keyOf
		}
		key.Gather(from, rows)
		keys = append(keys, key)
	}
	return keys
}

// Groups settles some of the sample's groups, if their keys show that at most so many rows need be read. It
// settles with them all others that lie in those rows alone, be they in the sample or not.
func (c *Completer) Groups(ctx context.Context, wanted []int32, most int64) (bool, error) {
	f := c.f
	found, err := findKeys(ctx, f.Joining, f.keysOf(wanted), len(wanted), most)
	if found == nil || err != nil {
		return false, err
	}
	columns, count, err := f.groupsOf(ctx, f.Joining, found.pieces)
	if err != nil {
		return false, err
	}
	var rows []int32
	keys := columns[:len(f.Joining.Query.Keys)]
	for row, slice := range f.slicesOf(keys, count) {
		if slice >= 0 && !f.sample.Slices[slice].Whole && found.hasAll(keys, row) {
			rows, f.sample.Slices[slice].Changed = append(rows, int32(row)), true
		}
	}
	f.addExact(columns, count, rows)
	f.settled, f.sample.Settled = group.NewTable(expr.Types(f.Joining.Query.Keys)), nil
	f.settled.Assign(f.sample.Exact[:len(keys)], f.sample.ExactRows)
	c.Spent, f.sample.BaseRead = c.Spent+max(scan.Rows(found.pieces...), 1), f.sample.BaseRead || found.fromBase
	err = f.commit(nil)
	return !slices.ContainsFunc(wanted, func(g int32) bool { return !f.sample.IsSettled(int(g)) }), err
}

// markSettled brings Settled up to the sample's newest groups.
func (f *family) markSettled() {
	fresh := expr.Rows(len(f.sample.Settled), len(f.sample.Moments.Groups))
	if f.settled == nil || len(fresh) == 0 {
		return
	}
	finder := f.settled.Finder()
	for _, row := range finder.Find(f.keysOf(fresh), len(fresh)) {
		f.sample.Settled = append(f.sample.Settled, row >= 0)
	}
}

// IsSettled reports whether one of the groups of Moments has given way to its row of Exact.
func (s *Sample) IsSettled(group int) bool {
	return s.Slices[s.Moments.Groups[group].Slice].Whole || group < len(s.Settled) && s.Settled[group]
}
