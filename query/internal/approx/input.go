package approx

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/flow"
	"github.com/glimpse/glimpse/query/internal/intervals"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/sampler"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

// A quantile goes through its group's values. With this many in all, the groups are estimated side by side.
const manyListed = 2048

// Source is how one grouping of an aggregate is estimated.
type Source struct {
	Sampler   sampler.Sampler
	Estimator *intervals.Estimator
	// Known has, for each call that the strata's statistics give, its value in each slice. It has nil for the others.
	Known []*column.Vector
	// Distinct has the calls that key samples serve. The Estimator takes them as known.
	Distinct []*sampler.Distinct
	// Completer is nil where no group can be computed exactly by itself.
	Completer *sampler.Completer
	// WantedKey names a column whose distinct values are counted and that is no key, or is empty.
	WantedKey string
	// Ranking is set where the Sampler reads a key's heaviest values, and Hashed where it is the Sampler.
	Ranking *sampler.Ranking
	Hashed  *sampler.Hashed
	// MostGroups bounds the groups of one slice.
	MostGroups func(context.Context) (float64, error)
	// Named, where not 0, is how many groups the strata of another family name. The sample has no others.
	Named int
	// ColumnSet names one that would serve better than the sample's own, or is empty.
	ColumnSet func() []string
}

// input is a source in a loop.
type input struct {
	Source
	Grouping
	loop    *Loop
	number  int // tells its sample from the others. Those of Distinct have the next numbers
	sample  *sampler.Sample
	account memory.Account

	slices []slice
	groups []*intervals.GroupEstimate // one for each of the sample's
	level  estimate.Level
	// listed has the groups in the order of their keys: those of the sample, and the complement of a row of its exact ones.
	listed []int32
	keys   []*column.Vector
	// listedOf is how many groups there were, and how many whole slices and exact groups, when the list was made.
	listedOf [2]int

	missing missing
	cause   cause
	short   []shortGroup
	// scanRows is set once the exact scan of so many rows has become the better buy.
	scanRows int64
}

// slice is what the loop keeps about one of a sample's slices.
type slice struct {
	// gap is the worst among the values that rest on it, and shownGap among those of the rows that are shown.
	gap, shownGap selector.Gap
	// before is its effective size when the selector was last asked, and rowsBefore its rows.
	before, rowsBefore int64
	// rivals counts the values that may never have to meet the bound, and nearest is the least Least among all that miss it.
	rivals  int
	nearest float64
	// seen counts its groups.
	seen int
	// exhausted says that it has no rows left that could meet the goal.
	exhausted bool
}

func (l *Loop) newInput(g Grouping, source Source) *input {
	in := &input{Source: source, Grouping: g, loop: l, number: l.added, sample: source.Sampler.Sample(), account: l.Budget.Open("its estimates")}
	l.added += 1 + len(source.Distinct)
	in.slices, in.missing.input = make([]slice, len(in.sample.Slices)), in
	return in
}

func (in *input) release() {
	in.Sampler.Release()
	in.account.Release()
}

func (in *input) start(ctx context.Context) error {
	if in.sample.Moments != nil {
		return nil
	}
	return in.Sampler.Start(ctx)
}

// place tells a group what is known of its slice's unread rows.
func (in *input) place(g *intervals.GroupEstimate, slice int) {
	s := &in.sample.Slices[slice]
	g.Sample, g.Slice, g.Level, g.Spans, g.JoinedSpans, g.Exposure = in.number, slice, in.level, s.Spans, s.JoinedSpans, s.Exposure
	g.Controls = in.sample.Controls
	if in.loop.Recipe == Unguarded || in.loop.Recipe == Textbook {
		g.Exposure.Guard = min(g.Exposure.Guard, 0x1p-1074)
	}
}

// estimate brings the groups up to date, at a level.
func (in *input) estimate(ctx context.Context, level estimate.Level) error {
	all := in.sample.Moments
	if err := in.account.Hold(int64(len(all.Groups)) * in.Estimator.GroupBytes()); err != nil {
		return err
	}
	fresh := in.Estimator.NewGroups(len(all.Groups) - len(in.groups))
	for i := range fresh {
		fresh[i].Strata = all.Strata(len(in.groups))
		in.slices[all.Groups[len(in.groups)].Slice].seen++
		in.groups = append(in.groups, &fresh[i])
	}
	relevel := level != in.level
	in.level = level
	workers := 1
	if all.Listed() > manyListed && !in.Estimator.Spec.Units {
		workers = in.loop.Workers
	}
	err := parallel.Each(ctx, workers, len(in.groups), func(_, i int) error {
		g, own := in.groups[i], &all.Groups[i]
		if s := &in.sample.Slices[own.Slice]; in.sample.IsSettled(i) || !s.Changed && !relevel {
			return nil
		}
		in.place(g, int(own.Slice))
		err := in.Estimator.Estimate(g, all, own)
		if err == nil && in.Hashed != nil {
			in.Estimator.Undecided(g, all, own, in.Hashed.Undecided(level))
		}
		return err
	})
	for i := 0; err == nil && i < len(in.sample.Slices); i++ {
		in.sample.Slices[i].Changed = false
	}
	return err
}

// resample bootstraps the groups whose slices need no more rows, or all. It reports whether there were any.
func (in *input) resample(ctx context.Context, final bool) (some bool, _ error) {
	for i, g := range in.groups {
		if !g.Provisional || in.sample.IsSettled(i) || !final && !in.slices[g.Slice].gap.Met() {
			continue
		}
		if err := in.Estimator.Resample(ctx, g, in.sample.Moments, &in.sample.Moments.Groups[i]); err != nil {
			return false, err
		}
		some = true
	}
	return some, nil
}

func (in *input) wholeSlices() (count int) {
	for i := range in.sample.Slices {
		if in.sample.Slices[i].Whole {
			count++
		}
	}
	return count
}

// list orders the groups by their keys, unless they are the same as before.
func (in *input) list(ctx context.Context) error {
	s, now := in.sample, [2]int{len(in.groups), in.wholeSlices() + in.sample.ExactRows}
	if in.listed != nil && now == in.listedOf {
		return nil
	}
	var keyOf, sliceOf []int32
	listed := []int32{}
	for i, g := range s.Moments.Groups {
		if !s.IsSettled(i) {
			listed, keyOf, sliceOf = append(listed, int32(i)), append(keyOf, g.Key), append(sliceOf, g.Slice)
		}
	}
	for row := range s.ExactRows {
		listed = append(listed, ^int32(row))
	}
	keys, free := make([]*column.Vector, len(s.SliceKeys)), s.Moments.Keys.Keys
	for i, from := range s.SliceKeys {
		rows := sliceOf
		if from == nil {
			from, free, rows = free[0], free[1:], keyOf
		}
		keys[i] = &column.Vector{Type: from.Type}
		if keys[i].AppendRows(from, rows); s.ExactRows > 0 {
			keys[i].AppendRows(s.Exact[i], expr.Rows(0, s.ExactRows))
		}
	}
	sorted, err := flow.SortByKeys(ctx, keys, len(listed))
	if err != nil {
		return err
	}
	in.listed, in.keys, in.listedOf = make([]int32, len(listed)), make([]*column.Vector, len(keys)), now
	for place, i := range sorted {
		in.listed[place] = listed[i]
	}
	for i, key := range keys {
		in.keys[i] = new(column.Vector)
		in.keys[i].Gather(key, sorted)
	}
	return nil
}

// rows returns the groups as they stand.
func (in *input) rows(ctx context.Context) (*flow.Groups, error) {
	if err := in.list(ctx); err != nil {
		return nil, err
	}
	groups := &flow.Groups{Count: len(in.listed), Keys: in.keys}
	for call := range in.Aggregate.Calls {
		values, cells := in.column(call)
		in.addLacking(call, values, cells)
		groups.Values, groups.Cells = append(groups.Values, values), append(groups.Cells, cells)
	}
	for row, i := range in.listed {
		if i >= 0 && !in.exists(int(i)) {
			groups.Unseen = append(groups.Unseen, make([]*intervals.Quantity, row-len(groups.Unseen))...)
			groups.Unseen = append(groups.Unseen, in.groups[i].Doubted(intervals.Unshown))
		}
	}
	if in.mayMiss() {
		groups.Missing = &in.missing
	}
	return groups, nil
}

func (in *input) column(call int) (*column.Vector, []*intervals.Quantity) {
	for _, d := range in.Distinct {
		if d.Call == call {
			return in.distinctColumn(d)
		}
	}
	values, cells := &column.Vector{Type: in.Aggregate.Calls[call].Type}, make([]*intervals.Quantity, len(in.listed))
	values.Reset(values.Type, len(cells)) // only to take the room at once
	values.Reset(values.Type, 0)
	for row, i := range in.listed {
		switch {
		case i < 0:
			values.Append(in.sample.Exact[len(in.keys)+call].Value(int(^i)))
		case in.Known[call] != nil:
			values.Append(in.Known[call].Value(in.groups[i].Slice))
		default:
			q := &in.groups[i].Cells[call]
			if values.Append(q.Point()); q.Estimated {
				cells[row] = q
			}
		}
	}
	return values, cells
}

// exists reports whether a group is sure to be among the aggregate's.
func (in *input) exists(g int) bool {
	return in.sample.Moments.Groups[g].Seen() || len(in.sample.SliceKeys) == 0 || in.sample.Populated
}

// mayMiss reports whether there may be groups that neither the strata nor the sample name.
func (in *input) mayMiss() bool {
	return slices.Contains(in.sample.SliceKeys, nil) && in.wholeSlices() < in.rowSlices() && (in.Named == 0 || in.lacksGroups())
}
