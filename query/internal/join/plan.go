// Package join turns blocks of a query's first table, the driver, into filtered
// and joined rows. A query of one table is a join with no steps. It does not know
// what becomes of the rows.
package join

import (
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
	nullsMatch   []bool // for each key
	// Residual is the rest of the condition of a join that is not inner. After filters the joined rows.
	Residual, After []*expr.Node
	// Partner is the slot that receives the row's number in a sampled table.
	Partner int

	// sides holds the table's rows: all at once, or a ripple's increments.
	sides     []*side
	screening *screening
	band      *band
	Sample    *Sample // nil where the table is read whole
}

// Width returns the number of slots: the tables' columns, then each step's Partner.
func (p *Plan) Width() int { return len(p.Query.Types) + len(p.Query.Tables) - 1 }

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
	if !s.Table.Kind.Pairs() {
		return 1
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
		own.sides, own.Sample, own.screening, own.band = nil, nil, nil, nil
		fresh.Steps = append(fresh.Steps, &own)
	}
	return fresh
}

// With returns a plan with other conditions and steps.
func (p *Plan) With(filter []*expr.Node, steps []*Step) *Plan {
	return &Plan{Query: p.Query, Driver: p.Driver, Filter: filter, Steps: slices.Clip(steps)}
}
