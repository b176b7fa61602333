package advise

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/period"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

const (
	// A column is proposed as the table's clock if this share of the queries asks about it.
	clockShare = 0.1
	// Rows that are not in its order are put so only for more than this share.
	reorderShare = 0.5
	// A table is taken to be kept in this many periods, each read whole or not at all.
	periodsKept = 24
	// A period has at least about this many rows.
	periodRows = 1 << 16
)

// clock is a table's time column, with what each demand's filters say of it.
type clock struct {
	name    string
	filters [][]*filter
	shares  []float64 // of the periods that they leave
}

// share returns the part of a family's rows, or for nil the table's, that lies in the
// periods which a demand reads, beyond what the family's own strata skip. c may be nil.
func (c *clock) share(demand int, f *family) float64 {
	if c == nil || f != nil && slices.ContainsFunc(c.filters[demand], func(own *filter) bool { return own.by(f) != nil }) {
		return 1
	}
	return c.shares[demand]
}

// timeColumn returns the one column that a member reads if that is a date or a timestamp, or else -1.
func (p *Profile) timeColumn(m *member) int {
	if slots := m.node.Slots(nil); len(slots) == 1 && period.IsTime(p.fields[slots[0]].Type) && m.node.Type != column.Bool {
		return slots[0]
	}
	return -1
}

// day returns the member that is the day of a date or timestamp column.
func (p *Profile) day(ctx context.Context, col int) (*member, error) {
	text := sql.QuoteName(p.fields[col].Name)
	if p.fields[col].Type == column.Timestamp {
		text = "date_trunc('day', " + text + ")"
	}
	return p.member(ctx, text)
}

// dayBehind returns the day that a member is a function of, or nil.
func (p *Profile) dayBehind(ctx context.Context, m *member) (*member, error) {
	col := p.timeColumn(m)
	if col < 0 {
		return nil, nil
	}
	day, err := p.day(ctx, col)
	if day == nil || len(day.sizes) > mostStrata || !(&family{members: []*member{day}}).determines(m) {
		return nil, err
	}
	return day, nil
}

// periodOf returns the column of which the member is a period, such as the month, or -1.
func (m *member) periodOf() int {
	n := m.node
	if n.Op == expr.DateTrunc || n.Op == expr.Cast && n.Type == column.Date || n.Op == expr.DatePart && n.Args[0].Value.Text == "year" || n.Op == expr.Slot {
		return m.profile.timeColumn(m)
	}
	return -1
}

// refines reports whether the member is a period of a column, within which another
// function of that column has one value in the whole sample.
func (m *member) refines(other *member) bool {
	if col := m.periodOf(); col < 0 || !slices.Equal([]int{col}, other.node.Slots(nil)) {
		return false
	}
	refined, known := m.profile.refined[[2]*member{m, other}]
	if !known {
		refined = true
		for row := 0; refined && row < len(m.ids); row++ {
			refined = other.ids[row] == other.ids[m.firsts[m.ids[row]]]
		}
		m.profile.refined[[2]*member{m, other}] = refined
	}
	return refined
}

// period returns the longest period of a column that a range cuts little: its year, its month, or else its day.
func (p *Profile) period(ctx context.Context, col int, passes []bool) (*member, error) {
	const leastShare = 0.7 // that passes, of the rows in the periods that it touches
	name := sql.QuoteName(p.fields[col].Name)
	for _, text := range []string{"date_part('year', " + name + ")", "date_trunc('month', " + name + ")"} {
		m, err := p.member(ctx, text)
		if m == nil {
			return nil, err
		}
		var passed, touched int32
		for id, count := range m.passing(passes) {
			if passed += count; count > 0 {
				touched += m.sizes[id]
			}
		}
		if float64(passed) >= leastShare*float64(touched) {
			return m, nil
		}
	}
	return p.day(ctx, col)
}

// inOrder reports whether the table's rows mostly come in the order of a column, as those of a log do.
// Keeping any others by period would shuffle them, and multiply their strata for little gain.
func (p *Profile) inOrder(ctx context.Context, col int) (bool, error) {
	const mostShare = 0.25 // of the whole span, in a usual block
	pieces, err := p.table.Base(ctx)
	all, spans := scan.Empty, 0.0
	for i := 0; err == nil && i < len(pieces); i++ {
		var own expr.Range
		if own, err = pieces[i].Range(ctx, col); own.Low <= own.High {
			all, spans = expr.Range{Low: min(all.Low, own.Low), High: max(all.High, own.High)}, spans+own.High-own.Low
		}
	}
	return spans <= (1+mostShare*float64(len(pieces)))*(all.High-all.Low), err
}

// clockColumn returns the table's time column, or the one that most queries ask about with their share, or -1.
func (a *advisor) clockColumn() (col int, share float64) {
	if a.table.Time != "" {
		return column.Find(a.table.Columns, a.table.Time), 1
	}
	asked, total := make([]int64, len(a.table.Columns)), int64(0)
	for _, d := range a.demands {
		if d.foreign {
			continue
		}
		total += d.Count
		members := slices.Clone(d.keys)
		for _, f := range d.filters {
			members = append(members, f.members...)
		}
		for col := range asked {
			if slices.ContainsFunc(members, func(m *member) bool { return a.timeColumn(m) == col }) {
				asked[col] += d.Count
			}
		}
	}
	if most := slices.Max(asked); most > 0 && float64(most) >= clockShare*float64(total) && a.Churn > 0 && !a.table.SamplesOnly && !a.Timeless {
		return slices.Index(asked, most), float64(most) / float64(total)
	}
	return -1, 0
}

// adoptClock settles the table's time column, whose day must then be one of the families.
func (a *advisor) adoptClock(ctx context.Context, families []*family) ([]*family, error) {
	col, asked := a.clockColumn()
	if col < 0 {
		return families, nil
	}
	if a.table.Time == "" && (a.KeepOrder || asked <= reorderShare) {
		if ordered, err := a.inOrder(ctx, col); !ordered || err != nil {
			return families, err
		}
	}
	day, err := a.day(ctx, col)
	if day == nil {
		return families, err
	}
	at := slices.IndexFunc(families, func(f *family) bool { return slices.Equal(f.members, []*member{day}) })
	if at < 0 {
		at, families = len(families), append(families, a.family([]*member{day}))
	}
	daily := families[at]
	if !daily.built && (len(daily.sizes) > mostStrata || a.bytes(daily, 2*int64(len(daily.sizes))) > a.room/4) {
		return families, nil
	}
	if !daily.built && !daily.fixed {
		a.Churn--
	}
	daily.fixed, a.clock = true, &clock{name: a.table.Columns[col].Name}
	for _, d := range a.demands {
		// Only a range of the column skips periods, and that is logged as one of its day.
		ranges := slices.DeleteFunc(slices.Clone(d.filters), func(f *filter) bool { return f.period == nil && f.members[0] != day || f.members[0].periodOf() != col })
		rows, share := a.passing(ranges)
		share *= float64(len(rows)) / float64(a.rows)
		a.clock.filters, a.clock.shares = append(a.clock.filters, ranges), append(a.clock.shares, min(1, max(share, 1.0/periodsKept)))
	}
	return families, nil
}
