package expr

import (
	"errors"
	"math"
	"math/big"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// maxCopies bounds the nodes that BETWEEN, IN and simple CASE repeat, which
// would otherwise double with every level of nesting.
const maxCopies = 200_000

type binder struct {
	resolve func(*sql.Expr) (*Node, error)
	copies  int
}

// Bind types an expression, spells out its casts and folds its constants.
// resolve is asked first about every Column, Star and Call; it returns
// (nil, nil) for a call that is left to this package.
func Bind(e *sql.Expr, resolve func(*sql.Expr) (*Node, error)) (*Node, error) {
	b := binder{resolve: resolve}
	n, err := b.bind(e)
	if err == nil && n.Type == untyped {
		n = null(column.Int)
	}
	return n, err
}

// BindCondition is Bind for an expression that must be a Bool.
func BindCondition(e *sql.Expr, resolve func(*sql.Expr) (*Node, error)) (*Node, error) {
	b := binder{resolve: resolve}
	n, err := b.bind(e)
	if err != nil {
		return nil, err
	}
	n, err = condition(n)
	return n, locate(err, e)
}

// locate gives an error the span of e, unless it has one.
func locate(err error, e *sql.Expr) error {
	if _, located := errors.AsType[*sql.Error](err); err == nil || located {
		return err
	}
	return sql.Errorf(e.Span, "%v", err)
}

func (b *binder) bind(e *sql.Expr) (*Node, error) {
	n, err := b.node(e)
	return n, locate(err, e)
}

func (b *binder) node(e *sql.Expr) (*Node, error) {
	switch e.Kind {
	case sql.Literal:
		return NewConstant(e.Value), nil
	case sql.Cast:
		return b.cast(e)
	case sql.Interval:
		return nil, errors.New("an interval can only be added to or subtracted from a date or timestamp")
	}
	switch n, err := b.resolve(e); {
	case n != nil || err != nil:
		return n, err
	case e.Kind == sql.Star:
		return nil, errors.New("* stands only in the select list and in count(*)")
	case e.Kind == sql.Column:
		return nil, sql.Errorf(e.Span, "unknown column %q", e.Name)
	}
	return b.call(e)
}

func (b *binder) call(e *sql.Expr) (*Node, error) {
	op, known := callOp(e)
	switch {
	case !known:
		return nil, sql.Errorf(e.Span, "unknown function %q%s", e.Name, sql.Suggest(e.Name, append(Functions(), aggregateNames...)))
	case e.Distinct || e.Filter != nil:
		return nil, sql.Errorf(e.Span, "DISTINCT and FILTER belong to aggregates, and %s is not one", e.Name)
	case (op == Add || op == Subtract) && isInterval(e.Args[0]) != isInterval(e.Args[1]):
		return b.dateArithmetic(e)
	case e.Value.Type == column.Timestamp && len(e.Args) == 0: // the parser's clock
		return Convert(NewConstant(e.Value), functions[op].result)
	}
	args := make([]*Node, len(e.Args))
	for i, arg := range e.Args {
		var err error
		if args[i], err = b.bind(arg); err != nil {
			return nil, err
		}
	}
	if err := b.countCopies(op, args); err != nil {
		return nil, err
	}
	n, err := Apply(op, args...)
	if err == nil && n.Op == Constant && n.Type == column.Float && len(args) == 2 && isDecimal(e) {
		return foldDecimal(op, args[0].Value, args[1].Value, n), nil
	}
	return n, err
}

// aggregateNames serve only as suggestions: resolve has the aggregates.
var aggregateNames = []string{"count", "sum", "avg", "min", "max", "median", "quantile_cont", "stddev", "variance"}

func callOp(e *sql.Expr) (op Op, known bool) {
	if e.Name == "-" && len(e.Args) == 1 {
		return Negate, true
	}
	op = Op(e.Name)
	if canonical, ok := synonyms[op]; ok {
		op = canonical
	}
	f := functions[op]
	return op, f != nil && !f.internal
}

func (b *binder) countCopies(op Op, args []*Node) error {
	copies := 0
	switch op {
	case between:
		copies = 1
	case simpleCase:
		copies = len(args)/2 - 2
	case In:
		for _, item := range args[1:] {
			copies += int(bit(item.Op != Constant))
		}
	}
	if copies > 0 {
		b.copies += copies * args[0].size()
	}
	if b.copies > maxCopies {
		return errors.New("the expression is too large once its BETWEEN, IN and CASE are written out: simplify it")
	}
	return nil
}

func (n *Node) size() int {
	size := 1
	for _, arg := range n.Args {
		size += arg.size()
	}
	return size
}

func (b *binder) cast(e *sql.Expr) (*Node, error) {
	n, err := b.bind(e.Args[0])
	if err != nil {
		return nil, err
	}
	if n.Op == Constant && n.Type == column.Float && e.Value.Type == column.Int && isDecimal(e.Args[0]) {
		n = floatConstant(math.Round(n.Value.Float)) // decimals round away from zero, floats to even
	}
	castOp, decimalOp := Cast, Decimal
	if e.Try {
		castOp, decimalOp = TryCast, TryDecimal
	}
	if n, err = convert(castOp, n, e.Value.Type); err != nil || e.Precision == 0 {
		return n, err
	}
	return Apply(decimalOp, n, intConstant(int64(e.Precision)), intConstant(int64(e.Scale)))
}

// isDecimal reports whether standard SQL would compute e in exact decimals.
func isDecimal(e *sql.Expr) bool {
	if e.Kind == sql.Call && (e.Name == "+" || e.Name == "-" || e.Name == "*") {
		return isDecimal(e.Args[0]) && (len(e.Args) == 1 || isDecimal(e.Args[1]))
	}
	return e.Kind == sql.Literal && e.Value.Type.Numeric() && !e.Scientific
}

// foldDecimal redoes arithmetic on literals in decimal, so that 0.06 + 0.01 is 0.07.
func foldDecimal(op Op, left, right column.Value, inBinary *Node) *Node {
	x, xOK := new(big.Rat).SetString(left.String())
	y, yOK := new(big.Rat).SetString(right.String())
	switch {
	case !xOK || !yOK:
		return inBinary
	case op == Add:
		x.Add(x, y)
	case op == Subtract:
		x.Sub(x, y)
	default:
		x.Mul(x, y)
	}
	nearest, _ := x.Float64()
	return floatConstant(nearest)
}

func isInterval(e *sql.Expr) bool {
	if e.Kind == sql.Call && (e.Name == "+" || e.Name == "-") {
		return isInterval(e.Args[len(e.Args)-1]) && (len(e.Args) == 1 || isInterval(e.Args[0]))
	}
	if e.Kind == sql.Call && e.Name == "*" {
		return isInterval(e.Args[0]) != isInterval(e.Args[1])
	}
	return e.Kind == sql.Interval
}

// shift is an interval: months are added first, as in DuckDB.
type shift struct{ months, microseconds *Node }

func (b *binder) dateArithmetic(e *sql.Expr) (*Node, error) {
	moment, interval, sign := e.Args[0], e.Args[1], int64(1)
	if e.Name == "-" {
		sign = -1
	} else if isInterval(moment) {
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
		if isInterval(count) {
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
