package scan

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// KeyOf returns the place of a column among the table's Keys, or -1.
func (t *Table) KeyOf(col int) int { return slices.Index(t.Keys, t.Columns[col].Name) }

// KeySample is a position in one key's samples, of the segments that may hold matching rows. It never changes.
type KeySample struct {
	// Through is the greatest hash up to which every segment has all values.
	Through int64
	// Rows predicts the rows that the samples would have if they went through all hashes.
	Rows float64

	table    *Table
	key      int
	segments segmentSet
	cursors  []keyCursor // by segment
}

// keyCursor is the next entry of an index, and the first of its rows in the sample.
type keyCursor struct{ entry, row int64 }

// KeySample returns the start of a key's samples. It opens no file.
func (t *Table) KeySample(key int, bounds []Bound) KeySample {
	s := KeySample{Through: math.MaxInt64, table: t, key: key, segments: t.within(bounds), cursors: make([]keyCursor, len(t.Segments))}
	for i, segment := range t.Segments {
		if own := segment.Keys[key]; s.segments[i] != 0 {
			s.Through, s.Rows = min(s.Through, own.Through), s.Rows+float64(own.Sample.Rows)/HashShare(own.Through)
		}
	}
	return s
}

// HashShare returns the share of all hashes that are at most this one.
func HashShare(through int64) float64 { return (float64(through) + 1) * 0x1p-63 }

// KeyRows is the stored rows of the values in a range of hashes. Values are numbered from 0, alike in all segments.
type KeyRows struct {
	// Pieces each have one run, whose Rank is the place of its first row in ValueOf.
	Pieces  []Piece
	ValueOf []int32
	// Capped marks the values of which some rows are not stored.
	Capped []bool
}

// Next locates the values from this position through a hash, and returns the position after them.
func (s KeySample) Next(ctx context.Context, through int64) (rows KeyRows, next KeySample, _ error) {
	indexes, err := s.table.openEach(ctx, s.segments, func(segment *catalog.Segment) *catalog.File { return &segment.Keys[s.key].Index })
	if err != nil {
		return rows, s, err
	}
	samples, err := s.table.openEach(ctx, s.segments, func(segment *catalog.Segment) *catalog.File { return &segment.Keys[s.key].Sample })
	if err != nil {
		return rows, s, err
	}
	next = s
	next.cursors = slices.Clone(s.cursors)
	var cut cutter
	numbers := map[int64]int32{}
	for i, index := range indexes {
		if index == nil {
			continue
		}
		at, own, first := &next.cursors[i], &s.table.Segments[i].Keys[s.key], len(rows.ValueOf)
		err := index.eachKey(ctx, at.entry, through, func(hash, count int64) {
			number, known := numbers[hash]
			if !known {
				number, rows.Capped = int32(len(rows.Capped)), append(rows.Capped, false)
				numbers[hash] = number
			}
			stored := min(count, own.Cap)
			if at.entry, at.row = at.entry+1, at.row+stored; count < 1 || at.row > own.Sample.Rows {
				at.row = own.Sample.Rows + 1
				return
			}
			rows.Capped[number] = rows.Capped[number] || stored < count
			for range stored {
				rows.ValueOf = append(rows.ValueOf, number)
			}
		})
		if err != nil {
			return rows, s, err
		}
		if at.row > own.Sample.Rows {
			return rows, s, index.corrupt("its counts do not fit its sample")
		}
		cut.add(samples[i], i, s.cursors[i].row, at.row, 0, int64(first))
	}
	rows.Pieces = cut.pieces
	return rows, next, nil
}

// valueCounts is some values of a key, or their hashes, and the rows of each.
type valueCounts struct{ values, rows column.Vector }

// counts returns a block of a key's index, or of its list of the heaviest values, which are of a type.
func (f *File) counts(ctx context.Context, block int, of column.Type) (*valueCounts, error) {
	type countsKey struct {
		file  string
		block int
	}
	return Remember(f.table, countsKey{f.name, block}, func() (*valueCounts, int64, error) {
		if fields := f.reader.Fields(); len(fields) != 2 || fields[0].Type != of || fields[1].Type != column.Int {
			return nil, 0, f.corrupt("it lacks the values of a key and their counts")
		}
		c := new(valueCounts)
		if err := f.reader.Read(ctx, block, 0, &c.values); err != nil {
			return nil, 0, err
		}
		err := f.reader.Read(ctx, block, 1, &c.rows)
		return c, Size(&c.values) + c.rows.Bytes(), err
	})
}

// eachKey visits the entries of an index from one on, through a hash.
func (f *File) eachKey(ctx context.Context, entry, through int64, visit func(hash, count int64)) error {
	for entry < f.reader.Rows() {
		block := f.reader.BlockOf(entry)
		start, size := f.reader.BlockSpan(block)
		c, err := f.counts(ctx, block, column.Int)
		if err != nil {
			return err
		}
		for ; entry < start+int64(size); entry++ {
			if c.values.Ints[entry-start] > through {
				return nil
			}
			visit(c.values.Ints[entry-start], c.rows.Ints[entry-start])
		}
	}
	return nil
}

// Heaviest visits, in parts, each segment's list of a key's commonest values. No value that
// a segment does not list has more rows there than unlisted.
func (t *Table) Heaviest(ctx context.Context, key int, visit func(values *column.Vector, rows []int64, unlisted int64)) error {
	lists, err := t.openEach(ctx, t.within(nil), func(segment *catalog.Segment) *catalog.File { return &segment.Keys[key].Heaviest })
	if err != nil {
		return err
	}
	for i, list := range lists {
		for block := range list.reader.Blocks() {
			c, err := list.counts(ctx, block, t.Columns[column.Find(t.Columns, t.Keys[key])].Type)
			if err != nil {
				return err
			}
			visit(&c.values, c.rows.Ints, t.Segments[i].Keys[key].Unlisted)
		}
	}
	return nil
}
