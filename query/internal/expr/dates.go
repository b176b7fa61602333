package expr

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// truncations take a timestamp to the start of its unit.
var truncations = map[string]func(int64) int64{
	"microsecond": func(t int64) int64 { return t },
	"millisecond": func(t int64) int64 { return floorDiv(t, 1000) * 1000 },
	"second":      func(t int64) int64 { return floorDiv(t, second) * second },
	"minute":      func(t int64) int64 { return floorDiv(t, minute) * minute },
	"hour":        func(t int64) int64 { return floorDiv(t, hour) * hour },
	"day":         func(t int64) int64 { return floorDiv(t, day) * day },
	"week":        func(t int64) int64 { return monday(floorDiv(t, day)) * day },
	"month": func(t int64) int64 {
		days := floorDiv(t, day)
		_, _, dayOfMonth := civil(days)
		return (days - dayOfMonth + 1) * day
	},
	"quarter": func(t int64) int64 {
		year, month, _ := civil(floorDiv(t, day))
		return daysOf(year, month-(month-1)%3, 1) * day
	},
	"year":       func(t int64) int64 { return daysOf(yearOf(t), 1, 1) * day },
	"decade":     func(t int64) int64 { return daysOf(yearOf(t)/10*10, 1, 1) * day },
	"century":    func(t int64) int64 { return daysOf(yearOf(t)/100*100, 1, 1) * day },
	"millennium": func(t int64) int64 { return daysOf(yearOf(t)/1000*1000, 1, 1) * day },
}

func yearOf(t int64) int64 {
	year, _, _ := civil(floorDiv(t, day))
	return year
}

func monthOf(t int64) int64 {
	_, month, _ := civil(floorDiv(t, day))
	return month
}

// era counts spans of years from 1, and those before year 1 from -1.
func era(t, years int64) int64 {
	if year := yearOf(t); year <= 0 {
		return year/years - 1
	}
	return (yearOf(t)-1)/years + 1
}

// datePart is a field of a timestamp. It rises throughout each period, or for
// ever if it has no bounds.
type datePart struct {
	of     func(int64) int64
	period string
	bounds *Range
}

var dateParts = map[string]datePart{
	"millennium":  {of: func(t int64) int64 { return era(t, 1000) }},
	"century":     {of: func(t int64) int64 { return era(t, 100) }},
	"decade":      {of: func(t int64) int64 { return yearOf(t) / 10 }},
	"year":        {of: yearOf},
	"isoyear":     {of: func(t int64) int64 { year, _ := isoWeek(floorDiv(t, day)); return year }},
	"yearweek":    {of: func(t int64) int64 { year, week := isoWeek(floorDiv(t, day)); return 100*year + week }},
	"quarter":     {func(t int64) int64 { return (monthOf(t) + 2) / 3 }, "year", &Range{1, 4}},
	"month":       {monthOf, "year", &Range{1, 12}},
	"week":        {func(t int64) int64 { _, week := isoWeek(floorDiv(t, day)); return week }, "week", &Range{1, 53}},
	"doy":         {func(t int64) int64 { return floorDiv(t, day) - daysOf(yearOf(t), 1, 0) }, "year", &Range{1, 366}},
	"day":         {func(t int64) int64 { _, _, d := civil(floorDiv(t, day)); return d }, "month", &Range{1, 31}},
	"dow":         {func(t int64) int64 { return floorMod(floorDiv(t, day)+4, 7) }, "day", &Range{0, 6}},
	"isodow":      {func(t int64) int64 { return floorMod(floorDiv(t, day)+3, 7) + 1 }, "week", &Range{1, 7}},
	"hour":        {func(t int64) int64 { return floorMod(t, day) / hour }, "day", &Range{0, 23}},
	"minute":      {func(t int64) int64 { return floorMod(t, hour) / minute }, "hour", &Range{0, 59}},
	"second":      {func(t int64) int64 { return floorMod(t, minute) / second }, "minute", &Range{0, 59}},
	"millisecond": {func(t int64) int64 { return floorMod(t, minute) / 1000 }, "minute", &Range{0, 59_999}},
	"microsecond": {func(t int64) int64 { return floorMod(t, minute) }, "minute", &Range{0, 59_999_999}},
}

var partSynonyms = map[string]string{
	"dayofweek": "dow", "weekday": "dow", "dayofyear": "doy", "dayofmonth": "day", "weekofyear": "week",
}

func defineDates() {
	const text, integer, moment = column.String, column.Int, column.Timestamp
	for _, name := range slices.AppendSeq(slices.Collect(maps.Keys(dateParts)), maps.Keys(partSynonyms)) {
		functions[Op(name)] = &function{params: takes(moment), bind: func(op Op, args []*Node) (*Node, error) {
			return Apply(DatePart, NewConstant(textValue(string(op))), args[0])
		}}
	}
	for op, format := range map[Op]string{"dayname": "%A", "monthname": "%B"} {
		functions[op] = &function{params: takes(moment), bind: func(_ Op, args []*Node) (*Node, error) {
			return Apply("strftime", args[0], NewConstant(textValue(format)))
		}}
	}
	define(map[Op]*function{
		DateTrunc:        {params: takes(text, moment), result: moment, bind: bindUnit, kernel: mapMoments},
		DatePart:         {params: takes(text, moment), result: integer, bind: bindUnit, kernel: mapMoments},
		DateDiff:         {params: takes(text, moment, moment), result: integer, bind: bindUnit, kernel: dateDiff},
		AddMonths:        {params: takes(moment, integer), result: moment, kernel: moveByMonths, internal: true},
		AddMicroseconds:  {params: takes(moment, integer), result: moment, kernel: moveByMicroseconds, internal: true},
		floorTo:          {params: takes(integer, integer), result: integer, kernel: floorToMultiple, internal: true},
		"time_bucket":    {bind: refuseCall("time_bucket takes an interval and a timestamp, as in time_bucket(INTERVAL 5 MINUTE, ts)")},
		"date_add":       {bind: bindDateAdd},
		"date_sub":       {params: takes(text, moment, moment), result: integer, bind: bindUnit, scalar: wholeUnits},
		wholeMonths:      {params: takes(column.Float), result: column.Float, scalar: checkWholeMonths, internal: true},
		"days_in_month":  {params: takes(moment), bind: bindDaysInMonth},
		"to_char":        {params: takes(moment, text), bind: bindTemplate},
		"to_date":        {params: takes(text, text), bind: bindTemplate},
		"to_timestamp":   {params: takes(column.Float, text), optional: 1, result: moment, bind: bindTemplate, scalar: toTimestamp},
		"date":           {params: takes(alike), bind: func(_ Op, args []*Node) (*Node, error) { return Convert(args[0], column.Date) }},
		"make_timestamp": {params: takes(integer, integer, integer, integer, integer, column.Float), optional: 5, result: moment, bind: bindMake, scalar: makeTimestamp},
		"strptime":       {params: takes(text, text), result: moment, scalar: strptime},
		"try_strptime":   {params: takes(text, text), result: moment, scalar: strptime, makesNulls: true},
		"epoch":          {params: takes(moment), result: column.Float, kernel: epoch},
		"epoch_ms":       {params: takes(moment), result: integer, bind: bindEpochMs, kernel: epoch},
		"epoch_ns":       {params: takes(moment), bind: bindEpochNs},
		"epoch_us":       {params: takes(moment), result: integer, kernel: epoch},
		"make_date":      {params: takes(integer, integer, integer), optional: 2, result: column.Date, bind: bindMake, scalar: makeDate},
		"last_day":       {params: takes(moment), result: column.Date, scalar: lastDay},
		"strftime":       {params: takes(moment, text), result: text, bind: bindStrftime, kernel: formatMoments},
		"now":            {params: []column.Type{}, result: moment, bind: refuseCall("now takes its value from a parsed statement")},
		"current_date":   {params: []column.Type{}, result: column.Date, bind: refuseCall("current_date takes its value from a parsed statement")},
	})
}

// refuseCall is for functions that are bound from their syntax, where that is right.
func refuseCall(message string) func(Op, []*Node) (*Node, error) {
	return func(Op, []*Node) (*Node, error) { return nil, errors.New(message) }
}

// bindUnit checks the first argument and gives it its one canonical spelling.
func bindUnit(op Op, args []*Node) (*Node, error) {
	if args[0].Op != Constant || args[0].Type != column.String || args[0].Value.Null {
		return nil, fmt.Errorf("%s takes a unit in single quotes first, such as 'month'", op)
	}
	name := strings.ToLower(args[0].Value.Text)
	if unit, ok := sql.FindUnit(name); ok {
		name = unit.Name
	} else if part, ok := partSynonyms[name]; ok {
		name = part
	}
	if op == DatePart && name == "epoch" {
		return Apply("epoch", args[1])
	}
	if _, isPart := dateParts[name]; !isPart || op != DatePart && truncations[name] == nil {
		known := slices.Sorted(maps.Keys(truncations))
		if op == DatePart {
			known = append(slices.Sorted(maps.Keys(dateParts)), "epoch")
		}
		return nil, fmt.Errorf("%s has no unit %.40q: use one of %s%s", op, name, strings.Join(known, ", "), sql.Suggest(name, known))
	}
	args[0] = NewConstant(textValue(name))
	return bindSignature(op, args)
}

// bindEpochMs also takes milliseconds to a timestamp.
func bindEpochMs(op Op, args []*Node) (*Node, error) {
	if args[0].Type != column.Int {
		return bindSignature(op, args)
	}
	return Apply(AddMicroseconds, NewConstant(column.Value{Type: column.Timestamp}), build(Multiply, column.Int, args[0], intConstant(1000)))
}

func bindEpochNs(_ Op, args []*Node) (*Node, error) {
	microseconds, err := Apply("epoch_us", args...)
	if err != nil {
		return nil, err
	}
	return Apply(Multiply, microseconds, intConstant(1000))
}

func bindDateAdd(_ Op, args []*Node) (*Node, error) {
	if len(args) != 2 || args[0].Type != column.Date {
		return nil, errors.New("date_add takes a timestamp and an interval, as in date_add(ts, INTERVAL 1 DAY)")
	}
	return Apply(Add, args...)
}

func bindDaysInMonth(_ Op, args []*Node) (*Node, error) {
	last, err := Apply("last_day", args...)
	if err != nil {
		return nil, err
	}
	return Apply("day", last)
}

// bindMake takes every field, or one number of days or microseconds since 1970.
func bindMake(op Op, args []*Node) (*Node, error) {
	switch fields := len(functions[op].params); {
	case len(args) == fields:
		return bindSignature(op, args)
	case len(args) > 1:
		return nil, fmt.Errorf("%s takes 1 or %d arguments, not %d", op, fields, len(args))
	case op == "make_date":
		return Apply(Add, NewConstant(column.Value{Type: column.Date}), args[0])
	}
	return Apply(AddMicroseconds, NewConstant(column.Value{Type: column.Timestamp}), args[0])
}

// momentFunc returns what a DateTrunc or DatePart computes.
func (n *Node) momentFunc() func(int64) int64 {
	if n.Op == DateTrunc {
		return truncations[n.Args[0].Value.Text]
	}
	return dateParts[n.Args[0].Value.Text].of
}

// calendar remembers a function of the day. A table spans few days, and a lookup
// costs a fraction of the calendar's arithmetic.
type calendar [1024]struct {
	day   uint32 // plus shiftDays, and so never 0
	value int64
}

// dayOf numbers the day of any timestamp as a calendar does.
func dayOf(t int64) uint32 { return uint32(floorDiv(t, day) + shiftDays) }

var clockUnits = []string{"microsecond", "millisecond", "second", "minute", "hour"}

func mapMoments(s *step) error {
	f, out, in, mask := s.node.momentFunc(), s.out.Ints, s.in[1].Ints, s.in[1].mask
	if s.calendar == nil && (len(out) < 256 || slices.Contains(clockUnits, s.node.Args[0].Value.Text)) {
		for i := range out {
			out[i] = f(in[i&mask])
		}
		return nil
	}
	if s.calendar == nil {
		s.calendar = new(calendar)
	}
	known := s.calendar
	for i := range out {
		t := in[i&mask]
		today := dayOf(t)
		entry := &known[today%uint32(len(known))]
		if entry.day != today {
			entry.day, entry.value = today, f(t)
		}
		out[i] = entry.value
	}
	return nil
}

func epoch(s *step) error {
	in, milliseconds := s.in[0], s.node.Op == "epoch_ms"
	for i := range s.out.Floats {
		s.out.Floats[i] = float64(in.Ints[i&in.mask]) / second
	}
	for i := range s.out.Ints {
		if s.out.Ints[i] = in.Ints[i&in.mask]; milliseconds {
			s.out.Ints[i] /= 1000
		}
	}
	return nil
}

func toTimestamp(_ *step, args []column.Value) (column.Value, error) {
	t := math.RoundToEven(args[0].Float * second)
	if !(math.Abs(t) <= maxDays*day) {
		return column.Value{}, errors.New("to_timestamp takes seconds since 1970, and this number is out of range")
	}
	return intValue(int64(t)), nil
}

func makeDate(_ *step, args []column.Value) (column.Value, error) {
	year, month, dayOfMonth := args[0].Int, args[1].Int, args[2].Int
	if !validDate(year, month, dayOfMonth) {
		return column.Value{}, fmt.Errorf("there is no date %d-%d-%d", year, month, dayOfMonth)
	}
	return intValue(daysOf(year, month, dayOfMonth)), nil
}

func makeTimestamp(s *step, args []column.Value) (column.Value, error) {
	date, err := makeDate(s, args)
	hours, minutes, seconds := args[3].Int, args[4].Int, args[5].Float
	if err == nil && !(uint64(hours) < 24 && uint64(minutes) < 60 && seconds >= 0 && seconds < 60) {
		err = fmt.Errorf("there is no time %d:%d:%v", hours, minutes, seconds)
	}
	return intValue(date.Int*day + hours*hour + minutes*minute + int64(math.Round(seconds*second))), err
}

func floorToMultiple(s *step) error {
	in, size := s.in[0], s.in[1].Ints[0]
	for i := range s.out.Ints {
		s.out.Ints[i] = floorDiv(in.Ints[i&in.mask], size) * size
	}
	return nil
}

func lastDay(_ *step, args []column.Value) (column.Value, error) {
	year, month, _ := civil(floorDiv(args[0].Int, day))
	return intValue(daysOf(year, month+1, 0)), nil
}
