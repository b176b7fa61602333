package expr

import (
	"cmp"
	"fmt"
	"math"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// An interval is no value here: each form that takes one is written in terms of integers.

// intervalForm binds a call that takes an interval. It returns nil for any other.
func (b *binder) intervalForm(op Op, e *sql.Expr) (*Node, error) {
	first, last := e.Args[0], e.Args[len(e.Args)-1]
	switch pair := len(e.Args) == 2; {
	case (op == Add || op == Subtract) && b.isInterval(first) != b.isInterval(last), op == "date_add" && pair && b.isInterval(last):
		return b.dateArithmetic(e)
	case op == "time_bucket" && (pair || len(e.Args) == 3) && b.isInterval(first):
		return b.timeBucket(e.Args)
	case opposite(op) != "" && (b.isInterval(first) || b.isInterval(last)):
		left, err := b.duration(first)
		right, rightErr := b.duration(last)
		if left == nil || right == nil {
			return nil, cmp.Or(err, rightErr)
		}
		return Apply(op, left, right)
	case op == "epoch" && !pair, op == DatePart && pair && strings.EqualFold(first.Value.Text, "epoch"):
		length, err := b.duration(last)
		if length == nil {
			return nil, err
		}
		return Apply(Divide, length, intConstant(second))
	case op == DatePart && pair && first.Kind == sql.Literal && !b.isInterval(last):
		length, err := b.duration(last)
		if length == nil {
			return nil, err
		}
		return durationPart(first.Value.Text, length)
	}
	return nil, nil
}

// duration returns an interval or a difference of timestamps in microseconds, and nil
// for anything else. A month is 30 days, as in DuckDB.
func (b *binder) duration(e *sql.Expr) (*Node, error) {
	if b.isInterval(e) {
		total := shift{intConstant(0), intConstant(0)}
		if err := b.addInterval(&total, e, intConstant(1)); err != nil {
			return nil, err
		}
		return Apply(Add, build(Multiply, column.Int, total.months, intConstant(30*day)), total.microseconds)
	}
	if e.Kind != sql.Call || e.Name != "-" || len(e.Args) != 2 || b.isInterval(e.Args[1]) {
		return nil, nil
	}
	ends, err := b.bindAll(e.Args)
	if err != nil {
		return nil, err
	}
	if ends[0].Type != column.Timestamp && ends[1].Type != column.Timestamp {
		b.bound[e.Args[0]], b.bound[e.Args[1]] = ends[0], ends[1]
		return nil, nil
	}
	return Apply(DateDiff, NewConstant(textValue("microsecond")), ends[1], ends[0])
}

// durationPart returns a field of a difference of timestamps, which counts whole days and then the time left.
func durationPart(name string, length *Node) (*Node, error) {
	unit, _ := sql.FindUnit(name)
	within, ok := map[string]int64{"day": math.MaxInt64, "hour": day, "minute": hour, "second": minute, "millisecond": minute, "microsecond": minute}[unit.Name]
	if !ok {
		return nil, fmt.Errorf("a difference of timestamps has no part %.40q: use day, hour, minute, second or epoch, or date_diff", name)
	}
	return Apply(Quotient, build(Modulo, column.Int, length, intConstant(within)), intConstant(unit.Microseconds))
}

// timeBucket takes a width, a timestamp and perhaps an origin or an offset. Without
// an origin it counts months from 2000-01-01, and other units from the Monday after, as DuckDB does.
func (b *binder) timeBucket(args []*sql.Expr) (*Node, error) {
	var width shift
	if err := b.addInterval(&width, args[0], intConstant(1)); err != nil {
		return nil, err
	}
	size, unit, move, origin := width.microseconds, "microsecond", AddMicroseconds, daysOf(2000, 1, 3)
	if size == nil {
		size, unit, move, origin = width.months, "month", AddMonths, daysOf(2000, 1, 1)
	}
	if size.Op != Constant || size.Value.Int <= 0 || width.months != nil && width.microseconds != nil {
		return nil, sql.Errorf(args[0].Span, "a bucket is a constant interval above zero, of months or of shorter units")
	}
	moment, err := b.bind(args[1])
	if err != nil {
		return nil, err
	}
	start, t := NewConstant(column.Value{Type: column.Timestamp, Int: origin * day}), moment.Type
	if len(args) > 2 {
		if start, err = b.bucketOrigin(args[2], start, unit); err != nil {
			return nil, err
		}
	}
	units, err := Apply(DateDiff, NewConstant(textValue(unit)), start, moment)
	if err != nil {
		return nil, sql.Errorf(args[1].Span, "time_bucket takes a date or timestamp, not %s", t)
	}
	bucket := build(move, column.Timestamp, start, build(floorTo, column.Int, units, size))
	if t == column.Date {
		return Convert(bucket, column.Date)
	}
	return bucket, nil
}

func (b *binder) bucketOrigin(e *sql.Expr, usual *Node, unit string) (n *Node, err error) {
	if !b.isInterval(e) {
		if n, err = b.bind(e); err == nil {
			n, err = Apply(DateTrunc, NewConstant(textValue(unit)), n)
		}
	} else {
		var offset shift
		if err = b.addInterval(&offset, e, intConstant(1)); err == nil && (offset.months != nil && unit != "month" || offset.microseconds != nil && unit == "month") {
			return nil, sql.Errorf(e.Span, "a bucket's offset is of months if its width is, and otherwise of shorter units")
		}
		if err == nil {
			n, err = offset.move(usual)
		}
	}
	if err == nil && n.Op != Constant {
		return nil, sql.Errorf(e.Span, "a bucket's origin or offset is a constant")
	}
	return n, err
}

func (b *binder) isInterval(e *sql.Expr) bool {
	if e.Kind == sql.Call && (e.Name == "+" || e.Name == "-") {
		return b.isInterval(e.Args[len(e.Args)-1]) && (len(e.Args) == 1 || b.isInterval(e.Args[0]))
	}
	if e.Kind == sql.Call && e.Name == "*" {
		if _, known := b.products[e]; !known {
			b.products[e] = b.isInterval(e.Args[0]) != b.isInterval(e.Args[1])
		}
		return b.products[e]
	}
	if e.Kind == sql.Call && e.Name == "/" {
		return b.isInterval(e.Args[0])
	}
	return e.Kind == sql.Interval
}

// shift is an interval: months are added first, as in DuckDB.
type shift struct{ months, microseconds *Node }

func (b *binder) dateArithmetic(e *sql.Expr) (*Node, error) {
	moment, interval, sign := e.Args[0], e.Args[1], int64(1)
	if e.Name == "-" {
		sign = -1
	} else if b.isInterval(moment) {
		moment, interval = interval, moment
	}
	n, err := b.bind(moment)
	if err != nil {
		return nil, err
	}
	var total shift
	if err = b.addInterval(&total, interval, intConstant(sign)); err != nil {
		return nil, err
	}
	return total.move(n)
}

func (by shift) move(n *Node) (_ *Node, err error) {
	if by.months != nil {
		n, err = Apply(AddMonths, n, by.months)
	}
	if err == nil && by.microseconds != nil {
		n, err = Apply(AddMicroseconds, n, by.microseconds)
	}
	return n, err
}

// addInterval adds factor times an interval to total.
func (b *binder) addInterval(total *shift, e *sql.Expr, factor *Node) (err error) {
	switch {
	case e.Kind == sql.Interval:
		return b.addUnits(total, e, factor)
	case e.Name == "*":
		count, interval := e.Args[0], e.Args[1]
		if b.isInterval(count) {
			count, interval = interval, count
		}
		if factor, err = b.times(count, factor); err != nil {
			return err
		}
		return b.addInterval(total, interval, factor)
	case e.Name == "/":
		divisor, err := b.count(e.Args[1])
		if err == nil {
			factor, err = Apply(Divide, factor, divisor)
		}
		if err != nil {
			return err
		}
		return b.addInterval(total, e.Args[0], factor)
	case len(e.Args) == 2:
		if err = b.copy(factor, 1); err == nil {
			err = b.addInterval(total, e.Args[0], factor)
		}
	}
	if err == nil && e.Name == "-" {
		factor, err = Apply(Negate, factor)
	}
	if err != nil {
		return err
	}
	return b.addInterval(total, e.Args[len(e.Args)-1], factor)
}

// addUnits adds factor times INTERVAL n UNIT. As in DuckDB, n loses its fraction
// unless the unit is a second or less. A fraction of a month has no length.
func (b *binder) addUnits(total *shift, e *sql.Expr, factor *Node) error {
	unit, _ := sql.FindUnit(e.Name)
	sum, size := &total.microseconds, unit.Microseconds
	if unit.Months > 0 {
		sum, size = &total.months, unit.Months
	}
	count, err := b.count(e.Args[0])
	if err == nil && (unit.Months > 0 || size > second) {
		count, err = Apply("trunc", count)
	}
	if err == nil {
		factor, err = Apply(Multiply, factor, intConstant(size))
	}
	if err == nil {
		count, err = Apply(Multiply, count, factor)
	}
	if err == nil && unit.Months > 0 && count.Type != column.Int {
		count, err = Apply(wholeMonths, count)
	}
	if err == nil {
		count, err = Convert(count, column.Int)
	}
	if err == nil && *sum != nil {
		count, err = Apply(Add, *sum, count)
	}
	*sum = count
	return err
}

func (b *binder) times(e *sql.Expr, factor *Node) (*Node, error) {
	count, err := b.count(e)
	if err != nil {
		return nil, err
	}
	return Apply(Multiply, count, factor)
}

// count binds the number of an interval as an int or a float.
func (b *binder) count(e *sql.Expr) (*Node, error) {
	n, err := b.bind(e)
	switch {
	case err != nil:
		return nil, err
	case n.Type == column.Int || n.flexible():
		return Convert(n, column.Int)
	case n.Type.Numeric():
		return Convert(n, column.Float)
	}
	return nil, sql.Errorf(e.Span, "an interval takes a number here, not %s", n.Type)
}

const wholeMonths Op = "whole_months"

func checkWholeMonths(_ *step, args []column.Value) (column.Value, error) {
	if months := args[0].Float; months != math.Trunc(months) {
		return column.Value{}, fmt.Errorf("an interval cannot have %s months: use a whole number, or a smaller unit", args[0])
	}
	return args[0], nil
}
