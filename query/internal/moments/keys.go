package moments

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/join"
)

// AddUnits adds rows of the first part, each of which belongs to the unit with a number.
func (r *Reader) AddUnits(into *Tally, batch join.Batch, units []int64) error {
	r.units, r.parts = append(r.units[:0], units...), column.Resize(r.parts, len(units))
	clear(r.parts)
	return r.addRows(into, batch, r.parts)
}
