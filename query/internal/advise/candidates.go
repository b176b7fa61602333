package advise

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

const (
	// Every query on a family pays for loading its strata.
	mostStrata = 50_000
	// Each further member multiplies the strata, and the subsets to try.
	mostMembers = 4
	mostTried   = 600
)

// families returns those built, those fixed, and the subsets of each demand's
// members that have few enough strata, taking the most frequent demands first.
func (p *Profile) families(ctx context.Context, fixed []string, demands []*demand) ([]*family, error) {
	var all []*family
	tried := map[string]*family{}
	try := func(members []*member) *family {
		names := make([]string, len(members))
		for i, m := range members {
			names[i] = m.name
		}
		slices.Sort(names)
		key := strings.Join(names, "\x00")
		if tried[key] == nil {
			tried[key] = p.family(members)
			all = append(all, tried[key])
		}
		return tried[key]
	}
	sets := slices.Clone(p.table.ColumnSets[1:])
	for _, text := range fixed {
		if _, _, err := expr.Member(text, p.fields); err == nil {
			sets = append(sets, []string{text})
		} else {
			sets = append(sets, sql.SplitList(text))
		}
	}
	for i, set := range sets {
		members := make([]*member, len(set))
		for k, text := range set {
			var err error
			if members[k], err = p.member(ctx, text); members[k] == nil {
				return nil, cmp.Or(err, fmt.Errorf("table %s cannot have a column set with %s", p.table.Name, text))
			}
		}
		if f := try(members); i < len(p.table.ColumnSets)-1 {
			f.built = true
		} else {
			f.fixed = true
		}
	}
	for _, d := range demands {
		if d.scattered() {
			continue
		}
		members := p.usable(d)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		// The whole set comes first: it may be the only one that the limit leaves room for.
		for subset := 1<<len(members) - 1; subset > 0 && len(tried) < mostTried; subset-- {
			var picked []*member
			for i, m := range members {
				if subset>>i&1 == 1 {
					picked = append(picked, m)
				}
			}
			if len(picked) == 1 { // one family on the day serves every coarser period
				day, err := p.dayBehind(ctx, picked[0])
				if err != nil {
					return nil, err
				}
				try([]*member{cmp.Or(day, picked[0])})
			}
			if len(picked) <= mostMembers {
				try(picked)
			}
		}
	}
	return slices.DeleteFunc(all, func(f *family) bool { return len(f.sizes) > mostStrata && !f.built && !f.fixed }), nil
}

// usable returns a few of a demand's members that have few enough values, the coarsest first.
func (p *Profile) usable(d *demand) []*member {
	members := slices.Clone(d.keys)
	if d.classes != nil && !slices.Contains(members, d.classes) {
		members = append(members, d.classes)
	}
	for _, f := range d.filters {
		for _, m := range f.candidates() {
			if !slices.Contains(members, m) {
				members = append(members, m)
			}
		}
	}
	members = slices.DeleteFunc(members, func(m *member) bool { return p.distinct(m) > mostStrata })
	members = members[:min(len(members), mostMembers+1)]
	slices.SortStableFunc(members, func(a, b *member) int { return cmp.Compare(len(a.sizes), len(b.sizes)) })
	return members
}
