package catalog

import (
	"slices"
	"strings"
)

// Put adds a table, in place of any with the same name in any letter case.
func (m *Manifest) Put(table *Table) {
	table.inherit(m.Table(table.Name))
	if at := slices.Index(m.Tables, m.Table(table.Name)); at >= 0 {
		m.Tables[at] = table
		return
	}
	m.Tables = append(m.Tables, table)
	slices.SortFunc(m.Tables, func(a, b *Table) int {
		return strings.Compare(strings.ToLower(a.Name), strings.ToLower(b.Name))
	})
}

// Drop removes a table and reports whether it was there.
func (m *Manifest) Drop(name string) bool {
	at := slices.Index(m.Tables, m.Table(name))
	if at >= 0 {
		m.Tables = slices.Delete(m.Tables, at, at+1)
	}
	return at >= 0
}

// Files returns every file of the segment.
func (s *Segment) Files() []File {
	var files []File
	if s.Base != nil {
		files = append(files, *s.Base)
	}
	for _, family := range s.Families {
		files = append(files, family.Strata, family.Sample)
		if family.Index != nil {
			files = append(files, family.Index.File)
		}
	}
	for _, outliers := range s.Outliers {
		if outliers.File != nil {
			files = append(files, *outliers.File)
		}
	}
	return append(files, s.keyFiles()...)
}

func (m *Manifest) files() (files []File) {
	for _, table := range m.Tables {
		files = append(files, table.Statistics.files()...)
		for _, segment := range table.Segments {
			files = append(files, segment.Files()...)
		}
	}
	return files
}

// nameSet is a set of object names.
type nameSet map[string]bool

func (s nameSet) addFiles(m *Manifest) {
	for _, file := range m.files() {
		s[file.Name] = true
	}
}
