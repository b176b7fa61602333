// Package pushdown has ClickHouse do a query's reading: the moments of exported
// samples, and exact answers from the table that samples were imported from. It
// chooses no buckets and makes no estimates.
package pushdown

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// ErrCannotSend matches the refusal of what ClickHouse would compute differently.
var ErrCannotSend = errors.New("cannot be sent to ClickHouse")

// Some forms repeat an argument, so nesting them multiplies the text.
const maxExpressionBytes = 4 << 20

// forms spells the operators whose only arguments are $1, $2 and $3.
var forms = map[expr.Op]string{
	expr.Not: "(NOT $1)", expr.IsNull: "isNull($1)", expr.Divide: "($1 / $2)",
	expr.AddMicroseconds: "($1 + $2)", "epoch": "($1 / 1e6)", "epoch_ms": "intDiv($1, 1000)", "epoch_us": "$1",

	"isnan": "isNaN($1)", "isinf": "isInfinite($1)", "isfinite": "isFinite($1)", "sign": "toInt64(($1 > 0) - ($1 < 0))",
	"floor": "floor($1)", "ceil": "ceil($1)", "trunc": "trunc($1)", "exp": "exp($1)", "cbrt": "cbrt($1)",
	"sqrt":      "sqrt($1 + " + failIf("$1 < 0", "sqrt is not defined for a negative number") + ")",
	"magnitude": "if(isNaN($1), $1, reinterpretAsFloat64(bitAnd(reinterpretAsUInt64($1), 0xFFF0000000000000)) + 0)",
	"log2":      "log2(" + positive + ")",
	"log10":     "log10(" + positive + ")",
	"ln":        "log(" + positive + ")",

	"length": "toInt64(lengthUTF8($1))", "strlen": "toInt64(length($1))", "strpos": "toInt64(positionUTF8($1, $2))",
	"contains": "(position($1, $2) > 0)", "starts_with": "startsWith($1, $2)", "ends_with": "endsWith($1, $2)",
	expr.Concatenate: "concat($1, $2)", "replace": "replaceAll($1, $2, $3)",
	// ClickHouse maps a few letters by their neighbours, or to several letters.
	"lower": "lowerUTF8(replaceAll(replaceAll($1, 'İ', 'i'), 'Σ', 'σ'))",
	"upper": "if(" + failIf("lengthUTF8(upperUTF8($1)) != lengthUTF8($1)", "upper of a letter such as ß "+ErrCannotSend.Error()) + ", NULL, upperUTF8($1))",
}

var positive = "$1 + " + failIf("$1 <= 0", "a logarithm is defined only for a positive number")

// failIf is 0, or ends the statement with a message.
func failIf(condition, message string) string {
	return fmt.Sprintf("throwIf(ifNull(%s, 0), %s)", condition, clickhouse.QuoteText(message))
}

// fill does not look for placeholders within the arguments.
func fill(form string, args ...string) string {
	var pairs []string
	for i, arg := range args {
		pairs = append(pairs, fmt.Sprint("$", i+1), arg)
	}
	return strings.NewReplacer(pairs...).Replace(form)
}

func call(name string, args ...string) string { return name + "(" + strings.Join(args, ", ") + ")" }

// translator writes expressions in ClickHouse's SQL, so that they have the values
// that they have here. Dates, timestamps and decimals are their ints throughout.
type translator struct {
	columns []string // the SQL of each slot
	// err is the first refusal. What is written after it means nothing.
	err error
}

func (t *translator) refuse(what string) string {
	if t.err == nil {
		t.err = fmt.Errorf("%s %w", what, ErrCannotSend)
	}
	return "NULL"
}

func (t *translator) all(nodes []*expr.Node) []string {
	texts := make([]string, len(nodes))
	for i, n := range nodes {
		texts[i] = t.value(n)
	}
	return texts
}

func (t *translator) value(n *expr.Node) string {
	switch n.Op {
	case expr.Slot:
		return clickhouse.AsNumber(t.columns[n.Slot], n.Type)
	case expr.Constant:
		return literal(n.Value)
	}
	text := t.operation(n, t.all(n.Args))
	if len(text) > maxExpressionBytes {
		return t.refuse("so large an expression")
	}
	return text
}

// key is a value by which rows can be grouped or told apart.
func (t *translator) key(n *expr.Node) string {
	if n.Type == column.Float {
		return clickhouse.CanonicalFloat(t.value(n))
	}
	return t.value(n)
}

func literal(v column.Value) string {
	v.Type = wireType(v.Type)
	if text := clickhouse.Literal(v); strings.HasPrefix(text, "-") {
		return "(" + text + ")"
	}
	return clickhouse.Literal(v)
}

func float(x float64) string { return literal(column.Value{Type: column.Float, Float: x}) }

func wireType(t column.Type) column.Type {
	if t == column.Date || t == column.Timestamp || t.IsDecimal() {
		return column.Int
	}
	return t
}

func (t *translator) operation(n *expr.Node, args []string) string {
	if (isDecimal(n) || slices.ContainsFunc(n.Args, isDecimal)) && !slices.Contains(likeInts, n.Op) {
		return t.decimal(n, args)
	}
	if form, plain := forms[n.Op]; plain {
		return fill(form, args...)
	}
	switch n.Op {
	case expr.And, expr.Or:
		return "(" + strings.Join(args, " "+strings.ToUpper(string(n.Op))+" ") + ")"
	case expr.Equal, expr.NotEqual, expr.Less, expr.LessEqual, expr.Greater, expr.GreaterEqual:
		return compare(n.Op, n.Args[1], args)
	case expr.IsDistinct:
		return fmt.Sprintf("ifNull(%s, isNull(%s) != isNull(%s))", compare(expr.NotEqual, n.Args[1], args), args[0], args[1])
	case expr.NullIf:
		return call("if", compare(expr.Equal, n.Args[1], args), "NULL", args[0])
	case expr.In:
		return member(n, args)
	case expr.Case:
		return call("multiIf", args...)
	case expr.Coalesce:
		return call("coalesce", args...)
	case expr.Least, expr.Greatest:
		// Sorting puts NaN last, as here.
		end := map[expr.Op]int{expr.Least: 1, expr.Greatest: -1}[n.Op]
		return fmt.Sprintf("arraySort(arrayFilter(isNotNull, [%s, NULL]))[%d]", strings.Join(args, ", "), end)
	case expr.Add, expr.Subtract, expr.Multiply, expr.Negate, "abs", expr.Quotient, expr.Modulo:
		return t.arithmetic(n, args)
	case "pow":
		// ClickHouse's pow is wrong for huge exponents.
		if exponent := n.Args[1]; exponent.Op != expr.Constant || !(math.Abs(exponent.Value.Float) <= 1000) {
			return t.refuse("pow, but to a constant of at most 1000,")
		}
		return call("pow", args...)
	case "round":
		return t.round(n, args[0])
	case expr.Cast:
		return t.cast(n.Args[0].Type, n.Type, args[0])
	case expr.DateTrunc, expr.DatePart, expr.DateDiff:
		return t.calendar(n.Op, n.Args[0].Value.Text, args[1:])
	}
	return t.text(n, args)
}

// compare puts NaN above every number and makes it equal itself.
func compare(op expr.Op, right *expr.Node, args []string) string {
	form := "($1 " + string(op) + " $2)"
	mayBeNaN := right.Op != expr.Constant || math.IsNaN(right.Value.Float)
	switch {
	case right.Type != column.Float:
	case mayBeNaN:
		form = "if(isNaN($1) OR isNaN($2), isNaN($1) " + string(op) + " isNaN($2), " + form + ")"
	case op == expr.Greater || op == expr.GreaterEqual:
		form = "(" + form + " OR isNaN($1))"
	}
	return fill(form, args...)
}

func member(n *expr.Node, args []string) string {
	var listed, others []string
	for i, item := range n.Args[1:] {
		// A list holds floats by their bits.
		if v := item.Value; v.Null || v.Type == column.Float && (v.Float == 0 || math.IsNaN(v.Float)) {
			others = append(others, compare(expr.Equal, item, []string{args[0], args[i+1]}))
		} else {
			listed = append(listed, args[i+1])
		}
	}
	if len(listed) > 0 {
		others = append(others, fmt.Sprintf("%s IN (%s)", args[0], strings.Join(listed, ", ")))
	}
	return "(" + strings.Join(others, " OR ") + ")"
}

// narrowed takes 128 bits to 64, or fails. ClickHouse's checked casts give NULL for
// a Nullable, or lose their check once compiled. The lambda spares repeating $1.
func narrowed(wide string, to column.Type) string {
	message := "integer overflow: cast an operand to DOUBLE"
	if to.IsDecimal() {
		message = expr.ErrDecimalRange.Error()
	}
	return fill("arrayMap($2 -> toInt64($2 + "+failIf("toInt64($2) != $2", message)+"), [$1])[1]", wide, clickhouse.AliasPrefix+"wide")
}

func (t *translator) arithmetic(n *expr.Node, args []string) string {
	form := map[expr.Op]string{
		expr.Add: "($1 + $2)", expr.Subtract: "($1 - $2)", expr.Multiply: "($1 * $2)", expr.Negate: "negate($1)", "abs": "abs($1)",
		expr.Quotient: "intDiv($1, nullIf($2, 0))", expr.Modulo: "($1 % nullIf($2, 0))",
	}[n.Op]
	switch {
	case n.Type == column.Float && n.Op == expr.Modulo:
		return t.refuse("% of floats")
	case n.Type == column.Float || n.Op == expr.Quotient || n.Op == expr.Modulo:
		return fill(form, args...)
	}
	args[0] = call("toInt128", args[0])
	return narrowed(fill(form, args...), n.Type)
}

// round takes halves away from zero, where ClickHouse's takes them to even.
func (t *translator) round(n *expr.Node, x string) string {
	digits := int64(0)
	if len(n.Args) > 1 {
		digits = wholeConstant(n.Args[1])
	}
	if n.Type != column.Float || digits < 0 || digits > 15 {
		return t.refuse("round, but for a float to a constant 0 to 15 digits,")
	}
	scale := float(math.Pow10(int(digits)))
	return fill("if(isFinite($2), (trunc($2) + trunc(2 * ($2 - trunc($2)))) / $3, $1)", x, fill("($1 * $2)", x, scale), scale)
}

// wholeConstant is negative for anything but a constant of 0 or more.
func wholeConstant(n *expr.Node) int64 {
	if n.Op != expr.Constant || n.Value.Null {
		return -1
	}
	return n.Value.Int
}

func (t *translator) cast(from, to column.Type, x string) string {
	switch [2]column.Type{from, to} {
	case [2]column.Type{column.Int, column.Float}, [2]column.Type{column.Bool, column.Float}:
		return call("toFloat64", x)
	case [2]column.Type{column.Bool, column.Int}:
		return call("toInt64", x)
	case [2]column.Type{column.Int, column.Bool}, [2]column.Type{column.Float, column.Bool}:
		return "(" + x + " != 0)"
	case [2]column.Type{column.Float, column.Int}:
		return fill("toInt64(roundBankers($1) + "+failIf("NOT ($1 >= -9223372036854775808. AND $1 < 9223372036854775808.)", "a float does not fit an int")+")", x)
	case [2]column.Type{column.Int, column.String}:
		return call("toString", x)
	case [2]column.Type{column.Date, column.Timestamp}:
		return fmt.Sprintf("(%s * %d)", x, clickhouse.MicrosPerDay)
	case [2]column.Type{column.Timestamp, column.Date}:
		return clickhouse.FloorDiv(x, clickhouse.MicrosPerDay)
	}
	return t.refuse(fmt.Sprintf("a cast from %s to %s", from, to))
}

var (
	dayParts = map[string]string{
		"quarter": "toQuarter($1)", "month": "toMonth($1)", "week": "toISOWeek($1)",
		"day": "toDayOfMonth($1)", "dow": "toDayOfWeek($1) % 7", "isodow": "toDayOfWeek($1)",
	}
	// clockParts holds the microseconds of each unit, and of the period that it counts within.
	clockParts = map[string][2]int64{
		"hour": {3600e6, clickhouse.MicrosPerDay}, "minute": {60e6, 3600e6}, "second": {1e6, 60e6}, "millisecond": {1e3, 60e6}, "microsecond": {1, 60e6},
	}
)

func (t *translator) calendar(op expr.Op, unit string, moments []string) string {
	days := clickhouse.FloorDiv(moments[0], clickhouse.MicrosPerDay)
	clock, onClock := clockParts[unit]
	switch {
	case op == expr.DateTrunc:
		if start, known := clickhouse.Truncate(unit, moments[0]); known {
			return start
		}
	case op == expr.DatePart && unit == "year":
		return clickhouse.Year(days)
	case op == expr.DatePart && unit == "doy":
		return "(" + clickhouse.DaysSince(days, "1") + " + 1)"
	case op == expr.DatePart && dayParts[unit] != "":
		return call("toInt64", fill(dayParts[unit], clickhouse.Twin(days)))
	case op == expr.DatePart && onClock:
		return clickhouse.FloorDiv(clickhouse.FloorMod(moments[0], clock[1]), clock[0])
	case op == expr.DateDiff && (onClock || unit == "day"):
		step := clock[0]
		if !onClock {
			step = clickhouse.MicrosPerDay
		}
		return fill("($2 - $1)", clickhouse.FloorDiv(moments[0], step), clickhouse.FloorDiv(moments[1], step))
	}
	return t.refuse(fmt.Sprintf("%s by %s", op, unit))
}

// text has the string functions that are sent only with some arguments.
func (t *translator) text(n *expr.Node, args []string) string {
	if n.Op == "concat" {
		for i, arg := range args {
			args[i] = call("ifNull", arg, "''")
		}
		return call("concat", append(args, "''")...)
	}
	if !slices.Contains([]expr.Op{expr.Like, expr.ILike, "regexp_matches", "substring", "left"}, n.Op) {
		return t.refuse(strings.ReplaceAll(string(n.Op), string(expr.AddMonths), "adding months to a column"))
	}
	varies := slices.ContainsFunc(n.Args[1:], func(arg *expr.Node) bool { return arg.Op != expr.Constant || arg.Value.Null || arg.Value.Int < 0 })
	switch second := n.Args[1].Value; {
	case varies:
	case n.Op == "left":
		return call("leftUTF8", args...)
	case n.Op == "substring" && second.Int > 0:
		return call("substringUTF8", args...)
	case n.Op == "substring" || len(args) > 2:
	case n.Op == expr.Like:
		return call("like", args[0], likePattern(second.Text))
	case n.Op == expr.ILike:
		return call("like", fill(forms["lower"], args[0]), likePattern(strings.ToLower(second.Text)))
	default:
		return call("match", args[0], clickhouse.QuoteText("(?-s)"+second.Text))
	}
	return t.refuse(string(n.Op) + " with these arguments")
}

// likePattern keeps a backslash from escaping.
func likePattern(text string) string {
	return clickhouse.QuoteText(strings.ReplaceAll(text, `\`, `\\`))
}
