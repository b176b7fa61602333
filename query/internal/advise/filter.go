package advise

import (
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/workload"
)

const (
	// A condition of unknown effect is taken to pass this share.
	unknownShare = 0.5
	// A condition this selective, on a member of so few values, is as good as a list of them.
	selectiveShare, fewValues = 1.0 / 8, 1000
)

// filter is the conditions on some members, which together determine it.
type filter struct {
	members []*member
	// passes, where not nil, says which of the sample's rows pass. share is what passes of
	// those: less than 1 for a filter that is only guessed at, and more for a list of values.
	passes []bool
	share  float64
	// period is a member that a range of time cuts little, or nil.
	period *member
	// passed has the rows that pass for each value of a period.
	passed map[*member][]int32
}

// passing counts, for each value of the member, the rows that pass.
func (m *member) passing(passes []bool) []int32 {
	counts := make([]int32, len(m.sizes))
	for row, id := range m.ids {
		if passes[row] {
			counts[id]++
		}
	}
	return counts
}

// passing returns the sample's rows that pass some filters, and the share of those that count.
func (p *Profile) passing(filters []*filter) (rows []int32, share float64) {
	rows, share = slices.Clone(expr.Rows(0, p.rows)), 1
	for _, f := range filters {
		if share *= f.share; f.passes != nil {
			rows = slices.DeleteFunc(rows, func(row int32) bool { return !f.passes[row] })
		}
	}
	return rows, share
}

// candidates returns the members that would let a family skip the rows that fail.
func (c *filter) candidates() []*member {
	if c.period != nil {
		return []*member{c.period}
	}
	return c.members
}

// pruning is how a family skips strata for a filter.
type pruning struct {
	// leaves is given a row of a stratum, and reports whether any of its rows pass.
	leaves func(row int32) bool
	// decides says that then they all do.
	decides bool
}

// by returns nil where a family's strata say nothing of the filter.
func (c *filter) by(f *family) *pruning {
	if !slices.ContainsFunc(c.members, func(m *member) bool { return !f.determines(m) }) {
		return &pruning{func(row int32) bool { return c.passes == nil || c.passes[row] }, true}
	}
	for _, m := range f.members {
		if c.period == nil || m.periodOf() != c.period.periodOf() {
			continue
		}
		if c.passed[m] == nil {
			c.passed[m] = m.passing(c.passes)
		}
		passed, cut := c.passed[m], false
		for id, count := range passed {
			cut = cut || count > 0 && count < m.sizes[id]
		}
		return &pruning{func(row int32) bool { return passed[m.ids[row]] > 0 }, !cut}
	}
	return nil
}

// addFilters measures a demand's filters where it has its literals and some rows pass them, and otherwise guesses.
func (p *Profile) addFilters(ctx context.Context, d *demand, names renaming) (fits bool, err error) {
	if d.Literals != nil {
		if d.filters, err = p.measured(ctx, d.Literals, names); err != nil {
			return false, err
		}
		if rows, _ := p.passing(d.filters); len(rows) > 0 {
			return true, nil
		}
	}
	d.filters = nil
	for _, f := range d.Filters {
		m, err := p.member(ctx, f.Member)
		if m == nil {
			return false, err
		}
		rows, _ := p.passing(d.filters)
		d.filters = append(d.filters, p.guessed(m, f, rows))
	}
	return true, nil
}

// measured tries conditions on the sample. Those on the same members make one filter.
func (p *Profile) measured(ctx context.Context, of *workload.Literals, names renaming) (filters []*filter, _ error) {
	for _, condition := range of.Conditions {
		n, err := p.bind(ctx, condition.Node, of, names)
		if err != nil {
			return nil, err
		}
		members, err := p.membersOf(ctx, condition, names)
		if err != nil {
			return nil, err
		}
		passed, failed := expr.NewFilter([]*expr.Node{n}).Select(p.columns, expr.Rows(0, p.rows))
		if failed != nil || len(members) == 0 { // the query's other conditions may guard it
			continue
		}
		at := slices.IndexFunc(filters, func(f *filter) bool { return slices.Equal(f.members, members) })
		if at < 0 {
			at, filters = len(filters), append(filters, &filter{members: members, passes: slices.Repeat([]bool{true}, p.rows), share: 1})
		}
		passes := make([]bool, p.rows)
		for _, row := range passed {
			passes[row] = filters[at].passes[row]
		}
		filters[at].passes = passes
	}
	for _, f := range filters {
		if m := f.members[0]; len(f.members) == 1 && m.node.Op == expr.Slot && m.periodOf() >= 0 {
			var err error
			if f.period, err = p.period(ctx, m.periodOf(), f.passes); err != nil {
				return nil, err
			}
			f.passed = map[*member][]int32{}
		}
	}
	return filters, nil
}

// membersOf returns a condition's members. A pattern stands for itself where its column has too many values to be one.
func (p *Profile) membersOf(ctx context.Context, condition workload.Condition, names renaming) (members []*member, _ error) {
	for _, text := range condition.Members {
		m, err := p.member(ctx, names.text(text))
		if m != nil && condition.Pattern != "" && p.distinct(m) > mostStrata {
			m, err = p.member(ctx, names.text(condition.Pattern))
		}
		if m == nil {
			return nil, err
		}
		members = append(members, m)
	}
	return members, nil
}

// guessed lets one real value of some rows stand for a filter that lists values, so that correlated columns, such as a
// country and its cities, keep their correlation. Where the filter's share is unknown, that is a value of the median share.
func (p *Profile) guessed(m *member, f workload.Filter, rows []int32) *filter {
	known := f.Share > 0 && f.Share <= 1
	if f.Values <= 0 && (!known || f.Share > selectiveShare || len(m.sizes) > fewValues) {
		if !known {
			f.Share = unknownShare
		}
		return &filter{members: []*member{m}, share: f.Share}
	}
	values := float64(max(f.Values, 1))
	size := f.Share * float64(p.rows) / values
	if !known {
		size = float64(slices.Sorted(slices.Values(m.sizes))[len(m.sizes)/2])
	}
	best, nearest := int32(0), math.Inf(1)
	for _, row := range rows {
		ratio := float64(m.sizes[m.ids[row]]) / size
		if gap := max(ratio, 1/ratio); gap < nearest {
			best, nearest = m.ids[row], gap
		}
	}
	passes := make([]bool, p.rows)
	for row, id := range m.ids {
		passes[row] = id == best
	}
	return &filter{members: []*member{m}, passes: passes, share: min(values*size, float64(p.rows)) / float64(m.sizes[best])}
}
