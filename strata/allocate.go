package strata

import (
	"math"
	"sort"
)

const (
	// A 5% mean of a skewed column takes about this many rows of a stratum.
	stratumNeed = 10_000
	// A stratum in an index costs no scan when its sample runs out, so its need counts for less.
	indexedNeedDivisor = 4
	// The uniform family serves filters and groups that no column set foresaw.
	uniformNeed = 1_000_000
	// Until its need is met, a family claims as if it needed at least this. So a
	// scarce budget serves modest needs in full, rather than none.
	modestNeed = 4_000_000
	// The budget is a cap and not a target: rows past these are seldom read.
	needMultiple = 32
	uniformLimit = 8_000_000
	// Drawing a family takes memory for each of its rows.
	familyLimit = 64_000_000
	// A variance needs two rows.
	leastStored = 2
)

// Least returns the rows that a family with strata of these sizes keeps under
// any budget.
func Least(sizes []int64) (rows int64) {
	for _, size := range sizes {
		rows += min(leastStored, size)
	}
	return rows
}

// Allocate shares a budget of rows among families, given the sizes of their
// strata, and returns how many rows each stratum keeps. The first family is the
// uniform one. Shares follow the square root of each family's need, and what one
// cannot use goes to the others. Only Least can take the total over the budget.
func Allocate(families [][]int64, budget int64) [][]int64 {
	return AllocateIndexed(families, make([]int64, len(families)), budget)
}

// AllocateIndexed is Allocate where each family has an Index of its strata up to a size.
func AllocateIndexed(families [][]int64, indexed []int64, budget int64) [][]int64 {
	claims := make([]claim, len(families))
	for f, sizes := range families {
		claims[f] = newClaim(sizes, f == 0, indexed[f])
	}
	low, high := 0.0, float64(familyLimit)
	for range 64 {
		level, rows := (low+high)/2, int64(0)
		for _, c := range claims {
			rows += c.share(level)
		}
		if rows <= budget {
			low = level
		} else {
			high = level
		}
	}
	stored := make([][]int64, len(families))
	for f, c := range claims {
		stored[f] = spread(families[f], c.total, c.share(low))
	}
	return stored
}

// claim is what a family asks of the budget.
type claim struct {
	total, need, least, most int64
}

func newClaim(sizes []int64, uniform bool, indexed int64) claim {
	var total, need, indexedNeed int64
	for _, size := range sizes {
		total += size
		if size <= indexed {
			indexedNeed += min(size, stratumNeed)
		} else {
			need += min(size, stratumNeed)
		}
	}
	most := min(total, needMultiple*(need+indexedNeed), familyLimit)
	need += indexedNeed / indexedNeedDivisor
	if uniform {
		need, most = min(total, uniformNeed), min(total, uniformLimit)
	}
	return claim{total: total, need: need, least: Least(sizes), most: most}
}

func (c claim) share(level float64) int64 {
	rows := max(int64(level*math.Sqrt(float64(c.need))), min(c.need, int64(level*math.Sqrt(modestNeed))))
	return max(c.least, min(c.most, rows))
}

// spread gives a family's strata the greatest floor that its rows pay for.
func spread(sizes []int64, total, rows int64) []int64 {
	stored := make([]int64, len(sizes))
	fill := func(floor int64) (sum int64) {
		for h, size := range sizes {
			stored[h] = max(min(leastStored, size), quota(floor, size, total, len(sizes)))
			sum += stored[h]
		}
		return sum
	}
	fill(int64(sort.Search(int(rows), func(floor int) bool { return fill(int64(floor)+1) > rows })))
	return stored
}
