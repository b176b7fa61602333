package estimate

import "math"

// Distinct estimates a number of distinct values, each of which was drawn independently
// with a chance of share. Of the drawn ones, seen surely count, and undecided more may.
//
// The drawn values that count are binomial. The ends are those of Wilson's score interval,
// with a whole value as the correction for continuity: the lower as if no undecided value
// counted, and the upper as if all did.
func (l Level) Distinct(seen, undecided, share float64) Interval {
	if share >= 1 {
		return Interval{Value: seen, Low: seen, High: seen + undecided}
	}
	spread := l.z * l.z * (1 - share)
	end := func(drawn, sign float64) float64 {
		return (drawn + spread/2 + sign*math.Sqrt(spread*(drawn+spread/4))) / share
	}
	return Interval{Value: math.Round(seen / share), Low: max(end(max(seen-1, 0), -1), seen), High: end(seen+undecided+1, 1)}
}

// Normal returns an estimate with these ends, of a group that shares its sample with no other kind of estimate.
// The shorter side is a normal error, which more rows narrow and arithmetic carries. The rest is slack.
func (l Level) Normal(ends Interval, sample, slice int) Estimate {
	half := min(ends.Value-ends.Low, ends.High-ends.Value)
	g := &Group{Sample: sample, Slice: slice, Evidence: Evidence{Totals: NewTotals(2, []Product{{}}), Level: l}}
	// Any guard says that rows are unread, and without Spans it adds nothing.
	g.Sums[0], g.covariances[0], g.Exposure.Guard = ends.Value, (half/l.spreadZ)*(half/l.spreadZ), 1
	x := g.Count(0)
	x.below, x.above = ends.Value-ends.Low-half, ends.High-ends.Value-half
	if half == 0 {
		x.gradient = nil
	}
	return g.Attach(x)
}
