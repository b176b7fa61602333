package strata

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestIndexGivesBackEveryPosition(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for trial := range 200 {
		count := 1 + r.IntN(40)
		owners, sizes, want := make([]uint32, 1+r.IntN(5000)), make([]int64, count), make([][]int64, count)
		for row := range owners {
			owners[row] = uint32(r.IntN(1 + r.IntN(count)))
		}
		if trial%2 == 0 { // strata that lie together leave long gaps
			slices.Sort(owners)
		}
		places := make([]uint32, count)
		for h, place := range r.Perm(count) {
			places[h] = uint32(place)
		}
		for row, h := range owners {
			sizes[places[h]], want[places[h]] = sizes[places[h]]+1, append(want[places[h]], int64(row))
		}
		largest := sizes[r.IntN(count)]
		index := NewIndex(sizes, largest)
		writer, half := index.NewWriter(places), len(owners)/2
		writer.Add(0, owners[:half])
		writer.Add(int64(half), owners[half:])
		for h, size := range sizes {
			if index.Has(h) != (size > 0 && size <= largest) {
				t.Fatalf("a stratum of %d rows is indexed: %t, where the largest has %d", size, index.Has(h), largest)
			}
			if !index.Has(h) {
				continue
			}
			from, to := index.Span(h)
			if got, sound := index.Positions(h, writer.Words[from:to]); !sound || !slices.Equal(got, want[h]) {
				t.Fatalf("trial %d: stratum %d has rows %v, want %v", trial, h, got, want[h])
			}
			if got, sound := index.Positions(h, make([]int64, to-from)); sound {
				t.Fatalf("blank words give rows %v", got)
			}
		}
	}
}

func TestIndexesTakeTheSmallestStrataThatFit(t *testing.T) {
	families := [][]int64{{1_000_000}, {10, 1000, 8000, 990_990}, {500, 4000, 995_500}}
	for _, c := range []struct {
		room int64
		want []int64
	}{{0, []int64{0, 0, 0}}, {100, []int64{0, 10, 0}}, {4000, []int64{0, 1000, 500}}, {1e9, []int64{0, 8000, 4000}}} {
		largest, bytes := LargestIndexed(families, c.room)
		var words int64
		for f, sizes := range families {
			words += NewIndex(sizes, largest[f]).Words()
		}
		if !slices.Equal(largest, c.want) || bytes != words*indexWordBytes || bytes > c.room {
			t.Errorf("%d bytes index up to %v in %d bytes and %d words, want %v", c.room, largest, bytes, words, c.want)
		}
	}
}
