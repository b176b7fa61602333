package expr

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // for systems without zone files; it is read only when a zone is asked for
	"unicode"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// AT TIME ZONE turns an instant into the reading of a zone's clocks, and a reading
// into an instant. SQL tells the two apart by type. There is one timestamp type
// here, so the binder tells them apart by how they are written.
const (
	toLocal   Op = "to_local"   // zone, instant
	fromLocal Op = "from_local" // zone, reading
)

// maxOffset is above the distance of any zone's clocks from UTC.
const maxOffset = 16 * hour

type clockKind uint8

const (
	unstated clockKind = iota // as a column is
	instant
	reading
)

func defineZones() {
	zoneAndMoment := takes(column.String, column.Timestamp)
	define(map[Op]*function{
		sql.TimeZone: {params: zoneAndMoment, bind: refuseCall("timezone takes its direction from a parsed statement")},
		toLocal:      {params: zoneAndMoment, result: column.Timestamp, kernel: changeZone, internal: true},
		fromLocal:    {params: zoneAndMoment, result: column.Timestamp, kernel: changeZone, internal: true},
	})
}

func isZoneCall(e *sql.Expr) bool {
	return e.Kind == sql.Call && e.Name == sql.TimeZone && len(e.Args) == 2
}

// timeZone binds timezone(zone, moment). A column is an instant, unless two zones
// follow it at once: then its values go from the first to the second.
func (b *binder) timeZone(e *sql.Expr, columns clockKind) (n *Node, err error) {
	var moment *Node
	if inner := e.Args[1]; isZoneCall(inner) {
		moment, err = b.timeZone(inner, reading)
	} else {
		moment, err = b.bind(inner)
	}
	if err != nil {
		return nil, err
	}
	zone, err := b.bind(e.Args[0])
	if err != nil {
		return nil, err
	}
	if !zone.flexible() && zone.Type != column.String || !moment.flexible() && !temporal(moment.Type) {
		return nil, sql.Errorf(e.Span, "AT TIME ZONE takes a timestamp and a name such as 'Europe/Paris', not %s", typeList([]*Node{moment, zone}))
	}
	if zone.Op == Constant && !zone.Value.Null {
		if _, err := findZone(zone.Value.Text); err != nil {
			return nil, locate(err, e.Args[0])
		}
	}
	op, result := toLocal, reading
	if kind := b.clockKind(e.Args[1]); kind == reading || kind == unstated && columns == reading || moment.Type == column.Date {
		op, result = fromLocal, instant
	}
	b.clocks[e] = result
	return Apply(op, zone, moment)
}

// clockKind tells the kind of a timestamp that has been bound. A call has the
// kind of the first of its arguments that states one.
func (b *binder) clockKind(e *sql.Expr) clockKind {
	switch {
	case b.clocks[e] != unstated:
		return b.clocks[e]
	case e.Kind == sql.Cast && e.Zoned, e.Kind == sql.Call && (e.Value.Type == column.Timestamp || e.Name == "to_timestamp"):
		return instant
	case e.Kind == sql.Cast && temporal(e.Value.Type), e.Kind == sql.Call && (e.Name == "make_timestamp" || strings.HasSuffix(e.Name, "strptime")):
		return reading
	case e.Kind != sql.Call:
		return unstated
	}
	for i, arg := range e.Args {
		if isCondition := e.Name == sql.Case && i%2 == 0 && i < len(e.Args)-1 || e.Name == "if" && i == 0; isCondition {
			continue
		}
		if kind := b.clockKind(arg); kind != unstated {
			return kind
		}
	}
	return unstated
}

// zones holds the *time.Location of each name that has been found, in lower case.
var zones sync.Map

// findZone takes an IANA name as it is spelled, or in the wrong case where its words tell the right one.
func findZone(name string) (*time.Location, error) {
	lower := strings.ToLower(name)
	if zone, ok := zones.Load(lower); ok {
		return zone.(*time.Location), nil
	}
	titled := []rune(lower)
	for i := range titled {
		if i == 0 || !unicode.IsLetter(titled[i-1]) {
			titled[i] = unicode.ToUpper(titled[i])
		}
	}
	// The machine's own zone would make an answer depend on where it is asked.
	if lower != "" && lower != "local" && lower != "localtime" && !strings.ContainsAny(lower, `.\`) && !strings.Contains(lower, "//") {
		for _, spelling := range [...]string{name, string(titled), strings.ToUpper(name)} {
			if zone, err := time.LoadLocation(spelling); err == nil {
				zones.Store(lower, zone)
				return zone, nil
			}
		}
	}
	return nil, fmt.Errorf("unknown time zone %.60q: use an IANA name such as 'America/New_York' or 'UTC', or add an INTERVAL", name)
}

func offsetAt(zone *time.Location, t int64) int64 {
	_, seconds := time.UnixMicro(t).In(zone).Zone()
	return int64(seconds) * second
}

// zoneShift returns what to add to a timestamp. As in DuckDB, a reading that comes
// twice is the later instant, and one that clocks skip is read as before they did.
func zoneShift(op Op, zone *time.Location, t int64) int64 {
	if op == toLocal {
		return offsetAt(zone, t)
	}
	if later := offsetAt(zone, t+day); offsetAt(zone, t-later) == later {
		return -later
	}
	return -offsetAt(zone, t-day)
}

// changingDay marks a day of a calendar on which the shift changes.
const changingDay = day

func changeZone(s *step) error {
	names, in, op := s.in[0], s.in[1], s.node.Op
	if s.calendar == nil && names.mask == 0 && len(s.out.Ints) > 1 {
		s.calendar = new(calendar)
	}
	var zone *time.Location
	for i := range s.out.Ints {
		if s.out.IsNull(i) {
			continue
		}
		if zone == nil || names.mask != 0 {
			var err error
			if zone, err = findZone(names.Value(i & names.mask).Text); err != nil {
				return err
			}
		}
		t, shift := in.Ints[i&in.mask], int64(changingDay)
		if t < -maxDays*day || t > maxDays*day {
			return errDateRange
		}
		if s.calendar != nil {
			today := dayOf(t)
			entry := &s.calendar[today%uint32(len(s.calendar))]
			if entry.day != today {
				start := floorDiv(t, day) * day
				if entry.day, entry.value = today, zoneShift(op, zone, start); entry.value != zoneShift(op, zone, start+day-1) {
					entry.value = changingDay
				}
			}
			shift = entry.value
		}
		if shift == changingDay {
			shift = zoneShift(op, zone, t)
		}
		s.out.Ints[i] = t + shift
	}
	return nil
}

// anyZone widens a range of timestamps to what they are in any zone.
func (r Range) anyZone() Range { return Range{r.Low - maxOffset, r.High + maxOffset} }
