package cell

import (
	"regexp"
	"sync"
)

// Doubts is a set of things about a column's values that the user should be told.
type Doubts uint32

// The doubts.
const (
	CutNanoseconds Doubts = 1 << iota // a time had digits below the microsecond
	Rounded                           // a decimal had more digits than its scale
	FutureYear                        // a year of two digits was read as one to come
	Infinite                          // an infinite date or time became NULL

	letterF    // a bool was spelled f
	otherBool  // a bool was spelled in any other way
	hundredths // a number such as 1.05, which no version is
	// Ten bits each, by the digit before the point: numbers such as 1.9, and such as 1.10.
	tenths
	paddedTenths = tenths << 10
)

// LikeVersions reports whether the numbers ran as 1.9 and 1.10 do, which a float makes 1.1.
func (d Doubts) LikeVersions() bool {
	return d&hundredths == 0 && (d/tenths)&(d/paddedTenths) != 0
}

// OnlyF reports whether every bool was the letter f, which could as well be a code, such as that for female.
func (d Doubts) OnlyF() bool { return d&(letterF|otherBool) == letterF }

// boolSpellings returns the doubts that OnlyF goes by.
func boolSpellings(text []byte, cells []Span) (d Doubts) {
	for _, c := range cells {
		if v := trim(text[c.From:c.To]); string(v) == "f" {
			d = letterF
		} else if c.Kind != Null && !isNullWord(v) {
			return otherBool
		}
	}
	return d
}

// spellings returns the doubts that LikeVersions goes by.
func spellings(text []byte, cells []Span) (d Doubts) {
	for _, c := range cells {
		switch v := text[c.From:c.To]; {
		case c.Kind == Null:
		case len(v) >= 3 && v[len(v)-2] == '.' && isDigit(v[len(v)-3]):
			d |= tenths << (v[len(v)-3] - '0')
		case len(v) < 4 || v[len(v)-3] != '.' || !isDigit(v[len(v)-4]):
		case v[len(v)-2] == '0':
			return hundredths
		case v[len(v)-1] == '0':
			d |= paddedTenths << (v[len(v)-4] - '0')
		}
	}
	return d
}

// The patterns are compiled on first use, which a query never comes to.
var (
	withUnit = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^([-+]?\d[\d.,]*[ \x{a0}]?[A-Za-z%°µ][A-Za-z/²³]{0,6}|[A-Z]{3} -?\d[\d.,]*)$`)
	})
	withZoneName = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^.{6,30}\d:\d\d[\d:.+-]*( [AP]M)? ?(\[?[A-Z]\w+/[\w/+-]+\]?|[A-Z]{2,5}|[A-Z][a-z]+ [A-Za-z ]*Time)( \d{4})?$`)
	})
)

// HasUnit reports whether a value is a number with a unit, such as 12 kg.
func HasUnit(value []byte) bool { return len(value) < 32 && withUnit().Match(trim(value)) }

// HasZoneName reports whether a value is a time in a zone such as CST or Europe/Rome.
func HasZoneName(value []byte) bool { return len(value) < 80 && withZoneName().Match(trim(value)) }
