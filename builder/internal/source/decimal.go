package source

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/cell"
)

// scales is the range of scales at which 64 bits hold all values of a column exactly.
type scales struct{ least, most int }

var anyScale = scales{0, column.MaxScale}

func (s scales) and(other scales) scales {
	return scales{max(s.least, other.least), min(s.most, other.most)}
}

func (s scales) has(scale int) bool { return s.least <= scale && scale <= s.most }

// admit narrows the range to the scales that hold a number.
func (s scales) admit(number string) scales {
	for s.least <= s.most {
		if _, _, fits := column.ParseDecimal(number, s.most); !fits {
			s.most--
		} else if _, exact, _ := column.ParseDecimal(number, s.least); !exact {
			s.least++
		} else {
			break
		}
	}
	return s
}

func (m member) isDecimal() bool { return m.native.IsDecimal() }

// largestUsualScale leaves six digits before the point. A larger one, such as Spark's
// default of 18, is kept only as far as the values use it.
const largestUsualScale = 12

// decimalFor returns the decimal type that a column would have, or 0. It is the user's,
// or the table's, or the files' own unless only a smaller scale holds their values.
func decimalFor(members []member, prior column.Type) column.Type {
	possible, declared := anyScale, 0
	for _, m := range members {
		possible, declared = possible.and(m.scales), max(declared, m.native.Scale())
	}
	switch forced := members[0].forced; {
	case forced.IsDecimal():
		return forced
	case forced != 0 || prior == column.Float:
	case prior.IsDecimal() && possible.has(prior.Scale()):
		return prior
	case !slices.ContainsFunc(members, member.isDecimal):
	case possible.has(declared) && declared <= largestUsualScale:
		return column.Decimal(declared)
	case possible.least <= possible.most:
		return column.Decimal(max(possible.least, min(2, possible.most))) // with room for cents in an append
	}
	return 0
}

// withDecimal returns a member's readings, given the decimal type that its column would have.
func (m member) withDecimal(fits cell.Set, decimal column.Type) cell.Set {
	switch {
	case decimal == 0:
	case m.forced != 0 || m.fits.Has(cell.Empty) || m.native == 0 && m.decimal == decimal:
		return fits
	case m.native == column.Int || m.isDecimal():
		return fits&^cell.Decimals | 1<<cell.DecimalPoint
	}
	return fits &^ cell.Decimals
}
