package bind

import (
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// place is where an expression stands, which decides what it may hold.
type place struct {
	name                        string
	aggregates, windows, series bool
	// aliasFirst puts an alias before a column of the same name that is not a key,
	// as in "sum(x) AS x … HAVING x > 0".
	aliasFirst bool
}

var (
	inItem      = place{aggregates: true, windows: true, series: true}
	inOrder     = place{aggregates: true, windows: true, aliasFirst: true}
	inQualify   = inOrder
	inHaving    = place{name: "in HAVING; use QUALIFY", aggregates: true, aliasFirst: true}
	inWindow    = place{name: "inside another window", aggregates: true}
	inSeries    = place{name: "in a series", aggregates: true}
	inWhere     = place{name: "in WHERE"}
	inOn        = place{name: "in ON"}
	inGroupBy   = place{name: "in GROUP BY"}
	inAggregate = place{name: "inside another aggregate"}
	inValues    = place{name: "in VALUES"}
	inLimit     = place{name: "in LIMIT"}
)

func (s *selection) bind(e *sql.Expr, where place) (*expr.Node, error) {
	s.guessParameters(e)
	return s.settled(expr.Bind(e, s.resolver(where)))
}

// settled applies Options.FloatDecimals to the result of binding an expression.
func (b *binder) settled(n *expr.Node, err error) (*expr.Node, error) {
	if err != nil || !b.FloatDecimals {
		return n, err
	}
	return expr.AsFloats(n), nil
}

// call binds an aggregate.
func (s *selection) call(e *sql.Expr, inside place) (*aggregate.Call, error) {
	s.guessParameters(e)
	written, resolve := *e, s.resolver(inside)
	// The aggregate must be typed by arguments that are already floats, so each is resolved whole.
	whole := map[*sql.Expr]*sql.Expr{}
	if s.FloatDecimals {
		written.Args = slices.Clone(e.Args)
		for i, arg := range e.Args {
			if arg.Kind != sql.Star && arg.Kind != sql.Literal {
				written.Args[i] = &sql.Expr{Span: arg.Span, Kind: sql.Column, Name: arg.String()}
				whole[written.Args[i]] = arg
			}
		}
	}
	return aggregate.Bind(&written, func(part *sql.Expr) (*expr.Node, error) {
		if arg := whole[part]; arg != nil {
			return s.bind(arg, inside)
		}
		return resolve(part)
	}, s.WideSums)
}

// conditions binds a filter, which may be nil, and splits it at its ANDs.
func (s *selection) conditions(e *sql.Expr, where place) ([]*expr.Node, error) {
	if e == nil {
		return nil, nil
	}
	s.suppose(e, column.Bool)
	s.guessParameters(e)
	s.markFilters(e)
	condition, err := s.settled(expr.BindCondition(e, s.resolver(where)))
	return condition.Conjuncts(), err
}

func (s *selection) resolver(where place) func(*sql.Expr) (*expr.Node, error) {
	return func(e *sql.Expr) (*expr.Node, error) {
		n, err := s.resolve(e, where)
		if n == nil || err != nil || where.windows || s.perGroup == nil && s.perWindow == nil {
			return n, err
		}
		read, aggregateHint, windowHint := s.readBy(n), "", ""
		if where == inWhere {
			aggregateHint, windowHint = "; use HAVING", "; use QUALIFY"
		}
		if !read.Within(s.perWindow).Empty() {
			return nil, sql.Errorf(e.Span, "a window cannot stand %s%s", where.name, windowHint)
		}
		if !where.aggregates && !read.Within(s.perGroup).Empty() {
			return nil, sql.Errorf(e.Span, "an aggregate cannot stand %s%s", where.name, aggregateHint)
		}
		return n, nil
	}
}

// resolve returns nil for a call that is left to package expr.
func (s *selection) resolve(e *sql.Expr, where place) (*expr.Node, error) {
	switch {
	case e.Kind == sql.Star:
		return nil, sql.Errorf(e.Span, "* stands only alone in the select list, or in count(*)")
	case e.Kind == sql.Column:
		return s.column(e, where)
	case e.Kind == sql.Parameter:
		return s.parameter(e), nil
	case e.Kind == sql.Subquery:
		return s.subquery(e, where)
	case e.Kind != sql.Call:
		return nil, nil
	case e.Over != nil:
		return s.window(e)
	case aggregate.Is(e.Name):
		return s.aggregate(e)
	case e.Name == "grouping" || e.Name == "grouping_id":
		return s.groupingBits(e)
	case isWindowFunc(e.Name):
		return nil, sql.Errorf(e.Span, "%s needs OVER (…)", e.Name)
	case seriesCall(e) == nil:
		return nil, nil
	case !where.series || s.seriesList != nil:
		return nil, sql.Errorf(e.Span, "a series stands in FROM, or once in the select list")
	}
	series, err := s.series(seriesCall(e))
	if err != nil {
		return nil, err
	}
	s.seriesList = append(s.seriesList, located[*plan.Series]{series, e.Span})
	s.perWindow.Add(series.Slot)
	return s.types.Read(series.Slot), nil
}

// column looks for a name in FROM, among the aliases, and then in the queries around.
func (s *selection) column(e *sql.Expr, where place) (*expr.Node, error) {
	for level := s; level != nil; level = level.env.outer {
		c, err := level.from.find(e)
		alias := level.alias(e)
		grouped := len(level.keys.list)+len(level.calls) > 0
		switch {
		case alias != nil && (c == nil && err == nil || level == s && where.aliasFirst && (err != nil || grouped && s.keys.find(c.value) < 0)):
			if s.nodes += size(alias); s.nodes > mostNodes {
				return nil, sql.Errorf(e.Span, "with its aliases written out, the query has more than %d parts", mostNodes)
			}
			return alias, nil
		case err != nil:
			return nil, err
		case c != nil:
			return c.value, nil
		}
	}
	// A table that only an outer query has knows best what was meant.
	for level := s; level != nil && e.Table != ""; level = level.env.outer {
		if _, err := level.from.ofTable(e); err == nil {
			return nil, level.from.unknown(e)
		}
	}
	return nil, s.from.unknown(e)
}

// alias returns the item, among those bound so far, that a bare name stands for.
func (s *selection) alias(e *sql.Expr) *expr.Node {
	if e.Kind != sql.Column || e.Table != "" || s.aliases == nil {
		return nil
	}
	return s.aliases[strings.ToLower(e.Name)]
}

func size(n *expr.Node) int {
	total := 1
	for _, arg := range n.Args {
		total += size(arg)
	}
	return total
}

func null(t column.Type) *expr.Node { return expr.NewConstant(column.Value{Type: t, Null: true}) }

// compare applies a comparison or a logical operator to operands whose types are known to fit.
func compare(op expr.Op, args ...*expr.Node) *expr.Node {
	return (&expr.Node{Op: op, Type: column.Bool}).WithArgs(args)
}
