package group

import (
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

// The keys are many and of every size, so that they move from arrays to hash tables, and from pairs to whole rows.
func TestNumbersEqualThoseOfAMap(t *testing.T) {
	for _, columns := range [][2]int{{0, 3}, {0, 1}, {1, 3}, {2, 3}} {
		testNumbers(t, columns[0], columns[1])
	}
}

func testNumbers(t *testing.T, first, end int) {
	random := rand.New(rand.NewPCG(1, 2))
	types := []column.Type{column.Int, column.Float, column.String}
	table, numbers := NewTable(types[first:end]), map[[3]string]int32{}
	for block := range 40 {
		const rows = 2000
		keys, tuples := []*column.Vector{{Type: types[0]}, {Type: types[1]}, {Type: types[2]}}, make([][3]string, rows)
		for row := range rows {
			for i, value := range []column.Value{
				{Int: int64(random.Uint64()) >> random.IntN(64)},
				{Float: []float64{0, math.Copysign(0, -1), 1.5, math.NaN(), -math.NaN()}[random.IntN(5)]},
				{Text: strings.TrimPrefix(strconv.Itoa(random.IntN(1+block*block)), "0")},
			} {
				value.Type, value.Null = types[i], random.IntN(20) == 0
				keys[i].Append(value)
				if value.Float += 0; i >= first && i < end {
					tuples[row][i] = value.String()
				}
			}
		}
		for row, id := range new(table.Finder()).Find(keys[first:end], rows) {
			if want, known := numbers[tuples[row]]; known && id != want || !known && id != -1 {
				t.Fatalf("found %v as %d, want %d (known: %v)", tuples[row], id, want, known)
			}
		}
		for row, id := range table.Assign(keys[first:end], rows) {
			if _, known := numbers[tuples[row]]; !known {
				numbers[tuples[row]] = int32(len(numbers))
			}
			if id != numbers[tuples[row]] || table.Keys[end-first-1].Value(int(id)).String() != tuples[row][end-1] {
				t.Fatalf("%v has number %d, want %d", tuples[row], id, numbers[tuples[row]])
			}
		}
	}
}
