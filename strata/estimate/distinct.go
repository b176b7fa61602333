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
