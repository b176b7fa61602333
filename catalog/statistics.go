package catalog

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
)

// Statistics is what ANALYZE TABLE has found. A manifest keeps it beside its
// table and not inside, so that an analysis never makes a running build conflict.
type Statistics struct {
	Columns  []ColumnStatistics `json:"columns"`
	Sketches []Sketch           `json:"sketches,omitempty"`
}

// Extent identifies the rows of a segment or table. Redrawing the samples keeps
// both, and compaction keeps the table's.
type Extent struct {
	Rows    int64     `json:"rows"`
	Created time.Time `json:"created"` // of the newest rows
}

// Equal reports whether two extents stand for the same rows.
func (e Extent) Equal(other Extent) bool {
	return e.Rows == other.Rows && e.Created.Equal(other.Created)
}

// Extent identifies the segment's rows.
func (s *Segment) Extent() Extent { return Extent{s.Rows, s.Created} }

// Extent identifies the table's rows.
func (t *Table) Extent() Extent {
	extent := Extent{Rows: t.Rows()}
	for _, segment := range t.Segments {
		if segment.Created.After(extent.Created) {
			extent.Created = segment.Created
		}
	}
	return extent
}

// Sketch is a file of the values in one segment, which spares the next analysis its rows.
type Sketch struct {
	Extent
	File File `json:"file"`
}

// ColumnStatistics describes a column as it was when the table had this Extent.
type ColumnStatistics struct {
	column.Field
	Extent
	Nulls int64 `json:"nulls"`
	// Distinct leaves out NULL. It rests on Seen of the rows, and is exact where its ends meet.
	Distinct     int64 `json:"distinct"`
	DistinctLow  int64 `json:"distinct_low"`
	DistinctHigh int64 `json:"distinct_high"`
	Seen         int64 `json:"seen"`
	// Range has the least and greatest value, or nothing where none was seen.
	// Unless ExactRange is set, rows that were not seen may lie beyond them.
	Range      []Scalar `json:"range,omitempty"`
	ExactRange bool     `json:"exact_range"`
	Mean       Scalar   `json:"mean,omitempty"` // a float
	// Frequent and Histogram count among Counted values, which are either all that
	// are not NULL or a uniform sample of them. A bucket holds the values above
	// the last bucket's, up to its own.
	Counted   int64        `json:"counted"`
	Frequent  []ValueCount `json:"frequent,omitempty"`
	Histogram []ValueCount `json:"histogram,omitempty"`
}

// ValueCount is a value and a number of rows.
type ValueCount struct {
	Value Scalar `json:"v"`
	Rows  int64  `json:"n"`
}

// Scalar is a value as text, since JSON numbers hold neither NaN nor every int.
type Scalar string

// ScalarOf spells a value that is not NULL.
func ScalarOf(v column.Value) Scalar {
	if v.Type == column.String || v.Type == column.Float {
		return Scalar(v.String())
	}
	return Scalar(strconv.FormatInt(v.Int, 10))
}

// As reads back a value of this type.
func (s Scalar) As(t column.Type) column.Value {
	v := column.Value{Type: t}
	var err error
	switch t {
	case column.String:
		v.Text = string(s)
	case column.Float:
		v.Float, err = strconv.ParseFloat(string(s), 64)
	default:
		v.Int, err = strconv.ParseInt(string(s), 10, 64)
	}
	v.Null = err != nil
	return v
}

// Column returns the statistics of a column, or nil. s may be nil.
func (s *Statistics) Column(name string) *ColumnStatistics {
	for i := 0; s != nil && i < len(s.Columns); i++ {
		if strings.EqualFold(s.Columns[i].Name, name) {
			return &s.Columns[i]
		}
	}
	return nil
}

// Sketch returns the sketch file of a segment, or nil. s may be nil.
func (s *Statistics) Sketch(segment *Segment) *File {
	for i := 0; s != nil && i < len(s.Sketches); i++ {
		if s.Sketches[i].Equal(segment.Extent()) {
			return &s.Sketches[i].File
		}
	}
	return nil
}

// Continues reports whether t came of an earlier table, which may be nil, by
// appends, syncs, redraws or compaction.
func (t *Table) Continues(earlier *Table) bool {
	if earlier != nil && (t.Lineage != "" || earlier.Lineage != "") {
		return t.Lineage == earlier.Lineage
	}
	return earlier != nil && slices.ContainsFunc(t.Segments, func(s *Segment) bool {
		return slices.ContainsFunc(earlier.Segments, func(old *Segment) bool { return old.Created.Equal(s.Created) })
	})
}

// inherit takes over the statistics of the table that t replaces, less the
// sketches of segments that are gone.
func (t *Table) inherit(earlier *Table) {
	if !t.Continues(earlier) || earlier.Statistics == nil {
		t.Statistics = nil
		return
	}
	old := earlier.Statistics
	t.Statistics = &Statistics{Columns: old.Columns}
	for _, segment := range t.Segments {
		if file := old.Sketch(segment); file != nil {
			t.Statistics.Sketches = append(t.Statistics.Sketches, Sketch{segment.Extent(), *file})
		}
	}
}

func (s *Statistics) files() (files []File) {
	for i := 0; s != nil && i < len(s.Sketches); i++ {
		files = append(files, s.Sketches[i].File)
	}
	return files
}

func (s *Statistics) validate() error {
	for _, file := range s.files() {
		if err := blobs.CheckName(file.Name); err != nil {
			return err
		}
	}
	for i := 0; s != nil && i < len(s.Columns); i++ {
		if c := &s.Columns[i]; c.Type == 0 || len(c.Range) != 0 && len(c.Range) != 2 || len(c.Histogram) > 0 && len(c.Range) == 0 {
			return fmt.Errorf("the statistics of %q lack a type or a range", c.Name)
		}
	}
	return nil
}

// statistics returns those of each table that has any, by its name.
func (m *Manifest) statistics() map[string]*Statistics {
	all := map[string]*Statistics{}
	for _, table := range m.Tables {
		if table.Statistics != nil {
			all[table.Name] = table.Statistics
		}
	}
	return all
}

func (m *Manifest) attach(statistics map[string]*Statistics) {
	for _, table := range m.Tables {
		if table != nil {
			table.Statistics = statistics[table.Name]
		}
	}
}
