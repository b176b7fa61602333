// Package builder turns sources into tables: base rows, a sample for each column
// set, outliers and statistics, committed to a store all at once or not at all.
// It answers no queries.
package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
)

// Build creates or replaces a table from the sources. With Append it adds to the
// table, and with Sync makes it equal to them. Without sources it redraws the samples
// from the base rows. It does nothing where sources and options are unchanged.
func Build(ctx context.Context, store blobs.Store, o Options) (*Summary, error) {
	j, err := newJob(store, o)
	switch {
	case err != nil:
		return nil, err
	case o.imports():
		return j.runImport(ctx)
	case len(o.Sources) == 0:
		return j.run(ctx, j.redraw)
	}
	if err := j.list(ctx); err != nil {
		return nil, err
	}
	switch {
	case o.Sync:
		return j.run(ctx, j.sync)
	case o.Append:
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
	return next, j.apply(ctx, current, next, edit{})
}

// extended returns the table to add rows to, which is a blank one at first, and its successor.
func (j *job) extended(found *catalog.Table) (current, next *catalog.Table, err error) {
	if found == nil && j.first != nil {
		return nil, nil, j.conflict()
	}
	if current = found; current == nil {
		current = j.blank(nil)
	}
	next, err = j.inherit(current)
	return current, next, err
}

// append adds the files that the table lacks.
func (j *job) append(ctx context.Context, found *catalog.Table) (*catalog.Table, error) {
	current, next, err := j.extended(found)
	if err != nil {
		return nil, err
	}
	files, err := j.unseen(ctx, current)
	if err != nil {
		return nil, err
	}
	return next, j.add(ctx, current, next, files, edit{})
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
	rebuild := func() (*catalog.Table, error) {
		if current != nil && current.Deleted > 0 {
			j.note("the table is built anew, so it has the rows that were deleted from it if its sources do; --sync would keep them out")
		}
		return next, j.add(ctx, blank, next, j.files, edit{})
	}
	if !j.holdsSources(current, next) {
		return rebuild()
	}
	if lost, err := j.lostFile(ctx, current); err != nil {
		return nil, err
	} else if lost != "" {
		j.note(fmt.Sprintf("%s is missing or has the wrong size, so the table is built again", lost))
		return rebuild()
	}
	kept, err := j.withRows(next, current)
	if err != nil {
		return nil, err
	}
	// The base rows stand in for the sources where they give the same samples, or lack deleted rows.
	asBuilt := len(kept.Segments) == 1 && kept.Segments[0].Batch == 1 && current.Time == ""
	if sameSampling(current, kept) || !kept.SamplesOnly && (asBuilt || kept.Deleted > 0) {
		return kept, j.apply(ctx, current, kept, edit{renewing: true})
	}
	return rebuild()
}

// withRows returns a table with the settings of one and the rows of another.
func (j *job) withRows(settings, rows *catalog.Table) (*catalog.Table, error) {
	table := *rows
	table.Name, table.Seed, table.Budget, table.Retention, table.Dimension = settings.Name, settings.Seed, settings.Budget, settings.Retention, settings.Dimension
	table.ColumnSets, table.Time, table.Segments = settings.ColumnSets, settings.Time, slices.Clone(rows.Segments)
	table.Keys, table.Lookups = settings.Keys, settings.Lookups
	return &table, j.adoptColumnSets(&table)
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

// add applies an edit to next, which succeeds current, with the files, if any, as its batch.
func (j *job) add(ctx context.Context, current, next *catalog.Table, files []*sourceFile, e edit) (err error) {
	if len(files) == 0 {
		err = j.adoptColumnSets(next)
	} else {
		e.batch, err = j.read(ctx, next, files)
	}
	if err != nil {
		return err
	}
	return j.apply(ctx, current, next, e)
}
