package cell

import (
	"time"
	"unsafe"

	"github.com/glimpse/glimpse/blobs/column/timetext"
)

// MicrosPerDay converts between dates and timestamps.
const MicrosPerDay = 86400 * 1_000_000

var today = time.Now().Unix() / 86400

func (p *Parser) parseDate(r Reading, value []byte) (int64, bool) {
	m, ok := p.parseMoment(r, value)
	return m.Days, ok && (!m.Timed || p.Forced && m.Midnight)
}

func (p *Parser) parseTimestamp(r Reading, value []byte) (int64, bool) {
	m, ok := p.parseMoment(r, value)
	return m.Microseconds(), ok
}

func (p *Parser) parseMoment(r Reading, value []byte) (timetext.Moment, bool) {
	readings, pattern, order := Set(1)<<r, "", timetext.UnknownOrder
	if Custom.Has(r) {
		readings, pattern = p.Format.Order, p.Format.pattern
	}
	if readings&MonthFirst != 0 {
		order = timetext.MonthFirst
	} else if readings&DayFirst != 0 {
		order = timetext.DayFirst
	}
	m, ok := timetext.Guess(unsafe.String(unsafe.SliceData(value), len(value)), pattern, order)
	if ok && m.Cut {
		p.Doubts |= CutNanoseconds
	}
	if ok && m.ShortYear && m.Days > today {
		p.Doubts |= FutureYear
	}
	return m, ok
}
