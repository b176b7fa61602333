package analyze

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// Each column is sketched whole and at 10% of its blocks, with new values and blocks in each trial.
func TestDistinctCountsBySimulation(t *testing.T) {
	const rows, blockRows, trials = 200_000, 500, 20
	columns := []struct {
		name  string
		value func(random *rand.Rand, row int) int
		// most is the mean error allowed at 10%, and 0 where no estimate can be near.
		most float64
	}{
		{"unique", func(_ *rand.Rand, row int) int { return row }, 0.03},
		{"even", func(r *rand.Rand, _ int) int { return r.IntN(40_000) }, 0.15},
		{"power law", func(r *rand.Rand, _ int) int { return int(math.Pow(1e6, r.Float64())) }, 0.15},
		{"sorted in short runs", func(_ *rand.Rand, row int) int { return row / 5 }, 0.03},
		{"sorted in runs of blocks", func(_ *rand.Rand, row int) int { return row / 1300 }, 0.5},
		{"half unique", func(r *rand.Rand, row int) int { return max(row*r.IntN(2), r.IntN(10)) }, 0.05},
		{"a burst of new values", func(r *rand.Rand, row int) int { return r.IntN(10) + row*max(0, 1-row/(20*blockRows)) }, 0},
	}
	block := expr.Rows(0, blockRows)
	for _, c := range columns {
		random := rand.New(rand.NewPCG(1, 1))
		values, truth := make([]int64, rows), map[int]bool{}
		for row := range values {
			value := c.value(random, row)
			values[row], truth[value] = int64(value), true
		}
		for _, blocks := range []int{rows / blockRows, rows / blockRows / 10} {
			var misses, errors float64
			for range trials {
				sketched, shift := counter{sketch: newSketch(column.Int)}, random.Int64N(1<<60)
				if blocks*blockRows < rows {
					sketched.capacity = sampleCapacity
				}
				for unit, b := range random.Perm(rows / blockRows)[:blocks] {
					v := &column.Vector{Type: column.Int, Ints: make([]int64, blockRows)}
					for i := range v.Ints {
						v.Ints[i] = values[b*blockRows+i] + shift
					}
					sketched.add(v, block, int32(unit+1))
				}
				w := whole{sketch: newSketch(column.Int)}
				w.add(part{sketched.sketch, draw{rows: int64(blocks * blockRows), unitRows: blockRows}}, rows)
				value, low, high := w.distinct(rows)
				want := float64(len(truth))
				if errors += math.Abs(value/want-1) / trials; want < low || want > high {
					misses++
				}
			}
			most := c.most
			if blocks*blockRows == rows {
				most = 0.015 // the mean absolute error of a normal with σ = 1.1% is 0.9%, ± 0.15% over these trials
			}
			// Five or more misses of 20 at 95% have a chance of 0.3%.
			if misses >= 5 || most > 0 && errors > most {
				t.Errorf("%s, %d blocks: %g misses and a mean error of %.3f", c.name, blocks, misses, errors)
			}
			t.Logf("%s, %d blocks: %g misses and a mean error of %.3f", c.name, blocks, misses, errors)
		}
	}
}

func TestOneRareValueStandsForFewOthers(t *testing.T) {
	if got := Unseen(1, 0, 0, 9); got > 1 {
		t.Errorf("%g missed", got)
	}
}

// Where every value has m rows, the expected counts give the exact number missed.
func TestUnseenIsExactForEqualFrequencies(t *testing.T) {
	const values, share = 1e6, 0.1
	for _, m := range []float64{1, 2, 3, 10, 40} {
		missed := values * math.Pow(1-share, m)
		odds := (1 - share) / share
		f1 := missed * m / odds
		f2 := f1 * (m - 1) / 2 / odds
		if got := Unseen(f1, f2, f2*(m-2)/3/odds, odds); math.Abs(got/missed-1) > odds/f1 { // the correction for few pairs
			t.Errorf("%g rows a value: %g missed, want %g", m, got, missed)
		}
	}
}
