// Package cell turns spelled values into typed ones, and works out which ways
// of reading a column its values allow. It knows nothing of files or rows.
package cell

import (
	"math/bits"

	"github.com/glimpse/glimpse/blobs/column"
)

// Reading is a type together with a convention for spelling it.
type Reading uint8

// Int, Float, Decimal, Date and Timestamp fit only what every convention reads alike, so
// a value that depends on one is never read before the convention is known.
const (
	Empty Reading = iota // nothing but NULLs and words for NULL
	Bool
	Int
	IntPoint // 1,234
	IntComma // 1.234
	Float
	FloatPoint // 1,234.5
	FloatComma // 1.234,5
	Decimal    // at the scale of a Parser
	DecimalPoint
	DecimalComma
	DateCustom // by a DateFormat
	Date
	DateDayFirst
	DateMonthFirst
	TimestampCustom
	Timestamp
	TimestampDayFirst
	TimestampMonthFirst
	Address // 192.168.100.200, which IntComma fits too. It marks a column, and reads none
	Text
)

// Type returns the type of the values that the reading gives. Any decimal's is of scale 0.
func (r Reading) Type() column.Type {
	switch {
	case r == Empty || r >= Address:
		return column.String
	case r == Bool:
		return column.Bool
	case r < Float:
		return column.Int
	case r < Decimal:
		return column.Float
	case r < DateCustom:
		return column.Decimal(0)
	case r < TimestampCustom:
		return column.Date
	}
	return column.Timestamp
}

// Set is a set of readings.
type Set uint32

// The readings of each convention.
const (
	All        Set = 1<<(Text+1) - 1
	Numbers    Set = 1<<DateCustom - 1<<Int
	Dates      Set = 1<<Address - 1<<DateCustom
	Decimals   Set = 1<<DateCustom - 1<<Decimal
	Point      Set = 1<<IntPoint | 1<<FloatPoint | 1<<DecimalPoint
	Comma      Set = 1<<IntComma | 1<<FloatComma | 1<<DecimalComma
	Custom     Set = 1<<DateCustom | 1<<TimestampCustom
	DayFirst   Set = 1<<DateDayFirst | 1<<TimestampDayFirst
	MonthFirst Set = 1<<DateMonthFirst | 1<<TimestampMonthFirst
)

// Of returns the readings that give a type.
func Of(t column.Type) Set {
	if t.IsDecimal() {
		return Decimals
	}
	var set Set
	for r := Bool; r <= Text; r++ {
		if r.Type() == t && r != Address {
			set |= 1 << r
		}
	}
	return set
}

// Has reports whether r is in the set.
func (s Set) Has(r Reading) bool { return s&(1<<r) != 0 }

// First returns the narrowest reading of a set that has one.
func (s Set) First() Reading { return Reading(bits.TrailingZeros32(uint32(s))) }

// Kind says how a cell was written.
type Kind uint8

// The kinds of cell.
const (
	Null   Kind = iota
	Bare        // may spell any type
	String      // a JSON string: text or a date, and a number only when forced
)

// Span is one cell: a range of a buffer that its column shares.
type Span struct {
	From, To uint32
	Kind     Kind
}

// Parser reads the cells of one column.
type Parser struct {
	Format *DateFormat // or nil
	// Forced says that the user chose the type, so 007, 7.0 and $7 are integers,
	// yes is true, and a number may be rounded to a float or a decimal.
	Forced bool
	// Decimal is the type that the decimal readings give. Without one they fit nothing.
	Decimal column.Type
	Doubts  Doubts // gathered while reading
}

// Fits returns those of the given readings that can hold a value.
func (p *Parser) Fits(among Set, value []byte, kind Kind) Set {
	if kind == Null || isNullWord(trim(value)) {
		return among
	}
	value = trim(value)
	if kind == String && !p.Forced {
		among &^= Numbers | 1<<Bool
	}
	fits, open := among&(1<<Text), among&^(1<<Text|1<<Empty)
	if _, ok := plainInt(value); ok && len(value) <= exactDigits {
		const plain = Numbers &^ Decimals
		fits, open = fits|among&plain, open&^plain
	}
	for ; open != 0; open &= open - 1 {
		if r := open.First(); p.fits(r, value) {
			fits |= 1 << r
		}
	}
	return fits
}

func (p *Parser) fits(r Reading, value []byte) (ok bool) {
	switch r.Type() {
	case column.Bool:
		_, ok = p.parseBool(r, value)
	case column.Int:
		_, ok = p.parseInt(r, value)
	case column.Float:
		_, ok = p.parseFloat(r, value)
	case column.Decimal(0):
		_, ok = p.parseDecimal(r, value)
	case column.String:
		ok = isAddress(value)
	case column.Date:
		_, ok = p.parseDate(r, value)
	case column.Timestamp:
		_, ok = p.parseTimestamp(r, value)
	}
	return ok
}

// Telling returns the rows whose values narrow the readings, in order.
func (p *Parser) Telling(among Set, text []byte, cells []Span) (rows []int) {
	for row, c := range cells {
		if among&(among-1) == 0 {
			break
		}
		if left := p.Fits(among, text[c.From:c.To], c.Kind); left != among && left != 0 {
			among, rows = left, append(rows, row)
		}
	}
	return rows
}

// MostlyTyped reports whether most of the first values are numbers or dates, or would be
// but for a unit or the name of a zone.
func MostlyTyped(text []byte, cells []Span) bool {
	var p Parser
	lead := 0
	for _, c := range cells[:min(len(cells), 100)] {
		switch fits := p.Fits(All&^Custom, text[c.From:c.To], c.Kind); {
		case fits.Has(Empty):
		case fits&(Numbers|Dates) != 0 || HasUnit(text[c.From:c.To]) || HasZoneName(text[c.From:c.To]):
			lead++
		default:
			lead--
		}
	}
	return lead > 0
}

func isNullWord(value []byte) bool {
	switch string(value) {
	case "", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "Null", `\N`:
		return true
	}
	return false
}

func (p *Parser) parseBool(_ Reading, value []byte) (uint8, bool) {
	switch {
	case string(value) == "true" || string(value) == "t" || spells(value, "true"):
		return 1, true
	case string(value) == "false" || string(value) == "f" || spells(value, "false"):
		return 0, true
	case !p.Forced:
		return 0, false
	case spells(value, "t", "yes", "y", "1"):
		return 1, true
	}
	return 0, spells(value, "f", "no", "n", "0")
}
