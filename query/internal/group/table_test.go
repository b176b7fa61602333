package group

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

// The keys are many and of every size, so that they move between the array and the hash table.
func TestNumbersEqualThoseOfAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	types := []column.Type{column.Int, column.Float, column.String}
	table, numbers := NewTable(types), map[[3]string]int32{}
	for block := range 60 {
		const rows = 2000
		keys, tuples := []*column.Vector{{Type: types[0]}, {Type: types[1]}, {Type: types[2]}}, make([][3]string, rows)
		for row := range rows {
			for i, value := range []column.Value{
				{Int: int64(random.Uint64()) >> random.IntN(64)},
				{Float: []float64{0, math.Copysign(0, -1), 1.5, math.NaN(), -math.NaN()}[random.IntN(5)]},
				{Text: string(rune('0' + random.IntN(1+block)))},
			} {
				value.Type, value.Null = types[i], random.IntN(20) == 0
				keys[i].Append(value)
				value.Float += 0
				tuples[row][i] = value.String()
			}
		}
		for row, id := range new(table.Finder()).Find(keys, rows) {
			if want, known := numbers[tuples[row]]; known && id != want || !known && id != -1 {
				t.Fatalf("found %v as %d, want %d (known: %v)", tuples[row], id, want, known)
			}
		}
		for row, id := range table.Assign(keys, rows) {
			if _, known := numbers[tuples[row]]; !known {
				numbers[tuples[row]] = int32(len(numbers))
			}
			if id != numbers[tuples[row]] || table.Keys[0].Value(int(id)).String() != tuples[row][0] {
				t.Fatalf("%v has number %d, want %d", tuples[row], id, numbers[tuples[row]])
			}
		}
	}
}
