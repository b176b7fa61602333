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
	Name         string         `json:"name"`
	Rows         int64          `json:"rows"`
	Bytes        int64          `json:"bytes"`
	BaseBytes    int64          `json:"base_bytes"`
	OutlierRows  int64          `json:"outlier_rows"`
	OutlierBytes int64          `json:"outlier_bytes"`
	Keep         string         `json:"keep"`
	Dimension    bool           `json:"dimension"`
	Budget       string         `json:"budget"`
	Retention    float64        `json:"retention_days,omitempty"`
	Seed         uint64         `json:"seed,string"` // a JSON number may lose digits
	Columns      []column.Field `json:"columns"`
	Families     []Family       `json:"families"`
	Segments     []Segment      `json:"segments"`
}

// Family is the samples for one column set. Strata and Buckets are those of the segment with most.
type Family struct {
	Columns []string `json:"columns"`
	Strata  int64    `json:"strata"`
	Buckets int      `json:"buckets"`
	Rows    int64    `json:"rows"`
	Bytes   int64    `json:"bytes"`
}

// Segment is one build or append.
type Segment struct {
	Created time.Time `json:"created"`
	Rows    int64     `json:"rows"`
	Sources []string  `json:"sources"`
}

// Of sums up a table.
func Of(t *catalog.Table) Table {
	sum := Table{
		Name: t.Name, Rows: t.Rows(), Keep: "all", Dimension: t.Dimension, Budget: t.Budget, Seed: t.Seed, Retention: t.Retention.Hours() / 24,
		Columns: t.Columns, Families: make([]Family, len(t.ColumnSets)), Segments: []Segment{},
	}
	if t.SamplesOnly {
		sum.Keep = "samples"
	}
	for i, set := range t.ColumnSets {
		sum.Families[i].Columns = append([]string{}, set...)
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
		sum.Segments = append(sum.Segments, Segment{segment.Created.UTC(), segment.Rows, sources})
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
