package source

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

// reader is the pass that gives the rows to the caller.
type reader struct {
	in   *Input
	emit func([]*column.Vector) error
}

// batch is a run of rows as the table's columns.
type batch struct {
	vectors []*column.Vector
	filled  []bool
	rows    int
	misfits map[int]string // rows that a forced type refuses, and why
	bad     []textfile.BadRow
	doubts  []cell.Doubts // by field
	blank   int
	headers int
}

func (r *reader) newBatch(rows int) *batch {
	b, width := r.in.batches.get(), len(r.in.fields)
	for len(b.vectors) < width {
		b.vectors = append(b.vectors, new(column.Vector))
	}
	*b = batch{vectors: b.vectors[:width], filled: make([]bool, width), doubts: make([]cell.Doubts, width), rows: rows}
	return b
}

func (r *reader) text(p *part, columns []partColumn, chunk *textfile.Chunk, work *bench) (func() error, error) {
	g := &work.grid
	if len(g.Added) > 0 {
		return nil, r.in.misfit(p)
	}
	b := r.newBatch(len(g.Rows))
	b.bad, b.blank, b.headers = g.Bad, g.Blank, g.Headers
	for i := range columns {
		if err := r.parse(p, &columns[i], g.Columns[i], work, b); err != nil {
			return nil, err
		}
	}
	return r.finish(p, b, func(row int) (int64, string) { return g.Rows[row].Line, chunk.Text(g.Rows[row]) })
}

// parse reads one column's cells into the batch.
func (r *reader) parse(p *part, c *partColumn, cells []cell.Span, work *bench, b *batch) error {
	into := new(column.Vector)
	if c.field >= 0 {
		into, b.filled[c.field] = b.vectors[c.field], true
	}
	parser := r.in.readingParser(c)
	misfits := work.converter.Convert(&parser, c.reading, work.grid.Text, cells, into)
	if len(misfits) > 0 && c.forced == 0 {
		return r.in.misfit(p)
	}
	for _, row := range misfits {
		value := work.grid.Value(cells[row])
		if !r.in.surveyed && parser.Fits(c.fits, value, cells[row].Kind) != 0 {
			return errMisfit // the type is right, but the sample did not show its spelling
		}
		if b.misfits == nil {
			b.misfits = map[int]string{}
		}
		if b.misfits[row] == "" {
			b.misfits[row] = fmt.Sprintf("column %q is given the type %s, but holds %s; correct the value, or change %s",
				r.in.fields[c.field].Name, c.forced, quote(string(value)), flagsFor(c.forced))
		}
	}
	if c.field >= 0 {
		b.doubts[c.field] |= parser.Doubts
	}
	return nil
}

func flagsFor(t column.Type) string {
	if t == column.Date || t == column.Timestamp {
		return "--type or --date-format"
	}
	return "--type"
}

func (r *reader) wants(c *partColumn) (decode, asText bool) {
	return c.native != 0, c.forced != 0 || c.target != c.native
}

func (r *reader) parquet(p *part, columns []partColumn, rows parquetRows, work *bench) (func() error, error) {
	b := r.newBatch(rows.count)
	stored := make([]*column.Vector, len(columns))
	for i := range columns {
		c, from := &columns[i], &rows.vectors[i]
		if c.native == 0 {
			continue
		}
		into := b.vectors[c.field]
		b.filled[c.field], b.doubts[c.field], stored[i] = true, rows.doubts[i], from
		switch to := c.target; {
		case from.Type == to:
			*into, *from = *from, *into
			stored[i] = into
		case from.Type == column.Date && to == column.Timestamp:
			into.Reset(to, rows.count)
			into.Nulls = append(into.Nulls, from.Nulls...)
			for row, day := range from.Ints {
				if into.Ints[row] = day * cell.MicrosPerDay; into.Ints[row]/cell.MicrosPerDay != day {
					return nil, fmt.Errorf("%s: column %q has a date too distant for a timestamp", p.place(rows.first+int64(row)), c.name)
				}
			}
		case from.Type == column.Int && to == column.Float && c.forced == 0 && !areExactFloats(from.Ints):
			return nil, r.in.misfit(p)
		case from.Type.Widens(to) && into.Widen(from, to):
		default:
			if err := r.parse(p, c, spell(from, &work.grid), work, b); err != nil {
				return nil, err
			}
		}
	}
	return r.finish(p, b, func(row int) (int64, string) {
		values := make([]string, len(columns))
		for i, v := range stored {
			if v != nil {
				values[i] = v.Value(row).String()
			}
		}
		return rows.first + int64(row), strings.Join(values, "\t")
	})
}

// finish fills the partitions and the columns that the file lacks, takes out the bad rows, and
// returns the step that hands the batch over.
func (r *reader) finish(p *part, b *batch, origin func(row int) (line int64, text string)) (func() error, error) {
	for _, c := range p.constants {
		if c.field < 0 {
			continue
		}
		if err := r.in.fillConstant(p, c, b.rows, b.vectors[c.field]); err != nil {
			return nil, err
		}
		b.filled[c.field] = true
	}
	for i, v := range b.vectors {
		if !b.filled[i] {
			v.FillNulls(r.in.fields[i].Type, b.rows)
		}
	}
	if len(b.misfits) > 0 {
		for _, row := range slices.Sorted(maps.Keys(b.misfits)) {
			line, text := origin(row)
			b.bad = append(b.bad, textfile.BadRow{Line: line, Cause: b.misfits[row], Text: text})
		}
		slices.SortFunc(b.bad, textfile.BadRow.Compare)
		var good []int32
		for row := range b.rows {
			if b.misfits[row] == "" {
				good = append(good, int32(row))
			}
		}
		for i, all := range b.vectors {
			b.vectors[i] = new(column.Vector)
			b.vectors[i].Gather(all, good)
		}
		b.rows = len(good)
	}
	return func() error {
		defer func() {
			for _, v := range b.vectors {
				v.Dict = nil // an idle batch must not keep text alive
			}
			r.in.batches.put(b)
		}()
		r.in.tally.add(p, b)
		if err := r.in.reject(p, b.bad); err != nil || b.rows == 0 {
			return err
		}
		p.rows += int64(b.rows)
		return r.emit(slices.Clone(b.vectors))
	}, nil
}
