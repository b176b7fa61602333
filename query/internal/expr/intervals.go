package expr

import (
	"cmp"
	"errors"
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
	case op == "time_bucket" && pair && b.isInterval(first):
		return b.timeBucket(first, last)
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

// timeBucket counts months from 2000-01-01, and other units from the Monday after, as DuckDB does.
func (b *binder) timeBucket(interval, value *sql.Expr) (*Node, error) {
	var width shift
	if err := b.addInterval(&width, interval, intConstant(1)); err != nil {
		return nil, err
	}
	size, unit, move, origin := width.microseconds, "microsecond", AddMicroseconds, daysOf(2000, 1, 3)
	if size == nil {
		size, unit, move, origin = width.months, "month", AddMonths, daysOf(2000, 1, 1)
	}
	if size.Op != Constant || size.Value.Int <= 0 || width.months != nil && width.microseconds != nil {
		return nil, sql.Errorf(interval.Span, "a bucket is a constant interval above zero, of months or of shorter units")
	}
	moment, err := b.bind(value)
	if err != nil {
		return nil, err
	}
	start := NewConstant(column.Value{Type: column.Timestamp, Int: origin * day})
	units, err := Apply(DateDiff, NewConstant(textValue(unit)), start, moment)
	if err != nil {
		return nil, sql.Errorf(value.Span, "time_bucket takes a date or timestamp, not %s", moment.Type)
	}
	bucket := build(move, column.Timestamp, start, build(floorTo, column.Int, units, size))
	if moment.Type == column.Date {
		return Convert(bucket, column.Date)
	}
	return bucket, nil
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
	if err = b.addInterval(&total, interval, intConstant(sign)); err == nil && total.months != nil {
		n, err = Apply(AddMonths, n, total.months)
	}
	if err == nil && total.microseconds != nil {
		n, err = Apply(AddMicroseconds, n, total.microseconds)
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
	case len(e.Args) == 2:
		if b.copies += factor.size(); b.copies > maxCopies {
			return errors.New("the interval is too large an expression: simplify it")
		}
		err = b.addInterval(total, e.Args[0], factor)
	}
	if err == nil && e.Name == "-" {
		factor, err = Apply(Negate, factor)
	}
	if err != nil {
		return err
	}
	return b.addInterval(total, e.Args[len(e.Args)-1], factor)
}

func (b *binder) addUnits(total *shift, e *sql.Expr, factor *Node) error {
	unit, _ := sql.FindUnit(e.Name)
	sum := &total.microseconds
	if unit.Months > 0 {
		sum = &total.months
	}
	factor, err := Apply(Multiply, factor, intConstant(unit.Months+unit.Microseconds))
	if err == nil {
		factor, err = b.times(e.Args[0], factor)
	}
	if err == nil && *sum != nil {
		factor, err = Apply(Add, *sum, factor)
	}
	*sum = factor
	return err
}

func (b *binder) times(count *sql.Expr, factor *Node) (*Node, error) {
	n, err := b.bind(count)
	if err != nil {
		return nil, err
	}
	if n, err = coerce(n, column.Int); err != nil {
		return nil, sql.Errorf(count.Span, "an interval takes a whole number here: use a smaller unit, or text such as INTERVAL '1.5 hours'")
	}
	return Apply(Multiply, n, factor)
}
