package builder

import (
	"context"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/catalog"
)

// A merged segment expires with its newest rows. Merging only within such a part
// of the retention bounds how long the oldest ones outstay it.
const retentionWindows = 8

// Compact merges a table's segments into one, or into a few where the table has
// a retention. Segments appended while it runs are kept as they are.
func Compact(ctx context.Context, store blobs.Store, o Options) (*Summary, error) {
	if len(o.Sources) > 0 {
		return nil, wrongOption("a compaction takes no sources")
	}
	j, err := newJob(store, o)
	if err != nil {
		return nil, err
	}
	bases := map[string]catalog.Segment{}
	return j.run(ctx, func(ctx context.Context, current *catalog.Table) (*catalog.Table, error) {
		next, err := j.revise(current)
		if err != nil {
			return nil, err
		}
		if next.SamplesOnly {
			if err := j.refresh(ctx, current, next, next.Rows()); err != nil {
				return nil, err
			}
		}
		segments := []*catalog.Segment{}
		for _, run := range runs(next, j.first.Batches) {
			merged, err := j.merge(ctx, current, next, run, bases)
			if err != nil {
				return nil, err
			}
			segments = append(segments, merged)
		}
		next.Segments = segments
		return next, nil
	})
}

// runs divides a table's segments into those to be merged. Segments after
// lastBatch stand alone.
func runs(table *catalog.Table, lastBatch int64) (runs [][]*catalog.Segment) {
	window := table.Retention / retentionWindows
	for i, s := range table.Segments {
		joins := i > 0 && s.Batch <= lastBatch &&
			(table.Retention == 0 || s.Created.Truncate(window).Equal(table.Segments[i-1].Created.Truncate(window)))
		if !joins {
			runs = append(runs, nil)
		}
		runs[len(runs)-1] = append(runs[len(runs)-1], s)
	}
	return runs
}

// merge makes one segment of next from a run. bases remembers the merged base
// files of earlier attempts.
func (j *job) merge(ctx context.Context, current, next *catalog.Table, run []*catalog.Segment, bases map[string]catalog.Segment) (*catalog.Segment, error) {
	if len(run) == 1 && samplesHold(current, next) || len(run) == 1 && next.SamplesOnly && next.Budget == current.Budget {
		return run[0], nil
	}
	// With the first segment's keys, the result is that of one build from all the sources.
	draft := catalog.Segment{Batch: run[0].Batch, Base: run[0].Base}
	for _, s := range run {
		draft.ID += s.ID
		draft.Rows += s.Rows
		draft.NominalBytes += s.NominalBytes
		draft.Sources, draft.Reads = append(draft.Sources, s.Sources...), append(draft.Reads, s.Reads...)
		if s.Created.After(draft.Created) {
			draft.Created = s.Created
		}
	}
	leading := draft.Rows == next.Rows() && !sameBudgetAndSets(current, next)
	if next.SamplesOnly {
		return j.sample(next, draft, next.Rows(), leading, func(plan segment.Plan) (*segment.Samples, error) {
			return j.writer.Merge(ctx, plan, run)
		})
	}
	if earlier, ok := bases[draft.ID]; ok {
		draft = earlier
	} else if len(run) > 1 {
		if err := j.writeBase(ctx, j.writer, next.Columns, &baseFeed{store: j.store, fields: next.Columns, run: run, total: draft.Rows}, &draft); err != nil {
			return nil, err
		}
		bases[draft.ID] = draft
	}
	return j.draw(ctx, next, draft, j.store, next.Rows(), leading)
}

// baseFeed is the base rows of some segments, one open file at a time.
type baseFeed struct {
	store       blobs.Store
	fields      []column.Field
	run         []*catalog.Segment
	done, total int64
}

func (f *baseFeed) Progress() float64 { return float64(f.done) / float64(f.total) }

func (f *baseFeed) Read(ctx context.Context, emit func([]*column.Vector) error) error {
	for _, s := range f.run {
		if err := f.readFile(ctx, s.Base.Name, emit); err != nil {
			return err
		}
	}
	return nil
}

func (f *baseFeed) readFile(ctx context.Context, name string, emit func([]*column.Vector) error) error {
	rows, err := rowset.Open(ctx, f.store, f.fields, name)
	if err != nil {
		return err
	}
	defer rows.Close()
	columns := rowset.Vectors(f.fields)
	for _, block := range rows.Blocks {
		if err := rows.ReadBlock(ctx, block, columns); err != nil {
			return err
		}
		f.done += int64(block.Rows)
		if err := emit(columns); err != nil {
			return err
		}
	}
	return nil
}
