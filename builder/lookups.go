package builder

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/lookup"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// dimensions is what a job knows of the tables that it looks up.
type dimensions struct {
	manifest *catalog.Manifest // of the attempt
	lookups  []catalog.Lookup  // of the table that is proposed
	// loaded holds the rows for loadedFor, which an earlier attempt may have proposed.
	loaded    *lookup.Dimensions
	loadedFor []catalog.Lookup
}

// adoptLookups gives a table the options' lookups, or else its own, on the dimensions as they are now.
func (j *job) adoptLookups(table *catalog.Table) error {
	var asked []expression.Lookup
	for _, text := range j.Lookups {
		if strings.TrimSpace(text) == "" {
			continue
		}
		l, err := expression.ParseLookup(text)
		if err != nil {
			return wrongOption("--lookup: %w", err)
		}
		asked = append(asked, l)
	}
	wayOut := ""
	for i := 0; j.Lookups == nil && i < len(table.Lookups); i++ {
		asked, wayOut = append(asked, expression.Written(table, table.Lookups[i])), "; a build with --lookup replaces the table's lookups, and --lookup '' removes them"
	}
	r := lookup.Resolver{Manifest: j.dimensions.manifest, Table: table}
	for i, l := range lookup.WithNamed(r.Manifest, table, asked, j.ColumnSets) {
		if table.SamplesOnly {
			return wrongOption("table %s keeps only samples, which could not be drawn again when %s changes: leave out the lookup or --keep samples", table.Name, l.Table)
		}
		if err := r.Add(l); err != nil {
			return wrongOption("lookup %s: %w%s", l.Name, err, wayOut)
		}
		if len(l.Equal) == 0 && catalog.FindLookup(table.Lookups, l.Name) < 0 {
			j.note(fmt.Sprintf("%s is looked up by the column %s; --lookup can name another", l.Table, r.Lookups[i].Keys[0]))
		}
	}
	table.Lookups, j.dimensions.lookups = r.Lookups, r.Lookups
	return nil
}

func sameLookups(a, b []catalog.Lookup) bool { return reflect.DeepEqual(a, b) }

// openJoined opens a base file with the SampledColumns of the table that is proposed.
func (j *job) openJoined(ctx context.Context, store blobs.Store, fields []column.Field, name string) (_ *rowset.Set, err error) {
	d := &j.dimensions
	if len(d.lookups) > 0 && !sameLookups(d.lookups, d.loadedFor) {
		j.report("looking up", 0, 0)
		if d.loaded, err = lookup.Load(ctx, j.store, d.manifest, d.lookups, j.Workers); err != nil {
			return nil, err
		}
		d.loadedFor = d.lookups
	}
	rows, err := rowset.Open(ctx, store, fields, name)
	if err == nil && len(d.lookups) > 0 {
		d.loaded.Join(rows)
	}
	return rows, err
}

// hasStale reports whether a table's samples hold an earlier state of a dimension, or of any for "".
func hasStale(m *catalog.Manifest, table *catalog.Table, dimension string) bool {
	return slices.ContainsFunc(table.Lookups, func(l catalog.Lookup) bool {
		return (dimension == "" || strings.EqualFold(l.Table, dimension)) && l.Stale(m)
	})
}

// noteDependents names the tables whose lookups a change of this one leaves stale.
func (j *job) noteDependents(current, next *catalog.Table) {
	// A deletion draws them again itself.
	if current != nil && (current.Contents() == next.Contents() || next.Deleted > current.Deleted) {
		return
	}
	for _, table := range j.dimensions.manifest.Dependents(next.Name) {
		j.note(fmt.Sprintf("the samples of %s hold columns of %s as it was, which queries pass over until glimpse build %[1]s draws them again", table.Name, next.Name))
	}
}

// redrawDependents draws again the samples that hold columns of a table's deleted rows.
func (j *job) redrawDependents(ctx context.Context, summary *Summary) error {
	m, err := catalog.Load(ctx, j.store)
	if err != nil {
		return err
	}
	for _, table := range m.Dependents(j.Table) {
		if !hasStale(m, table, j.Table) || summary.Table.Deleted == 0 {
			continue
		}
		o := Options{Table: table.Name, MemoryBytes: j.MemoryBytes, Workers: j.Workers, TempDir: j.TempDir, Progress: j.Progress}
		if _, failed := Build(ctx, j.store, o); failed != nil {
			err = errors.Join(err, fmt.Errorf("the rows are deleted from %s, but the samples of %s hold their columns until glimpse build %[2]s succeeds: %v", j.Table, table.Name, failed))
		} else {
			summary.Notes = append(summary.Notes, fmt.Sprintf("the samples of %s, which hold columns of %s, were drawn again", table.Name, j.Table))
		}
	}
	return err
}

// Dimensions returns the names of the tables that the options may look up, which must be built first.
func (o Options) Dimensions() (names []string) {
	for _, text := range o.Lookups {
		if l, err := expression.ParseLookup(text); err == nil {
			names = append(names, l.Table)
		}
	}
	for _, name := range expression.DottedNames(strings.Join(o.ColumnSets, ", ")) {
		names = append(names, name.Table)
	}
	return names
}
