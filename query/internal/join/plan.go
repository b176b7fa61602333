// Package join turns blocks of a query's first table, the driver, into filtered
// and joined rows. A query of one table is a join with no steps. It does not know
// what becomes of the rows.
package join

import (
	"cmp"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Plan is an order in which to join a query's tables.
type Plan struct {
	Query  *Block
	Driver *Table
	Filter []*expr.Node // on the driver alone
	Steps  []*Step
}

// Step joins one more table.
type Step struct {
	Table *Table
	// Probe is over the tables so far and Build over this one; they must be equal.
	Probe, Build []*expr.Node
	// Residual is the rest of a LEFT JOIN's condition. After filters the joined rows.
	Residual, After []*expr.Node
	// Partner is the slot that receives the row's number in a sampled table.
	Partner int

	// sides holds the table's rows: all at once, or a ripple's increments.
	sides  []*side
	Sample *Sample // nil where the table is read whole
}

// Width returns the number of slots: the tables' columns, then each step's Partner.
func (p *Plan) Width() int { return len(p.Query.Types) + len(p.Query.Tables) - 1 }

// Orders returns a plan for each table that can drive, best first: without cross
// products, with a driver that is no dimension, with the largest driver.
func Orders(q *Block) (plans []*Plan) {
	for i := range q.Tables {
		if !q.Tables[i].Left {
			plans = append(plans, order(q, i))
		}
	}
	rank := func(p *Plan) (penalty int) {
		for _, step := range p.Steps {
			if len(step.Probe) == 0 {
				penalty += 2
			}
		}
		if p.Driver.Dimension {
			penalty++
		}
		return penalty
	}
	slices.SortStableFunc(plans, func(a, b *Plan) int {
		return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(b.Driver.Rows(), a.Driver.Rows()))
	})
	return plans
}

func order(q *Block, driver int) *Plan {
	p := &Plan{Query: q, Driver: &q.Tables[driver]}
	if len(q.Tables) == 1 {
		p.Filter = q.Where
		return p
	}
	placed := uint64(1) << driver
	var pending []*expr.Node
	p.Filter, pending = p.ready(q.Where, placed)
	for len(p.Steps) < len(q.Tables)-1 {
		var best *Step
		var next int
		for i := range q.Tables {
			step := p.step(i, placed, pending)
			if step != nil && (best == nil || len(best.Probe) == 0 && len(step.Probe) > 0) {
				best, next = step, i
			}
		}
		placed |= 1 << next
		if !best.Table.Left {
			pending, best.Residual = best.Residual, nil
		}
		best.After, pending = p.ready(pending, placed)
		p.Steps = append(p.Steps, best)
	}
	return p
}

// step returns how table i would join next, or nil. Conditions that are no keys go to Residual.
func (p *Plan) step(i int, placed uint64, pending []*expr.Node) *Step {
	table, own := &p.Query.Tables[i], uint64(1)<<i
	if placed&own != 0 || p.tables(table.On...)&^(placed|own) != 0 {
		return nil
	}
	if table.Left {
		pending = table.On
	}
	step := &Step{Table: table, Partner: len(p.Query.Types) + len(p.Steps)}
	for _, condition := range pending {
		if condition.Op == expr.Equal && condition.Args[0].Type == condition.Args[1].Type {
			probe, build := condition.Args[0], condition.Args[1]
			if p.tables(probe) == own {
				probe, build = build, probe
			}
			if used := p.tables(probe); p.tables(build) == own && used != 0 && used&^placed == 0 {
				step.Probe, step.Build = append(step.Probe, probe), append(step.Build, build)
				continue
			}
		}
		step.Residual = append(step.Residual, condition)
	}
	return step
}

// tables returns a bit for each table that some expressions read.
func (p *Plan) tables(nodes ...*expr.Node) (set uint64) {
	for _, slot := range expr.Slots(nil, nodes) {
		set |= 1 << p.Query.TableOf(slot)
	}
	return set
}

func (p *Plan) ready(conditions []*expr.Node, placed uint64) (ready, later []*expr.Node) {
	for _, condition := range conditions {
		if p.tables(condition)&^placed == 0 {
			ready = append(ready, condition)
		} else {
			later = append(later, condition)
		}
	}
	return ready, later
}

// Bounds returns what the filter implies for the driver's columns, for skipping blocks and strata.
func (p *Plan) Bounds() (bounds []scan.Bound) {
	condition := expr.All(p.Filter)
	if condition == nil {
		return nil
	}
	ranges := slices.Repeat([]expr.Range{scan.Unbounded}, len(p.Query.Types))
	expr.Narrow(condition, ranges)
	for slot, values := range ranges {
		if values != scan.Unbounded && p.Query.Types[slot] != column.String && condition.Rejects(slot) {
			bounds = append(bounds, scan.Bound{Column: slot - p.Driver.Offset, Range: values})
		}
	}
	return bounds
}

// Conditions returns every conjunct that joined rows have passed.
func (p *Plan) Conditions() []*expr.Node {
	conditions := slices.Clip(p.Filter)
	for _, step := range p.Steps {
		conditions = append(conditions, step.After...)
	}
	return conditions
}

// Fanout bounds how many rows one row can become in the steps from this one on.
func (p *Plan) Fanout(from int) float64 {
	fanout := 1.0
	for _, step := range p.Steps[from:] {
		fanout *= max(step.fanout(), 1)
	}
	return fanout
}

func (s *Step) fanout() float64 {
	if s.Sample != nil {
		return s.Sample.fanout(s)
	}
	return float64(s.sides[0].longest)
}

// Unique reports whether the table is read whole and no row has two partners in it.
func (s *Step) Unique() bool { return s.Sample == nil && s.fanout() <= 1 }

// Unloaded returns the same order with no table loaded.
func (p *Plan) Unloaded() *Plan {
	fresh := p.With(p.Filter, nil)
	for _, step := range p.Steps {
		own := *step
		own.sides, own.Sample = nil, nil
		fresh.Steps = append(fresh.Steps, &own)
	}
	return fresh
}
