package scan

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// Unbounded is the range of a value of which nothing is known.
var Unbounded = expr.Range{Low: math.Inf(-1), High: math.Inf(1)}

// Empty is the range of no values.
var Empty = expr.Range{Low: math.Inf(1), High: math.Inf(-1)}

// Bound is a range that a column's value lies in on every row that a filter passes.
type Bound struct {
	Column int
	expr.Range
}

// Admits reports whether rows with values in this range can pass.
func (b Bound) Admits(values expr.Range) bool { return values.Low <= b.High && values.High >= b.Low }

// segmentSet has a byte for each segment of a table, which is 1 for those in the
// set. It is a string so that it can be part of a key.
type segmentSet string

// within returns the segments whose span of time admits all bounds. It opens no file.
func (t *Table) within(bounds []Bound) segmentSet {
	set := bytes.Repeat([]byte{1}, len(t.Segments))
	for _, bound := range bounds {
		field := t.Columns[bound.Column]
		if t.Time == "" || field.Name != t.Time {
			continue
		}
		for s, segment := range t.Segments {
			times := Empty
			if segment.Span != nil {
				times.Low, times.High = field.Type.Bounds(segment.Span.From, segment.Span.To)
			}
			if segment.Span == nil || !bound.Admits(times) {
				set[s] = 0
			}
		}
	}
	return segmentSet(set)
}

// openEach opens one file of each segment of a set. Those of the other segments are nil.
func (t *Table) openEach(ctx context.Context, set segmentSet, pick func(*catalog.Segment) *catalog.File) ([]*File, error) {
	var entries []*catalog.File
	for s, segment := range t.Segments {
		if set[s] != 0 {
			entries = append(entries, pick(segment))
		}
	}
	opened, err := t.openAll(ctx, entries)
	files := make([]*File, len(t.Segments))
	for s := range files {
		if set[s] != 0 {
			files[s], opened = opened[0], opened[1:]
		}
	}
	return files, err
}

func baseOf(segment *catalog.Segment) *catalog.File { return segment.Base }

// Base returns the table's rows in their order, each segment as one stratum.
func (t *Table) Base(ctx context.Context) ([]Piece, error) { return t.BaseWithin(ctx, nil) }

// BaseWithin returns the blocks of Base that may hold rows within the bounds.
func (t *Table) BaseWithin(ctx context.Context, bounds []Bound) ([]Piece, error) {
	type baseKey segmentSet
	set := t.within(bounds)
	pieces, err := Remember(t, baseKey(set), func() (*[]Piece, int64, error) {
		files, err := t.openEach(ctx, set, baseOf)
		if err != nil {
			return nil, 0, err
		}
		var cut cutter
		for s, file := range files {
			if file != nil {
				cut.add(file, s, 0, t.Segments[s].Rows, int32(s), 0)
			}
		}
		return &cut.pieces, 128 * int64(len(cut.pieces)), nil
	})
	if err != nil {
		return nil, err
	}
	return Prune(ctx, *pieces, bounds)
}

// Range returns the guidepost of a piece's block for one column.
func (p *Piece) Range(ctx context.Context, col int) (expr.Range, error) {
	if p.File == nil {
		return Unbounded, nil
	}
	if p.File.columns[col] < 0 {
		return Empty, nil
	}
	posts, err := p.File.reader.Guideposts(ctx, p.File.columns[col])
	if err != nil {
		return Unbounded, err
	}
	return expr.Range{Low: posts[p.Block].Min, High: posts[p.Block].Max}, nil
}

// Prune returns the pieces whose guideposts admit all bounds.
func Prune(ctx context.Context, pieces []Piece, bounds []Bound) ([]Piece, error) {
	for _, bound := range bounds {
		var kept []Piece
		dropped := false
		for i := range pieces {
			values, err := pieces[i].Range(ctx, bound.Column)
			if err != nil {
				return nil, err
			}
			if admits := bound.Admits(values); admits && dropped {
				kept = append(kept, pieces[i])
			} else if !admits && !dropped {
				kept, dropped = slices.Clone(pieces[:i]), true
			}
		}
		if dropped {
			pieces = kept
		}
	}
	return pieces, nil
}

// RowsWithin returns about how many base rows Prune would leave, without listing them.
func (t *Table) RowsWithin(ctx context.Context, bounds []Bound) (rows int64, _ error) {
	if len(bounds) == 0 || !t.HasBase() {
		return t.Rows(), nil
	}
	files, err := t.openEach(ctx, t.within(bounds), baseOf)
	if err != nil {
		return 0, err
	}
	for s, file := range files {
		if file == nil {
			continue
		}
		least := t.Segments[s].Rows
		for _, bound := range bounds {
			var blocks int64
			if col := file.columns[bound.Column]; col >= 0 {
				posts, err := file.reader.Guideposts(ctx, col)
				if err != nil {
					return 0, err
				}
				for i := range posts {
					if bound.Admits(expr.Range{Low: posts[i].Min, High: posts[i].Max}) {
						blocks++
					}
				}
			}
			least = min(least, blocks*int64(file.reader.BlockRows()))
		}
		rows += least
	}
	return rows, nil
}

// Collect reads one column of some pieces into one vector.
func (t *Table) Collect(ctx context.Context, pieces []Piece, col int) (*column.Vector, error) {
	all := &column.Vector{Type: t.Columns[col].Type}
	Reserve(all, int(Kept(pieces)))
	loader := &Loader{columns: []int{col}, long: true}
	vectors := make([]*column.Vector, len(t.Columns))
	err := parallel.Each(ctx, 1, len(pieces), func(_, i int) error {
		rows, err := loader.Load(ctx, &pieces[i], vectors)
		if len(rows) > 0 {
			all.AppendRows(vectors[col], rows)
		}
		return err
	})
	return all, err
}

// Size returns the memory of a vector with its dictionary.
func Size(v *column.Vector) int64 {
	if v.Dict == nil {
		return v.Bytes()
	}
	return v.Bytes() + v.Dict.Bytes()
}

// OutlierRows returns the first rows of a segment's outlier list.
func (t *Table) OutlierRows(ctx context.Context, segment, list int, rows int64) ([]Piece, error) {
	if rows == 0 {
		return nil, nil
	}
	file, err := t.open(ctx, t.Segments[segment].Outliers[list].File)
	if err != nil {
		return nil, err
	}
	var cut cutter
	cut.add(file, segment, 0, rows, 0, 0)
	return cut.pieces, nil
}
