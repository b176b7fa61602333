package catalog

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
)

// validate checks what readers rely on without looking.
func (m *Manifest) validate() error {
	if slices.Contains(m.Tables, nil) {
		return errors.New("a table is null")
	}
	for _, table := range m.Tables {
		if table.Name == "" || m.Table(table.Name) != table {
			return fmt.Errorf("the table name %q is empty or used twice", table.Name)
		}
		if err := table.validate(); err != nil {
			return fmt.Errorf("table %q: %w", table.Name, err)
		}
	}
	return nil
}

func (t *Table) validate() error {
	if err := t.validateLookups(); err != nil {
		return err
	}
	names := make(nameSet, len(t.Columns))
	for _, field := range t.SampledColumns() {
		name := strings.ToLower(field.Name)
		if names[name] || field.Type == 0 {
			return fmt.Errorf("column %q has no type or appears twice", field.Name)
		}
		names[name] = true
	}
	for i, set := range t.ColumnSets {
		if (i == 0) != (len(set) == 0) {
			return errors.New("the first column set, and no other, must be empty")
		}
	}
	if col := column.Find(t.Columns, t.Time); t.Time != "" && (col < 0 || t.Columns[col].Type != column.Date && t.Columns[col].Type != column.Timestamp) {
		return fmt.Errorf("its time column %q is no date or timestamp", t.Time)
	}
	if len(t.Strata) > 0 && len(t.Strata) != len(t.ColumnSets) {
		return fmt.Errorf("it counts the strata of %d column sets, and has %d", len(t.Strata), len(t.ColumnSets))
	}
	var rows int64
	for _, segment := range t.Segments {
		if segment == nil {
			return errors.New("a segment is null")
		}
		if rows += segment.Rows; segment.Rows < 0 || rows < 0 {
			return fmt.Errorf("segment %q cannot have %d rows", segment.ID, segment.Rows)
		}
		if err := segment.validate(t); err != nil {
			return fmt.Errorf("segment %q: %w", segment.ID, err)
		}
	}
	return t.Statistics.validate()
}

func (s *Segment) validate(t *Table) error {
	if len(s.Families) != len(t.ColumnSets) {
		return fmt.Errorf("it has %d families for %d column sets", len(s.Families), len(t.ColumnSets))
	}
	if s.Base != nil && s.Base.Rows != s.Rows {
		return fmt.Errorf("it has %d rows, but %d base rows", s.Rows, s.Base.Rows)
	}
	if s.Span != nil && (t.Time == "" || s.Span.From > s.Span.To) {
		return errors.New("its span of time is empty, or the table has no time column")
	}
	for _, file := range s.Files() {
		if err := blobs.CheckName(file.Name); err != nil {
			return err
		}
		if file.Bytes < 0 || file.Rows < 0 {
			return fmt.Errorf("file %q has a negative size", file.Name)
		}
	}
	for i, family := range s.Families {
		if family.Buckets < 0 || family.Sample.Rows > s.Rows {
			return fmt.Errorf("family %d cannot have %d rows in %d buckets", i, family.Sample.Rows, family.Buckets)
		}
	}
	sampled := t.SampledColumns()
	for _, outliers := range s.Outliers {
		if column.Find(sampled, outliers.Column) < 0 || !outliers.nested() {
			return fmt.Errorf("the outliers of %q do not fit their column or file", outliers.Column)
		}
	}
	return s.validateKeys(t)
}

// nested reports whether the levels are growing prefixes of the file.
func (o *Outliers) nested() bool {
	var rows int64
	for _, level := range o.Levels {
		if level.Rows < rows {
			return false
		}
		rows = level.Rows
	}
	return len(o.Levels) > 0 && o.Levels[0].Rows == 0 && (rows == 0 || o.File != nil && rows <= o.File.Rows)
}
