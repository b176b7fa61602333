package join

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
)

// DriverColumns returns the columns of a stored driver that a pipeline for the needed slots may load.
func (p *Plan) DriverColumns(needs []int) (columns []int) {
	slots := expr.Slots(slices.Clone(needs), p.Filter)
	for _, step := range p.Steps {
		slots = expr.Slots(slots, slices.Concat(step.Probe, step.Residual, step.After))
	}
	for _, slot := range slots {
		if p.Driver.Has(slot) {
			columns = append(columns, slot-p.Driver.Offset)
		}
	}
	return columns
}
