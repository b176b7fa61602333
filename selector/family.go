package selector

import "math"

const (
	// Over a query's looks, a stratum costs about as much as reading this many rows.
	stratumCost = 200
	// A family that names the groups gives way only to one that skips this many times more rows.
	selectiveEnough = 8
)

// Slice is the strata of a family that agree on the grouping keys it covers.
type Slice struct{ Size, Stored int64 }

// Candidate is a family, cut down to the strata that a query's filter leaves.
type Candidate struct {
	Strata int
	Keys   int // grouping keys that its column set covers
	Slices []Slice
	// Gain, where above 1, is the factor of rows that it saves by reading its strata at unequal rates.
	Gain float64
}

func (c Candidate) size() (rows, smallest float64) {
	smallest = math.Inf(1)
	for _, slice := range c.Slices {
		rows += float64(slice.Size)
		smallest = min(smallest, float64(slice.Size))
	}
	return rows, smallest
}

// Choice is the family to read, and why.
type Choice struct {
	Index  int
	Costs  []float64 // predicted rows, for each candidate
	reason reason
}

type reason uint8

const (
	cheapest reason = iota
	namesGroups
)

// Reason explains the choice.
func (c Choice) Reason() string {
	if c.reason == namesGroups {
		return "its strata name the groups, so none is lost unseen"
	}
	return "the statistics suggest that it costs least"
}

// Choose picks a family, given how many matching rows a group is likely to need
// and what an exact scan costs. The candidate with the fewest rows bounds the
// rows that match; the one with the most keys shows how small a group can be.
func Choose(candidates []Candidate, need, exactCost float64) Choice {
	matching, finest := math.Inf(1), candidates[0]
	for _, c := range candidates {
		rows, _ := c.size()
		matching = min(matching, rows)
		if c.Keys > finest.Keys {
			finest = c
		}
	}
	finestRows, finestSmallest := finest.size()
	choice := Choice{Index: -1, Costs: make([]float64, len(candidates))}
	for i, c := range candidates {
		rows, _ := c.size()
		each := need * rows / max(matching, 1) / max(c.Gain, 1)
		if c.Keys < finest.Keys {
			each *= max(1, finestRows/finestSmallest/float64(len(c.Slices)))
		}
		choice.Costs[i] = c.cost(each, exactCost)
		if c.Keys < finest.Keys && rows*selectiveEnough > finestRows {
			continue
		}
		if choice.Index < 0 || choice.Costs[i] < choice.Costs[choice.Index] {
			choice.Index = i
		}
	}
	for _, cost := range choice.Costs {
		if cost < choice.Costs[choice.Index] {
			choice.reason = namesGroups
		}
	}
	return choice
}

// cost predicts the rows read where each slice needs this many. The need is a
// guess, so a share of the exact scan is charged as a slice comes near running out.
func (c Candidate) cost(each, exactCost float64) float64 {
	cost, risk := float64(c.Strata*stratumCost), 0.0
	for _, slice := range c.Slices {
		cost += min(each, float64(slice.Size))
		if slice.Stored < slice.Size {
			spare := float64(slice.Stored) / each
			risk = max(risk, 1/(1+spare*spare*spare))
		}
	}
	return cost + risk*exactCost
}

// Column describes the values that an aggregate takes from sampled rows.
type Column struct {
	Mean, Deviation float64
	Reach           float64 // the most that one value can add
}

// Need predicts the matching rows at which a cell over the column meets the
// goal, by solving z²(σ²/n + z²R²/n²) = bound² for n.
func (g Goal) Need(c Column, z float64) float64 {
	bound := max(g.Relative*math.Abs(c.Mean), g.Absolute)
	if bound == 0 {
		bound = max(c.Deviation, math.SmallestNonzeroFloat64) / 100
	}
	spread, guard := z*c.Deviation/bound, z*z*c.Reach/bound
	return (spread*spread + math.Hypot(spread*spread, 2*guard)) / 2
}
