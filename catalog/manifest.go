// Package catalog says what a store holds. Each commit adds a numbered manifest
// of tables, segments and families; a reader sees exactly one. It knows nothing
// of sources or SQL.
package catalog

import (
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
)

// Manifest is one state of a store. Readers must not change it.
type Manifest struct {
	Version int64    `json:"version"` // 0 for a store without commits
	Tables  []*Table `json:"tables"`

	stored  blobs.Info // the object that it was read from
	commits []string   // see envelope
}

// Table returns the table with this name in any letter case, or nil.
func (m *Manifest) Table(name string) *Table {
	for _, table := range m.Tables {
		if strings.EqualFold(table.Name, name) {
			return table
		}
	}
	return nil
}

// Table is a list of segments under one schema.
type Table struct {
	Name    string         `json:"name"`
	Columns []column.Field `json:"columns"`
	// ColumnSets holds column names or canonical SQL expressions. The first set
	// is empty: it stands for the uniform family.
	ColumnSets  [][]string `json:"column_sets"`
	Segments    []*Segment `json:"segments"`
	Seed        uint64     `json:"seed"`
	Budget      string     `json:"budget"`
	SamplesOnly bool       `json:"samples_only,omitempty"`
	Dimension   bool       `json:"dimension,omitempty"` // joins read it whole
	// Time names the date or timestamp column by whose periods the rows are kept.
	// One of the ColumnSets is then its day.
	Time string `json:"time,omitempty"`
	// Keys names the columns of many values, such as a user, that have samples of their own.
	Keys []string `json:"keys,omitempty"`
	// KeySeed seeds the hashes of their values. Tables that share it sample the same values.
	KeySeed uint64 `json:"key_seed,omitempty"`
	// Lookups are the joins whose columns the samples hold, and that ColumnSets may name.
	Lookups []Lookup `json:"lookups,omitempty"`
	// Awaiting is set where the samples were chosen for a workload that also names tables which
	// were not yet built. It has what was asked for beside the workload.
	Awaiting *Asked `json:"awaiting,omitempty"`
	// Strata counts the distinct values of each column set. Format 1 lacks it.
	Strata []int64 `json:"strata,omitempty"`
	// Untyped names the columns that are text only because they have had no value yet.
	Untyped []string `json:"untyped,omitempty"`
	// Lineage is a random ID that lasts until the table is replaced or has rows
	// deleted. What ANALYZE found lasts as long.
	Lineage string `json:"lineage,omitempty"`
	// Deleted counts the rows that were deleted by a condition, and that the sources may still have.
	Deleted int64 `json:"deleted,omitempty"`
	// Batches is the greatest Batch that a segment has had.
	Batches   int64         `json:"batches,omitempty"`
	Retention time.Duration `json:"retention,omitempty"`
	// Reading is what an append inherits.
	Reading Reading `json:"reading,omitzero"`
	// Retired lists sources that were empty, or whose rows have all expired or been
	// deleted, so that an append passes them over.
	Retired []Source `json:"retired,omitempty"`
	// Statistics is nil until the table is analysed. The envelope stores it.
	Statistics *Statistics `json:"-"`
}

// Rows returns the number of rows in the table.
func (t *Table) Rows() (rows int64) {
	for _, segment := range t.Segments {
		rows += segment.Rows
	}
	return rows
}

// Segment is rows that are sampled together: those of some builds or appends, or
// of a period. Its files name their columns: one that they lack reads as NULL, and
// an int where the table has a float widens. Its ID changes with any of its files.
type Segment struct {
	ID       string     `json:"id"`
	Created  time.Time  `json:"created"`
	Rows     int64      `json:"rows"`
	Sources  []Source   `json:"sources,omitempty"`
	Base     *File      `json:"base,omitempty"` // every row, in source order
	Families []Family   `json:"families"`       // one for each of Table.ColumnSets
	Outliers []Outliers `json:"outliers,omitempty"`
	// Keys has an entry for each of Table.Keys.
	Keys []KeySample `json:"keys,omitempty"`
	// Span is nil where the table has no time column, or that is NULL in every row.
	Span *Span `json:"span,omitempty"`
	// Late marks rows that came too late and too few to join their periods at once.
	Late bool `json:"late,omitempty"`
	// Batch seeds the rows' keys, so no two segments of a table have the same.
	Batch int64 `json:"batch,omitempty"`
	// NominalBytes is the size of the base rows in blocks of the default size,
	// kept or not. A budget's share is of this.
	NominalBytes int64 `json:"nominal_bytes,omitempty"`
	// Reads says how to read the Sources again where there is no Base.
	Reads []Read `json:"reads,omitempty"`
}

// Span is the least and greatest value of a table's time column in some rows, in
// days or microseconds as the column has them.
type Span struct {
	From int64 `json:"from"`
	To   int64 `json:"to"`
}

// Read describes one batch: the next Sources of a segment, read together.
type Read struct {
	Sources int            `json:"sources"`
	Reading Reading        `json:"reading,omitzero"`
	Columns []column.Field `json:"columns"`
	// Omitted lists the days, counted from 1970, whose rows were deleted or have
	// expired. It is sorted, and the least int64 stands for NULL.
	Omitted []int64 `json:"omitted,omitempty"`
}

// File names a columnar file in the store.
type File struct {
	Name  string `json:"name"`
	Bytes int64  `json:"bytes"`
	Rows  int64  `json:"rows"`
}

// Source identifies what a segment was read from.
type Source struct {
	Location string    `json:"location"` // never with a password
	Bytes    int64     `json:"bytes"`
	Modified time.Time `json:"modified"`
	Digest   string    `json:"digest,omitempty"`
	Slice    *Slice    `json:"slice,omitempty"` // only for a ClickHouse table
	// Serial numbers a table's sources in their order. With a time column, one
	// source may have rows in several segments.
	Serial int64 `json:"serial,omitempty"`
	// Rows counts the source's rows in a base file, which follow those of the sources
	// before it. Where it is 0, they are counted with those of the source before.
	Rows int64 `json:"rows,omitempty"`
}

// Family is a segment's sample for one column set.
type Family struct {
	// Strata has a row for each stratum, with the columns of strata.go.
	Strata File `json:"strata"`
	// Sample has each stratum's lowest-keyed rows, placed by strata.Layout.
	Sample  File `json:"sample"`
	Buckets int  `json:"buckets"`
	// Index is nil without base rows, and where no stratum is small.
	Index *Index `json:"index,omitempty"`
}

// Index says which base rows belong to each stratum of at most Largest rows. Its
// file has one Int column, with the words of a strata.Index.
type Index struct {
	File    File  `json:"file"`
	Largest int64 `json:"largest"`
}

// Outliers lists the whole rows whose value in one numeric column lies farthest
// from its median, farthest first. A column with NaN or an infinity has none.
type Outliers struct {
	Column string `json:"column"`
	File   *File  `json:"file,omitempty"` // nil where only the first level exists
	// Levels are nested prefixes of the file. The first has no rows.
	Levels []OutlierLevel `json:"levels"`
}

// OutlierLevel says that the first Rows rows of the list are exactly those whose
// value, as a float, lies outside [Low, High].
type OutlierLevel struct {
	Rows int64   `json:"rows"`
	Low  float64 `json:"low"`
	High float64 `json:"high"`
	// Mean and Deviation describe the values inside. They only predict cost.
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}
