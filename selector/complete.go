package selector

import "math"

// CompletionRows returns what computing a few groups exactly may cost in all, where the exact scan reads so many rows.
func CompletionRows(scan int64) int64 { return scan / 2 }

// EarlyCompletionRows returns what it may cost while a sample, of which so many rows are read, could still grow.
func EarlyCompletionRows(read int64) int64 { return blindGrowth * read }

// Telling reports whether enough of the stored rows are read to say which groups all of them would leave short.
func (o Observation) Telling() bool {
	const leastPart = 64
	return o.Read*leastPart >= o.Stored
}

// OutOfReach reports whether the gap is likely to stay open even with all the stored rows.
func (o Observation) OutOfReach() bool {
	return !o.Gap.Met() && (o.Read >= o.Stored || math.IsInf(o.Gap.Miss, 1) || o.Gap.Miss*o.Shrinkage(float64(o.Stored)) > 1)
}
