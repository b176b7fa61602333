package scan

import "github.com/glimpse/glimpse/catalog"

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
