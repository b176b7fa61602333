package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

func rangesOf(slots []*column.Vector) []Range {
	ranges := make([]Range, len(slots))
	for slot, v := range slots {
		ranges[slot] = none
		for row := range v.Len() {
			value := v.Value(row)
			ranges[slot] = ranges[slot].union(valueRange(&value))
		}
	}
	return ranges
}

func covers(r Range, v column.Value) bool {
	switch {
	case v.Null || r == unknown:
		return true
	case v.Type == column.Float || v.Type.IsDecimal():
		return r.holds(v.Number())
	}
	// Compared as integers, since the value's float may be rounded into the range.
	return r.holds(float64(v.Int)) && (!fitsInt(r.Low) || int64(r.Low) <= v.Int) && (!fitsInt(r.High) || v.Int <= int64(r.High))
}

func TestRangeNarrowAndRejectsAreSound(t *testing.T) {
	random := rand.New(rand.NewPCG(9, 10))
	var blocks [][]*column.Vector
	for i := range 600 {
		blocks = append(blocks, randomRows(t, random, 1+i%5, 0.2*float64(i%2)))
	}
	for range 8000 {
		text := randomExpression(random)
		n := mustBind(t, text)
		for range 6 {
			block := random.IntN(len(blocks))
			slots := blocks[block]
			ranges := rangesOf(slots)
			if random.IntN(4) == 0 {
				ranges[random.IntN(len(ranges))] = unknown
			}
			r, narrowed := n.Range(ranges), slices.Clone(ranges)
			if block%2 == 0 {
				r = r.intersect(n.RangeOfKnown(ranges))
			}
			if n.Type == column.Bool {
				Narrow(n, narrowed)
			}
			for row := range slots[0].Len() {
				value, err := evalRow(n, slots, row)
				if err == nil && !covers(r, value) {
					t.Fatalf("%s with %s is %v, outside %v; slots %v", text, describeRow(n, slots, row), value, r, ranges)
				}
				for slot := 0; err == nil && value == boolValue(true) && slot < len(slots); slot++ {
					if v := slots[slot].Value(row); !covers(narrowed[slot], v) || v.Null && n.Rejects(slot) {
						t.Fatalf("%s holds with %s, but slot %d is narrowed to %v or rejected", text, describeRow(n, slots, row), slot, narrowed[slot])
					}
				}
			}
		}
	}
}

// exampleRanges has i in [-10, 1000], x in [1, 400], m in [0.1, 0.7] and ts in the first ten days of 1970.
func exampleRanges() []Range {
	ranges := slices.Repeat([]Range{unknown}, len(testColumns))
	ranges[0], ranges[2], ranges[8] = Range{-10, 1000}, Range{1, 400}, Range{0, 10*day - 1}
	ranges[9] = Range{0.1, 0.7}
	return ranges
}

func TestRangeIsTight(t *testing.T) {
	for text, want := range map[string]Range{
		"i * 2 + 1": {-19, 2001}, "abs(i)": {0, 1000}, "sqrt(x)": {1, 20}, "i / x": {-10, 1000}, "x / i": unknown, "i % 7": {-6, 6},
		"round(x / 3, 1)": {0.3, 133.3}, "least(x, 50)": {1, 50}, "coalesce(x, 0)": {0, 400}, "i * i": {0, 1e6}, "b::INT": {0, 1},
		"CASE WHEN i < 100 THEN i END": {-10, 99}, "CASE WHEN x > 100 THEN 100 ELSE x END": {1, 100}, "CASE WHEN x > 500 THEN y ELSE 2 END": {2, 2},
		"m + 0.2": {0.3, 0.9}, "m * (1 - m)": {0.03, 0.63}, "round(m)": {0, 1}, "m + 0.1 < 0.2": {0, 0}, "CASE WHEN m < 0.3 THEN m END": {0.1, 0.29},
		"x > 400": {0, 0}, "x >= 1 OR b": {1, 1}, "i IN (-11, 1001)": {0, 0}, "day(ts)": {1, 10}, "hour(ts)": {0, 23}, "date_trunc('day', ts)": {0, 9 * day},
	} {
		if got := mustBind(t, text).Range(exampleRanges()); got != want {
			t.Errorf("%s: got %v, want %v", text, got, want)
		}
	}
	if got := mustBind(t, "CASE WHEN x > 0 THEN 1 ELSE 0 END").RangeOfKnown(exampleRanges()); got != (Range{1, 1}) {
		t.Errorf("a CASE that is decided has the range %v", got)
	}
}

func TestNarrowIsTight(t *testing.T) {
	for text, want := range map[string]Range{
		"i > 5 AND i < 9": {6, 8}, "NOT i > 2.5": {-10, 2}, "i IN (3, 7, 5000)": {3, 7}, "i = 1 OR i BETWEEN 4 AND 6 AND b": {1, 6}, "i = 1 OR b": {-10, 1000},
		"abs(i) <= 3": {-3, 3}, "i + 1 < 5": {-10, 3}, "i <= x": {-10, 400}, "i <> -10": {-9, 1000}, "i > 1000": {math.Inf(1), math.Inf(-1)},
	} {
		ranges := exampleRanges()
		if Narrow(mustBind(t, text), ranges); ranges[0] != want {
			t.Errorf("%s: got %v, want %v", text, ranges[0], want)
		}
	}
}

func TestRejects(t *testing.T) {
	for text, want := range map[string]bool{
		"i + 1 > 2": true, "i IS NOT NULL": true, "b AND i NOT IN (1, 2)": true, "(i > 1) IS TRUE": true,
		"i IS NULL": false, "i > 1 OR b": false, "coalesce(i, 0) = 0": false,
	} {
		if got := mustBind(t, text).Rejects(0); got != want {
			t.Errorf("%s: got %v", text, got)
		}
	}
}

func BenchmarkRange(b *testing.B) {
	for _, text := range []string{"x", "x > 5 AND i = 3", "CASE WHEN x < 100 OR x = 200 THEN x END"} {
		n, ranges := mustBind(b, text), exampleRanges()
		b.Run(text, func(b *testing.B) {
			for b.Loop() {
				n.Range(ranges)
			}
		})
	}
}
