// Package tally finds the strata of a column set and their exact statistics, and
// converts them to and from the columns of a Strata file. It draws no samples.
package tally

import (
	"math"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
)

// grouper numbers the strata of one column set in order of first appearance.
type grouper struct {
	keys    []*column.Vector // for each member, its value in each stratum
	members []*numbering
	pairs   []*numbering // pairs[m] numbers the values of members 0 to m together
	count   int

	numbers []uint32
	words   []uint64
}

// newGrouper returns a grouper for a column set whose members have these types.
func newGrouper(types []column.Type) *grouper {
	g := new(grouper)
	for _, t := range types {
		g.keys = append(g.keys, &column.Vector{Type: t})
		g.members = append(g.members, newNumbering())
		g.pairs = append(g.pairs, newNumbering())
	}
	return g
}

// Len returns the number of strata seen.
func (g *grouper) Len() int { return g.count }

// Assign sets each row's stratum, given the members' values.
func (g *grouper) Assign(members []*column.Vector, strata []uint32) {
	if len(members) == 0 {
		clear(strata)
		g.count = 1
		return
	}
	rows := len(strata)
	g.numbers, g.words = column.Resize(g.numbers, rows), column.Resize(g.words, rows)
	last := g.members[0]
	g.number(last, members[0], strata)
	for m := 1; m < len(members); m++ {
		g.number(g.members[m], members[m], g.numbers)
		for i, number := range g.numbers {
			g.words[i] = uint64(strata[i])<<32 | uint64(number)
		}
		last = g.pairs[m]
		numberWords(last, g.words, nil, strata)
	}
	for row := 0; g.count < int(last.count); row++ {
		if int(strata[row]) == g.count {
			g.count++
			for m, member := range members {
				value := member.Value(row)
				value.Float = canonical(value.Float)
				g.keys[m].Append(value)
			}
		}
	}
}

func (g *grouper) number(n *numbering, v *column.Vector, numbers []uint32) {
	switch v.Type {
	case column.String:
		n.numberTexts(v, numbers)
	case column.Bool:
		numberWords(n, v.Bools, v.Nulls, numbers)
	case column.Float:
		for i, x := range v.Floats {
			g.words[i] = math.Float64bits(canonical(x))
		}
		numberWords(n, g.words, v.Nulls, numbers)
	default:
		numberWords(n, v.Ints, v.Nulls, numbers)
	}
}

// sorted returns the strata's numbers in the order of their keys.
func (g *grouper) sorted() []int32 {
	order := make([]int32, g.count)
	for h := range order {
		order[h] = int32(h)
	}
	slices.SortFunc(order, func(a, b int32) int {
		for _, key := range g.keys {
			if c := key.Value(int(a)).Compare(key.Value(int(b))); c != 0 {
				return c
			}
		}
		return 0
	})
	return order
}
