package estimate

import (
	"cmp"
	"math"
	"slices"
)

// Group is one group's evidence, placed among the other groups of a statement.
// Estimates that it has attached can be combined with theirs, by any Evidence.
type Group struct {
	Evidence
	// Sample numbers the drawn rows that the group has a part of. The errors of two
	// samples may go together in any way, so their half-widths add up.
	Sample int
	// Slice is the caller's number for the strata that hold the group.
	Slice int
	// Strata visits the group's sums of terms in each stratum that has shown it. It
	// is nil where one draw can bring rows to several groups; half-widths then add up too.
	Strata func(visit func(stratum int32, d Draw, sums []float64))
}

// part is weight times a linear error: that of one group's totals, or of a pool.
type part struct {
	group    *Group
	gradient []float64
	pool     *pool
	weight   float64
	// loose says that the estimate's slack rests on the group or pool too.
	loose bool
}

// Attach returns an estimate of the group's own that stays tied to it. It is valid until the evidence changes.
func (g *Group) Attach(x Estimate) Estimate {
	x.parts, x.gradient = []part{{group: g, gradient: x.gradient, weight: 1, loose: x.gradient == nil}}, nil
	return x
}

// RestingOn returns x, whose slack was found from the intervals of other estimates.
func (x Estimate) RestingOn(others ...Estimate) Estimate {
	var loose []part
	for _, other := range others {
		for _, p := range other.parts {
			loose = append(loose, part{group: p.group, pool: p.pool, loose: true})
		}
	}
	x.parts = addParts(x.parts, pooled(loose))
	return x
}

// Sum adds up many estimates.
func Sum(terms []Estimate) (sum Estimate) {
	for _, x := range terms {
		sum.Value, sum.below, sum.above = sum.Value+x.Value, sum.below+x.below, sum.above+x.above
		sum.parts = append(sum.parts, x.parts...)
	}
	sum.parts = pooled(sum.parts)
	return sum
}

func scaleParts(parts []part, factor float64) []part {
	parts = slices.Clone(parts)
	for i := range parts {
		parts[i].weight *= factor
	}
	return parts
}

// addParts keeps one part for each group and each pool.
func addParts(x, y []part) []part {
	if len(y) == 0 {
		return x
	}
	sum := slices.Clone(x)
	for _, p := range y {
		if i := slices.IndexFunc(sum, func(q part) bool { return q.group == p.group && q.pool == p.pool }); i >= 0 {
			sum[i].add(p)
		} else {
			sum = append(sum, p)
		}
	}
	return sum
}

func (p *part) add(other part) {
	if p.loose = p.loose || other.loose; p.pool != nil {
		p.weight += other.weight
	} else {
		p.gradient, p.weight = combine(p.weight, p.gradient, other.weight, other.gradient), 1
	}
}

func (p *part) sample() int {
	if p.pool != nil {
		return p.pool.members[0].group.Sample
	}
	return p.group.Sample
}

// halfWidth bounds the part's error by itself.
func (p *part) halfWidth() (half, guardShare float64) {
	switch {
	case p.weight == 0:
	case p.pool != nil:
		half, guardShare = p.pool.halfWidth()
	default:
		half, guardShare = p.group.halfWidth(Estimate{gradient: p.gradient})
	}
	return math.Abs(p.weight) * half, guardShare
}

// widths adds up half-widths, which bounds a sum of errors however they go together.
type widths struct{ half, guard float64 }

func (w *widths) add(half, guardShare float64) {
	w.half, w.guard = w.half+half, w.guard+half*guardShare
}

func (w widths) result() (half, guardShare float64) {
	if !(w.guard > 0) || math.IsInf(w.half, 0) {
		return w.half, 0
	}
	return w.half, w.guard / w.half
}

// jointHalfWidth bounds the sum of some parts' errors.
func jointHalfWidth(parts []part) (half, guardShare float64) {
	if len(parts) == 1 {
		return parts[0].halfWidth()
	}
	parts = slices.DeleteFunc(slices.Clone(parts), func(p part) bool { return p.weight == 0 || p.pool == nil && p.gradient == nil })
	slices.SortStableFunc(parts, func(a, b part) int { return cmp.Compare(a.sample(), b.sample()) })
	var all widths
	for len(parts) > 0 {
		same := 1
		for same < len(parts) && parts[same].sample() == parts[0].sample() {
			same++
		}
		all.add(sampleHalfWidth(parts[:same]))
		parts = parts[same:]
	}
	return all.result()
}

// Apportion says which groups must be known better, and by what factor, for an
// estimate's interval to narrow by the factor miss. The widest parts give way first.
// A pool that many estimates share is gone through again only for a greater factor.
func (x Estimate) Apportion(miss float64, visit func(g *Group, miss float64)) {
	apportion(x.parts, miss, visit)
}

func apportion(parts []part, miss float64, visit func(*Group, float64)) {
	const worthRepeating = 1.1
	var halves []float64
	for i := 0; len(parts) > 1 && i < len(parts); i++ {
		half, _ := parts[i].halfWidth()
		halves = append(halves, half)
	}
	level := waterLevel(halves, miss)
	for i, p := range parts {
		own := miss
		if !p.loose && level > 0 && level < math.Inf(1) {
			own = halves[i] / level
		}
		switch {
		case own <= 1:
		case p.pool == nil:
			visit(p.group, own)
		case own > worthRepeating*p.pool.apportioned:
			p.pool.apportioned = own
			apportion(p.pool.members, own, visit)
		}
	}
}

// waterLevel returns the width to which the widest of some independent errors must
// be cut for their sum to narrow by a factor.
func waterLevel(halves []float64, factor float64) float64 {
	var allowed float64
	for _, half := range halves {
		allowed += (half / factor) * (half / factor)
	}
	halves = slices.Clone(halves)
	slices.Sort(halves)
	for i, half := range halves {
		if level := math.Sqrt(allowed / float64(len(halves)-i)); level <= half {
			return level
		}
		allowed -= half * half
	}
	return 0
}
