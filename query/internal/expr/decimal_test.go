package expr

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

// rowOf returns one row with these values, and NULL in the other columns.
func rowOf(t *testing.T, values map[string]string) []*column.Vector {
	t.Helper()
	slots := make([]*column.Vector, len(testColumns))
	for slot, c := range testColumns {
		value := column.Value{Null: true}
		if text, ok := values[c.name]; ok {
			var err error
			if value, err = castValue(textValue(text), c.t); err != nil {
				t.Fatal(err)
			}
		}
		slots[slot] = &column.Vector{Type: c.t}
		slots[slot].Append(value)
	}
	return slots
}

// checkValues holds each expression to the spelling of its value.
func checkValues(t *testing.T, row []*column.Vector, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		n, err := bindText(text)
		var got column.Value
		if err == nil {
			got, err = evalRow(n, row, 0)
		}
		if err != nil || got.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestDecimalsAreExact(t *testing.T) {
	checkValues(t, rowOf(t, map[string]string{"m": "0.10", "n": "0.200", "w": "900719925474099.21", "i": "3", "x": "0.1"}), map[string]string{
		"m + n = 0.3": "true", "m + n <> 0.3": "false", "m * i": "0.30", "m * (1 - m) * (1 + n)": "0.1080000", "m + i * 0.1": "0.40",
		"w + 0.01": "900719925474099.22", "w = w + 0.01": "false", "m = '0.104'": "false", "m < '0.104'": "true", "m = x": "true",
		"m / 4": "0.025", "m * 3e0": "0.30000000000000004", "m * 3.0::DOUBLE": "0.30000000000000004", "i * 0.1": "0.30000000000000004",
		"x::DECIMAL(9, 2) + 0.2": "0.30", "1.005::DECIMAL(9, 2)": "1.01", "round(m, i)": "0.1", "m % 0": "NULL", "m || ''": "0.10",
		"n * n * n * n * n * n * n > 0": "true", "x::DECIMAL(38, 20)": "0.1", "round(w, -30)": "0",
	})
}

func TestDecimalConstantsGiveWayToColumns(t *testing.T) {
	for _, text := range []string{"m = 0.05", "m >= 0.06 - 0.01", "m < 24", "m < 5e-2", "m IN (0.05, 1)", "i = 3.0::DECIMAL(5, 2)", "m > '0.1'"} {
		if n := mustBind(t, text); n.Args[0].Op != Slot || n.Args[1].Op != Constant {
			t.Errorf("%s converts the column, which keeps it from the filter kernels", text)
		}
	}
}

func TestTooManyDigitsFailUntilRounded(t *testing.T) {
	row := rowOf(t, map[string]string{"w": "9999999999999999.99", "x": "1e20", "s": "1e20", "j": "9223372036854775807"})
	for text, want := range map[string]float64{
		"w * w": 1e32, "w * 100": 1e18, "w + 0.0001": 1e16, "x::DECIMAL(38, 2)": 1e20, "TRY_CAST(s AS DECIMAL(38, 2))": 1e20,
		"j::DECIMAL(38, 2)": 0x1p63, "'1e20'::DECIMAL(30, 1)": 1e20, "(w < j)::INT": 1,
	} {
		n := mustBind(t, text)
		if got, err := evalRow(n, row, 0); !errors.Is(err, ErrDecimalRange) {
			t.Errorf("%s: got %v, %v", text, got, err)
		}
		if got, err := evalRow(AsFloats(n), row, 0); err != nil || got.Number() != want {
			t.Errorf("%s in floats: got %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestAsFloats(t *testing.T) {
	random := rand.New(rand.NewPCG(13, 14))
	slots, near, compared := randomRows(t, random, 20, 0.1), 0, 0
	for range 500 {
		text := generate(random, "M", 1+random.IntN(3))
		n := mustBind(t, text)
		for row := range 20 {
			exact, exactErr := evalRow(n, slots, row)
			rounded, err := evalRow(AsFloats(n), slots, row)
			if errors.Is(err, ErrDecimalRange) || err == nil && rounded.Type != column.Float {
				t.Fatalf("%s with %s: got %v, %v", text, describeRow(n, slots, row), rounded, err)
			}
			if err == nil && exactErr == nil {
				compared++
				near += int(bit(exact.Null == rounded.Null && math.Abs(rounded.Float-exact.Number()) <= 1e-9*max(1, math.Abs(rounded.Float))))
			}
		}
	}
	// Rounding, remainders and comparisons jump, so a few rows differ by more.
	if near < compared*95/100 || compared < 8000 {
		t.Errorf("%d of %d rows are near their exact values", near, compared)
	}
}

func TestColumnSetKeepsACastAsAFloat(t *testing.T) {
	member, _, err := Member("CAST(x AS DECIMAL(9, 1))", []column.Field{{Name: "i"}, {Name: "j"}, {Name: "x", Type: column.Float}})
	if err != nil || member.Type != column.Float || !mustBind(t, "x::DECIMAL(9, 1)").Args[0].Same(member) {
		t.Errorf("got %+v, %v", member, err)
	}
}
