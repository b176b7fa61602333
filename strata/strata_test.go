package strata

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func sum(values []int64) (total int64) {
	for _, v := range values {
		total += v
	}
	return total
}

// split divides rows among at most n strata of very unequal size.
func split(r *rand.Rand, rows int64, n int) (sizes []int64) {
	for ; n > 1 && rows > 1; n-- {
		size := 1 + int64(float64(rows-2)*math.Pow(r.Float64(), 12))
		sizes, rows = append(sizes, size), rows-size
	}
	return append(sizes, rows)
}

func TestKeysAreStable(t *testing.T) {
	// The first outputs of SplitMix64 from a state of zero.
	for position, want := range []uint64{0xe220a8397b1dcdaf, 0x6e789e6aa1b965f4, 0x06c45d188009454f} {
		if got := Key(0, int64(position)); got != want {
			t.Errorf("Key(0, %d) = %#x, want %#x", position, got, want)
		}
	}
}

func TestSeedsGiveIndependentSamples(t *testing.T) {
	seeds := []uint64{Seed(1), Seed(2), Seed(1, ""), Seed(1, "ab", "c"), Seed(1, "a", "bc"), Seed(1, "abc"), Seed(1, "t", "1", ""), Seed(1, "t", "2", "")}
	const rows, tenth = 100_000, math.MaxUint64 / 10
	for i, a := range seeds {
		for _, b := range seeds[:i] {
			both := 0.0
			for position := range int64(rows) {
				if Key(a, position) < tenth && Key(b, position) < tenth {
					both++
				}
			}
			if want := rows / 100.0; math.Abs(both-want) > 5*math.Sqrt(want) {
				t.Errorf("10%% samples of seeds %#x and %#x share %v rows, want about %v", a, b, both, want)
			}
		}
	}
}

func TestLayoutPlacesEveryRowOnce(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		sizes := split(r, 1+r.Int64N(1<<r.IntN(40)), 1+r.IntN(80))
		stored := make([]int64, len(sizes))
		for h, size := range sizes {
			stored[h] = r.Int64N(size + 1)
		}
		layout, placed, next := NewLayout(sizes, stored), make([]int64, len(sizes)), int64(0)
		for bucket := range layout.Buckets() {
			for h := range sizes {
				from, to := layout.Increment(bucket, h)
				if from != next || to < from {
					t.Fatalf("bucket %d, stratum %d is [%d, %d) after row %d", bucket, h, from, to, next)
				}
				placed[h], next = placed[h]+to-from, to
				if placed[h] < min(stored[h], firstStratumRows) {
					t.Fatalf("bucket %d has %d of the %d rows of stratum %d", bucket, placed[h], stored[h], h)
				}
			}
			if layout.Rows(bucket) != next {
				t.Fatalf("bucket %d claims %d rows and has %d", bucket, layout.Rows(bucket), next)
			}
		}
		if !slices.Equal(placed, stored) {
			t.Fatalf("placed %v of %v", placed, stored)
		}
	}
}

func TestAllocationStaysWithinBounds(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		rows := 1 + r.Int64N(1<<r.IntN(44))
		families, least := [][]int64{{rows}}, min(2, rows)
		for range r.IntN(4) {
			families = append(families, split(r, rows, 1+r.IntN(200)))
			least += Least(families[len(families)-1])
		}
		budget := r.Int64N(1 << r.IntN(30))
		stored, richer, total := Allocate(families, budget), Allocate(families, 2*budget), int64(0)
		for f, sizes := range families {
			total += sum(stored[f])
			for h, size := range sizes {
				if n := stored[f][h]; n < min(2, size) || n > size || n > richer[f][h] {
					t.Fatalf("a stratum of %d keeps %d rows, and %d with twice the budget", size, n, richer[f][h])
				}
			}
		}
		if total > max(budget, least) {
			t.Fatalf("%d rows for a budget of %d", total, budget)
		}
	}
}

func TestAllocationFollowsNeed(t *testing.T) {
	const rows = 100_000_000
	families := [][]int64{{rows}, slices.Repeat([]int64{rows / 4}, 4), slices.Repeat([]int64{rows / 400}, 400)}
	for _, c := range []struct {
		name   string
		budget int64
		want   []int64
	}{
		{"a scarce budget is split equally", 90_000, []int64{30_000, 30_000, 30_000}},
		{"a modest need is met first", 340_000, []int64{150_000, 40_000, 150_000}},
		{"shares follow the root of the need", 6_400_000, []int64{2_000_000, 400_000, 4_000_000}},
		{"what one family cannot use goes to the rest", 22_280_000, []int64{7_000_000, 1_280_000, 14_000_000}},
		{"the budget is no target", 3 * rows, []int64{uniformLimit, 1_280_000, familyLimit}},
	} {
		for f, stored := range Allocate(families, c.budget) {
			if got := sum(stored); got > c.want[f] || got < c.want[f]-int64(len(stored)) {
				t.Errorf("%s: family %d has %d rows, want %d", c.name, f, got, c.want[f])
			}
		}
	}
}

func TestSmallTablesAreHeldWhole(t *testing.T) {
	families := [][]int64{{1000}, {1, 2, 997}}
	if got := Allocate(families, 2000); !slices.EqualFunc(got, families, slices.Equal) {
		t.Errorf("stored %v of %v", got, families)
	}
}
