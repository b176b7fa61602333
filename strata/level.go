package strata

import "math"

// AtLevel returns how many rows each stratum of one family keeps at a level.
// Allocate gives all families the highest level that the budget pays for.
func AtLevel(sizes []int64, uniform bool, level float64) []int64 {
	c := newClaim(sizes, uniform, 0)
	return spread(sizes, c.total, c.share(level))
}

// FullLevel returns a level at which no family of a table with so many rows would take more.
func FullLevel(rows int64) float64 { return needMultiple * math.Sqrt(float64(rows)) }
