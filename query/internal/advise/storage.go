package advise

import (
	"cmp"
	"context"
	"io"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/analyze"
)

// What the builder sets aside of the budget, at most: for outliers, and for indexes of small strata.
const (
	outlierShare, indexShare = 0.2, 1.0 / 6
	// An index takes about this much for each row of a small stratum.
	indexRowBytes = 2
)

// hold settles the looked-up columns that the samples are to have: those that must stay, and those that some demands and families read.
func (a *advisor) hold(ctx context.Context, demands []*demand, families []*family) error {
	a.held = make([]bool, len(a.fields))
	var wanted []catalog.Lookup
	for _, l := range a.table.Lookups {
		if !a.Prune || slices.ContainsFunc(a.FixedLookups, func(name string) bool { return strings.EqualFold(name, l.Name) }) {
			wanted = append(wanted, l)
		}
	}
	for _, d := range demands {
		wanted = append(wanted, d.Lookups...)
	}
	fields := (&catalog.Table{Columns: a.table.Columns, Lookups: wanted}).SampledColumns()
	for col, field := range a.fields {
		a.held[col] = column.Find(fields, field.Name) >= 0 || slices.ContainsFunc(families, func(f *family) bool { return f.reads(col) })
	}
	for _, l := range slices.Backward(a.lookups) {
		if slices.ContainsFunc(l.Fields(), a.holds) {
			a.held[column.Find(a.fields, l.Found())] = true
			if parent := a.lookupNamed(l.Via); parent != nil {
				a.held[column.Find(a.fields, parent.Found())] = true
			}
		}
	}
	return a.measureStorage(ctx)
}

func (a *advisor) holds(field column.Field) bool {
	col := column.Find(a.fields, field.Name)
	return col >= 0 && a.held[col]
}

// heldLookups returns the lookups with the columns that are held.
func (a *advisor) heldLookups() (lookups []catalog.Lookup) {
	for _, l := range a.lookups {
		if own := l.Lookup; a.holds(own.Fields()[0]) {
			own.Columns = slices.DeleteFunc(slices.Clone(l.Columns), func(f column.Field) bool { return !a.holds(column.Field{Name: l.Column(f.Name)}) })
			lookups = append(lookups, own)
		}
	}
	return lookups
}

// unheldRows counts the rows of the dimensions that a demand would have to join after all.
func (a *advisor) unheldRows(d *demand) (rows float64) {
	for i, columns := range d.lookedUp {
		if slices.ContainsFunc(columns, func(col int) bool { return col < 0 || !a.held[col] }) {
			rows += float64(a.snapshot.Table(d.Lookups[i].Table).Rows())
		}
	}
	return rows
}

// measureStorage predicts the size of a sampled row, and the room for families.
func (a *advisor) measureStorage(ctx context.Context) error {
	var rows, bytes, outlierBytes float64
	for _, segment := range a.table.Segments {
		sample := segment.Families[0].Sample
		rows, bytes = rows+float64(sample.Rows), bytes+float64(sample.Bytes)
		for _, list := range segment.Outliers {
			if list.File != nil {
				outlierBytes += float64(list.File.Bytes)
			}
		}
	}
	built, err := a.builtLookupBytes(ctx)
	a.ownBytes = max(bytes/rows-built, 1)
	a.rowBytes = a.ownBytes
	for col := len(a.table.Columns); err == nil && col < len(a.fields); col++ {
		if a.held[col] {
			var size float64
			if err = a.load(ctx, []int{col}); err == nil {
				size, err = bytesPerRow(a.columns[col])
			}
			a.rowBytes += size
		}
	}
	budget := float64(a.BudgetBytes)
	a.room = usableBudget*budget - min(outlierBytes, outlierShare*budget) - a.keyBytes()
	if !a.table.SamplesOnly {
		a.indexRoom = max(indexShare*(budget-a.keyBytes()), 0)
		a.room -= min(a.indexRoom, indexRowBytes*float64(a.table.Rows()))
	}
	return err
}

// builtLookupBytes returns what the looked-up columns take of a row of the samples as they are.
func (a *advisor) builtLookupBytes(ctx context.Context) (bytes float64, _ error) {
	wide := a.table.Synopsis()
	pieces, err := analyze.Uniform(ctx, wide, profileRows)
	for col := len(a.table.Columns); err == nil && col < len(wide.Columns); col++ {
		var values *column.Vector
		var size float64
		if values, err = wide.Collect(ctx, pieces, col); err == nil {
			size, err = bytesPerRow(values)
		}
		bytes += size
	}
	return bytes, err
}

func bytesPerRow(values *column.Vector) (float64, error) {
	w := colfile.NewWriter(io.Discard, []column.Field{{Name: "values", Type: values.Type}}, colfile.Options{Workers: 1})
	err := cmp.Or(w.Append([]*column.Vector{values}), w.Close())
	return float64(w.Bytes()) / float64(max(values.Len(), 1)), err
}
