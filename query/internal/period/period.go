// Package period tells whether an expression of a date or timestamp has one value
// throughout a span of time, whatever its spelling. It knows nothing of tables.
//
// An expression that only rises or only falls with time has one value between two
// moments if it has the same at both. Any other is taken apart into such steps:
// dayname(ts), for one, changes only when date_trunc('day', ts) does.
package period

import (
	"math"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// IsTime reports whether a type is a date or a timestamp.
func IsTime(t column.Type) bool { return t == column.Date || t == column.Timestamp }

// Steady reports, for each of the rows, whether n is sure to stay the same while
// the slot goes from its least to its greatest value and n's other slots stand still.
// The slot must be NULL throughout, or not at all.
func Steady(n *expr.Node, slot int, least, greatest *column.Vector, rows []int32) []bool {
	steady := slices.Repeat([]bool{true}, len(rows))
	slots := make([]*column.Vector, slot+1)
	at := func(step *expr.Node, times *column.Vector) (*column.Vector, error) {
		slots[slot] = times
		return expr.NewEvaluator(step).Eval(slots, rows)
	}
	for _, step := range steps(nil, n, slot) {
		first, firstErr := at(step, least)
		last, lastErr := at(step, greatest)
		if firstErr != nil || lastErr != nil {
			// The rows themselves may never reach the step, so this is no fault of the query.
			return make([]bool, len(rows))
		}
		for i := range steady {
			steady[i] = steady[i] && same(first, last, i)
		}
	}
	return steady
}

// OfDay reports whether an expression of a timestamp is steady throughout an ordinary
// day. It may still change within one, as a comparison with a moment does.
func OfDay(n *expr.Node, slot int) bool {
	const day, ordinary = int64(24 * time.Hour / time.Microsecond), 20_000
	at := func(moment int64) *column.Vector {
		return &column.Vector{Type: column.Timestamp, Ints: []int64{moment}}
	}
	return Steady(n, slot, at(ordinary*day), at((ordinary+1)*day-1), []int32{0})[0]
}

func same(a, b *column.Vector, i int) bool {
	switch {
	case a.IsNull(i) || b.IsNull(i):
		return a.IsNull(i) && b.IsNull(i)
	case a.Type == column.Bool:
		return a.Bools[i] == b.Bools[i]
	case a.Type == column.Float: // -0 and 0 differ as text
		return math.Float64bits(a.Floats[i]) == math.Float64bits(b.Floats[i])
	}
	return a.Ints[i] == b.Ints[i]
}

// steps adds monotonic expressions of the slot to a list, such that n depends on the slot only through them.
func steps(list []*expr.Node, n *expr.Node, slot int) []*expr.Node {
	if monotonic(n, slot) {
		return append(list, n)
	}
	if n.Op == expr.IsNull && monotonic(n.Args[0], slot) {
		return list
	}
	if moment, unit := grain(n); unit != "" && monotonic(moment, slot) {
		if step, err := expr.Apply(expr.DateTrunc, expr.NewConstant(column.Value{Type: column.String, Text: unit}), moment); err == nil {
			return append(list, step)
		}
	}
	for _, arg := range n.Args {
		list = steps(list, arg, slot)
	}
	return list
}

// monotonic reports whether n is a function of the slot alone that never turns back.
func monotonic(n *expr.Node, slot int) bool {
	if n.Op == expr.Slot {
		return n.Slot == slot
	}
	varies := func(arg *expr.Node) bool {
		return arg.Op != expr.Constant || math.IsNaN(arg.Value.Float) || math.IsInf(arg.Value.Float, 0)
	}
	at := slices.IndexFunc(n.Args, varies)
	if at < 0 || slices.ContainsFunc(n.Args[at+1:], varies) || !monotonic(n.Args[at], slot) {
		return false
	}
	switch n.Op {
	case expr.Cast:
		return n.Type != column.String && n.Type != column.Bool
	case expr.DatePart:
		return slices.Contains([]string{"millennium", "century", "decade", "year", "isoyear", "yearweek"}, n.Args[0].Value.Text)
	case expr.AddMonths: // the last days of January all fall on one day of February, each with its own time
		return at == 1
	case expr.Divide, expr.Quotient, "floor_to", "floor", "ceil", "round", "trunc":
		return at == 0
	case expr.DateTrunc, expr.DateDiff, expr.AddMicroseconds, expr.Add, expr.Subtract, expr.Multiply, expr.Negate,
		expr.Less, expr.LessEqual, expr.Greater, expr.GreaterEqual, "epoch", "epoch_ms", "epoch_us", "to_timestamp", "last_day":
		return true
	}
	return false
}

// grain returns the moment that n is a function of, and the longest unit of time
// within which it cannot change. The unit is "" where there is none.
func grain(n *expr.Node) (moment *expr.Node, unit string) {
	switch n.Op {
	case expr.DatePart:
		if unit = n.Args[0].Value.Text; unit == "doy" || unit == "dow" || unit == "isodow" {
			unit = "day"
		}
		return n.Args[1], unit
	case "strftime":
		if format := n.Args[1]; format.Op == expr.Constant {
			return n.Args[0], formatUnit(format.Value.Text)
		}
	case "left", "substring":
		if text := n.Args[0]; text.Op == expr.Cast && IsTime(text.Args[0].Type) && withinDate(n.Op == "left", n.Args[1:]) {
			return text.Args[0], "day"
		}
	}
	return nil, ""
}

// withinDate reports whether a length, or a start and a length, name only
// characters of the date that a timestamp's text opens with.
func withinDate(fromStart bool, args []*expr.Node) bool {
	const dateLength = int64(len("2006-01-02"))
	if slices.ContainsFunc(args, func(arg *expr.Node) bool {
		return arg.Op != expr.Constant || arg.Value.Int < 1 || arg.Value.Int > dateLength
	}) {
		return false
	}
	return fromStart || len(args) == 2 && args[0].Value.Int+args[1].Value.Int-1 <= dateLength
}

// formatLetters has the fields of strftime that change with each unit, finest first.
var formatLetters = []struct{ unit, letters string }{
	{"minute", "M"}, {"hour", "HIp"}, {"day", "aAdjuwUWVGx"}, {"month", "mbBh"}, {"year", "Yy%"},
}

func formatUnit(format string) string {
	finest := len(formatLetters) - 1
	for {
		_, rest, found := strings.Cut(format, "%")
		if rest = strings.TrimPrefix(rest, "-"); !found || rest == "" {
			return formatLetters[finest].unit
		}
		at := slices.IndexFunc(formatLetters, func(f struct{ unit, letters string }) bool { return strings.Contains(f.letters, rest[:1]) })
		if at < 0 {
			return ""
		}
		finest, format = min(finest, at), rest[1:]
	}
}
