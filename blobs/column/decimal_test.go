package column

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestDecimalTypeNames(t *testing.T) {
	for name, want := range map[string]Type{
		"decimal(10,2)": Decimal(2), " NUMERIC ( 38 , 18 ) ": Decimal(18), "decimal(5)": Decimal(0),
		"decimal": 0, "decimal(2,3)": 0, "decimal(38,19)": 0, "decimal(0)": 0, "decimal(5,-1)": 0,
	} {
		got, err := ParseType(name)
		if got != want || (err != nil) != (want == 0) {
			t.Errorf("%q: got %v, %v", name, got, err)
		}
		if again, _ := ParseType(got.String()); again != got {
			t.Errorf("%v reads back as %v", got, again)
		}
	}
}

func TestParseDecimal(t *testing.T) {
	for text, want := range map[string]struct {
		held  int64
		exact bool
	}{
		"1.5": {150, true}, "-.05": {-5, true}, "+7.": {700, true}, "1.2300": {123, true}, "1.25e3": {125000, true},
		"0.005": {1, false}, "-0.005": {-1, false}, "0.0049": {0, false}, "9e-9": {0, false}, "92233720368547758.07": {math.MaxInt64, true},
	} {
		if held, exact, ok := ParseDecimal(text, 2); !ok || held != want.held || exact != want.exact {
			t.Errorf("%q: got %d, %v, %v", text, held, exact, ok)
		}
	}
	for _, text := range []string{"", ".", "-", "1.2.3", "1,5", "e5", "1e", "nan", "--1", "92233720368547758.08", "92233720368547758.075", "1e30"} {
		if held, _, ok := ParseDecimal(text, 2); ok {
			t.Errorf("%q is read as %d", text, held)
		}
	}
}

func TestDecimalsAgreeWithFractions(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		v := Value{Type: Decimal(random.IntN(MaxScale + 1)), Int: int64(random.Uint64()) >> random.IntN(random.IntN(64)+1)}
		truth := big.NewRat(v.Int, v.Type.One())
		nearest, _ := truth.Float64()
		floats := Vector{Type: v.Type, Ints: []int64{v.Int}}
		floats.Widen(&floats, Float)
		held, exact, _ := ParseDecimal(v.String(), v.Type.Scale())
		if v.Number() != nearest || floats.Floats[0] != nearest || v.String() != truth.FloatString(v.Type.Scale()) || held != v.Int || !exact {
			t.Fatalf("%v is spelled %s, is near %v and %v, and reads back as %d", truth, v, v.Number(), floats.Floats, held)
		}
	}
}

func TestWidenToALargerScale(t *testing.T) {
	v := Vector{Type: Decimal(1), Ints: []int64{-15, math.MaxInt64}, Nulls: []uint8{0, 1}}
	if !v.Widen(&v, Decimal(3)) || v.Value(0).String() != "-1.500" || !v.IsNull(1) {
		t.Errorf("got %+v", v)
	}
	v = Vector{Type: Int, Ints: []int64{1, 1e17}}
	if v.Widen(&v, Decimal(2)) || v.Type != Int || !slices.Equal(v.Ints, []int64{1, 1e17}) {
		t.Errorf("a value that does not fit gave %+v", v)
	}
}
