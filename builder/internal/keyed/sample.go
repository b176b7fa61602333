package keyed

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/glimpse/glimpse/strata"
)

// Sample is the values whose hash is at most Through, in the order of their hashes.
type Sample struct {
	Through int64
	// Hashes and Counts have each value's hash and its number of rows.
	Hashes, Counts []int64
	// Positions has the rows of each value in turn, or as many random ones as the cap allows.
	Positions []int64
}

type hashedRow struct{ hash, position int64 }

// reservoir holds a uniform sample of one value's rows.
type reservoir struct {
	count     int64
	positions []int64
}

func (r *reservoir) offer(position, limit int64, random uint64) {
	if r.count++; r.count <= limit {
		r.positions = append(r.positions, position)
	} else if place := int64(random % uint64(r.count)); place < limit {
		r.positions[place] = position
	}
}

// Sample takes values by rising hash, with at most perValue rows of each, for as long as they fit in so many rows.
func (c *Census) Sample(ctx context.Context, rows, perValue int64) (*Sample, error) {
	// A bin gives at least this many rows, so no value past the last bin can fit.
	last, least := int64(-1), int64(0)
	for last+1 < int64(len(c.bins)) && least <= rows {
		last++
		least += min(c.bins[last], perValue)
	}
	found, crowded := make([]hashedRow, 0, least), map[int64]*reservoir{}
	err := c.each(ctx, func(start int64, hashes []int64) {
		for i, hash := range hashes {
			switch bin, position := hash>>c.shift, start+int64(i); {
			case hash == nullHash || bin > last:
			case c.bins[bin] <= perValue:
				found = append(found, hashedRow{hash, position})
			default:
				if crowded[hash] == nil {
					crowded[hash] = new(reservoir)
				}
				crowded[hash].offer(position, perValue, strata.Key(uint64(hash), position))
			}
		}
	})
	for hash, r := range crowded {
		for _, position := range r.positions {
			found = append(found, hashedRow{hash, position})
		}
	}
	slices.SortFunc(found, func(a, b hashedRow) int {
		return cmp.Or(cmp.Compare(a.hash, b.hash), cmp.Compare(a.position, b.position))
	})
	s := &Sample{Through: math.MaxInt64}
	for from, to := 0, 0; from < len(found); from = to {
		hash := found[from].hash
		for to < len(found) && found[to].hash == hash {
			to++
		}
		if int64(to) > rows {
			s.Through = hash - 1
			break
		}
		count := int64(to - from)
		if r := crowded[hash]; r != nil {
			count = r.count
		}
		s.Hashes, s.Counts = append(s.Hashes, hash), append(s.Counts, count)
		for _, row := range found[from:to] {
			s.Positions = append(s.Positions, row.position)
		}
	}
	return s, err
}
