// Package aggregate defines the aggregate functions.
package aggregate

import (
	"maps"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Func is an aggregate function.
type Func string

const (
	Count        Func = "count" // of rows, where it has no argument
	Sum          Func = "sum"
	Avg          Func = "avg"
	Min          Func = "min"
	Max          Func = "max"
	Quantile     Func = "quantile_cont"
	QuantileDisc Func = "quantile_disc"
	VarSamp      Func = "var_samp"
	VarPop       Func = "var_pop"
	StddevSamp   Func = "stddev_samp"
	StddevPop    Func = "stddev_pop"
	CovarSamp    Func = "covar_samp"
	CovarPop     Func = "covar_pop"
	Corr         Func = "corr"
)

var funcs = map[string]Func{
	"count": Count, "approx_count_distinct": Count, "count_if": Sum, "countif": Sum, "sum": Sum, "avg": Avg, "mean": Avg,
	"min": Min, "any_value": Min, "bool_and": Min, "max": Max, "bool_or": Max,
	"median": Quantile, "quantile_cont": Quantile, "approx_quantile": Quantile, "quantile_disc": QuantileDisc, "quantile": QuantileDisc,
	"variance": VarSamp, "var_samp": VarSamp, "var_pop": VarPop,
	"stddev": StddevSamp, "stddev_samp": StddevSamp, "stddev_pop": StddevPop,
	"covar_samp": CovarSamp, "covar_pop": CovarPop, "corr": Corr,
}

// unsupportedAggregates are DuckDB's most used others, which should not pass for misspellings.
var unsupportedAggregates = strings.Fields(`arg_max arg_min argmax argmin array_agg bit_and bit_or entropy first geomean group_concat histogram
	kurtosis last list listagg mad max_by min_by mode product regr_intercept regr_r2 regr_slope sem skewness string_agg`)

// Names lists the names of the aggregate functions.
func Names() []string { return slices.Sorted(maps.Keys(funcs)) }

// SecondOrder reports whether a function is made of squares or products.
func (f Func) SecondOrder() bool {
	return slices.Contains([]Func{VarSamp, VarPop, StddevSamp, StddevPop, CovarSamp, CovarPop, Corr}, f)
}

// Call is one call of an aggregate function, over row slots.
type Call struct {
	Func     Func
	Args     []*expr.Node
	Filter   *expr.Node
	Distinct bool
	Fraction float64 // of a quantile
	Type     column.Type
	Text     string // as written, for messages
}

// Slots adds the row slots that the aggregate reads to a set.
func (a Call) Slots(set []int) []int { return a.Filter.Slots(expr.Slots(set, a.Args)) }

// Same reports whether two calls compute the same.
func (a Call) Same(b Call) bool {
	return a.Func == b.Func && a.Distinct == b.Distinct && a.Fraction == b.Fraction && a.Filter.Same(b.Filter) &&
		slices.EqualFunc(a.Args, b.Args, (*expr.Node).Same)
}

// Is reports whether a name is that of an aggregate function.
func Is(name string) bool { return funcs[name] != "" || slices.Contains(unsupportedAggregates, name) }

// Bind types a call whose name Is an aggregate's. With wideSums, sums of integers have the type float.
func Bind(call *sql.Expr, inside func(*sql.Expr) (*expr.Node, error), wideSums bool) (*Call, error) {
	f, ok := funcs[call.Name]
	if !ok {
		return nil, sql.Errorf(call.Span, "the aggregate %s is not supported: there are count, sum, avg, min, max, quantiles, variance and correlation", call.Name)
	}
	a := &Call{Func: f, Type: column.Float, Fraction: 0.5, Text: call.String()}
	a.Distinct = call.Distinct && f != Min && f != Max || call.Name == "approx_count_distinct"
	args, arity := call.Args, 1
	switch {
	case f == Count && len(args) == 1 && args[0].Kind == sql.Star && !a.Distinct:
		args, arity = nil, 0
	case f == CovarSamp, f == CovarPop, f == Corr, f == QuantileDisc, f == Quantile && call.Name != "median":
		arity = 2
	}
	if len(args) != arity {
		return nil, sql.Errorf(call.Span, "%s takes %s", call.Name, [...]string{1: "one argument", 2: "two arguments"}[arity])
	}
	bind := expr.Bind
	if slices.Contains([]string{"count_if", "countif", "bool_and", "bool_or"}, call.Name) {
		bind = expr.BindCondition
	}
	for _, arg := range args {
		node, err := bind(arg, inside)
		if err != nil {
			return nil, err
		}
		a.Args = append(a.Args, node)
	}
	if call.Filter != nil {
		var err error
		if a.Filter, err = expr.BindCondition(call.Filter, inside); err != nil {
			return nil, err
		}
	}
	return a, a.settleType(call, wideSums)
}

func (a *Call) settleType(call *sql.Expr, wideSums bool) (err error) {
	quantile := a.Func == Quantile || a.Func == QuantileDisc
	if quantile && len(a.Args) == 2 {
		share := a.Args[1]
		a.Args, a.Fraction = a.Args[:1], share.Value.Number()
		if share.Op != expr.Constant || share.Value.Null || !share.Type.Numeric() || !(a.Fraction >= 0 && a.Fraction <= 1) {
			return sql.Errorf(call.Args[1].Span, "a quantile is a constant from 0 to 1, such as 0.95")
		}
	}
	switch {
	case a.Func == Count:
		a.Type = column.Int
		return nil
	case a.Func == Min || a.Func == Max:
		a.Type = a.Args[0].Type
		return nil
	case quantile && (a.Args[0].Type == column.Date || a.Args[0].Type == column.Timestamp):
		if a.Func == Quantile {
			a.Args[0], err = expr.Convert(a.Args[0], column.Timestamp)
		}
		a.Type = a.Args[0].Type
		return err
	}
	for i, arg := range a.Args {
		if arg.Type == column.Bool && !quantile {
			if a.Args[i], err = expr.Convert(arg, column.Int); err != nil {
				return err
			}
		} else if !arg.Type.Numeric() {
			return sql.Errorf(call.Args[i].Span, "%s needs a number, and this is a %s", call.Name, arg.Type)
		}
	}
	if a.Func == QuantileDisc || a.Func == Sum && !wideSums {
		a.Type = a.Args[0].Type
	}
	return nil
}

// Mapped returns the call with its expressions passed through f.
func (a Call) Mapped(f func(*expr.Node) *expr.Node) Call {
	a.Args = slices.Clone(a.Args)
	for i, arg := range a.Args {
		a.Args[i] = f(arg)
	}
	if a.Filter != nil {
		a.Filter = f(a.Filter)
	}
	return a
}
