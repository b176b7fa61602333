package aggregate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Func is an aggregate function, under its usual name.
type Func string

// definition is all that is particular to one aggregate function.
type definition struct {
	// names has every spelling, with what it takes.
	names map[string]signature
	// settle checks and converts the arguments, and sets the call's type. It may turn
	// the call into one of another function, and then nothing below is needed.
	settle func(b *binding) error
	// start returns the state that computes the function exactly.
	start func(c Call) state
	// estimator is nil for a function that is always computed exactly.
	estimator *Estimator
	// clickHouse, where set, writes a call in ClickHouse's SQL, or returns "".
	clickHouse func(c Call, args []string) string
	// slide, where set, follows a moving window frame for the calls and frames that slides accepts.
	// It is for states that cannot be merged cheaply.
	slide  func(ctx context.Context, c Call, values *column.Vector) (slider, error)
	slides func(c Call, frames Frames) bool

	counts     bool // its value over no rows is 0
	idempotent bool // a repeated row changes nothing, so DISTINCT is dropped
	positional bool // the order of the rows matters
	holistic   bool // its state grows with the rows
}

// signature is the arguments that one name of a function takes.
type signature struct {
	args, optional int
	condition      bool // they are Bools
	distinct       bool // the name implies DISTINCT
}

var (
	unary     = signature{args: 1}
	binary    = signature{args: 2}
	condition = signature{args: 1, condition: true}

	definitions = map[Func]definition{}
	funcs       = map[string]Func{}
)

// define adds a function. Each file calls it from init.
func define(f Func, d definition) {
	definitions[f] = d
	for name := range d.names {
		funcs[name] = f
	}
}

// unsupported are DuckDB's most used other aggregates, which should not pass for misspellings.
var unsupported = strings.Fields("approx_top_k array_agg entropy geomean histogram kurtosis list mad sem skewness")

// Names lists the names of the aggregate functions.
func Names() []string { return slices.Sorted(maps.Keys(funcs)) }

// Is reports whether a name is that of an aggregate function.
func Is(name string) bool { return funcs[name] != "" || slices.Contains(unsupported, name) }

// binding is a call while it is being typed.
type binding struct {
	Call
	syntax   *sql.Expr
	wideSums bool
}

// Bind types a call whose name Is an aggregate's. With wideSums, sums of integers and decimals have the type float.
func Bind(call *sql.Expr, inside func(*sql.Expr) (*expr.Node, error), wideSums bool) (_ *Call, err error) {
	f, ok := funcs[call.Name]
	if !ok {
		return nil, sql.Errorf(call.Span, "the aggregate %s is not supported: docs/functions.md lists those that are", call.Name)
	}
	d := definitions[f]
	takes := d.names[call.Name]
	b := &binding{Call{Func: f, Text: call.String(), Distinct: call.Distinct && !d.idempotent || takes.distinct}, call, wideSums}
	if b.Args, err = b.bindArgs(takes, inside); err != nil {
		return nil, err
	}
	if call.Filter != nil {
		if b.Filter, err = expr.BindCondition(call.Filter, inside); err != nil {
			return nil, err
		}
	}
	for _, key := range call.Order {
		node, err := expr.Bind(key.Expr, inside)
		if err != nil {
			return nil, err
		}
		b.Order = append(b.Order, Order{node, key.Descending, key.NullsFirst})
	}
	if err := d.settle(b); err != nil {
		return nil, err
	}
	if !b.Positional() {
		b.Order = nil
	}
	return &b.Call, nil
}

func (b *binding) bindArgs(takes signature, inside func(*sql.Expr) (*expr.Node, error)) (nodes []*expr.Node, err error) {
	args := b.syntax.Args
	if b.Func == Count && len(args) == 1 && args[0].Kind == sql.Star && !b.Distinct {
		return nil, nil
	}
	if len(args) < takes.args || len(args) > takes.args+takes.optional {
		wanted := [...]string{1: "one argument", 2: "two arguments"}[takes.args]
		if takes.optional > 0 {
			wanted += " or two"
		}
		return nil, sql.Errorf(b.syntax.Span, "%s takes %s", b.syntax.Name, wanted)
	}
	bind := expr.Bind
	if takes.condition {
		bind = expr.BindCondition
	}
	nodes = make([]*expr.Node, len(args))
	for i := 0; err == nil && i < len(args); i++ {
		nodes[i], err = bind(args[i], inside)
	}
	return nodes, err
}

// numbers checks that every argument is a number, taking a Bool for 0 or 1, and sets the type float.
func (b *binding) numbers() (err error) {
	b.Type = column.Float
	for i := 0; err == nil && i < len(b.Args); i++ {
		if t := b.Args[i].Type; t == column.Bool {
			err = b.convert(i, column.Int)
		} else if !t.Numeric() {
			err = b.needs(i, "a number")
		}
	}
	return err
}

// likeFirst gives the call the type of its first argument.
func (b *binding) likeFirst() error {
	b.Type = b.Args[0].Type
	return nil
}

// skipNulls adds to the call's FILTER that some values are not NULL.
func (b *binding) skipNulls(values ...*expr.Node) error {
	conditions := b.Filter.Conjuncts()
	for _, value := range values {
		present, err := expr.Apply(expr.IsNull, value)
		if err == nil {
			present, err = expr.Apply(expr.Not, present)
		}
		if err != nil {
			return err
		}
		conditions = append(slices.Clip(conditions), present)
	}
	b.Filter = expr.All(conditions)
	return nil
}

// orderedByArgument checks that the call has no sort key but its first argument.
func (b *binding) orderedByArgument(what string) error {
	for i, key := range b.Order {
		if !key.Node.Same(b.Args[0]) {
			return sql.Errorf(b.syntax.Order[i].Expr.Span, "%s can only be ordered by its argument", what)
		}
	}
	return nil
}

func (b *binding) convert(arg int, to column.Type) (err error) {
	b.Args[arg], err = expr.Convert(b.Args[arg], to)
	return err
}

func (b *binding) needs(arg int, what string) error {
	return sql.Errorf(b.syntax.Args[arg].Span, "%s needs %s, and this is a %s", b.syntax.Name, what, b.Args[arg].Type)
}

func isTime(t column.Type) bool { return t == column.Date || t == column.Timestamp }
