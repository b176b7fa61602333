// Package scan reads the files of one manifest as vectors of their tables' types,
// through a bounded cache. It does not know why rows are wanted.
package scan

import (
	"errors"
	"reflect"
	"sync"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
)

// Snapshot is one manifest and its open files. It is safe for concurrent use.
type Snapshot struct {
	Manifest *catalog.Manifest

	lifetime lifetime
	shelf    *shelf
	tables   map[*catalog.Table]*Table
}

// NewSnapshot returns a snapshot with one user and an empty cache. Files open when first read.
func NewSnapshot(store blobs.Store, manifest *catalog.Manifest, cacheBytes int64) *Snapshot {
	empty := Snapshot{Manifest: new(catalog.Manifest), shelf: &shelf{store: store, cache: newCache(cacheBytes), files: map[string]*storedFile{}}}
	return empty.Next(manifest)
}

// Next returns a snapshot of a later manifest, with one user. It takes over what
// is open and cached of the files and tables that have not changed. The caller
// must be a user of s.
func (s *Snapshot) Next(manifest *catalog.Manifest) *Snapshot {
	next := &Snapshot{Manifest: manifest, shelf: s.shelf, tables: map[*catalog.Table]*Table{}}
	next.lifetime.users.Store(1)
	for _, entry := range manifest.Tables {
		before := s.Table(entry.Name)
		if before != nil && reflect.DeepEqual(before.Table, entry) && before.lifetime.retain() {
			if next.tables[entry] = before; before.synopsis != nil {
				before.synopsis.lifetime.retain()
			}
			continue
		}
		next.tables[entry] = s.newTable(entry)
		if before != nil {
			next.tables[entry].inherit(before)
			next.tables[entry].Synopsis().inherit(before.Synopsis())
		}
	}
	return next
}

// Table returns the table with this name in any letter case, or nil.
func (s *Snapshot) Table(name string) *Table { return s.tables[s.Manifest.Table(name)] }

// Retain adds a user, and reports false if it comes after the last has gone.
func (s *Snapshot) Retain() bool { return s.lifetime.retain() }

// Release removes a user. After the last it closes the files that no other
// snapshot has, and frees what is cached of them.
func (s *Snapshot) Release() (err error) {
	if !s.lifetime.release() {
		return nil
	}
	for _, table := range s.withSynopses() {
		if !table.lifetime.release() {
			continue
		}
		for _, file := range table.held {
			err = errors.Join(err, s.shelf.release(file))
		}
	}
	s.shelf.cache.sweep()
	return err
}

// Table is one state of a table. Its users are snapshots.
type Table struct {
	*catalog.Table

	lifetime lifetime
	shelf    *shelf
	derived  sync.Map // of *remembered
	synopsis *Table   // nil without lookups; it has the same users
	narrow   *Table   // of which it is the synopsis, or nil

	mutex sync.Mutex
	held  map[string]*storedFile // those that the table is a user of
	files map[string]*File
}

func (s *Snapshot) newTable(entry *catalog.Table) *Table {
	t := &Table{Table: entry, shelf: s.shelf, held: map[string]*storedFile{}, files: map[string]*File{}}
	t.lifetime.users.Store(1)
	if len(entry.Lookups) > 0 {
		t.synopsis = s.newTable(entry.Synopsis())
		t.synopsis.narrow = t
	}
	return t
}

// inherit keeps open those files of an earlier state that t still has.
func (t *Table) inherit(before *Table) {
	before.mutex.Lock()
	defer before.mutex.Unlock()
	for _, segment := range t.Segments {
		for _, entry := range segment.Files() {
			if file := before.held[entry.Name]; file != nil && t.held[entry.Name] == nil && file.retain() {
				t.held[entry.Name] = file
			}
		}
	}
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
// Nothing of it is cached.
func (s *Snapshot) Blank() *Table {
	return &Table{Table: &catalog.Table{ColumnSets: [][]string{nil}}, shelf: &shelf{cache: newCache(0)}}
}
