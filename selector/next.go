package selector

import "math"

const (
	// Every look is a chance to stop on a lucky interval, so steps are not tiny;
	// a prediction from few matching rows is noisy, so they are not huge.
	leastGrowth, mostGrowth, blindGrowth = 1.1, 12, 6
	// A look costs about as much as this many rows. Reading so far past a prediction is cheaper than another.
	lookRows = 300
	// A prediction that reaches past this growth may be off by a share of itself, which
	// is worth one more look once that share is many rows.
	farGrowth, farError = 3, 0.12
	// A prediction must pass the family's rows by this factor before reading stops early.
	hopeless = 2
)

// Observation is a look at strata that hold the same groups.
type Observation struct {
	Gap                Gap // of the worst cell
	Read, Stored, Size int64
}

// Action is what to do after a look.
type Action uint8

const (
	Accept Action = iota
	ReadOn
	// GoExact means that no bucket is likely to meet the goal.
	GoExact
)

// Next decides on strata that hold the same groups, and with ReadOn says how many
// of their rows to have read. A patient caller has no exact answer to turn to.
func Next(o Observation, patient bool) (Action, int64) {
	if o.Gap.Met() {
		return Accept, o.Read
	}
	if o.Read >= o.Stored {
		return GoExact, o.Read
	}
	read := float64(o.Read)
	if !patient && o.Hopeless() {
		return GoExact, o.Read
	}
	target := read * blindGrowth
	if !math.IsInf(o.Gap.Miss, 1) {
		target = min(max(aim(read, o.rowsFor(o.Gap.Miss)), read*leastGrowth), read*mostGrowth)
	}
	return ReadOn, min(o.Stored, int64(target)+1)
}

// aim returns the rows to have read next, given those predicted to meet the goal.
func aim(read, predicted float64) float64 {
	if predicted > farGrowth*read && farError*predicted > 4*lookRows {
		return (1 - farError) * predicted
	}
	return min(1.08*predicted, 1.02*predicted+lookRows)
}

// Growth predicts the factor by which the rows must grow for the goal to be met.
func (o Observation) Growth() float64 { return o.rowsFor(o.Gap.Miss) / float64(o.Read) }

// Hopeless reports whether any likely truth would need far more than the stored rows.
func (o Observation) Hopeless() bool {
	return o.Stored < o.Size && o.rowsFor(o.Gap.Least) > min(hopeless*float64(o.Stored), float64(o.Size+o.Stored)/2)
}

// rowsFor predicts the rows at which the interval is narrower by a factor.
func (o Observation) rowsFor(factor float64) float64 {
	if factor <= 1 {
		return float64(o.Read)
	}
	low, high := float64(o.Read), float64(o.Size)
	for high > low*1.02 {
		if middle := math.Sqrt(low * high); o.Shrinkage(middle)*factor > 1 {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// Shrinkage predicts the width of the interval after this many rows, as a share
// of its width now. Variance falls as (1 − f)/n and the guard as (1 − f)/n².
func (o Observation) Shrinkage(rows float64) float64 {
	if rows >= float64(o.Size) {
		return 0
	}
	ratio := float64(o.Read) / rows
	unread := (float64(o.Size) - rows) / float64(o.Size-o.Read)
	return math.Sqrt(unread * ratio * (1 - o.Gap.guardShare + o.Gap.guardShare*ratio))
}

// Affordable returns by how much a sample may grow in the time left, from what
// its rows have cost so far. It returns 0 where a step is not worth starting.
func Affordable(spent, left float64) float64 {
	// Half of the time left is kept back: rows not yet cached cost more.
	growth := min(1+left/spent/2, 4)
	if growth < 1.05 {
		return 0
	}
	return growth
}
