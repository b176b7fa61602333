package lookup

import (
	"context"
	"fmt"
	"math"
	"strings"
	"sync"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/builder/internal/rowset"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/expression"
)

// Dimensions is what a table's lookups need of their dimensions, in memory. It is safe for concurrent use.
type Dimensions struct {
	each    []*dimension
	columns []held // in the order of the table's looked-up columns
}

// dimension is the keys of one lookup.
type dimension struct {
	catalog.Lookup
	rows    *rowset.Set
	index   *expression.Index
	finders sync.Pool
	// parent is the lookup that it follows, or -1. ofParent then has the partner of each of that one's rows.
	parent   int
	ofParent []int32
}

// held is a looked-up column.
type held struct {
	lookup int
	values *column.Vector // nil for the column that says whether a partner was found
	bounds colfile.Guidepost
}

// Load reads the dimensions of a table's lookups, and refuses a key that is not unique.
func Load(ctx context.Context, store blobs.Store, m *catalog.Manifest, lookups []catalog.Lookup, workers int) (*Dimensions, error) {
	all := new(Dimensions)
	defer func() {
		for _, d := range all.each {
			d.rows.Close()
		}
	}()
	for _, l := range lookups {
		rows, err := openBase(ctx, store, m.Table(l.Table))
		if err != nil {
			return nil, err
		}
		all.each = append(all.each, &dimension{Lookup: l, rows: rows, parent: catalog.FindLookup(lookups, l.Via)})
	}
	columns := make([][]held, len(lookups))
	err := parallel.Each(ctx, workers, len(lookups), func(_, i int) (err error) {
		d := all.each[i]
		if err := d.loadKeys(ctx); err != nil {
			return err
		}
		if d.parent >= 0 {
			if err := d.follow(ctx, all.each[d.parent].rows); err != nil {
				return err
			}
		}
		columns[i], err = d.loadColumns(ctx, i)
		return err
	})
	for _, own := range columns {
		all.columns = append(all.columns, own...)
	}
	return all, err
}

func openBase(ctx context.Context, store blobs.Store, table *catalog.Table) (*rowset.Set, error) {
	if table.Rows() > math.MaxInt32 {
		return nil, fmt.Errorf("table %s has too many rows to look up", table.Name)
	}
	var names []string
	for _, segment := range table.Segments {
		names = append(names, segment.Base.Name)
	}
	return rowset.Open(ctx, store, table.Columns, names...)
}

// readNamed decodes some columns of a block.
func readNamed(ctx context.Context, rows *rowset.Set, block rowset.Block, names []string) ([]*column.Vector, error) {
	vectors := make([]*column.Vector, len(names))
	for i, name := range names {
		vectors[i] = new(column.Vector)
		if err := rows.Read(ctx, block, column.Find(rows.Fields, name), vectors[i]); err != nil {
			return nil, err
		}
	}
	return vectors, ctx.Err()
}

func (d *dimension) loadKeys(ctx context.Context) error {
	var types []column.Type
	for _, key := range d.Keys {
		types = append(types, d.rows.Fields[column.Find(d.rows.Fields, key)].Type)
	}
	d.index = expression.NewIndex(types)
	for _, block := range d.rows.Blocks {
		keys, err := readNamed(ctx, d.rows, block, d.Keys)
		if err != nil {
			return err
		}
		if row := d.index.Add(keys, block.Rows); row >= 0 {
			var values []string
			for i, key := range keys {
				values = append(values, fmt.Sprintf("%s = %q", d.Keys[i], key.Value(row).String()))
			}
			return fmt.Errorf("lookup %s needs a unique key, and table %s has more than one row with %s", d.Name, d.Table, strings.Join(values, " and "))
		}
	}
	return nil
}

// partners appends the partner, or -1, of each row of a block of the table that the lookup starts from.
func (d *dimension) partners(ctx context.Context, to []int32, rows *rowset.Set, block rowset.Block) ([]int32, error) {
	keys, err := readNamed(ctx, rows, block, d.From)
	if err != nil {
		return nil, err
	}
	finder, _ := d.finders.Get().(*expression.Finder)
	if finder == nil {
		finder = d.index.Finder()
	}
	defer d.finders.Put(finder)
	return finder.Rows(to, keys, block.Rows), nil
}

func (d *dimension) follow(ctx context.Context, parent *rowset.Set) (err error) {
	d.ofParent = make([]int32, 0, parent.Rows)
	for _, block := range parent.Blocks {
		if d.ofParent, err = d.partners(ctx, d.ofParent, parent, block); err != nil {
			return err
		}
	}
	return nil
}

func (d *dimension) loadColumns(ctx context.Context, lookup int) (columns []held, err error) {
	truths := colfile.Guidepost{Min: 0, Max: 1}
	columns = []held{{lookup: lookup, bounds: truths}}
	for _, field := range d.Columns {
		own := held{lookup: lookup, bounds: truths}
		if own.values, err = d.compute(ctx, field.Name); err != nil {
			return nil, err
		}
		if col := column.Find(d.rows.Fields, field.Name); col >= 0 {
			if own.bounds, err = d.rows.Describe(ctx, col); err != nil {
				return nil, err
			}
		}
		columns = append(columns, own)
	}
	return columns, nil
}

// compute returns a column, or a condition, for all rows.
func (d *dimension) compute(ctx context.Context, text string) (*column.Vector, error) {
	member, err := expression.Compile(text, d.rows.Fields)
	if err != nil {
		return nil, err
	}
	all, columns := &column.Vector{Type: member.Type()}, rowset.Vectors(d.rows.Fields)
	var first []int32
	for _, block := range d.rows.Blocks {
		for _, col := range member.Columns() {
			if err := d.rows.Read(ctx, block, col, columns[col]); err != nil {
				return nil, err
			}
		}
		values, err := member.Eval(columns, block.Rows)
		if err != nil {
			return nil, fmt.Errorf("lookup %s: %w", d.Name, err)
		}
		for len(first) < block.Rows {
			first = append(first, int32(len(first)))
		}
		all.AppendRows(values, first[:block.Rows])
	}
	return all, ctx.Err()
}
