package advise

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
	"github.com/glimpse/glimpse/query/internal/workload"
	"github.com/glimpse/glimpse/selector"
	"github.com/glimpse/glimpse/strata/estimate"
)

const (
	// A query without a relative bound is planned for this one, at 95% confidence.
	usualError = 0.05
	// The spread of a measure is taken from the matching rows where there are so many, less this share at each end, which are outliers.
	leastMeasured, outlyingShare = 500, 0.0005
	// A sum is heavy-tailed if it needs this many times the rows of a count.
	heavyTail = 3
	// No family is held against a query that has more groups than this in the sample.
	mostGroups = 20_000
)

// demand is a shape, made concrete on the profile.
type demand struct {
	workload.Entry
	profile *Profile
	keys    []*member
	filters []*filter
	groups  []matching
	need    need
	// classes, where set, is the magnitude of the one column that it sums, by which it would need far fewer rows.
	classes *member
	// measured has the fields that its aggregates read.
	measured []int
	// lookedUp has the profile's fields that it reads of each of its Lookups. joinedRows counts the rows of its other tables.
	lookedUp   [][]int
	joinedRows float64

	// key, where set, is a column whose sample would serve it. It would read keyRows in all: keyRate
	// of each table, which is keySample rows of the largest.
	key                         string
	keyRate, keyRows, keySample float64
	// foreign says that another table drives it, so that only the key can help here.
	foreign bool
}

// matching is a group with its predicted rows that pass the filters.
type matching struct {
	first int32
	rows  float64
}

// need is the matching rows at which a group meets the bound: where it fills its strata, where it is rare in them, and for a count alone.
type need struct{ filling, rare, count float64 }

// of returns the need of a group that has a share of the rows that are read for it.
func (n need) of(share float64) float64 { return n.rare + min(share, 1)*(n.filling-n.rare) }

// scattered reports whether no family could serve the demand.
func (d *demand) scattered() bool { return d.foreign || d.Nested || len(d.groups) > mostGroups }

// demands leaves out the entries that the table's columns no longer fit.
func (p *Profile) demands(ctx context.Context, entries []workload.Entry) (all []*demand, err error) {
	if err := p.adoptBuilt(ctx); err != nil {
		return nil, err
	}
	entries, names := slices.Clone(entries), make([]renaming, len(entries))
	for i := range entries {
		if !strings.EqualFold(entries[i].Table, p.table.Name) {
			continue
		}
		if names[i], err = p.adoptAll(ctx, &entries[i]); err != nil {
			return nil, err
		}
	}
	clear(p.indexes)
	for i, e := range entries {
		var d *demand
		if names[i] != nil {
			d, err = p.demand(ctx, e, names[i])
		} else {
			d, err = p.foreignDemand(ctx, e)
		}
		if err != nil {
			return nil, err
		}
		if d != nil {
			all = append(all, d)
		}
	}
	return all, nil
}

// demand returns nil for a shape that the table's columns no longer fit.
func (p *Profile) demand(ctx context.Context, e workload.Entry, names renaming) (*demand, error) {
	d := &demand{Entry: e, profile: p}
	for _, text := range e.Groups {
		m, err := p.member(ctx, text)
		if m == nil {
			return nil, err
		}
		d.keys = append(d.keys, m)
	}
	if fits, err := p.addFilters(ctx, d, names); !fits {
		return nil, err
	}
	rows, share := p.passing(d.filters)
	groups := p.joint(d.keys)
	d.groups = make([]matching, len(groups.sizes))
	for _, row := range rows {
		g := &d.groups[groups.ids[row]]
		g.first, g.rows = row, g.rows+p.weight*share
	}
	d.groups = slices.DeleteFunc(d.groups, func(g matching) bool { return g.rows == 0 })
	for _, l := range e.Lookups {
		var columns []int
		for _, field := range l.Fields() {
			columns = append(columns, column.Find(p.fields, field.Name))
		}
		d.lookedUp = append(d.lookedUp, columns)
	}
	for _, name := range e.Joined {
		if table := p.snapshot.Table(name); table != nil {
			d.joinedRows += float64(table.Rows())
		}
	}
	if err := p.addNeed(ctx, d, names, rows); err != nil {
		return nil, err
	}
	return d, p.addKey(ctx, d)
}

// addNeed goes by the mean and spread of each measure on some matching rows.
func (p *Profile) addNeed(ctx context.Context, d *demand, names renaming, rows []int32) error {
	bound := cmp.Or(d.Error, usualError)
	goal, z := selector.Goal{Relative: bound / (1 + bound)}, estimate.NewLevel(estimate.Guarded, 0.05, 1).Z()
	needOf := func(c selector.Column) float64 { return min(goal.Need(c, z), 1e15) }
	count := needOf(selector.Column{Mean: 1, Deviation: 1, Reach: 1})
	d.need = need{filling: count / 4, rare: count, count: count}
	measures, err := p.measures(ctx, d, names)
	for _, name := range d.Measures {
		d.measured = append(d.measured, column.Find(p.fields, name))
	}
	if len(rows) < leastMeasured {
		rows = expr.Rows(0, p.rows)
	}
	for _, measure := range measures {
		values, failed := expr.NewEvaluator(measure).Eval(p.columns, rows)
		if failed != nil {
			continue
		}
		c := describe(values)
		filling := needOf(c)
		if d.Totals {
			c.Deviation = math.Hypot(c.Deviation, c.Mean)
		}
		if rare := needOf(c); rare > 0 { // and so not NaN
			d.need.filling, d.need.rare = max(d.need.filling, filling), max(d.need.rare, rare)
		}
	}
	if err == nil && d.OnlySums && len(d.Measures) == 1 && d.need.rare > heavyTail*count {
		d.classes, err = p.member(ctx, "magnitude("+sql.QuoteName(d.Measures[0])+")")
	}
	return err
}

// needIn returns the need where a family is read that determines all the keys, or only some.
func (d *demand) needIn(f *family, allKeys bool) need {
	if allKeys && slices.Contains(f.members, d.classes) {
		return need{filling: d.need.count / 4, rare: d.need.count, count: d.need.count}
	}
	return d.need
}

// measures returns what a demand adds up or, without its literals, the columns of that.
func (p *Profile) measures(ctx context.Context, d *demand, names renaming) (all []*expr.Node, _ error) {
	if d.Literals == nil || len(d.Literals.Measures) == 0 {
		for _, name := range d.Measures {
			if col := column.Find(p.fields, name); col >= 0 && p.fields[col].Type.Numeric() {
				all = append(all, expr.NewSlot(col, p.fields[col].Type))
			}
		}
		return all, p.load(ctx, expr.Slots(nil, all))
	}
	for _, measure := range d.Literals.Measures {
		n, err := p.bind(ctx, measure, d.Literals, names)
		if err != nil {
			return nil, err
		}
		all = append(all, n)
	}
	return all, nil
}

func describe(values *column.Vector) (c selector.Column) {
	numbers := make([]float64, 0, values.Len())
	for row := range values.Len() {
		if !values.IsNull(row) {
			numbers = append(numbers, values.Value(row).Number())
		}
	}
	if len(numbers) == 0 {
		return selector.Column{Mean: 1}
	}
	slices.Sort(numbers)
	cut := int(outlyingShare * float64(len(numbers)))
	numbers = numbers[cut : len(numbers)-cut]
	for _, x := range numbers {
		c.Mean += x / float64(len(numbers))
	}
	for _, x := range numbers {
		c.Deviation += (x - c.Mean) * (x - c.Mean) / float64(len(numbers))
	}
	c.Deviation, c.Reach = math.Sqrt(c.Deviation), numbers[len(numbers)-1]-numbers[0]
	return c
}
