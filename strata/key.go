// Package strata decides which rows a family keeps and where they lie: random
// keys, the sharing of a budget, and nested bucket sizes. It does no I/O.
package strata

// Key returns the random key of the row at a position. It never depends on the
// row's content, which would draw duplicates together. The function is the
// SplitMix64 generator, so distinct positions have distinct keys.
func Key(seed uint64, position int64) uint64 {
	x := seed + (uint64(position)+1)*0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}

// Seed derives an independent seed for what the labels name. Two tables or
// families with the same keys would be sampled together, which biases a join.
func Seed(seed uint64, labels ...string) uint64 {
	for _, label := range labels {
		seed = Key(seed, int64(len(label)))
		for _, b := range []byte(label) {
			seed = Key(seed, int64(b))
		}
	}
	return seed
}
