package builder

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/strata"
)

// expressions are those that the tests use in column sets, worked out by hand.
var expressions = map[string]func(row) column.Value{
	"date_trunc('day', ts)": func(r row) column.Value {
		ts, dated := r["ts"]
		return column.Value{Type: column.Timestamp, Int: ts.Int - ts.Int%86400e6, Null: !dated}
	},
}

func readRows(t *testing.T, store blobs.Store, file catalog.File) []row {
	t.Helper()
	reader := must(colfile.Open(t.Context(), store, file.Name))(t)
	defer reader.Close()
	if info := must(store.Stat(t.Context(), file.Name))(t); info.Size != file.Bytes || reader.Rows() != file.Rows {
		t.Fatalf("%+v has %d bytes and %d rows", file, info.Size, reader.Rows())
	}
	rows := make([]row, reader.Rows())
	for i := range rows {
		rows[i] = row{}
	}
	for col, field := range reader.Fields() {
		values := must(reader.ReadAll(t.Context(), col))(t)
		for i := range rows {
			if !values.IsNull(i) {
				rows[i][field.Name] = values.Value(i)
			}
		}
	}
	return rows
}

// placed is a row with what decides its keys.
type placed struct {
	row
	batch, position int64
	key             uint64
}

type oracle struct {
	*testing.T
	store blobs.Store
	table *catalog.Table
}

// check holds everything stored for table t against brute force over the rows of
// its batches, numbered from one.
func check(t *testing.T, store blobs.Store, batches ...[]row) *catalog.Table {
	t.Helper()
	o := oracle{t, store, load(t, store)}
	var all []placed
	for b, rows := range batches {
		for i, r := range rows {
			all = append(all, placed{row: r, batch: int64(b + 1), position: int64(i)})
		}
	}
	if o.table.Rows() != int64(len(all)) {
		t.Fatalf("the table has %d rows, want %d", o.table.Rows(), len(all))
	}
	for _, segment := range o.table.Segments {
		rows := all[:segment.Rows]
		all = all[segment.Rows:]
		if (segment.Base == nil) != o.table.SamplesOnly {
			t.Fatalf("base rows are %v in a table with SamplesOnly %v", segment.Base, o.table.SamplesOnly)
		}
		if segment.Base != nil {
			for i, got := range readRows(t, store, *segment.Base) {
				o.sameRow("base", got, rows[i].row)
				rows[i].batch, rows[i].position = rows[0].batch, int64(i)
			}
		}
		for f, set := range o.table.ColumnSets {
			o.family(set, segment.Families[f], rows)
		}
		for _, field := range o.table.Columns {
			o.outliers(field, segment.Outliers, rows)
		}
	}
	return o.table
}

func (o oracle) sameRow(where string, got, want row) {
	for _, field := range o.table.Columns {
		if got.as(field).Compare(want.as(field)) != 0 {
			o.Fatalf("%s has row %v, want %v", where, got, want)
		}
	}
}

func (o oracle) keyOf(set []string, r row) (key []column.Value) {
	for _, member := range set {
		if i := column.Find(o.table.Columns, member); i >= 0 {
			key = append(key, r.as(o.table.Columns[i]))
		} else {
			key = append(key, expressions[member](r))
		}
	}
	return key
}

// group returns the strata in order, each with its rows in key order.
func (o oracle) group(set []string, rows []placed) [][]placed {
	groups := map[string][]placed{}
	for _, r := range rows {
		r.key = strata.Key(strata.Seed(o.table.Seed, "t", strconv.FormatInt(r.batch, 10), strings.Join(set, ", ")), r.position)
		name := ""
		for _, value := range o.keyOf(set, r.row) {
			value.Float += 0 // -0 becomes 0
			name += value.String() + "|"
		}
		groups[name] = append(groups[name], r)
	}
	for _, group := range groups {
		slices.SortFunc(group, func(a, b placed) int { return cmp.Compare(a.key, b.key) })
	}
	return slices.SortedFunc(maps.Values(groups), func(a, b []placed) int {
		return slices.CompareFunc(o.keyOf(set, a[0].row), o.keyOf(set, b[0].row), column.Value.Compare)
	})
}

func (o oracle) family(set []string, family catalog.Family, rows []placed) {
	groups, described, sample := o.group(set, rows), readRows(o.T, o.store, family.Strata), readRows(o.T, o.store, family.Sample)
	if len(described) != len(groups) {
		o.Fatalf("%v has %d strata, want %d", set, len(described), len(groups))
	}
	var sizes, stored []int64
	for _, d := range described {
		sizes, stored = append(sizes, d[catalog.StratumSize].Int), append(stored, d[catalog.StratumStored].Int)
	}
	layout := strata.NewLayout(sizes, stored)
	if layout.Buckets() != family.Buckets || layout.Rows(family.Buckets-1) != int64(len(sample)) {
		o.Fatalf("%v: %d rows in %d buckets do not match the layout", set, len(sample), family.Buckets)
	}
	for h, group := range groups {
		where := fmt.Sprintf("stratum %d of %v", h, set)
		if sizes[h] != int64(len(group)) || stored[h] < min(2, sizes[h]) || stored[h] > sizes[h] {
			o.Fatalf("%s stores %d of %d rows, and has %d", where, stored[h], sizes[h], len(group))
		}
		for m, want := range o.keyOf(set, group[0].row) {
			if got := described[h].as(column.Field{Name: catalog.StratumKey(m), Type: want.Type}); got.Compare(want) != 0 {
				o.Fatalf("%s has key %v, want %v", where, got, want)
			}
		}
		for _, field := range o.table.Columns {
			o.statistics(where, field, described[h], group, 1e-25)
		}
		for bucket := range family.Buckets {
			from, to := layout.Increment(bucket, h)
			for _, got := range sample[from:to] {
				o.sameRow(where, got, group[0].row)
				if key, ok := got[catalog.SampleKey]; ok != o.table.SamplesOnly || ok && uint64(key.Int) != group[0].key {
					o.Fatalf("%s has key %v for a row with key %d", where, key, group[0].key)
				}
				group = group[1:]
			}
		}
		if tau, ok := described[h][catalog.StratumTau]; ok != (o.table.SamplesOnly && len(group) > 0) || ok && uint64(tau.Int) != group[0].key {
			o.Fatalf("%s has τ %v with %d rows left out", where, tau, len(group))
		}
	}
}

func (o oracle) statistics(where string, field column.Field, described row, group []placed, precision float64) {
	var values []column.Value
	for _, r := range group {
		if value := r.as(field); !value.Null {
			values = append(values, value)
		}
	}
	want := row{catalog.Count.Of(field.Name): integer(int64(len(values)))}
	_, kept := described[catalog.Min.Of(field.Name)]
	if field.Type == column.String && slices.ContainsFunc(values, func(v column.Value) bool { return int64(len(v.Text)) > described[catalog.Longest.Of(field.Name)].Int }) {
		o.Fatalf("%s has a longer %s than it says", where, field.Name)
	}
	if len(values) > 0 && field.Type != column.Bool && (field.Type != column.String || kept) {
		want[catalog.Min.Of(field.Name)] = slices.MinFunc(values, column.Value.Compare)
		want[catalog.Max.Of(field.Name)] = slices.MaxFunc(values, column.Value.Compare)
	}
	if _, ok := described[catalog.Count.Of(field.Name)]; !ok && len(values) == 0 {
		return // the column came after the segment
	}
	for name, got := range map[string]column.Field{catalog.Count.Of(field.Name): {Type: column.Int}, catalog.Min.Of(field.Name): field, catalog.Max.Of(field.Name): field} {
		if got.Name = name; described.as(got).Compare(want.as(got)) != 0 {
			o.Fatalf("%s has %s = %v, want %v", where, name, described.as(got), want.as(got))
		}
	}
	if field.Type.Numeric() {
		o.sum(where+", "+field.Name, described[catalog.SumHigh.Of(field.Name)], described[catalog.SumLow.Of(field.Name)], values, precision)
	}
}

func (o oracle) sum(where string, high, low column.Value, values []column.Value, precision float64) {
	exactly := func(v column.Value) *big.Float {
		if v.Type == column.Float {
			return new(big.Float).SetPrec(400).SetFloat64(v.Float)
		}
		return new(big.Float).SetPrec(400).SetInt64(v.Int)
	}
	var plain, magnitude float64
	for _, v := range values {
		plain, magnitude = plain+v.Number(), magnitude+math.Abs(v.Number())
	}
	if math.IsNaN(plain) || math.IsInf(plain, 0) {
		if high.Compare(float(plain)) != 0 || low.Float != 0 {
			o.Fatalf("%s has sum %v + %v, want %v + 0", where, high, low, plain)
		}
		return
	}
	rest, tolerance := exactly(high), precision*magnitude
	if high.Type == column.Int {
		rest.SetMantExp(rest, 64).Add(rest, new(big.Float).SetUint64(uint64(low.Int)))
		tolerance = 0
	} else {
		rest.Add(rest, exactly(low))
	}
	for _, v := range values {
		rest.Sub(rest, exactly(v))
	}
	if off, _ := rest.Float64(); math.Abs(off) > tolerance {
		o.Fatalf("%s has a sum that is off by %g", where, off)
	}
}

func (o oracle) outliers(field column.Field, lists []catalog.Outliers, rows []placed) {
	var values []float64
	byID := map[int64]row{}
	for _, r := range rows {
		if value := r.as(field); !value.Null && field.Type.Numeric() {
			values, byID[r.row["id"].Int] = append(values, value.Number()), r.row
		}
	}
	bounded := len(values) > 0 && !slices.ContainsFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) })
	i := slices.IndexFunc(lists, func(list catalog.Outliers) bool { return list.Column == field.Name })
	if i >= 0 != bounded {
		o.Fatalf("column %s has outlier levels: %v, want %v", field.Name, i >= 0, bounded)
	}
	if !bounded {
		return
	}
	levels := lists[i].Levels
	var listed []row
	if lists[i].File != nil {
		listed = readRows(o.T, o.store, *lists[i].File)
	}
	if levels[0].Rows != 0 || levels[len(levels)-1].Rows != int64(len(listed)) || len(listed) > len(rows)/1000 {
		o.Fatalf("column %s has levels %+v for %d outliers", field.Name, levels, len(listed))
	}
	for _, r := range listed {
		o.sameRow("outlier list", r, byID[r["id"].Int])
		delete(byID, r["id"].Int)
	}
	for _, level := range levels {
		outside := func(x float64) bool { return x < level.Low || x > level.High }
		inside := slices.DeleteFunc(slices.Clone(values), outside)
		if int64(len(values)-len(inside)) != level.Rows || slices.Min(inside) != level.Low || slices.Max(inside) != level.High {
			o.Fatalf("column %s has level %+v, and %d values outside it", field.Name, level, len(values)-len(inside))
		}
		if slices.ContainsFunc(listed[:level.Rows], func(r row) bool { return !outside(r[field.Name].Number()) }) {
			o.Fatalf("column %s lists a row inside level %+v", field.Name, level)
		}
	}
}
