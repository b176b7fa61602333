// Package builder turns sources into tables: base rows, a sample for each column
// set, outliers and statistics, committed to a store all at once or not at all.
// It answers no queries.
package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/catalog"
)

// Build creates or replaces a table from the sources, or with Append adds to it.
// Without sources it redraws the samples from the base rows. It does nothing
// where sources and options are unchanged.
func Build(ctx context.Context, store blobs.Store, o Options) (*Summary, error) {
	j, err := newJob(store, o)
	if err != nil {
		return nil, err
	}
	if o.imports() {
		return j.runImport(ctx)
	}
	if len(o.Sources) == 0 {
		return j.run(ctx, j.redraw)
	}
	files, err := source.Expand(ctx, o.Sources)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		j.files = append(j.files, newSourceFile(file))
	}
	if o.Append {
		return j.run(ctx, j.append)
	}
	return j.run(ctx, j.replace)
}

// redraw applies new settings to a table, from its base rows.
func (j *job) redraw(ctx context.Context, current *catalog.Table) (*catalog.Table, error) {
	next, err := j.revise(current)
	if err != nil {
		return nil, err
	}
	return next, j.refresh(ctx, current, next, next.Rows())
}

// append adds the files that the table lacks as one segment.
func (j *job) append(ctx context.Context, current *catalog.Table) (*catalog.Table, error) {
	if current == nil && j.first != nil {
		return nil, j.conflict()
	}
	if current == nil {
		current = j.blank(nil)
	}
	next, err := j.inherit(current)
	if err != nil {
		return nil, err
	}
	files, err := j.unseen(ctx, current)
	if err != nil {
		return nil, err
	}
	j.expire(next)
	if len(files) == 0 {
		if err := j.adoptColumnSets(next); err != nil {
			return nil, err
		}
		return next, j.refresh(ctx, current, next, next.Rows())
	}
	return next, j.add(ctx, current, next, files)
}

// replace builds a table anew. Adopting what another build has meanwhile made of
// the table is not possible, and overwriting it would lose that build's rows.
func (j *job) replace(ctx context.Context, current *catalog.Table) (*catalog.Table, error) {
	if !sameTable(current, j.first) {
		return nil, j.conflict()
	}
	if err := j.identify(ctx, current); err != nil {
		return nil, err
	}
	blank := j.blank(current)
	next, err := j.inherit(blank)
	if err != nil {
		return nil, err
	}
	if !j.holdsSources(current, next) {
		return next, j.add(ctx, blank, next, j.files)
	}
	if lost, err := j.lostFile(ctx, current); err != nil {
		return nil, err
	} else if lost != "" {
		j.note(fmt.Sprintf("%s is missing or has the wrong size, so the table is built again", lost))
		return next, j.add(ctx, blank, next, j.files)
	}
	kept := *next
	kept.Columns, kept.Segments, kept.Batches, kept.Retired = current.Columns, current.Segments, current.Batches, current.Retired
	if err := j.adoptColumnSets(&kept); err != nil {
		return nil, err
	}
	// The base rows stand in for the sources only where they give the same samples.
	if sameSampling(current, &kept) || !kept.SamplesOnly && len(kept.Segments) == 1 && kept.Segments[0].Batch == 1 {
		return &kept, j.refresh(ctx, current, &kept, kept.Rows())
	}
	return next, j.add(ctx, blank, next, j.files)
}

// lostFile names a file of the table that is gone or cut short, if one is.
func (j *job) lostFile(ctx context.Context, table *catalog.Table) (string, error) {
	for _, segment := range table.Segments {
		for _, file := range segment.Files() {
			switch info, err := j.store.Stat(ctx, file.Name); {
			case err != nil && !errors.Is(err, fs.ErrNotExist):
				return "", err
			case err != nil || info.Size != file.Bytes:
				return file.Name, nil
			}
		}
	}
	return "", nil
}

// add reads files into a new segment of next, which succeeds current.
func (j *job) add(ctx context.Context, current, next *catalog.Table, files []*sourceFile) error {
	b, err := j.read(ctx, next, files)
	if err != nil {
		return err
	}
	return j.addBatch(ctx, current, next, b, j.draw)
}

// drawer samples a draft, as job.draw does.
type drawer func(ctx context.Context, table *catalog.Table, draft catalog.Segment, store blobs.Store, tableRows int64, leading bool) (*catalog.Segment, error)

func (j *job) addBatch(ctx context.Context, current, next *catalog.Table, b *batch, draw drawer) error {
	if err := j.adoptColumns(next, b.fields); err != nil {
		return err
	}
	j.summary.Rows, j.summary.Rejected = b.segment.Rows, b.rejected
	j.note(b.notes...)
	rows := next.Rows() + b.segment.Rows
	if err := j.refresh(ctx, current, next, rows); err != nil {
		return err
	}
	if b.segment.Rows == 0 {
		next.Retired = retire(next.Retired, b.segment.Sources)
		j.note("the sources have no rows")
		return nil
	}
	next.Batches++
	draft := b.segment
	draft.Batch = next.Batches
	segment, err := draw(ctx, next, draft, b.store, rows, len(next.Segments) == 0)
	if err != nil {
		return err
	}
	next.Segments = append(next.Segments, segment)
	if limit, _ := parseBudget(next.Budget); limit.bytes > 0 && len(next.Segments) > 1 && sampleBytes(next) > limit.bytes {
		j.note(fmt.Sprintf("with this append the samples exceed the budget of %s; `glimpse compact %s` brings them back within it", next.Budget, next.Name))
	}
	return nil
}
