package builder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/builder/internal/tier"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// Scan reads the sources of a segment without base rows again, and emits them in
// order as the table's columns. The vectors are valid only during the call. It
// fails, before it emits anything, if a source has changed or is gone.
func Scan(ctx context.Context, table *catalog.Table, segment *catalog.Segment, emit func([]*column.Vector) error) error {
	in, err := findSources(ctx, table, segment)
	if err != nil {
		return err
	}
	err = in.Read(ctx, func(columns []*column.Vector) error {
		for _, v := range columns {
			if v.Type.IsDecimal() { // a program that knows no decimals reads Floats
				v.Floats = column.Resize(v.Floats, len(v.Ints))
				for i, held := range v.Ints {
					v.Floats[i] = v.Type.Number(held)
				}
			}
		}
		return emit(columns)
	})
	if err != nil {
		return err
	}
	return in.expect(segment.Rows)
}

// sourceFeed is the rows of a segment without base rows, from its sources.
type sourceFeed struct {
	table   *catalog.Table
	segment *catalog.Segment
	files   []source.File
	done    int64
}

// sourceGone is the error for a source that has changed or cannot be read.
type sourceGone struct{ error }

func (e sourceGone) Unwrap() error { return e.error }

func findSources(ctx context.Context, table *catalog.Table, segment *catalog.Segment) (_ *sourceFeed, err error) {
	in := &sourceFeed{table: table, segment: segment, files: make([]source.File, len(segment.Sources))}
	for i, recorded := range segment.Sources {
		if recorded.Slice != nil {
			continue
		}
		if in.files[i], err = findUnchanged(ctx, recorded); err != nil {
			return nil, sourceGone{fmt.Errorf("table %s keeps only samples, and %w", table.Name, err)}
		}
	}
	return in, nil
}

func (f *sourceFeed) Progress() float64 { return float64(f.done) / float64(f.segment.Rows) }

func (f *sourceFeed) Read(ctx context.Context, emit func([]*column.Vector) error) (err error) {
	files, sources := f.files, f.segment.Sources
	for _, read := range f.segment.Reads {
		if read.Sources < 1 || read.Sources > len(files) {
			return fmt.Errorf("table %s: the manifest lacks some sources of segment %s", f.table.Name, f.segment.ID)
		}
		if pass := f.omitting(read.Omitted, emit); sources[0].Slice != nil {
			err = scanSlice(ctx, sources[0], read, f.table.Columns, pass)
		} else {
			err = reread(ctx, files[:read.Sources], read, f.table.Columns, pass)
		}
		if err != nil {
			return err
		}
		files, sources = files[read.Sources:], sources[read.Sources:]
	}
	return nil
}

// omitting returns a function that counts and emits the rows that are not on some days.
func (f *sourceFeed) omitting(days []int64, emit func([]*column.Vector) error) func([]*column.Vector) error {
	c, picked := clockOf(f.table), rowset.Vectors(f.table.Columns)
	return func(columns []*column.Vector) error {
		if len(days) > 0 && c.col >= 0 {
			rows := make([]int32, columns[0].Len())
			for i := range rows {
				rows[i] = int32(i)
			}
			if rows = c.filter(columns[c.col], rows, days, false); len(rows) == 0 {
				return nil
			}
			for col, all := range columns {
				picked[col].Gather(all, rows)
			}
			columns = picked
		}
		f.done += int64(columns[0].Len())
		return emit(columns)
	}
}

func (f *sourceFeed) expect(rows int64) error {
	if f.done != rows {
		return fmt.Errorf("table %s: its sources now give %d rows where they gave %d; build it again", f.table.Name, f.done, rows)
	}
	return nil
}

// trimUnstored is trim for a table without base rows. Only whole days and whole
// sources can go, and a segment that loses just some of its rows is read again.
func (j *job) trimUnstored(ctx context.Context, table *catalog.Table, s selection, e edit) (_ selection, expired int64, _ error) {
	switch {
	case s.take != nil:
		return s, 0, nil
	case s.from.Base != nil:
		return j.trimBatch(ctx, table, s)
	case !slices.ContainsFunc(s.from.Sources, func(source catalog.Source) bool { return !e.isStale(source) }):
		return s.ofDays(nil), 0, nil
	}
	var gone []int64
	var deleted int64
	if e.where != nil || j.expired(table, s.First) {
		days, met, err := j.judgeDays(ctx, table, s.from, e.where)
		if err != nil {
			return s, 0, err
		}
		for i, day := range days {
			if met[i] {
				gone, deleted = append(gone, day.First), deleted+day.Count
			} else if j.expired(table, day.First) {
				gone, expired = append(gone, day.First), expired+day.Count
			}
		}
	}
	if deleted+expired == s.Count {
		return s.ofDays(nil), expired, nil
	}
	// Reading the sources again for each day that expires would cost too much.
	hasStale := slices.ContainsFunc(s.from.Sources, e.isStale)
	needed, overdue := deleted > 0 || hasStale, expired > 0 && j.started.Sub(startOf(s.First+1)) > table.Retention+2*table.Retention/retentionWindows
	if !needed && !overdue {
		return s, 0, nil
	}
	rest, err := j.readAgain(ctx, table, withoutSources(s.from, e.isStale, gone))
	switch {
	case errors.As(err, new(sourceGone)) && !needed:
		j.note(fmt.Sprintf("some rows stay past the retention, until all of their segment has expired: %v", err))
		return s, 0, nil
	case errors.As(err, new(sourceGone)) && deleted > 0:
		return s, 0, fmt.Errorf("the days from %s to %s are sampled together, so without their sources only all of them can be deleted: %w",
			startOf(s.First).Format(time.DateOnly), startOf(s.Last).Format(time.DateOnly), err)
	case err == nil && !hasStale && rest.Count != s.Count-deleted-expired:
		err = fmt.Errorf("table %s: its sources no longer give the rows that they gave; build it again", table.Name)
	}
	return rest, min(expired, s.Count-rest.Count), err
}

// trimBatch leaves the expired days out of new rows, before they are sampled.
func (j *job) trimBatch(ctx context.Context, table *catalog.Table, s selection) (_ selection, expired int64, _ error) {
	kept, expired, err := j.trim(ctx, table, s, edit{})
	if err != nil || kept.whole() || kept.Count == 0 {
		return kept, expired, err
	}
	days, err := s.census(ctx, table)
	if err != nil {
		return s, 0, err
	}
	var gone []int64
	for _, day := range days {
		if j.expired(table, day.First) {
			gone = append(gone, day.First)
		}
	}
	writer, err := j.baseWriter(ctx, table)
	if err != nil {
		return s, 0, err
	}
	rest := withoutSources(s.from, edit{}.isStale, gone)
	sources := rest.Sources
	err = j.copyRows(ctx, writer, table, []selection{kept}, rest)
	rest.Sources = sources // each is read again, with rows or not
	return everything(table, rest, writer.Store), expired, err
}

// judgeDays returns the days of a segment, and whether each meets a condition, which may be nil.
func (j *job) judgeDays(ctx context.Context, table *catalog.Table, segment *catalog.Segment, where *expression.Expression) (days []tier.Rows, met []bool, _ error) {
	strata, err := j.dayStrata(ctx, table, segment)
	if err != nil {
		return nil, nil, err
	}
	c := clockOf(table)
	for h, size := range strata.sizes {
		day := c.day(strata.least, h)
		days = append(days, tier.Rows{Days: tier.Days{First: day, Last: day}, Count: size})
	}
	if met = make([]bool, len(days)); where == nil {
		return days, met, nil
	}
	values, steady, err := where.EvalBetween(c.col, strata.least, strata.greatest)
	if err != nil {
		return nil, nil, err
	}
	for h, day := range days {
		if met[h] = isTrue(values, h); !steady[h] {
			return nil, nil, fmt.Errorf("table %s keeps only samples, so only whole days can be deleted, and the condition may cut %s in two",
				table.Name, startOf(day.First).Format(time.DateOnly))
		}
	}
	return days, met, nil
}

// withoutSources describes what is left of a segment without some sources and days.
func withoutSources(segment *catalog.Segment, stale func(catalog.Source) bool, days []int64) *catalog.Segment {
	rest := &catalog.Segment{Created: segment.Created, Batch: segment.Batch, Rows: segment.Rows}
	sources := segment.Sources
	for _, read := range segment.Reads {
		n := min(read.Sources, len(sources))
		kept := slices.DeleteFunc(slices.Clone(sources[:n]), stale)
		if sources = sources[n:]; len(kept) > 0 {
			read.Sources, read.Omitted = len(kept), slices.Compact(slices.Sorted(slices.Values(slices.Concat(read.Omitted, days))))
			rest.Sources, rest.Reads = append(rest.Sources, kept...), append(rest.Reads, read)
		}
	}
	return rest
}

// readAgain gives a segment a temporary base file from its sources.
func (j *job) readAgain(ctx context.Context, table *catalog.Table, segment *catalog.Segment) (selection, error) {
	in, err := findSources(ctx, table, segment)
	if err != nil {
		return selection{}, err
	}
	writer, err := j.baseWriter(ctx, table)
	if err != nil {
		return selection{}, err
	}
	segment.ID = rand.Text()
	err = j.writeBase(ctx, writer, table.Columns, in, segment)
	return everything(table, segment, writer.Store), err
}
