package bins

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
)

func TestEveryValueLiesBetweenItsEdges(t *testing.T) {
	s, r := Standard(), rand.New(rand.NewPCG(1, 2))
	values := []float64{math.Copysign(0, -1), math.Inf(1), math.MaxFloat64, math.SmallestNonzeroFloat64, -math.SmallestNonzeroFloat64}
	for bin := range s.Len() {
		values = append(values, s.Edge(bin), math.Nextafter(s.Edge(bin), math.Inf(-1)), math.Nextafter(s.Edge(bin), math.Inf(1)))
	}
	for range 100_000 {
		values = append(values, math.Float64frombits(r.Uint64()), r.NormFloat64()*math.Pow(10, 20*r.Float64()-6))
	}
	for _, x := range values {
		if bin := s.Of(x); x < s.Edge(bin) || x >= s.Edge(bin+1) || x != x && bin != s.Len()-1 {
			t.Fatalf("%v is in the bin from %v to %v", x, s.Edge(bin), s.Edge(bin+1))
		}
	}
}

// Stored histograms name their bins by number, so the scale is a part of the format.
func TestTheScaleStaysAsItIs(t *testing.T) {
	s := Standard()
	for x, want := range map[float64]int{-9e12: 1, -0.0001: 374, 0: 375, 0.0001: 376, 0.3: 454, 1: 464, 200: 516, 9e12: 749} {
		if s.Of(x) != want || s.Edge(want) != x || s.Len() != 750 {
			t.Errorf("%v is in bin %d of %d, and bin %d starts at %v", x, s.Of(x), s.Len(), want, s.Edge(want))
		}
	}
}

func TestOnlyAWholeHistogramDecodes(t *testing.T) {
	var h, merged Histogram
	for _, bin := range []int{400, 749, 0, 400, 401} {
		h.Add(bin, 1000)
	}
	merged.Merge(h)
	text := merged.Encode()
	if got, err := Decode(text, 5000); err != nil || !reflect.DeepEqual(got, h) {
		t.Errorf("got %v, %v", got, err)
	}
	for length := range len(text) {
		if _, err := Decode(text[:length], 5000); err == nil {
			t.Errorf("the first %d bytes decode", length)
		}
	}
	if _, err := Decode(text+"\x00\x01", 5001); err == nil {
		t.Error("a bin past the last decodes")
	}
}
