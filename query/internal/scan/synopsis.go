package scan

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// Synopsis returns the table as its samples have it, with the looked-up columns and without base rows.
func (t *Table) Synopsis() *Table {
	if t.synopsis == nil {
		return t
	}
	return t.synopsis
}

// Of returns the table, or the synopsis, that an entry describes.
func (s *Snapshot) Of(entry *catalog.Table) *Table {
	table := s.Table(entry.Name)
	if table != nil && table.Synopsis().Table == entry {
		return table.Synopsis()
	}
	return table
}

// withSynopses returns the snapshot's tables, each with its synopsis if it has one.
func (s *Snapshot) withSynopses() (all []*Table) {
	for _, table := range s.tables {
		if all = append(all, table); table.synopsis != nil {
			all = append(all, table.synopsis)
		}
	}
	return all
}

// base returns a segment's base file, or nil. That of a synopsis lacks the looked-up columns.
func (t *Table) base(segment int) *catalog.File {
	if t.narrow != nil {
		t = t.narrow
	}
	return t.Segments[segment].Base
}

// IsSynopsis reports whether the table is another's Synopsis.
func (t *Table) IsSynopsis() bool { return t.narrow != nil }

// WholeOf is Whole for a reader of these columns alone, in any order. The base rows under a synopsis then
// serve too, where its index finds them and each of the looked-up columns is the key of their stratum.
func (f *Family) WholeOf(strata []int32, columns []int) *Whole {
	t := f.Table
	if whole := f.Whole(strata, false); whole != nil || t.narrow == nil {
		return whole
	}
	if slices.ContainsFunc(columns, func(col int) bool { return col >= len(t.narrow.Columns) && f.memberOf(col) < 0 }) {
		return nil
	}
	w := &Whole{family: f, fetched: make([][]int32, len(f.parts)), scanned: make([]byte, len(f.parts))}
	for _, h := range strata {
		switch s := f.Segments[h]; {
		case f.Stored[h] == f.Sizes[h]:
			w.sampled, w.Sampled = append(w.sampled, Stretch{Stratum: h, To: f.Sizes[h]}), w.Sampled+f.Sizes[h]
		case f.indexed(h):
			w.fetched[s], w.Fetched = append(w.fetched[s], h), w.Fetched+f.Sizes[h]
		default:
			return nil
		}
	}
	if w.Fetched > mostFetched {
		return nil
	}
	return w
}

// memberOf returns the place in the column set of a column that has its stratum's key in every row, or -1. A float has not, for 0 and -0.
func (f *Family) memberOf(col int) int {
	if field := f.Table.Columns[col]; field.Type != column.Float {
		return slices.Index(f.Table.ColumnSets[f.Index], field.Name)
	}
	return -1
}
