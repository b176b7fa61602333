package codec

import (
	"bytes"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

const blockRows = 8192

// shape is a kind of column, with the form and size that a full block should get.
type shape struct {
	name string
	form byte
	bits float64 // at most, for each row
	make func(r *rand.Rand, rows int) *column.Vector
}

func ints(value func(r *rand.Rand, row int) int64) func(*rand.Rand, int) *column.Vector {
	return func(r *rand.Rand, rows int) *column.Vector {
		v := &column.Vector{Type: column.Int}
		for row := range rows {
			v.Ints = append(v.Ints, value(r, row))
		}
		return v
	}
}

func floats(value func(r *rand.Rand, row int) float64) func(*rand.Rand, int) *column.Vector {
	return func(r *rand.Rand, rows int) *column.Vector {
		v := &column.Vector{Type: column.Float}
		for row := range rows {
			v.Floats = append(v.Floats, value(r, row))
		}
		return v
	}
}

var oddFloats = []float64{
	math.NaN(), math.Float64frombits(0xfff0000000000123), math.Inf(1), math.Inf(-1), math.Copysign(0, -1),
	math.MaxFloat64, math.SmallestNonzeroFloat64, math.Pi, 1 << 60,
}

var shapes = []shape{
	{"constant", formPacked, 0.01, ints(func(*rand.Rand, int) int64 { return -7 })},
	{"ids", formPacked, 23.1, ints(func(r *rand.Rand, _ int) int64 { return r.Int64N(5e6) })},
	{"shuffled seconds", formPacked, 25.1, ints(func(r *rand.Rand, _ int) int64 { return 17e14 + 1e6*r.Int64N(3e7) })},
	{"all of int64", formPacked, 64.1, ints(func(r *rand.Rand, _ int) int64 { return int64(r.Uint64()) })},
	{"both ends", formPacked, 1.1, ints(func(r *rand.Rand, _ int) int64 { return math.MaxInt64 + r.Int64N(2) })},
	{"sorted seconds", formDelta, 1.1, ints(func(_ *rand.Rand, row int) int64 { return 17e14 + int64(row*10/32)*1e6 })},
	{"countdown", formDelta, 0.02, ints(func(_ *rand.Rand, row int) int64 { return math.MaxInt64 - int64(row) })},
	{"statuses", formLookup, 2.1, ints(func(r *rand.Rand, _ int) int64 { return []int64{200, 301, 404, 500}[r.IntN(4)] })},
	{"strata", formRuns, 0.2, ints(func(_ *rand.Rand, row int) int64 { return int64(row/300) * 7919 % 1000 })},
	{"tenths", formDecimal, 15.1, floats(func(r *rand.Rand, _ int) float64 { return float64(r.IntN(30000)-900) / 10 })},
	{"coordinates", formDecimal, 29.1, floats(func(r *rand.Rand, _ int) float64 { return float64(r.IntN(36e7)-18e7) / 1e6 })},
	{"cents with odd values", formDecimal, 15, floats(func(r *rand.Rand, _ int) float64 {
		if r.IntN(100) == 0 {
			return oddFloats[r.IntN(len(oddFloats))]
		}
		return float64(r.IntN(10000)) / 100
	})},
	{"mostly zero", formSparse, 3, floats(func(r *rand.Rand, _ int) float64 { return float64(r.IntN(10)/9*r.IntN(9000)) / 100 })},
	{"odd values", formLookup, 4.1, floats(func(r *rand.Rand, _ int) float64 { return oddFloats[r.IntN(len(oddFloats))] })},
	{"noise", formPacked, 64.1, floats(func(r *rand.Rand, _ int) float64 { return r.NormFloat64() })},
	{"widened float32", formPacked, 36.1, floats(func(r *rand.Rand, _ int) float64 { return float64(float32(r.NormFloat64())) })},
	{"repeating roots", formCompressed, 8, floats(func(_ *rand.Rand, row int) float64 { return math.Sqrt(float64(row % 700)) })},
}

func wordsOf(v *column.Vector) []int64 {
	if v.Type == column.Float {
		return floatWords(v.Floats)
	}
	return v.Ints
}

func roundTrip(t *testing.T, v *column.Vector) (data []byte, back column.Vector, s Summary) {
	t.Helper()
	data, s = new(Encoder).AppendBlock(nil, v)
	if err := new(Decoder).Block(data, v.Type, v.Len(), nil, &back); err != nil {
		t.Fatalf("%d rows: %v", v.Len(), err)
	}
	got := wordsOf(&back)
	for row, want := range wordsOf(v) {
		if back.IsNull(row) != v.IsNull(row) || !v.IsNull(row) && got[row] != want {
			t.Fatalf("row %d of %d is %v, want %v", row, v.Len(), back.Value(row), v.Value(row))
		}
	}
	checkPick(t, data, nil, &back)
	return data, back, s
}

// checkPick holds some rows of a block, in any order and its ends among them, against the whole.
func checkPick(t *testing.T, data []byte, shared *column.Dict, whole *column.Vector) {
	t.Helper()
	rows, r := whole.Len(), rand.New(rand.NewPCG(uint64(len(data)), 0))
	picks := []int32{int32(rows - 1), 0}
	for range 40 {
		picks = append(picks, r.Int32N(int32(rows)))
	}
	var got column.Vector
	if err := new(Decoder).Pick(data, whole.Type, rows, picks, shared, &got); err != nil {
		t.Fatalf("picking of %d rows: %v", rows, err)
	}
	for i, row := range picks {
		a, b := got.Value(i), whole.Value(int(row))
		if a.Compare(b) != 0 || math.Float64bits(a.Float) != math.Float64bits(b.Float) {
			t.Fatalf("row %d of %d is picked as %v, want %v", row, rows, a, b)
		}
	}
}

func TestEachShapeGetsItsForm(t *testing.T) {
	for _, s := range shapes {
		data, _, _ := roundTrip(t, s.make(rand.New(rand.NewPCG(1, 1)), blockRows))
		if bits := 8 * float64(len(data)) / blockRows; data[1] != s.form || bits > s.bits {
			t.Errorf("%s: form %d in %.2f bits a row, want form %d in %.2f", s.name, data[1], bits, s.form, s.bits)
		}
	}
}

func TestEveryWidthAndLength(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	for width := 1; width <= 64; width++ {
		for _, rows := range []int{1, 2, 7, 8, 9, 15, 63, 64, 65, 511, 513, 1031} {
			base := int64(r.Uint64())
			roundTrip(t, ints(func(r *rand.Rand, _ int) int64 { return base>>1 + int64(r.Uint64()>>(64-width)) })(r, rows))
		}
	}
}

func TestSplicedShapesWithNulls(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 1500 {
		rows := 1 + r.IntN(1<<r.IntN(12))
		v, other := shapes[r.IntN(len(shapes))].make(r, rows), shapes[r.IntN(len(shapes))].make(r, rows)
		copy(wordsOf(v)[r.IntN(rows):], wordsOf(other)[:r.IntN(rows)])
		share := []float64{0, 0.02, 0.9, 1}[r.IntN(4)]
		for range rows {
			v.Nulls = append(v.Nulls, uint8(one(r.Float64() < share)))
		}
		data, back, s := roundTrip(t, v)
		want := Summary{Min: math.Inf(1), Max: math.Inf(-1)}
		for row := range rows {
			if x := v.Value(row).Number(); !v.IsNull(row) {
				want.Min, want.Max = min(want.Min, x), max(want.Max, x)
				continue
			}
			want.Nulls++
			wordsOf(v)[row] = int64(r.Uint64())
			if v.Type == column.Float && (math.IsNaN(back.Floats[row]) || math.IsInf(back.Floats[row], 0)) {
				t.Fatalf("%v lies under a NULL", back.Floats[row])
			}
		}
		if math.IsNaN(want.Min) {
			want.Min, want.Max = math.Inf(-1), math.Inf(1)
		}
		low, high := math.Nextafter(want.Min, math.Inf(-1)), math.Nextafter(want.Max, math.Inf(1))
		if s.Nulls != want.Nulls || s.Min != want.Min && s.Min != low || s.Max != want.Max && s.Max != high {
			t.Fatalf("summary %v, want %v", s, want)
		}
		if (len(back.Nulls) == 0) != (want.Nulls == 0) {
			t.Fatalf("%d flags for %d NULLs", len(back.Nulls), want.Nulls)
		}
		if again, _ := new(Encoder).AppendBlock(nil, v); !bytes.Equal(again, data) {
			t.Fatal("the bytes depend on what lies under NULLs")
		}
	}
}

func TestBoundsRoundOutward(t *testing.T) {
	for _, c := range []struct {
		value     int64
		low, high float64
	}{{5, 5, 5}, {1<<53 + 1, 1 << 53, 1<<53 + 2}, {-1<<53 - 1, -1<<53 - 2, -1 << 53}, {math.MaxInt64, 1<<63 - 1024, 1 << 63}, {math.MinInt64, -1 << 63, -1 << 63}} {
		if low, high := intBounds(column.Int, []int64{c.value}); low != c.low || high != c.high {
			t.Errorf("bounds of %d are [%f, %f]", c.value, low, high)
		}
	}
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	for _, s := range shapes {
		if s.form == formCompressed {
			continue
		}
		v := s.make(rand.New(rand.NewPCG(1, 1)), blockRows)
		data, back, _ := roundTrip(t, v)
		var d Decoder
		if n := testing.AllocsPerRun(3, func() { _ = d.Block(data, v.Type, blockRows, nil, &back) }); n > 0 {
			t.Errorf("%s: %v allocations", s.name, n)
		}
	}
}

func letters(n int) *column.Dict {
	dict := new(column.Dict)
	for i := range n {
		dict.Add(string(rune('a' + i)))
	}
	return dict
}

func TestCodeOutsideTheDictionaryIsMalformed(t *testing.T) {
	for row := range 19 {
		v := &column.Vector{Type: column.String, Codes: make([]uint32, 19)}
		v.Codes[row] = 3
		data, _ := new(Encoder).AppendBlock(nil, v)
		if new(Decoder).Block(data, column.String, 19, letters(3), v) == nil || new(Decoder).Block(data, column.String, 19, letters(4), v) != nil {
			t.Fatalf("code 3 in row %d must need exactly four entries", row)
		}
	}
}

const seedRows = 1500

func seedBlocks() (types []column.Type, blocks [][]byte) {
	r := rand.New(rand.NewPCG(4, 4))
	text, bools := &column.Vector{Type: column.String}, &column.Vector{Type: column.Bool}
	for row := range seedRows {
		text.Append(column.Value{Text: "some text"[:row%9], Null: row%7 == 0})
		bools.Append(column.Value{Int: int64(row % 3 / 2), Null: row%5 == 0})
	}
	vectors := []*column.Vector{text, bools, {Type: column.String, Codes: slices.Repeat([]uint32{0, 1, 2}, seedRows/3)}}
	for _, s := range shapes {
		vectors = append(vectors, s.make(r, seedRows))
	}
	for _, v := range vectors {
		data, _ := new(Encoder).AppendBlock(nil, v)
		types, blocks = append(types, v.Type), append(blocks, data)
	}
	return types, blocks
}

func TestEveryTruncationIsMalformed(t *testing.T) {
	var d Decoder
	var v column.Vector
	types, blocks := seedBlocks()
	for i, data := range blocks {
		for n := range len(data) + 1 {
			if err := d.Block(data[:n], types[i], seedRows, letters(3), &v); (err == nil) != (n == len(data)) {
				t.Fatalf("block %d cut to %d of %d bytes: %v", i, n, len(data), err)
			}
			if err := d.Pick(data[:n], types[i], seedRows, []int32{0, seedRows - 1}, letters(3), new(column.Vector)); (err == nil) != (n == len(data)) {
				t.Fatalf("picking of block %d cut to %d of %d bytes: %v", i, n, len(data), err)
			}
		}
		checkPick(t, data, letters(3), &v)
	}
}

// FuzzBlock feeds the decoder what a checksum would have stopped.
func FuzzBlock(f *testing.F) {
	types, blocks := seedBlocks()
	for i, data := range blocks {
		f.Add(data, uint8(types[i]-1), uint16(seedRows-1))
	}
	f.Fuzz(func(t *testing.T, data []byte, kind uint8, last uint16) {
		var v column.Vector
		rows := int(last) + 1
		picking := new(Decoder).Pick(data, column.Type(kind%6+1), rows, []int32{0, int32(last)}, letters(3), &v)
		if new(Decoder).Block(data, column.Type(kind%6+1), rows, letters(3), &v) != nil {
			return
		}
		if picking != nil {
			t.Fatalf("a sound block cannot be picked from: %v", picking)
		}
		if v.Len() != rows || len(v.Nulls) != 0 && len(v.Nulls) != rows {
			t.Fatalf("%d values and %d flags for %d rows", v.Len(), len(v.Nulls), rows)
		}
		for _, code := range v.Codes {
			if int(code) >= v.Dict.Len() {
				t.Fatalf("code %d of %d", code, v.Dict.Len())
			}
		}
		if slices.ContainsFunc(append(v.Bools, v.Nulls...), func(flag uint8) bool { return flag > 1 }) {
			t.Fatal("a flag is neither 0 nor 1")
		}
		roundTrip(t, &v)
	})
}

func BenchmarkBlock(b *testing.B) {
	for _, s := range shapes {
		v := s.make(rand.New(rand.NewPCG(1, 1)), blockRows)
		var e Encoder
		var d Decoder
		var back column.Vector
		data, _ := e.AppendBlock(nil, v)
		measure := func(verb string, work func()) {
			b.Run(verb+"/"+s.name, func(b *testing.B) {
				for b.Loop() {
					work()
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N*blockRows), "ns/value")
			})
		}
		measure("encode", func() { data, _ = e.AppendBlock(data[:0], v) })
		measure("decode", func() { _ = d.Block(data, v.Type, blockRows, nil, &back) })
	}
}
