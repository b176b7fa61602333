// Package tier decides which of a table's rows share a segment, so that segments
// stay few and a row is seldom rewritten. It knows only counts and days.
package tier

// worthMerging reports whether so many neighbours should be one segment, given
// their rows and those of the largest. A row is then rewritten once each time
// that the table grows sevenfold, or at worst threefold, where appends of very
// different sizes would otherwise pile up.
func worthMerging(segments int, rows, largest int64) bool {
	return segments >= 8 && rows >= 7*largest || segments >= 16 && rows >= 3*largest
}

// Merges divides a list of segments with these rows into runs of neighbours that
// should be one segment, and returns the length of each run.
func Merges(rows []int64) []int {
	var lengths []int
	var sums []int64
	for from := 0; from < len(rows); {
		length, merged := 1, rows[from]
		var sum, largest int64
		for i, n := range rows[from:] {
			sum, largest = sum+n, max(largest, n)
			if worthMerging(i+1, sum, largest) {
				length, merged = i+1, sum
			}
		}
		lengths, sums, from = append(lengths, length), append(sums, merged), from+length
	}
	if len(lengths) == len(rows) {
		return lengths
	}
	// The merged segments may complete a run of the next tier.
	outer := Merges(sums)
	for i, runs := range outer {
		outer[i] = 0
		for _, length := range lengths[:runs] {
			outer[i] += length
		}
		lengths = lengths[runs:]
	}
	return outer
}
