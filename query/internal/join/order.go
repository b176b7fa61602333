package join

import (
	"cmp"
	"math"
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Orders returns a plan for each table that can drive, best first: without cross
// products, with a driver that is no dimension, with the largest driver.
func Orders(q *Block) (plans []*Plan) {
	for _, driver := range drivers(q) {
		plans = append(plans, DrivenBy(q, driver))
	}
	slices.SortStableFunc(plans, func(a, b *Plan) int { return cmp.Compare(a.crossProducts(), b.crossProducts()) })
	return plans
}

// Best returns the first of Orders, and spares the others where it can.
func Best(q *Block) *Plan {
	if p := DrivenBy(q, drivers(q)[0]); p.crossProducts() == 0 || len(q.Tables) > mostTried {
		return p
	}
	return Orders(q)[0]
}

// Driver returns the table that Best would have drive, were there no cross products.
func Driver(q *Block) *Table { return drivers(q)[0] }

// Trying every driver is cubic in the tables.
const mostTried = 32

func drivers(q *Block) (tables []*Table) {
	for i := range q.Tables {
		if q.Tables[i].Kind == plan.Inner {
			tables = append(tables, &q.Tables[i])
		}
	}
	rank := func(t *Table) float64 {
		if t.Dimension {
			return -1 / (t.Size + 1)
		}
		return t.Size
	}
	slices.SortStableFunc(tables, func(a, b *Table) int { return cmp.Compare(rank(b), rank(a)) })
	return tables
}

func (p *Plan) crossProducts() (count int) {
	for _, step := range p.Steps {
		if len(step.Probe) == 0 {
			count++
		}
	}
	return count
}

// DrivenBy joins next, each time, the table that is predicted to leave the fewest rows.
func DrivenBy(q *Block, driver *Table) *Plan {
	p := &Plan{Query: q, Driver: driver}
	if len(q.Tables) == 1 {
		p.Filter = q.Where
		return p
	}
	placed := slices.Clone(driver.Slots)
	var pending []*expr.Node
	var waiting []*Table
	for i := range q.Tables {
		if &q.Tables[i] != driver {
			waiting = append(waiting, &q.Tables[i])
		}
	}
	for p.Filter, pending = ready(q.Where, placed); len(waiting) > 0; {
		var steps []*Step
		for _, table := range waiting {
			if step := p.step(table, placed, pending); step != nil {
				steps = append(steps, step)
			}
		}
		best := cheapest(steps, waiting, pending)
		waiting = slices.DeleteFunc(waiting, func(t *Table) bool { return t == best.Table })
		if placed.AddAll(best.Table.Slots); best.Table.Kind == plan.Inner {
			pending, best.Residual = best.Residual, nil
		}
		best.After, pending = ready(pending, placed)
		p.Steps = append(p.Steps, best)
	}
	return p
}

func ready(conditions []*expr.Node, placed plan.Set) (ready, later []*expr.Node) {
	for _, condition := range conditions {
		if placed.Covers(condition) {
			ready = append(ready, condition)
		} else {
			later = append(later, condition)
		}
	}
	return ready, later
}

// step returns how a table would join next, or nil. Conditions that are no keys go to Residual.
func (p *Plan) step(table *Table, placed plan.Set, pending []*expr.Node) *Step {
	if table.Kind != plan.Inner {
		if pending = table.On; !plan.Read(pending...).Without(placed).Without(table.Slots).Empty() {
			return nil
		}
	}
	step := &Step{Table: table, Partner: len(p.Query.Types) + len(p.Steps)}
	for _, condition := range pending {
		key, ok := plan.AsEquality(condition)
		if ok && table.Slots.Touches(key.Left) {
			key.Left, key.Right = key.Right, key.Left
		}
		if ok && placed.Touches(key.Left) && placed.Covers(key.Left) && table.Slots.Touches(key.Right) && table.Slots.Covers(key.Right) {
			step.Probe, step.Build, step.nullsMatch = append(step.Probe, key.Left), append(step.Build, key.Right), append(step.nullsMatch, key.NullsMatch)
		} else {
			step.Residual = append(step.Residual, condition)
		}
	}
	return step
}

func cheapest(steps []*Step, waiting []*Table, pending []*expr.Node) *Step {
	if len(steps) == 1 {
		return steps[0]
	}
	// A table is also worth the filters of those that can be reached only through it, though less than a filter at hand.
	beyond := slices.DeleteFunc(slices.Clone(waiting), func(t *Table) bool {
		return t.Kind != plan.Inner || slices.ContainsFunc(steps, func(s *Step) bool { return s.Table == t && len(s.Probe) > 0 })
	})
	costs := map[*Step]float64{}
	for _, step := range steps {
		if costs[step] = step.growth(); len(step.Probe) > 0 && costs[step] <= 1 {
			costs[step] *= math.Sqrt(shareBeyond(step.Table, slices.Clone(beyond), pending))
		}
	}
	return slices.MinFunc(steps, func(a, b *Step) int {
		return cmp.Or(cmp.Compare(costs[a], costs[b]), cmp.Compare(a.Table.Size, b.Table.Size))
	})
}

// growth predicts how many rows one row becomes in a step.
func (s *Step) growth() float64 {
	// What cannot be predicted is taken to change the rows only a little, in the likely direction.
	const fewer, more = 0.9, 1.1
	t := s.Table
	partners := t.Size * t.Share
	switch {
	case len(s.Probe) == 0 && t.Kind == plan.Inner && partners > 1:
		return partners * 1e12 // after every join that has a key
	case len(s.Probe) > 0 && t.Distinct != nil:
		partners /= max(t.Distinct(expr.Slots(nil, s.Build)), 1)
	case len(s.Probe) > 0:
		partners = t.Share
	}
	switch t.Kind {
	case plan.Inner:
		return partners
	case plan.Semi:
		return min(partners, fewer)
	case plan.Anti:
		return fewer
	case plan.Left:
		return max(partners, more)
	}
	return more
}

// shareBeyond multiplies the shares of the tables that conditions lead to from one, and strikes those from a list.
func shareBeyond(from *Table, tables []*Table, conditions []*expr.Node) float64 {
	share := 1.0
	for i, t := range tables {
		linked := func(c *expr.Node) bool { return c.Op == expr.Equal && from.Slots.Touches(c) && t.Slots.Touches(c) }
		if t != nil && slices.ContainsFunc(conditions, linked) {
			tables[i] = nil
			share *= t.Share * shareBeyond(t, tables, conditions)
		}
	}
	return share
}
