package expr

import (
	"errors"
	"slices"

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
	clocks   map[*sql.Expr]clockKind // of each call of timezone
}

func newBinder(resolve func(*sql.Expr) (*Node, error)) *binder {
	return &binder{
		resolve: resolve, bound: map[*sql.Expr]*Node{}, twins: map[*Node]*Node{},
		products: map[*sql.Expr]bool{}, clocks: map[*sql.Expr]clockKind{},
	}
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
	case e.Kind == sql.Column:
		return nil, sql.Errorf(e.Span, "unknown column %q", e.Name)
	}
	return b.call(e)
}

func (b *binder) call(e *sql.Expr) (*Node, error) {
	op, known := callOp(e)
	switch {
	case e.Name == sql.Row:
		return nil, errors.New("a row such as (a, b) can only be compared with another, by =, <> or IN")
	case e.Name == "random":
		return nil, errors.New("random is not supported, since an answer must be repeatable: use TABLESAMPLE to pick rows")
	case !known:
		return nil, sql.Errorf(e.Span, "unknown function %q%s", e.Name, sql.Suggest(e.Name, slices.Concat(aggregateNames, Functions())))
	case e.Distinct || e.Filter != nil || e.Order != nil || e.IgnoreNulls:
		return nil, sql.Errorf(e.Span, "DISTINCT and FILTER belong to aggregates, and %s is not one", e.Name)
	case e.Value.Type == column.Timestamp && len(e.Args) == 0: // the parser's clock
		return Convert(NewConstant(e.Value), functions[op].result)
	case isZoneCall(e):
		return b.timeZone(e, instant)
	case (op == Equal || op == NotEqual || op == In || op == IsDistinct) && len(e.Args) > 1 && isRow(e.Args[0]):
		return b.compareRows(op, e)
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

func isRow(e *sql.Expr) bool { return e.Kind == sql.Call && e.Name == sql.Row }

// compareRows compares a row with others, field by field. As in DuckDB, NULL equals NULL there.
func (b *binder) compareRows(op Op, e *sql.Expr) (*Node, error) {
	left, err := b.bindAll(e.Args[0].Args)
	if err != nil {
		return nil, err
	}
	var matches []*Node
	for _, other := range e.Args[1:] {
		if !isRow(other) || len(other.Args) != len(left) {
			return nil, sql.Errorf(other.Span, "expected a row of %d values", len(left))
		}
		fields, err := b.bindAll(other.Args)
		for i := 0; err == nil && i < len(left); i++ {
			fields[i], err = b.sameField(left[i], fields[i])
		}
		if err != nil {
			return nil, err
		}
		match, err := Apply(And, fields...)
		if err != nil {
			return nil, err
		}
		matches = append(matches, match)
	}
	n, err := Apply(Or, matches...)
	if err != nil || op == Equal || op == In {
		return n, err
	}
	return Apply(Not, n)
}

func (b *binder) sameField(left, right *Node) (*Node, error) {
	if err := b.copy(left, 1); err != nil {
		return nil, err
	}
	differs, err := b.apply(IsDistinct, []*Node{left, right})
	if err != nil {
		return nil, err
	}
	return Apply(Not, differs)
}

func (b *binder) bindAll(list []*sql.Expr) (nodes []*Node, err error) {
	nodes = make([]*Node, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		nodes[i], err = b.bind(list[i])
	}
	return nodes, err
}

// aggregateNames serve only as suggestions: resolve has the aggregates. They win a tie.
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
	if copies <= 0 || len(args) == 0 {
		return nil
	}
	return b.copy(args[0], copies)
}

// copy counts a node that stands in the tree so many more times.
func (b *binder) copy(n *Node, times int) error {
	if b.copies += times * n.size(); b.copies > maxCopies {
		return errors.New("the expression is too large once its BETWEEN, IN, CASE and intervals are written out: simplify it")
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
	operand := e.Args[0]
	if op, _ := callOp(operand); operand.Kind == sql.Call && op == jsonExtract && e.Value.Type != column.String {
		operand = &sql.Expr{Span: operand.Span, Kind: sql.Call, Name: string(jsonExtractString), Args: operand.Args} // "5" is cast as 5
	}
	n, err := b.bind(operand)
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
