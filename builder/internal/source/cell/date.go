package cell

import "time"

// MicrosPerDay converts between dates and timestamps.
const MicrosPerDay = 86400 * 1_000_000

// moment is a date and time as written.
type moment struct {
	year, month, day             int
	hour, minute, second, micros int
	offset                       int // seconds east of UTC
	timed, cut, shortYear        bool
}

func (p *Parser) parseDate(r Reading, value []byte) (int64, bool) {
	var m moment
	if !p.parseMoment(&m, r, value) {
		return 0, false
	}
	p.doubt(&m)
	return m.days(), !m.timed || p.Forced && m.hour|m.minute|m.second|m.micros|m.offset == 0
}

func (p *Parser) parseTimestamp(r Reading, value []byte) (int64, bool) {
	var m moment
	if !p.parseMoment(&m, r, value) {
		return 0, false
	}
	p.doubt(&m)
	seconds := m.hour*3600 + m.minute*60 + m.second - m.offset
	return m.days()*MicrosPerDay + int64(seconds)*1_000_000 + int64(m.micros), true
}

var today = time.Now().Unix() / 86400

func (p *Parser) doubt(m *moment) {
	if m.cut {
		p.Doubts |= CutNanoseconds
	}
	if m.shortYear && m.days() > today {
		p.Doubts |= FutureYear
	}
}

func (p *Parser) parseMoment(m *moment, r Reading, value []byte) bool {
	order := Set(1) << r
	if Custom.Has(r) {
		if p.Format.parse(m, value) && m.valid() {
			return true
		}
		*m, order = moment{}, p.Format.Order
	}
	s := scanner{text: value}
	return m.scanDate(&s, order) && m.scanRest(&s) && m.valid()
}

func (m *moment) valid() bool {
	if m.month < 1 || m.month > 12 || m.day < 1 || m.hour > 23 || m.minute > 59 || m.second > 59 {
		return false
	}
	return m.day <= 28 || m.midnight().Day() == m.day
}

func (m *moment) midnight() time.Time {
	return time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC)
}

func (m *moment) days() int64 { return m.midnight().Unix() / 86400 }

// scanDate reads 2024-01-31, 31/01/2024, 31 Jan 2024, Jan 31, 2024 and the like.
func (m *moment) scanDate(s *scanner, order Set) bool {
	if isLetter(s.peek()) {
		if from := s.at; nameIndex(s.run(isLetter), weekdays) == 0 || !s.skip(", ") {
			s.at = from
		}
	}
	if isLetter(s.peek()) {
		return m.scanMonthName(s) && s.skip(" .-/") && m.scanDay(s) && s.skip(", -/") && m.scanYear(s)
	}
	start := s.at
	first, width := s.number(4)
	separator := s.peek()
	if width == 4 {
		m.year = first
		if separator != '-' && separator != '/' && separator != '.' {
			return false
		}
		s.at++
		if m.month, width = s.number(2); width == 0 && !m.scanMonthName(s) || !s.take(separator) {
			return false
		}
		m.day, _ = s.number(2)
		return true
	}
	if s.at = start; m.scanDay(s) && s.skip(" .-/") && isLetter(s.peek()) {
		return m.scanMonthName(s) && s.skip(", .-/") && m.scanYear(s)
	}
	if width == 0 || width > 2 || separator != '-' && separator != '/' && separator != '.' {
		return false
	}
	s.at = start + width + 1
	second, _ := s.number(2)
	if !s.take(separator) {
		return false
	}
	yearAt := s.at
	if !m.scanYear(s) {
		return false
	}
	// With a short year, 1.2.10 is more likely a version and 12-01-15 could start with the year.
	if s.at-yearAt == 2 && (separator == '-' || separator == '.' && s.at-start != len("31.01.24")) {
		return false
	}
	m.day, m.month = first, second
	if order&MonthFirst != 0 {
		m.day, m.month = second, first
	}
	return first == second || order&(DayFirst|MonthFirst) != 0
}

func (m *moment) scanDay(s *scanner) bool {
	m.day, _ = s.number(2)
	s.takeAny("st", "nd", "rd", "th")
	return m.day > 0
}

// scanYear reads four digits, or two for 1969 to 2068 as POSIX does.
func (m *moment) scanYear(s *scanner) bool {
	year, width := s.number(4)
	if m.year = year; width == 2 {
		m.year, m.shortYear = fullYear(year), true
	}
	return width == 2 || width == 4
}

func fullYear(short int) int { return 1969 + (short+31)%100 }

var (
	months   = []string{"january", "february", "march", "april", "may", "june", "july", "august", "september", "october", "november", "december"}
	weekdays = []string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}
)

// nameIndex returns the place, from 1, of the name that word spells or
// abbreviates, or 0.
func nameIndex(word []byte, names []string) int {
	for i, name := range names {
		if len(word) >= 3 && len(word) <= len(name) && spells(word, name[:len(word)]) {
			return i + 1
		}
	}
	return 0
}

func (m *moment) scanMonthName(s *scanner) bool {
	m.month = nameIndex(s.run(isLetter), months)
	return m.month > 0
}

// scanRest reads what may follow a date: a time of day and a zone.
func (m *moment) scanRest(s *scanner) bool {
	if s.done() {
		return true
	}
	if !s.take(' ') && !s.take('T') && !s.takeAny(", ", "t", ":") { // a colon in a web server's log
		return false
	}
	m.timed = true
	var hours, minutes int
	s.take(' ')
	if m.hour, hours = s.number(2); hours == 0 || !s.take(':') {
		return false
	}
	if m.minute, minutes = s.number(2); minutes != 2 {
		return false
	}
	if s.take(':') {
		var seconds int
		if m.second, seconds = s.number(2); seconds != 2 {
			return false
		}
		if (s.take('.') || s.take(',')) && !m.scanFraction(s) {
			return false
		}
	}
	if s.done() {
		return true
	}
	s.takeAny(" ", "\u202f", "\u00a0")
	if next := s.peek() | 0x20; next == 'a' || next == 'p' {
		if !m.scanHalfOfDay(s) {
			return false
		}
		s.take(' ')
	}
	return s.done() || m.scanZone(s) && s.done()
}

func (m *moment) scanFraction(s *scanner) bool {
	micros, width := s.number(6)
	m.micros = micros * int(powersOfTen[6-width])
	for _, c := range s.run(isDigit) {
		m.cut = m.cut || c != '0'
	}
	return width > 0
}

func (m *moment) scanHalfOfDay(s *scanner) bool {
	word := s.run(isLetter)
	if m.hour > 12 || !spells(word, "am", "pm") {
		return false
	}
	if m.hour %= 12; spells(word, "pm") {
		m.hour += 12
	}
	return true
}

// scanZone reads Z, UTC or an offset. Other names, such as CST, are not unique.
func (m *moment) scanZone(s *scanner) bool {
	named := s.takeAny("Z", "z", "UTC", "GMT")
	sign := 1
	if s.take('-') {
		sign = -1
	} else if !s.take('+') {
		return named
	}
	hours, width := s.number(2)
	colon := s.take(':')
	minutes, minuteWidth := s.number(2)
	m.offset = sign * (hours*3600 + minutes*60)
	s.takeAny(" UTC")
	return width > 0 && hours < 24 && minutes < 60 && (minuteWidth == 2 || minuteWidth == 0 && !colon)
}
