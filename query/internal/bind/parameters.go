package bind

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// standIns are tried, in this order, for a parameter whose neighbours do not give its type.
// The text is a unit of time, which some functions need, and which no other type can be read from.
var standIns = []column.Value{
	{Type: column.String, Text: "day"}, {Type: column.Int, Int: 1}, {Type: column.Float, Float: 0.5},
	{Type: column.Timestamp}, {Type: column.Date}, {Type: column.Bool},
}

func standIn(t column.Type) column.Value {
	if t.IsDecimal() {
		t = column.Float
	}
	return standIns[slices.IndexFunc(standIns, func(v column.Value) bool { return v.Type == t })]
}

// Describe binds a statement whose parameters have no values yet, and returns their
// types: those of what they meet, or else string. Only the plan's outputs mean anything.
func Describe(statement *sql.Statement, c Catalog) (*plan.Statement, []column.Type, error) {
	b := &binder{Catalog: c, guessing: true, Options: Options{Parameters: make([]column.Value, statement.Parameters)}}
	bound, err := b.statement(statement)
	types := make([]column.Type, statement.Parameters)
	for i, value := range b.Parameters {
		if types[i] = value.Type; value.Type == 0 {
			types[i], b.Parameters[i] = column.String, standIn(column.String)
		}
	}
	if err == nil && len(types) > 0 { // a parameter may have been used before its type was known
		bound, err = (&binder{Catalog: c, Options: b.Options}).statement(statement)
	}
	return bound, types, err
}

// settleParameters gives texts and NULLs the types that their places call for.
func settleParameters(statement *sql.Statement, c Catalog, given []column.Value) ([]column.Value, error) {
	if len(given) != statement.Parameters {
		return nil, fmt.Errorf("the statement takes %d parameters, and was given %d", statement.Parameters, len(given))
	}
	untyped := func(v column.Value) bool { return v.Null || v.Type == column.String }
	if i := slices.IndexFunc(given, func(v column.Value) bool { return !v.Null && !v.Type.Valid() }); i >= 0 {
		return nil, fmt.Errorf("parameter %d has no type", i+1)
	}
	if !slices.ContainsFunc(given, untyped) {
		return given, nil
	}
	// A stand-in may fail where the real value does not, and real faults show again.
	_, types, _ := Describe(statement, c)
	values := slices.Clone(given)
	for i, value := range given {
		if !untyped(value) {
			continue
		}
		// A fraction that meets an integer must not be rounded.
		if _, err := strconv.ParseInt(strings.TrimSpace(value.Text), 10, 64); types[i] == column.Int && !value.Null && err != nil {
			types[i] = column.Float
		}
		value.Type = column.String
		converted, err := expr.Convert(expr.NewConstant(value), types[i])
		if err != nil {
			return nil, fmt.Errorf("parameter %d: %w", i+1, err)
		}
		values[i] = converted.Value
	}
	return values, nil
}

func (b *binder) parameter(e *sql.Expr) *expr.Node {
	if b.untyped(e) {
		return null(column.Int)
	}
	return expr.NewConstant(b.Parameters[e.Value.Int-1])
}

// untyped reports whether e is a parameter whose type is yet to be found.
func (b *binder) untyped(e *sql.Expr) bool {
	return b.guessing && e.Kind == sql.Parameter && b.Parameters[e.Value.Int-1].Type == 0
}

// suppose gives e a type, if it is a parameter without one.
func (b *binder) suppose(e *sql.Expr, t column.Type) {
	if b.untyped(e) {
		b.Parameters[e.Value.Int-1] = standIn(t)
	}
}

// guessParameters gives each parameter of an expression the first type with which the call around it binds.
func (s *selection) guessParameters(e *sql.Expr) {
	if !s.guessing || e.Kind == sql.Subquery || e.Over != nil {
		return
	}
	var open, others []*sql.Expr
	for _, arg := range e.Args {
		s.guessParameters(arg)
	}
	if e.Filter != nil {
		s.guessParameters(e.Filter)
	}
	for _, arg := range e.Args {
		if s.untyped(arg) {
			open = append(open, arg)
		} else {
			others = append(others, arg)
		}
	}
	if open == nil || e.Name == sql.IsNull {
		return
	}
	for _, t := range s.candidates(e, others) {
		for _, arg := range open {
			s.suppose(arg, t)
		}
		if _, err := expr.Bind(e, s.trial().resolver(inOrder)); err == nil || e.Kind != sql.Call {
			return
		}
		for _, arg := range open {
			s.Parameters[arg.Value.Int-1] = column.Value{}
		}
	}
}

// trial returns a selection with the same names, whose aggregates and windows are thrown away.
func (s *selection) trial() *selection {
	trial := s.newSelection(relation{}, s.env)
	trial.from, trial.aliases, trial.namedWindows = s.from, s.aliases, s.namedWindows
	return trial
}

// candidates lists the types to try for a call's parameters, given its other arguments.
func (s *selection) candidates(e *sql.Expr, others []*sql.Expr) (types []column.Type) {
	switch {
	case e.Kind == sql.Cast:
		return []column.Type{e.Value.Type}
	case e.Kind == sql.Interval:
		return []column.Type{column.Int}
	case e.Name == sql.And || e.Name == sql.Or || e.Name == sql.Not:
		return []column.Type{column.Bool}
	case e.Name == "/" || strings.Contains(e.Name, "quantile"):
		return []column.Type{column.Float}
	case e.Name == "||" || strings.HasPrefix(e.Name, "concat"):
		return []column.Type{column.String}
	}
	for _, other := range others {
		n, err := expr.Bind(other, s.trial().resolver(inOrder))
		if err == nil && !(n.Op == expr.Constant && n.Value.Null) && (n.Type != column.Bool || len(e.Args) == 2) && !slices.Contains(types, n.Type) {
			types = append(types, n.Type)
		}
	}
	for _, value := range standIns {
		types = append(types, value.Type)
	}
	return types
}
