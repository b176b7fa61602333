package estimate

import (
	"math"
	"slices"
)

// pool is a linear error over many groups of one sample, such as that of their
// total. Each group's share of the total refers to the one pool, and so costs no
// more than the group's own strata.
//
// Groups are disjoint, so the covariance of two needs no moments of its own. It is
// −Σ c·S_a·S_b over the strata, where S is a group's sum over the drawn rows and
// c = N²(1 − n/N) / (n²(n − 1)).
type pool struct {
	members []part // one for each group

	placeOf map[*Group]int
	strata  []stratumSum
	sumOf   map[int32]int // place in strata

	measured         bool
	half, guardShare float64
	guard, rounding  float64
	covariances      map[*pool]float64
	apportioned      float64
}

// stratumSum is Σ S over a pool's groups in one stratum, and that stratum's c.
type stratumSum struct {
	stratum     int32
	factor, sum float64
}

// pooled returns parts with the same sum: a few as they are, and more as one pool for each sample.
func pooled(parts []part) (few []part) {
	const most = 4
	if len(parts) <= most {
		return addParts(nil, parts)
	}
	pools := map[int]*pool{}
	take := func(member part) {
		p := pools[member.group.Sample]
		if p == nil {
			p = &pool{placeOf: map[*Group]int{}}
			pools[member.group.Sample], few = p, append(few, part{pool: p, weight: 1})
		}
		p.add(member)
	}
	var inner []part
	placeOf := map[*pool]int{}
	for _, p := range parts {
		if p.pool == nil {
			take(p)
		} else if place, known := placeOf[p.pool]; known {
			inner[place].add(p)
		} else {
			placeOf[p.pool], inner = len(inner), append(inner, p)
		}
	}
	for _, p := range inner {
		for _, member := range p.pool.members {
			member.weight, member.loose = member.weight*p.weight, member.loose || p.loose
			take(member)
		}
	}
	for i, p := range few {
		few[i].loose = !slices.ContainsFunc(p.pool.members, func(member part) bool { return member.weight != 0 && member.gradient != nil })
	}
	return few
}

func (p *pool) add(member part) {
	if place, known := p.placeOf[member.group]; known {
		p.members[place].add(member)
		return
	}
	p.placeOf[member.group], p.members = len(p.members), append(p.members, member)
}

// disjoint reports whether the covariances of a group with the others of its sample are known.
func (g *Group) disjoint() bool { return g.Strata != nil && g.Level.method == Guarded }

// sum returns a member's linear function of one stratum's sums.
func (p *part) sum(sums []float64) (sum float64) {
	for term, slope := range p.gradient {
		sum += slope * sums[term]
	}
	return p.weight * sum
}

func (d Draw) between() float64 {
	if !(d.unread() > 0) {
		return 0
	}
	scale, centring := d.factors()
	return scale * centring
}

// halfWidth bounds the pool's error. One unread row belongs to one group, so the
// guard is the largest of the groups', not their sum.
func (p *pool) halfWidth() (half, guardShare float64) {
	if p.measured {
		return p.half, p.guardShare
	}
	p.measured = true
	if first := p.members[0].group; first.disjoint() {
		p.index()
		p.half, p.guardShare = first.Level.guarded(max(p.covariance(p), 0)+p.rounding, p.guard)
		return p.half, p.guardShare
	}
	var all widths
	for i := range p.members {
		all.add(p.members[i].halfWidth())
	}
	p.half, p.guardShare = all.result()
	return p.half, p.guardShare
}

func (p *pool) index() {
	if p.sumOf != nil {
		return
	}
	p.sumOf = map[int32]int{}
	for i := range p.members {
		member := &p.members[i]
		if member.gradient == nil || member.weight == 0 {
			continue
		}
		x := Estimate{gradient: member.gradient}
		p.guard = max(p.guard, math.Abs(member.weight)*member.group.guard(x))
		p.rounding += member.weight * member.weight * member.group.rounding(x)
		member.group.Strata(func(stratum int32, d Draw, sums []float64) {
			place, known := p.sumOf[stratum]
			if !known {
				place = len(p.strata)
				p.sumOf[stratum], p.strata = place, append(p.strata, stratumSum{stratum: stratum, factor: d.between()})
			}
			p.strata[place].sum += member.sum(sums)
		})
	}
}

// covariance returns that of two pools' errors, at the cost of the smaller.
func (p *pool) covariance(q *pool) float64 {
	if len(q.members) < len(p.members) {
		p, q = q, p
	}
	total, known := p.covariances[q]
	if known {
		return total
	}
	p.index()
	q.index()
	for i := range p.members {
		a := &p.members[i]
		place, shared := q.placeOf[a.group]
		if !shared || a.gradient == nil || q.members[place].gradient == nil {
			continue
		}
		// A group's covariance with itself is known. What the last loop takes for it is given back.
		b := &q.members[place]
		total += a.weight * b.weight * a.group.covariance(a.gradient, b.gradient)
		a.group.Strata(func(_ int32, d Draw, sums []float64) { total += d.between() * a.sum(sums) * b.sum(sums) })
	}
	for _, s := range p.strata {
		if place, shared := q.sumOf[s.stratum]; shared {
			total -= s.factor * s.sum * q.strata[place].sum
		}
	}
	if p.covariances == nil {
		p.covariances = map[*pool]float64{}
	}
	p.covariances[q] = total
	return total
}

// sampleHalfWidth bounds the sum of some parts of one sample.
func sampleHalfWidth(parts []part) (half, guardShare float64) {
	own := &pool{placeOf: map[*Group]int{}}
	var pools []part
	var separate widths
	for _, p := range parts {
		if separate.add(p.halfWidth()); p.pool == nil {
			own.add(p)
		} else {
			pools = append(pools, p)
		}
	}
	shared := pools
	if len(own.members) > 0 {
		pools = append(pools, part{pool: own, weight: 1})
	}
	first := pools[0].pool.members[0].group
	if len(parts) == 1 || !first.disjoint() {
		return separate.result()
	}
	var variance, guard float64
	for _, p := range pools {
		for _, q := range pools {
			variance += p.weight * q.weight * p.pool.covariance(q.pool)
		}
		variance += p.weight * p.weight * p.pool.rounding
	}
	for _, p := range shared {
		guard += math.Abs(p.weight) * p.pool.guard
	}
	// A row of a group that has a part of its own moves that part and the pools at once.
	for _, member := range own.members {
		for _, p := range shared {
			if place, known := p.pool.placeOf[member.group]; known {
				pooled := p.pool.members[place]
				pooled.weight *= p.weight
				member.add(pooled)
			}
		}
		guard = max(guard, math.Abs(member.weight)*member.group.guard(Estimate{gradient: member.gradient}))
	}
	return first.Level.guarded(max(variance, 0), guard)
}
