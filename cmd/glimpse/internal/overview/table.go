// Package overview shows what the catalog says of tables. It reads no file.
package overview

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// Table is a table's figures, summed over its segments.
type Table struct {
	Name         string           `json:"name"`
	Rows         int64            `json:"rows"`
	Bytes        int64            `json:"bytes"`
	BaseBytes    int64            `json:"base_bytes"`
	OutlierRows  int64            `json:"outlier_rows"`
	OutlierBytes int64            `json:"outlier_bytes"`
	IndexBytes   int64            `json:"index_bytes,omitempty"`
	Keep         string           `json:"keep"`
	Dimension    bool             `json:"dimension"`
	Budget       string           `json:"budget"`
	Retention    float64          `json:"retention_days,omitempty"`
	Seed         uint64           `json:"seed,string"` // a JSON number may lose digits
	Time         string           `json:"time,omitempty"`
	Columns      []Column         `json:"columns"`
	Families     []Family         `json:"families"`
	Keys         []Key            `json:"keys,omitempty"`
	Lookups      []catalog.Lookup `json:"lookups,omitempty"`
	Segments     []Segment        `json:"segments"`
}

// Column is a column as JSON shows it, where a decimal is a float with a scale.
type Column struct {
	column.Field
	Scale int `json:"scale,omitempty"`
}

func columnOf(field column.Field) Column {
	if field.Type.IsDecimal() {
		return Column{column.Field{Name: field.Name, Type: column.Float}, field.Type.Scale()}
	}
	return Column{Field: field}
}

// Family is the samples for one column set. Buckets is that of the segment with most.
type Family struct {
	Columns []string `json:"columns"`
	Strata  int64    `json:"strata"`
	Buckets int      `json:"buckets"`
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
	// AtLeast says that Strata is only that of the segment with most, which is all that format 1 records.
	AtLeast bool `json:"strata_at_least,omitempty"`
}

// Segment is rows that are sampled together. From and To are the ends of their time column.
type Segment struct {
	Created time.Time `json:"created"`
	Rows    int64     `json:"rows"`
	Sources []string  `json:"sources"`
	From    string    `json:"from,omitempty"`
	To      string    `json:"to,omitempty"`
}

// Of sums up a table.
func Of(t *catalog.Table) Table {
	sum := Table{
		Name: t.Name, Rows: t.Rows(), Keep: "all", Dimension: t.Dimension, Budget: t.Budget, Seed: t.Seed, Retention: t.Retention.Hours() / 24,
		Time: t.Time, Columns: make([]Column, len(t.Columns)), Families: make([]Family, len(t.ColumnSets)), Keys: keysOf(t), Lookups: t.Lookups, Segments: []Segment{},
	}
	if t.SamplesOnly {
		sum.Keep = "samples"
	}
	for i, field := range t.Columns {
		sum.Columns[i] = columnOf(field)
	}
	for i, set := range t.ColumnSets {
		sum.Families[i].Columns = append([]string{}, set...)
		if len(t.Strata) > 0 {
			sum.Families[i].Strata = t.Strata[i]
		}
		sum.Families[i].AtLeast = len(t.Strata) == 0 && len(t.Segments) > 1 && len(set) > 0
	}
	for _, segment := range t.Segments {
		for _, file := range segment.Files() {
			sum.Bytes += file.Bytes
		}
		if segment.Base != nil {
			sum.BaseBytes += segment.Base.Bytes
		}
		for i, family := range segment.Families {
			f := &sum.Families[i]
			f.Strata, f.Buckets = max(f.Strata, family.Strata.Rows), max(f.Buckets, family.Buckets)
			f.Rows += family.Sample.Rows
			f.Bytes += family.Sample.Bytes + family.Strata.Bytes
			if family.Index != nil {
				sum.IndexBytes += family.Index.File.Bytes
			}
		}
		for _, outliers := range segment.Outliers {
			if outliers.File != nil {
				sum.OutlierRows += outliers.File.Rows
				sum.OutlierBytes += outliers.File.Bytes
			}
		}
		sources := []string{}
		for _, source := range segment.Sources {
			sources = append(sources, source.Location)
		}
		shown := Segment{Created: segment.Created.UTC(), Rows: segment.Rows, Sources: sources}
		if span := segment.Span; span != nil {
			clock := t.Columns[column.Find(t.Columns, t.Time)].Type
			shown.From, shown.To = column.Value{Type: clock, Int: span.From}.String(), column.Value{Type: clock, Int: span.To}.String()
		}
		sum.Segments = append(sum.Segments, shown)
	}
	return sum
}

// ErrNoTable is wrapped by Find.
var ErrNoTable = errors.New("no table")

// Find returns a table, or an error that says which there are.
func Find(manifest *catalog.Manifest, store blobs.Store, name string) (*catalog.Table, error) {
	if table := manifest.Table(name); table != nil {
		return table, nil
	}
	if len(manifest.Tables) == 0 {
		return nil, fmt.Errorf("%w %q: %s has no tables; check --store, or run glimpse build", ErrNoTable, name, store)
	}
	names := make([]string, len(manifest.Tables))
	for i, table := range manifest.Tables {
		names[i] = table.Name
	}
	return nil, fmt.Errorf("%w %q in %s, which has %s", ErrNoTable, name, store, strings.Join(names, ", "))
}
