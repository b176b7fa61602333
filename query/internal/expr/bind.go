package expr

import (
	"errors"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// maxCopies bounds the nodes that BETWEEN, IN, nullif and simple CASE repeat, which
// would otherwise double with every level of nesting.
const maxCopies = 200_000

type binder struct {
	resolve func(*sql.Expr) (*Node, error)
	copies  int
	// bound keeps operands that were bound to learn their type. Binding them again
	// would double the work with every level of nesting.
	bound map[*sql.Expr]*Node
	twins map[*Node]*Node // of floats that standard SQL computes in decimals
	// products keeps whether each is an interval, which is asked at every level above it.
	products map[*sql.Expr]bool
}

func newBinder(resolve func(*sql.Expr) (*Node, error)) *binder {
	return &binder{resolve: resolve, bound: map[*sql.Expr]*Node{}, twins: map[*Node]*Node{}, products: map[*sql.Expr]bool{}}
}

// Bind types an expression, spells out its casts and folds its constants.
// resolve is asked first about every Column, Star and Call; it returns
// (nil, nil) for a call that is left to this package.
func Bind(e *sql.Expr, resolve func(*sql.Expr) (*Node, error)) (*Node, error) {
	n, err := newBinder(resolve).bind(e)
	if err == nil && n.Type == untyped {
		n = null(column.Int)
	}
	return n, err
}

// BindCondition is Bind for an expression that must be a Bool.
func BindCondition(e *sql.Expr, resolve func(*sql.Expr) (*Node, error)) (*Node, error) {
	n, err := newBinder(resolve).bind(e)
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
	if n := b.bound[e]; n != nil {
		return n, nil
	}
	n, err := b.node(e)
	return n, locate(err, e)
}

func (b *binder) node(e *sql.Expr) (*Node, error) {
	switch e.Kind {
	case sql.Literal:
		return b.literal(e), nil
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
	case e.Kind == sql.Parameter || e.Kind == sql.Subquery || e.Over != nil:
		return nil, errors.New("a parameter, subquery or window cannot stand here")
	case e.Kind == sql.Call && e.Name == sql.Row:
		return nil, errors.New("a row such as (a, b) stands only before IN or a comparison: name each column on its own")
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
	case e.Distinct || e.Filter != nil || e.Order != nil || e.IgnoreNulls:
		return nil, sql.Errorf(e.Span, "DISTINCT and FILTER belong to aggregates, and %s is not one", e.Name)
	case e.Value.Type == column.Timestamp && len(e.Args) == 0: // the parser's clock
		return Convert(NewConstant(e.Value), functions[op].result)
	}
	if len(e.Args) > 0 {
		if n, err := b.intervalForm(op, e); n != nil || err != nil {
			return n, err
		}
	}
	operands := e.Args
	if op == And || op == Or {
		operands = appendOperands(nil, e)
	}
	args, err := b.bindAll(operands)
	if err != nil {
		return nil, err
	}
	if err := b.countCopies(op, args); err != nil {
		return nil, err
	}
	return b.apply(op, args)
}

// appendOperands flattens nested ANDs or ORs at once, which level by level takes quadratic time.
func appendOperands(list []*sql.Expr, e *sql.Expr) []*sql.Expr {
	for _, arg := range e.Args {
		if arg.Kind == sql.Call && arg.Name == e.Name {
			list = appendOperands(list, arg)
		} else {
			list = append(list, arg)
		}
	}
	return list
}

func (b *binder) bindAll(list []*sql.Expr) (nodes []*Node, err error) {
	nodes = make([]*Node, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		nodes[i], err = b.bind(list[i])
	}
	return nodes, err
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
	case NullIf:
		copies = int(bit(len(args) == 2 && args[0].Type != args[1].Type))
	case simpleCase:
		copies = len(args)/2 - 2
	case In:
		for _, item := range args[1:] {
			copies += int(bit(item.Op != Constant))
		}
	}
	if copies > 0 && len(args) > 0 {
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
	twin := b.twins[n]
	if twin != nil && twin.Op == Constant && (e.Precision > 0 || e.Value.Type == column.Int) {
		n = twin // decimals round away from zero, floats to even
	}
	switch {
	case e.Precision > 0:
		return castToDecimal(n, e.Precision, e.Scale, e.Try)
	case e.Try:
		return convert(TryCast, n, e.Value.Type)
	case twin != nil && n.Type == e.Value.Type:
		float := *n // which has no twin
		return &float, nil
	}
	return Convert(n, e.Value.Type)
}
