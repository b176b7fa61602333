package strata

import "math/bits"

const (
	// The first bucket holds enough rows for a first look, in few pieces.
	firstBucketRows  = 1024
	firstStratumRows = 32
	// Large strata keep more than the floor, for queries that group by less than
	// the column set. They share out a floor for each of the first 32 strata, or for
	// every eighth: a family of many strata needs most of its rows for its floors.
	proportionalFloors, strataPerFloor = 32, 8
)

// quota returns how many rows a stratum keeps where each of the family's strata
// may keep floor rows: min(N_h, max(floor, floor·P·N_h/N)), with
// P = max(min(H, 32), H/8). Stored files depend on it, so it uses integers only.
func quota(floor, size, total int64, strata int) int64 {
	if floor >= size {
		return size
	}
	high, low := bits.Mul64(uint64(floor)*uint64(max(min(strata, proportionalFloors), strata/strataPerFloor)), uint64(size))
	share, _ := bits.Div64(high, low, uint64(total))
	return min(size, max(floor, int64(share)))
}

// Layout places a family's rows in its file. A bucket is a prefix of every
// stratum in key order, about twice as long as the bucket before. The file
// holds what each bucket adds, bucket by bucket and then stratum by stratum.
type Layout struct {
	// starts[b][h] is the first row that bucket b adds to stratum h.
	starts [][]int64
}

// NewLayout lays out strata with these numbers of rows in the table and in the
// sample, where 0 ≤ stored[h] ≤ sizes[h].
func NewLayout(sizes, stored []int64) *Layout {
	var total, rows, next int64
	for h, size := range sizes {
		total += size
		rows += stored[h]
	}
	layout := new(Layout)
	placed := make([]int64, len(sizes))
	for floor := int64(max(firstStratumRows, firstBucketRows/max(1, len(sizes)))); next < rows; floor *= 2 {
		starts := make([]int64, len(sizes)+1)
		for h, size := range sizes {
			starts[h] = next
			n := min(stored[h], quota(floor, size, total, len(sizes)))
			next += n - placed[h]
			placed[h] = n
		}
		starts[len(sizes)] = next
		layout.starts = append(layout.starts, starts)
	}
	return layout
}

// Buckets returns the number of buckets.
func (l *Layout) Buckets() int { return len(l.starts) }

// Rows returns the size of a bucket, the smaller ones within it included.
func (l *Layout) Rows(bucket int) int64 { return l.starts[bucket][len(l.starts[bucket])-1] }

// Increment returns the rows [from, to) of the file that a bucket adds to a stratum.
func (l *Layout) Increment(bucket, stratum int) (from, to int64) {
	return l.starts[bucket][stratum], l.starts[bucket][stratum+1]
}
