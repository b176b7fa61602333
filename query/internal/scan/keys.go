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

// Heaviest returns the index of the family of a key's heaviest values. Unlike those
// of the column sets, which come before it, it has strata for only some of the rows.
func (t *Table) Heaviest(key int) int { return len(t.ColumnSets) + key }

// heavyKey returns the key whose heaviest values the family has, or a negative number.
func (f *Family) heavyKey() int { return f.Index - len(f.Table.ColumnSets) }

// Partial reports whether some rows belong to no stratum.
func (f *Family) Partial() bool { return f.heavyKey() >= 0 }

// in returns the family's files in a segment.
func (f *Family) in(segment *catalog.Segment) *catalog.Family {
	if key := f.heavyKey(); key >= 0 {
		return &segment.Keys[key].Heaviest
	}
	return &segment.Families[f.Index]
}

// rowsIn returns the rows of the family's strata in a segment.
func (f *Family) rowsIn(segment *catalog.Segment) int64 {
	if key := f.heavyKey(); key >= 0 {
		return segment.Keys[key].Listed
	}
	return segment.Rows
}

// ColumnSet returns what the family is stratified by.
func (f *Family) ColumnSet() []string {
	if key := f.heavyKey(); key >= 0 {
		return f.Table.Keys[key : key+1]
	}
	return f.Table.ColumnSets[f.Index]
}

// KeySample is a position in one key's samples by hash, of the segments that may hold matching rows. It never changes.
type KeySample struct {
	// Through is the greatest hash up to which every segment has all values.
	Through int64
	// Rows predicts the rows that the samples would have if they went through all hashes.
	Rows float64
	// Most bounds the rows of one value, and Nulls counts those without any.
	Most, Nulls int64
	// Capped says that some value may have rows that a sample would not keep.
	Capped bool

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
		if own := &segment.Keys[key]; s.segments[i] != 0 {
			s.Through, s.Rows = min(s.Through, own.Through), s.Rows+float64(own.Sample.Rows)/HashShare(own.Through)
			s.Most, s.Nulls, s.Capped = s.Most+own.Most, s.Nulls+own.Nulls, s.Capped || own.Most > own.Cap
		}
	}
	return s
}

// HashShare returns the share of all hashes that are at most this one.
func HashShare(through int64) float64 { return (float64(through) + 1) * 0x1p-63 }

// KeyRun is the stored rows of one value in one segment.
type KeyRun struct {
	Hash, Rows int64
	// Capped says that the value has more rows there.
	Capped bool
}

// Next visits the runs from this position through a hash, segment by segment, and returns the rows of
// those that keep accepts, and the position after them. The Rank of a piece's run counts the kept rows before it.
func (s KeySample) Next(ctx context.Context, through int64, keep func(KeyRun) bool) (_ []Piece, next KeySample, _ error) {
	indexes, err := s.table.openEach(ctx, s.segments, func(segment *catalog.Segment) *catalog.File { return &segment.Keys[s.key].Index })
	if err != nil {
		return nil, s, err
	}
	samples, err := s.table.openEach(ctx, s.segments, func(segment *catalog.Segment) *catalog.File { return &segment.Keys[s.key].Sample })
	if err != nil {
		return nil, s, err
	}
	next = s
	next.cursors = slices.Clone(s.cursors)
	var cut cutter
	var kept int64
	for i, index := range indexes {
		if index == nil {
			continue
		}
		at, own := &next.cursors[i], &s.table.Segments[i].Keys[s.key]
		from := at.row
		flush := func() {
			cut.add(samples[i], i, from, at.row, 0, kept)
			kept += at.row - from
		}
		for more := true; more && at.entry < index.reader.Rows(); {
			hashes, counts, err := index.entriesFrom(ctx, at.entry)
			if err != nil {
				return nil, s, err
			}
			for entry, hash := range hashes {
				if more = hash <= through; !more {
					break
				}
				run := KeyRun{Hash: hash, Rows: min(counts[entry], own.Cap), Capped: counts[entry] > own.Cap}
				if run.Rows < 1 || run.Rows > own.Sample.Rows-at.row {
					return nil, s, index.corrupt("its counts do not fit its sample")
				}
				if !keep(run) {
					flush()
					from = at.row + run.Rows
				}
				at.entry, at.row = at.entry+1, at.row+run.Rows
			}
		}
		flush()
	}
	return cut.pieces, next, nil
}

// entriesFrom returns the hashes and counts of a key's index, from an entry to the end of its block.
func (f *File) entriesFrom(ctx context.Context, entry int64) (hashes, counts []int64, _ error) {
	type entriesKey struct {
		file  string
		block int
	}
	block := f.reader.BlockOf(entry)
	columns, err := Remember(f.table, entriesKey{f.name, block}, func() (*[2]column.Vector, int64, error) {
		var columns [2]column.Vector
		if fields := f.reader.Fields(); len(fields) != 2 || fields[0].Type != column.Int || fields[1].Type != column.Int {
			return nil, 0, f.corrupt("it lacks the hashes of a key and their counts")
		}
		for col := range columns {
			if err := f.reader.Read(ctx, block, col, &columns[col]); err != nil {
				return nil, 0, err
			}
		}
		return &columns, 2 * columns[0].Bytes(), nil
	})
	if err != nil {
		return nil, nil, err
	}
	start, _ := f.reader.BlockSpan(block)
	return columns[0].Ints[entry-start:], columns[1].Ints[entry-start:], nil
}
