package sampler

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/strata/estimate"
)

// CountsKey reports whether a call is count(DISTINCT key), and the key's sample can serve it.
func CountsKey(p *join.Plan, goal sql.Goal, call aggregate.Call) bool {
	return CountsValues(call) && p.Driver.Has(call.Args[0].Slot) && p.Driver.KeyOf(call.Args[0].Slot-p.Driver.Offset) >= 0 &&
		len(joinedSamples(p)) == 0 && p.Driver.Sample == nil && goal.Method == ""
}

// Distinct counts, for each group, the values of a key that have a matching row. It reads
// values by rising hash, each with all its stored rows, so a look meets none of them again.
type Distinct struct {
	// Call is its place among the aggregates, and Slice its place in the Sample.
	Call, Slice int
	Key         string

	plan     *join.Plan
	budget   *memory.Budget
	held     memory.Account
	position scan.KeySample
	hashScale

	share    float64 // of all hashes, read so far
	rowsRead int64
	groups   *group.Table
	counts   []valueCount // by group
	capped   int64

	// These are used anew in each look.
	hashes           []int64
	lengths, valueOf []int32
}

// valueCount counts the values seen in a group, and those of them that are capped.
type valueCount struct{ seen, capped int64 }

func newDistinct(r Request, call, slice int) *Distinct {
	p := r.Joining
	key := p.Driver.KeyOf(p.Query.Aggregates[call].Args[0].Slot - p.Driver.Offset)
	d := &Distinct{
		Call: call, Slice: slice, Key: p.Driver.Keys[key], plan: p, budget: r.Budget, held: r.Budget.Open("its sample"),
		position: p.Driver.KeySample(key, p.Bounds()), groups: group.NewTable(expr.Types(p.Query.Keys)),
	}
	d.hashScale = newHashScale(d.position.Rows, d.position.Through)
	return d
}

// valueRows is the stored rows of the values in a range of hashes. Values are numbered from 0, alike in all segments.
type valueRows struct {
	// pieces each have one run, whose Rank is the place of its first row in valueOf.
	pieces  []scan.Piece
	valueOf []int32
	capped  []bool // by value
}

func (d *Distinct) locate(ctx context.Context, through int64) (rows valueRows, next scan.KeySample, err error) {
	hashes, lengths, capped := d.hashes[:0], d.lengths[:0], []int(nil)
	rows.pieces, next, err = d.position.Next(ctx, through, func(run scan.KeyRun) bool {
		if run.Capped {
			capped = append(capped, len(hashes))
		}
		hashes, lengths = append(memory.Grow(d.budget, hashes, 1), run.Hash), append(memory.Grow(d.budget, lengths, 1), int32(run.Rows))
		return true
	})
	if err != nil || len(hashes) == 0 {
		return rows, next, err
	}
	d.hashes, d.lengths, d.valueOf = hashes, lengths, memory.Resize(d.budget, d.valueOf, int(scan.Rows(rows.pieces...)))
	values := group.NewTable([]column.Type{column.Int})
	numbers := values.Assign([]*column.Vector{{Type: column.Int, Ints: hashes}}, len(hashes))
	rows.capped, rows.valueOf = make([]bool, values.Len()), d.valueOf[:0]
	for _, run := range capped {
		rows.capped[numbers[run]] = true
	}
	for run, length := range lengths {
		for range length {
			rows.valueOf = append(rows.valueOf, numbers[run])
		}
	}
	return rows, next, nil
}

// grow reads on to a target, wholly or not at all.
func (d *Distinct) grow(ctx context.Context, target int64) error {
	through := d.hash(target)
	rows, next, err := d.locate(ctx, through)
	if err != nil {
		return err
	}
	pairs, err := d.match(ctx, rows)
	if err != nil {
		return err
	}
	d.counts = append(d.counts, make([]valueCount, d.groups.Len()-len(d.counts))...)
	for _, pair := range pairs {
		count := &d.counts[pair>>32]
		if count.seen++; rows.capped[uint32(pair)] {
			count.capped++
		}
	}
	for _, capped := range rows.capped {
		if capped {
			d.capped++
		}
	}
	d.position, d.read, d.share, d.rowsRead = next, target, scan.HashShare(through), d.rowsRead+int64(len(rows.valueOf))
	return nil
}

// match returns each group and value that have a matching row, once, as the two halves of a word.
func (d *Distinct) match(ctx context.Context, rows valueRows) (pairs []uint64, _ error) {
	q := d.plan.Query
	own := expr.NewFilter(q.Aggregates[d.Call].Filter.Conjuncts()).Charge(d.budget)
	defer own.Release()
	keys := expr.NewEvaluators(q.Keys).Charge(d.budget)
	defer keys.Release()
	pipeline := d.plan.NewPipeline(q.Aggregates[d.Call].Filter.Slots(expr.Slots(nil, q.Keys)), int64(len(rows.valueOf)))
	pipeline.Charge(d.budget)
	defer pipeline.Release()

	// A word for each value marks which of the first groups it has met. The pairs of the others are sorted.
	const marked = 64
	met, later := make([]uint64, len(rows.capped)), []uint64(nil)
	pairs = make([]uint64, 0, len(rows.capped))
	err := parallel.Each(ctx, 1, len(rows.pieces), func(_, i int) error {
		loaded, err := pipeline.Load(ctx, &rows.pieces[i])
		if err != nil {
			return err
		}
		run := rows.pieces[i].Runs[0]
		return pipeline.Push(ctx, loaded, func(batch join.Batch) error {
			passed, err := own.Select(batch.Slots, batch.Rows)
			if err != nil || len(passed) == 0 {
				return err
			}
			values, err := keys.Eval(batch.Slots, passed)
			if err != nil {
				return err
			}
			groups := d.groups.Assign(values, len(passed))
			at := 0
			for place, g := range groups {
				for batch.Rows[at] != passed[place] {
					at++
				}
				value := rows.valueOf[run.Rank+int64(batch.Origins[at]-run.From)]
				switch pair := uint64(g)<<32 | uint64(value); {
				case g >= marked:
					later = append(later, pair)
				case met[value]>>g&1 == 0:
					met[value], pairs = met[value]|1<<g, append(pairs, pair)
				}
			}
			return d.held.Hold(d.groups.Bytes() + int64(16*d.groups.Len()+8*(len(met)+cap(pairs)+cap(later))))
		})
	})
	slices.Sort(later)
	return append(pairs, slices.Compact(later)...), err
}

// Intervals bounds the count in each of so many groups, given by their keys. A capped value
// that a group has not shown may still have a row there, so it raises the upper end.
func (d *Distinct) Intervals(level estimate.Level, keys []*column.Vector, groups int) []estimate.Interval {
	all := make([]estimate.Interval, groups)
	if groups == 0 {
		return all
	}
	for i, g := range d.groups.Assign(keys, groups) {
		var count valueCount
		if int(g) < len(d.counts) {
			count = d.counts[g]
		}
		all[i] = level.Distinct(float64(count.seen), float64(d.capped-count.capped), d.share)
	}
	return all
}
