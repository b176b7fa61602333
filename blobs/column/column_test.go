package column

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"
)

func TestTypeNames(t *testing.T) {
	for want := Bool; want <= Timestamp; want++ {
		var got Type
		text, _ := want.MarshalText()
		if err := got.UnmarshalText(text); err != nil || got != want {
			t.Errorf("%s came back as %s, %v", text, got, err)
		}
	}
	if got, _ := ParseType(" BigInt "); got != Int {
		t.Errorf("BigInt is %s", got)
	}
	if _, err := ParseType("null"); err == nil {
		t.Error("null is no column's type")
	}
}

func TestFindIgnoresCase(t *testing.T) {
	fields := []Field{{Name: "a"}, {Name: "Größe"}}
	if Find(fields, "GRÖßE") != 1 || Find(fields, "b") != -1 {
		t.Error("wrong field")
	}
}

func TestValueString(t *testing.T) {
	for want, value := range map[string]Value{
		"NULL": {Type: Int, Null: true}, "true": {Type: Bool, Int: 1}, "-3": {Type: Int, Int: -3}, "x": {Type: String, Text: "x"},
		"2.0": {Type: Float, Float: 2}, "0.0001": {Type: Float, Float: 1e-4}, "1e-05": {Type: Float, Float: 1e-5},
		"1e+16": {Type: Float, Float: 1e16}, "nan": {Type: Float, Float: math.NaN()}, "-inf": {Type: Float, Float: math.Inf(-1)},
		"1969-12-31": {Type: Date, Int: -1}, "1970-01-01 00:00:00": {Type: Timestamp}, "1969-12-31 23:59:59.5": {Type: Timestamp, Int: -5e5},
	} {
		if got := value.String(); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestValueOrder(t *testing.T) {
	for kind, sorted := range map[Type][]Value{
		Float:  {{Float: math.Inf(-1)}, {Float: 0}, {Float: math.Inf(1)}, {Float: math.NaN()}, {Null: true}},
		Int:    {{Int: math.MinInt64}, {Int: 1 << 53}, {Int: 1<<53 + 1}, {Null: true}},
		String: {{Text: ""}, {Text: "Z"}, {Text: "a"}, {Null: true}},
	} {
		for i, a := range sorted {
			for j, b := range sorted {
				if a.Type, b.Type = kind, kind; a.Compare(b) != cmp.Compare(i, j) {
					t.Errorf("%v against %v gives %d", a, b, a.Compare(b))
				}
			}
		}
	}
}

func randomValue(r *rand.Rand, kind Type) Value {
	switch n := r.Int64N(50); {
	case n < 4:
		return Value{Type: kind, Null: true}
	case kind == Bool:
		return Value{Type: kind, Int: n % 2}
	case kind == Float:
		return Value{Type: kind, Float: float64(n)}
	case kind == String:
		return Value{Type: kind, Text: fmt.Sprint(n)[1:]}
	default:
		return Value{Type: kind, Int: n}
	}
}

// Three vectors take rows from each other, and must match plain lists of values.
func TestVectorsFollowAModel(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for kind := Bool; kind <= Timestamp; kind++ {
		vectors, models := [3]Vector{{Type: kind}, {Type: kind}, {Type: kind}}, [3][]Value{}
		for step := range 3000 {
			to := r.IntN(3)
			from := (to + 1 + r.IntN(2)) % 3
			start := r.IntN(len(models[from]) + 1)
			part := vectors[from].Slice(start, len(models[from]))
			var rows []int32
			var picked []Value
			for range min(part.Len(), r.IntN(6)) {
				row := r.IntN(part.Len())
				rows, picked = append(rows, int32(row)), append(picked, models[from][start+row])
			}
			switch r.IntN(5) {
			case 0:
				vectors[to].Gather(&part, rows)
				models[to] = picked
			case 1, 2:
				vectors[to].AppendRows(&part, rows)
				models[to] = append(models[to], picked...)
			default:
				value := randomValue(r, kind)
				vectors[to].Append(value)
				models[to] = append(models[to], value)
			}
			for i, v := range vectors {
				for row := range max(v.Len(), len(v.Nulls), len(models[i])) {
					if v.Value(row) != models[i][row] {
						t.Fatalf("%s, step %d: row %d is %v, want %v", kind, step, row, v.Value(row), models[i][row])
					}
				}
			}
		}
	}
}

func TestDictEntriesOutliveGrowth(t *testing.T) {
	var dict Dict
	first := dict.At(dict.Add("first"))
	dict.Grow(1000, 1<<16)
	empty, again := dict.Add(""), dict.Add("first")
	if first != "first" || dict.At(empty) != "" || dict.At(again) != first || dict.Len() != 3 {
		t.Errorf("entries %q, %q, %q", first, dict.At(empty), dict.At(again))
	}
}
