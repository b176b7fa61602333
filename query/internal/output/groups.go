// Package output holds groups.
package output

import "github.com/glimpse/glimpse/blobs/column"

// Groups holds keys, then the aggregates' values.
type Groups struct {
	Slots []*column.Vector
	Count int

	digits map[[2]int]string
}

// SetDigits records the exact spelling of an integer that a slot holds as a float.
func (g *Groups) SetDigits(group, slot int, digits string) {
	if g.digits == nil {
		g.digits = map[[2]int]string{}
	}
	g.digits[[2]int{group, slot}] = digits
}

