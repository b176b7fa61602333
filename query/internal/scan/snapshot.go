// Package scan reads the files of one manifest as vectors of their tables' types,
// through a bounded cache. It does not know why rows are wanted.
package scan

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
)

// Snapshot is one manifest and its open files. It is safe for concurrent use.
type Snapshot struct {
	Manifest *catalog.Manifest

	store  blobs.Store
	cache  *cache
	tables map[*catalog.Table]*Table
	users  atomic.Int64
}

// NewSnapshot returns a snapshot with one user. Files open when first read.
func NewSnapshot(store blobs.Store, manifest *catalog.Manifest, cacheBytes int64) *Snapshot {
	s := &Snapshot{Manifest: manifest, store: store, cache: &cache{limit: cacheBytes}, tables: map[*catalog.Table]*Table{}}
	for _, table := range manifest.Tables {
		s.tables[table] = &Table{Table: table, snapshot: s, files: map[string]*File{}}
	}
	s.Retain()
	return s
}

// Table returns the table with this name in any letter case, or nil.
func (s *Snapshot) Table(name string) *Table { return s.tables[s.Manifest.Table(name)] }

// Retain adds a user.
func (s *Snapshot) Retain() { s.users.Add(1) }

// Release removes a user, and closes the files after the last.
func (s *Snapshot) Release() (err error) {
	if s.users.Add(-1) > 0 {
		return nil
	}
	for _, table := range s.tables {
		for _, file := range table.files {
			err = errors.Join(err, file.reader.Close())
		}
	}
	return err
}

// Table is a table of a snapshot.
type Table struct {
	*catalog.Table

	snapshot *Snapshot
	derived  sync.Map // of *cached

	mutex sync.Mutex
	files map[string]*File
}

// HasBase reports whether every row of the table is in the store.
func (t *Table) HasBase() bool {
	for _, segment := range t.Segments {
		if segment.Base == nil {
			return false
		}
	}
	return true
}

// Blank returns a table without columns or segments, for a query without FROM.
func (s *Snapshot) Blank() *Table {
	return &Table{Table: &catalog.Table{ColumnSets: [][]string{nil}}, snapshot: s}
}
