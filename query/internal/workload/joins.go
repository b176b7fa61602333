package workload

import (
	"slices"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/synopsis"
)

// Partner is the one table that a query joins where no lookup can, on one column of each.
type Partner struct {
	Table  string `json:"table"`
	Column string `json:"column"`
	From   string `json:"from"` // the driver's column
}

// Unread is the synopsis.Judge for the log. It reads no rows, and keeps patterns out, for they are literals.
type Unread struct{}

func (Unread) Bulky(*join.Table, int) bool { return false }

// Unique passes any columns that could have enough values.
func (Unread) Unique(t *join.Table, columns []int) bool {
	const slack = 0.9 // for NULL keys, and for the error of statistics
	slots := make([]int, len(columns))
	for i, col := range columns {
		slots[i] = t.Offset + col
	}
	return t.Distinct(slots) >= slack*t.Size
}

// lookedUp returns a block as it would be if its driver had every lookup that it could use, and those lookups.
func lookedUp(q *join.Block, judge synopsis.Judge) (*join.Block, []catalog.Lookup) {
	driver := join.Driver(q)
	star := synopsis.Guess(q, driver, judge)
	if len(star.Matches) == 0 {
		return q, nil
	}
	supposed := *driver.Table.Table
	supposed.Lookups, supposed.Segments = nil, slices.Clone(supposed.Segments)
	for _, l := range star.Lookups() {
		// Two tables of the block may match one lookup.
		if at := catalog.FindLookup(supposed.Lookups, l.Name); at >= 0 {
			supposed.Lookups[at].Hold(l.Columns...)
		} else {
			supposed.Lookups = append(supposed.Lookups, l)
		}
	}
	wide, _ := star.Rewrite(&scan.Table{Table: supposed.Synopsis()}, func(int) bool { return true })
	return wide, supposed.Lookups
}

// addJoins notes the tables that are still to be joined.
func (r reducer) addJoins(s *Shape) {
	for _, step := range r.Steps {
		if step.Table.Derive != nil {
			s.Nested = true
		} else {
			s.Joined = append(s.Joined, step.Table.Name)
		}
	}
	if len(r.Steps) != 1 || len(s.Joined) != 1 || len(r.Query.LookedUp) > 0 {
		return
	}
	step := r.Steps[0]
	for i, probe := range step.Probe {
		if col, slot, ok := synopsis.Equated(plan.Equality{Left: probe, Right: step.Build[i]}.Condition(), step.Table); ok {
			s.Partner = Partner{step.Table.Name, step.Table.Columns[col].Name, r.Driver.Columns[slot-r.Driver.Offset].Name}
			return
		}
	}
}
