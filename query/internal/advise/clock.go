package advise

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/period"
	"github.com/glimpse/glimpse/query/internal/sql"
)

const (
	// A column is proposed as the table's clock if this share of the queries asks about it.
	clockShare = 0.1
	// A table is taken to be kept in this many periods, each read whole or not at all.
	periodsKept = 24
)

// clock is a table's time column, with what each demand's filters say of it.
type clock struct {
	name    string
	filters [][]*member
	shares  []float64 // of the periods that they leave
}

// share returns the part of a family's rows, or for nil the table's, that lies in the
// periods which a demand reads, beyond what the family's own strata skip. c may be nil.
func (c *clock) share(demand int, f *family) float64 {
	if c == nil || f != nil && slices.ContainsFunc(c.filters[demand], f.determines) {
		return 1
	}
	return c.shares[demand]
}

// timeColumn returns the one column that a member reads if that is a date or a timestamp, or else -1.
func (p *Profile) timeColumn(m *member) int {
	if slots := m.node.Slots(nil); len(slots) == 1 && period.IsTime(p.table.Columns[slots[0]].Type) {
		return slots[0]
	}
	return -1
}

// day returns the member that is the day of a date or timestamp column.
func (p *Profile) day(ctx context.Context, col int) (*member, error) {
	text := sql.QuoteName(p.table.Columns[col].Name)
	if p.table.Columns[col].Type == column.Timestamp {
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

// refines reports whether the member is a period of a column, within which another
// function of that column has one value in the whole sample.
func (m *member) refines(other *member) bool {
	isPeriod := m.node.Op == expr.DateTrunc || m.node.Op == expr.Cast && m.node.Type == column.Date
	if slots := m.node.Slots(nil); !isPeriod || len(slots) != 1 || !slices.Equal(slots, other.node.Slots(nil)) {
		return false
	}
	for row, id := range m.ids {
		if other.ids[row] != other.ids[m.firsts[id]] {
			return false
		}
	}
	return true
}

// clockColumn returns the table's time column, or the one that most queries ask about, or -1.
func (a *advisor) clockColumn() int {
	if a.table.Time != "" {
		return column.Find(a.table.Columns, a.table.Time)
	}
	asked, total := make([]int64, len(a.table.Columns)), int64(0)
	for _, d := range a.demands {
		total += d.Count
		members := slices.Clone(d.keys)
		for _, f := range d.filters {
			members = append(members, f.member)
		}
		for col := range asked {
			if slices.ContainsFunc(members, func(m *member) bool { return a.timeColumn(m) == col }) {
				asked[col] += d.Count
			}
		}
	}
	if most := slices.Max(asked); float64(most) >= clockShare*float64(total) && a.Churn > 0 && !a.table.SamplesOnly {
		return slices.Index(asked, most)
	}
	return -1
}

// adoptClock settles the table's time column, whose day must then be one of the families.
func (a *advisor) adoptClock(ctx context.Context, families []*family) ([]*family, error) {
	col := a.clockColumn()
	if col < 0 {
		return families, nil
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
		var members []*member
		share := 1.0
		for _, f := range d.filters {
			// Only a range of the column skips periods, and that is logged as one of its day.
			if f.member != day {
				continue
			}
			if members, share = append(members, day), share*f.share; f.value >= 0 {
				share *= float64(day.sizes[f.value]) / float64(a.rows)
			}
		}
		a.clock.filters, a.clock.shares = append(a.clock.filters, members), append(a.clock.shares, min(1, max(share, 1.0/periodsKept)))
	}
	return families, nil
}
