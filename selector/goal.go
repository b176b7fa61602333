// Package selector decides what a query reads: which family, how many outliers,
// and after each look whether to accept, read on or go exact. Its functions are
// pure. It never reads or executes anything.
package selector

import (
	"math"

	"github.com/glimpse/glimpse/strata/estimate"
)

// Goal is an error bound, met by either part. The zero Goal takes any bounded interval.
type Goal struct{ Relative, Absolute float64 }

// Gap says how far a cell is from its goal.
type Gap struct {
	// Miss is the factor by which the interval must shrink: at most 1 once the
	// goal is met, and infinite where the sample gives nothing to predict from.
	Miss float64
	// Least is the smallest Miss that any likely truth would give.
	Least      float64
	guardShare float64
}

// Met reports whether the goal is met.
func (g Gap) Met() bool { return g.Miss <= 1 }

// Vague reports whether so few rows have matched that the gap says little of the rows that would close it.
func (g Gap) Vague() bool { return !g.Met() && g.Miss > 1.5*g.Least }

// Worse returns the gap that takes more rows to close.
func (g Gap) Worse(other Gap) Gap {
	if other.Miss > g.Miss {
		g, other = other, g
	}
	g.Least = max(g.Least, other.Least)
	return g
}

// Gap measures an interval. The goal is met where the estimate is within the
// bound of every truth in the interval, so an interval that holds keeps the bound.
func (g Goal) Gap(cell estimate.Interval) Gap {
	below, above := cell.Value-cell.Low, cell.High-cell.Value
	radius := max(below, above)
	switch {
	case math.IsNaN(radius) || math.IsInf(radius, 0):
		return Gap{Miss: math.Inf(1)}
	case radius == 0 || g == Goal{}:
		return Gap{}
	}
	size := math.Abs(cell.Value)
	if cell.Value < 0 {
		below, above = above, below
	}
	miss := max(below/max(g.Absolute, size*g.Relative/(1+g.Relative)), above/max(g.Absolute, size*g.Relative/max(1-g.Relative, 0)))
	if math.IsNaN(miss) {
		miss = math.Inf(1)
	}
	// The guard allows for what is possible. What is likely is far less, once some rows have been seen.
	likely := radius
	if size > 0 {
		likely = min(radius, radius*math.Sqrt(1-cell.GuardShare)+3*size)
	}
	least := min(below, above) / max(g.Absolute, (size+likely)*g.Relative)
	return Gap{Miss: miss, Least: least, guardShare: cell.GuardShare}
}
