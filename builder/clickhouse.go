package builder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/remote"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

// importer is a job whose source is a ClickHouse table.
type importer struct {
	*job
	source  *remote.Table
	request remote.Request
	// widensSingles is set for an append to a table that has its Float32 values bit for bit.
	widensSingles bool
}

func (o Options) imports() bool { return slices.ContainsFunc(o.Sources, clickhouse.IsAddress) }

func (j *job) runImport(ctx context.Context) (*Summary, error) {
	if len(j.Sources) > 1 {
		return nil, wrongOption("a clickhouse:// source must be the only one: add the others with --append")
	}
	address, err := clickhouse.ParseAddress(j.Sources[0])
	if err != nil {
		return nil, optionError{err}
	}
	if address.Table == "" {
		return nil, wrongOption("%s names a database: add /TABLE to it", address)
	}
	source, err := remote.Open(ctx, address)
	if err != nil {
		return nil, err
	}
	defer source.Close()
	im := &importer{job: j, source: source, request: remote.Request{Where: j.Where, Watermark: j.Watermark, Now: j.started}}
	propose := im.replace
	if j.Append || j.Sync {
		propose = im.append
	}
	summary, err := j.run(ctx, im.patiently(propose))
	if errors.Is(err, remote.ErrChanged) {
		return nil, fmt.Errorf("%s: %w; nothing was stored. Keep out the rows that still arrive, with --watermark or --where", address, err)
	} else if err != nil {
		return nil, err
	}
	summary.Received = source.Received()
	return summary, nil
}

// patiently proposes once more where rows changed under a watermark. On a live
// table those with its greatest value may still be arriving.
func (im *importer) patiently(propose proposal) proposal {
	return func(ctx context.Context, current *catalog.Table) (*catalog.Table, error) {
		im.request.LeaveNewest = false
		next, err := propose(ctx, current)
		if !errors.Is(err, remote.ErrChanged) || im.request.Watermark == "" {
			return next, err
		}
		im.request.LeaveNewest = true
		im.note(fmt.Sprintf("rows were still arriving, so those with the greatest %s are left for the next --append", im.request.Watermark))
		return propose(ctx, current)
	}
}

func (im *importer) replace(ctx context.Context, current *catalog.Table) (*catalog.Table, error) {
	if !sameTable(current, im.first) {
		return nil, im.conflict()
	}
	blank := im.blank(current)
	next, err := im.inherit(blank)
	if err != nil {
		return nil, err
	}
	filter, err := im.source.Filter(ctx, im.request)
	if err != nil {
		return nil, err
	}
	slice, err := im.source.Next(ctx, *filter, im.request, nil)
	if err != nil {
		return nil, err
	}
	rows, err := im.selectRows(ctx, next, slice)
	if err != nil {
		return nil, err
	}
	if current != nil && current.SamplesOnly == next.SamplesOnly && slices.Equal(current.Columns, rows.Fields()) &&
		slices.EqualFunc(liveSources(current), []catalog.Source{im.record(rows, *slice)}, sameSlice) {
		kept, err := im.withRows(next, current)
		if err != nil {
			return nil, err
		}
		if lost, err := im.lostFile(ctx, current); err != nil || lost == "" && sameSampling(current, kept) {
			return kept, err
		}
	}
	if current != nil && current.Deleted > 0 {
		im.note("the table is built anew, so it has the rows that were deleted from it if ClickHouse does")
	}
	return next, im.add(ctx, blank, next, rows, *slice, edit{})
}

func sameSlice(a, b catalog.Source) bool {
	return a.Location == b.Location && a.Digest == b.Digest && reflect.DeepEqual(a.Slice, b.Slice)
}

// fields settles how the rows that meet a condition are read into a table.
func (im *importer) fields(ctx context.Context, table *catalog.Table, condition string) ([]column.Field, error) {
	table.Reading = im.reading(table.Reading)
	fields, notes, err := im.source.Fields(ctx, condition, table.Reading.Types, settledColumns(table))
	if err != nil {
		return nil, err
	}
	im.note(notes...)
	// A wrong column set or type should not wait for the server.
	trial := *table
	if err := im.adoptColumns(&trial, fields); err != nil {
		return nil, err
	}
	return spelledAs(trial.Columns, fields), nil
}

// selectRows counts a slice's rows, and completes what the manifest says of it.
func (im *importer) selectRows(ctx context.Context, table *catalog.Table, slice *catalog.Slice) (*remote.Rows, error) {
	im.report("counting", 0, 0)
	fields, err := im.fields(ctx, table, slice.Condition())
	if err != nil {
		return nil, err
	}
	// Expired rows cannot be taken out of samples that the server has drawn.
	if col := column.Find(fields, table.Time); table.SamplesOnly && table.Retention > 0 && col >= 0 {
		if err := im.source.Since(slice, fields[col], startOf(im.firstDay(table))); err != nil {
			return nil, err
		}
	}
	if slice.Through != "" {
		if _, slice.Settled, err = im.source.CountSettled(ctx, *slice); err != nil {
			return nil, err
		}
	}
	return im.source.Select(ctx, slice.Condition(), fields)
}

func (im *importer) record(rows *remote.Rows, slice catalog.Slice) catalog.Source {
	slice.Rows, slice.PrintedSingles = rows.Count, !im.widensSingles
	return catalog.Source{Location: im.source.Address.String(), Digest: rows.Digest, Slice: &slice}
}

// add applies an edit to next, which succeeds current, with the rows as its batch.
func (im *importer) add(ctx context.Context, current, next *catalog.Table, rows *remote.Rows, slice catalog.Slice, e edit) error {
	if err := im.adoptColumns(next, rows.Fields()); err != nil {
		return err
	}
	writer, err := im.baseWriter(ctx, next)
	if err != nil {
		return err
	}
	source := im.record(rows, slice)
	b := &batch{store: writer.Store, fields: rows.Fields()}
	b.segment = catalog.Segment{ID: rand.Text(), Created: im.started.UTC(), Sources: []catalog.Source{source}}
	if next.SamplesOnly {
		b.segment.Reads = []catalog.Read{{Sources: 1, Columns: b.fields}}
	}
	if !im.source.Repeatable() {
		im.note("the source's rows have no fixed order, so the same seed may draw other samples next time")
	}
	if next.SamplesOnly && im.serverSamples(next) && rows.Count > 0 {
		b.take, err = im.leaveRemote(ctx, next, rows, writer, b)
	} else {
		err = im.writeBase(ctx, writer, b.fields, &remoteFeed{rows: rows}, &b.segment)
		source.Slice.Rows = b.segment.Rows
		if im.source.Locked("max_threads") {
			im.note("this user may not read with one thread, so the same seed may draw other samples next time")
		}
	}
	if err != nil {
		return err
	}
	e.batch = b
	return im.apply(ctx, current, next, e)
}

// serverSamples reports whether the server can draw a table's samples, and notes why not.
func (im *importer) serverSamples(table *catalog.Table) bool {
	switch member := remote.Untranslatable(table.ColumnSets, table.Columns); {
	case member != "":
		im.note(fmt.Sprintf("ClickHouse samples by columns and date_trunc only, so for %s every row crosses the network", member))
	case !im.source.CanSample():
		im.note("this user must use the query cache, which allows no random numbers, so every row crosses the network")
	default:
		return true
	}
	return false
}

// leaveRemote returns the sampler that has the server sample a batch. A few rows at random
// tell how many bytes all of them would take, and so what the budget is.
func (im *importer) leaveRemote(ctx context.Context, table *catalog.Table, rows *remote.Rows, scratch *segment.Writer, b *batch) (sampler, error) {
	pilot, err := scratch.Put(ctx, "pilot", b.fields, func(emit func([]*column.Vector) error) error {
		return rows.Any(ctx, strata.Seed(table.Seed, "pilot", strconv.FormatInt(table.Batches, 10)), colfile.DefaultBlockRows, emit)
	})
	if err != nil {
		return nil, err
	}
	if pilot.Rows == 0 {
		return nil, remote.ErrChanged
	}
	b.segment.Rows = rows.Count
	b.segment.NominalBytes = int64(float64(pilot.Nominal) * float64(rows.Count) / float64(pilot.Rows))
	return func(ctx context.Context, plan segment.Plan, batch int64) (*segment.Samples, error) {
		rows, err := rows.As(plan.Fields)
		if err != nil {
			return nil, err
		}
		some, err := rowset.Open(ctx, scratch.Store, plan.Fields, pilot.Name)
		if err != nil {
			return nil, err
		}
		defer some.Close()
		return im.writer.Fetch(ctx, plan, rows, some, scratch, batch)
	}, nil
}

// scanSlice reads again the rows that an import took. It fails if they have changed.
func scanSlice(ctx context.Context, recorded catalog.Source, read catalog.Read, fields []column.Field, emit func([]*column.Vector) error) error {
	address, err := clickhouse.ParseAddress(recorded.Location)
	if err != nil {
		return err
	}
	source, err := remote.Open(ctx, address)
	if err != nil {
		return sourceGone{err}
	}
	defer source.Close()
	if !recorded.Slice.PrintedSingles {
		source.WidenSingles()
	}
	rows, err := source.Select(ctx, recorded.Slice.Condition(), read.Columns)
	if err != nil {
		return sourceGone{err}
	}
	if rows.Digest != recorded.Digest {
		return sourceGone{fmt.Errorf("the rows taken from %s have changed there since: sync the table, or build it again", address)}
	}
	if rows, err = rows.As(fields); err != nil {
		return err
	}
	return rows.Read(ctx, emit)
}

// remoteFeed streams all of some rows.
type remoteFeed struct {
	rows *remote.Rows
	done int64
}

func (f *remoteFeed) Progress() float64 { return min(1, float64(f.done)/float64(f.rows.Count)) }

func (f *remoteFeed) Read(ctx context.Context, emit func([]*column.Vector) error) error {
	return f.rows.Read(ctx, func(columns []*column.Vector) error {
		f.done += int64(columns[0].Len())
		return emit(columns)
	})
}
