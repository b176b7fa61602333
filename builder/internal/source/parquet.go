package source

import (
	"context"
	"errors"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/parquetfile"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

const (
	parquetBatchRows = 32768
	// largestPage is the size of DuckDB's pages. Other writers keep near 1 MiB.
	largestPage = 100 << 20
)

// parquetRows is a run of rows of a Parquet file, in the file's own types.
type parquetRows struct {
	first   int64 // from 1
	count   int
	vectors []column.Vector // meaningful where the visitor wants the column
	doubts  []cell.Doubts   // by column
}

type parquetBench struct {
	cursors []parquetfile.Cursor
	vectors []column.Vector
}

func (in *Input) openParquet(p *part, c *content) (*parquetfile.File, error) {
	// Reading ahead spares S3 a request for each small page.
	readAhead := 16 << 10
	if c.remote {
		readAhead = int(min(1<<20, in.pipelineBytes/4/int64(max(len(p.columns), 1))))
	}
	file, err := parquetfile.Open(c, c.size, parquetfile.Options{ReadAhead: readAhead, PageBytes: in.pageBytes, FlatOnly: in.Legacy, BinarySingles: in.Legacy})
	if err == nil && len(p.schema) > 0 {
		// A Delta table's files may have columns for the table's own bookkeeping, and its log has the last word on partitions.
		file.Columns = slices.DeleteFunc(file.Columns, func(c parquetfile.Column) bool {
			return p.isPartition(c.Name) && !in.Legacy || column.Find(p.schema, c.Name) < 0 && column.Find(p.schema, c.Top) < 0
		})
	}
	return file, err
}

func (in *Input) submitGroups(p *part, c *content, v visitor, submit func(*job) error) error {
	file, err := in.openParquet(p, c)
	if err != nil {
		return p.named(err)
	}
	columns := p.snapshot()
	if !slices.EqualFunc(file.Columns, columns, func(now parquetfile.Column, was partColumn) bool {
		return now.Name == was.name && now.Type == was.native
	}) {
		return p.named(errChanged)
	}
	var total, first int64
	for _, group := range file.Groups {
		total += group.Rows
	}
	for _, group := range file.Groups {
		g := &groupReader{in: in, part: p, columns: columns, file: file, group: group, first: first, total: total, visitor: v}
		first += g.group.Rows
		if err := submit(&job{bytes: g.plan(), run: g.run}); err != nil {
			return err
		}
	}
	return nil
}

// groupReader takes a visitor through one row group.
type groupReader struct {
	in           *Input
	part         *part
	columns      []partColumn
	file         *parquetfile.File
	group        *parquetfile.Group
	first, total int64 // rows of the file: before the group, and in all
	visitor      visitor
	batchRows    int
	textBytes    int // of one column in a batch
}

// plan sizes the batches, and returns the memory that reading will take.
func (g *groupReader) plan() (bytes int64) {
	texts := 1
	for _, c := range g.file.Columns {
		bytes += 2 * min(g.group.Bytes(c), largestPage)
		if c.Type == column.String {
			texts++
		}
	}
	g.batchRows, g.textBytes = g.in.batchRows(g.part, parquetBatchRows), g.in.batchText/texts
	return bytes + g.in.batchBytes(int(min(g.group.Rows, int64(g.batchRows))))
}

func (g *groupReader) run(ctx context.Context, deliver func(func() error) error) error {
	b := g.in.benches.get()
	defer g.in.benches.put(b)
	for len(b.parquet.cursors) < len(g.columns) {
		b.parquet.cursors = append(b.parquet.cursors, parquetfile.Cursor{})
		b.parquet.vectors = append(b.parquet.vectors, column.Vector{})
	}
	var wanted []int
	for i := range g.columns {
		if decode, asText := g.visitor.wants(&g.columns[i]); decode {
			wanted = append(wanted, i)
			b.parquet.cursors[i].Open(g.group, g.file.Columns[i], asText)
		}
	}
	for at := int64(0); at < g.group.Rows; {
		// Long text may cut a batch short, and the other columns then keep the rest for the next.
		end := min(at-at%int64(g.batchRows)+int64(g.batchRows), g.group.Rows)
		rows := parquetRows{first: g.first + at + 1, count: int(end - at), vectors: b.parquet.vectors}
		if err := g.decode(ctx, &b.parquet, wanted, &rows); errors.Is(err, parquetfile.ErrOverflow) {
			return g.in.misfit(g.part)
		} else if err != nil {
			return g.part.named(err)
		}
		at += int64(rows.count)
		step, err := g.visitor.parquet(g.part, g.columns, rows, b)
		if err != nil {
			return err
		}
		done := g.part.before + int64(float64(g.part.Bytes)*float64(rows.first-1+int64(rows.count))/float64(g.total))
		if err := deliver(func() error { g.in.done.Store(done); return step() }); err != nil {
			return err
		}
	}
	return nil
}

// decode reads the next rows. The jobs after a long row group soon stall on
// their backlog, so such a group spreads its columns over the workers instead.
func (g *groupReader) decode(ctx context.Context, b *parquetBench, wanted []int, rows *parquetRows) error {
	workers, ready := 1, make([]int, len(wanted))
	if g.group.Rows > int64((g.in.backlog+1)*g.batchRows) {
		workers = g.in.Workers
	}
	err := parallel.Each(ctx, workers, len(wanted), func(_, n int) (err error) {
		ready[n], err = b.cursors[wanted[n]].Fill(rows.count, g.textBytes)
		return err
	})
	if err != nil {
		return err
	}
	rows.count, rows.doubts = slices.Min(append(ready, rows.count)), make([]cell.Doubts, len(g.columns))
	for _, i := range wanted {
		b.cursors[i].Take(rows.count, &b.vectors[i])
		if b.cursors[i].CutNanoseconds() {
			rows.doubts[i] |= cell.CutNanoseconds
		}
		if b.cursors[i].HadInfinity() {
			rows.doubts[i] |= cell.Infinite
		}
	}
	return nil
}

// spell writes a vector's values as cells, for reading as another type.
func spell(v *column.Vector, g *textfile.Grid) []cell.Span {
	g.Reset(1)
	for row := range v.Len() {
		var span cell.Span
		if !v.IsNull(row) {
			span = g.Add([]byte(v.Value(row).String()), cell.Bare)
		}
		g.Columns[0] = append(g.Columns[0], span)
	}
	return g.Columns[0]
}

// areExactFloats reports whether the integers survive becoming floats.
func areExactFloats(ints []int64) bool {
	return !slices.ContainsFunc(ints, func(n int64) bool { return float64(n) >= 1<<63 || int64(float64(n)) != n })
}
