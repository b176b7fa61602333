package bind

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

func integer(n int64) *expr.Node { return expr.NewConstant(column.Value{Type: column.Int, Int: n}) }

// seriesCall returns the call of generate_series or range that e is, perhaps inside unnest, or nil.
func seriesCall(e *sql.Expr) *sql.Expr {
	if e.Kind == sql.Call && e.Name == "unnest" && len(e.Args) == 1 {
		e = e.Args[0]
	}
	if e.Kind == sql.Call && (e.Name == "generate_series" || e.Name == "range") {
		return e
	}
	return nil
}

func (b *binder) tableFunction(e *sql.Expr, env environment) (relation, error) {
	call := seriesCall(e)
	if call == nil {
		return relation{}, sql.Errorf(e.Span, "the table function %s is not supported: there are generate_series and range; load a file with glimpse build first", e.Name)
	}
	s := b.newSelection(oneRow(), env)
	series, err := s.series(call)
	if err != nil {
		return relation{}, err
	}
	series.Input = s.attach(s.from.node, series.Start, series.Stop, series.Step, series.Months)
	return relation{series, []namedColumn{{table: e.Name, name: e.Name, value: b.types.Read(series.Slot), byTable: true}}}, nil
}

// series binds a call's arguments. The node still lacks its input.
func (s *selection) series(call *sql.Expr) (_ *plan.Series, err error) {
	args := call.Args
	if len(args) < 1 || len(args) > 3 {
		return nil, sql.Errorf(call.Span, "%s takes a start, a stop and a step", call.Name)
	}
	series, of := &plan.Series{Step: integer(1), Months: integer(0), Open: call.Name == "range"}, column.Int
	if len(args) == 3 && isInterval(args[2]) {
		series.Step, of = integer(0), column.Timestamp
		if err := s.addInterval(series, args[2], 1); err != nil {
			return nil, err
		}
		args = args[:2]
	}
	parts := []**expr.Node{&series.Start, &series.Stop, &series.Step}
	if len(args) == 1 {
		series.Start, parts = integer(0), parts[1:]
	}
	for i, arg := range args {
		s.suppose(arg, of)
		value, err := s.bind(arg, inSeries)
		if err != nil {
			return nil, err
		}
		if fits := value.Type == of || value.Type == column.Date && of == column.Timestamp; !fits && (value.Op != expr.Constant || value.Type == column.Float) {
			return nil, sql.Errorf(arg.Span, "%s takes whole numbers, or two dates or timestamps and an INTERVAL", call.Name)
		}
		if *parts[i], err = expr.Convert(value, of); err != nil {
			return nil, sql.Errorf(arg.Span, "%s takes whole numbers, or two dates or timestamps and an INTERVAL", call.Name)
		}
	}
	series.Slot = s.types.Add(of)
	return series, nil
}

func isInterval(e *sql.Expr) bool {
	return e.Kind == sql.Interval || e.Kind == sql.Literal && e.Value.Type == column.String ||
		e.Kind == sql.Call && (e.Name == "+" || e.Name == "-") && isInterval(e.Args[0])
}

// addInterval adds so many times an interval to a series' step.
func (s *selection) addInterval(series *plan.Series, e *sql.Expr, times int64) error {
	switch {
	case !isInterval(e):
		return sql.Errorf(e.Span, "expected an INTERVAL")
	case e.Kind == sql.Literal:
		interval, err := sql.ParseExpr("INTERVAL " + e.String())
		if err != nil {
			return sql.Errorf(e.Span, "cannot read this step: write it as INTERVAL 1 DAY")
		}
		return s.addInterval(series, interval, times)
	case e.Kind == sql.Call:
		for i, arg := range e.Args {
			if e.Name == "-" && i == len(e.Args)-1 {
				times = -times
			}
			if err := s.addInterval(series, arg, times); err != nil {
				return err
			}
		}
		return nil
	}
	s.suppose(e.Args[0], column.Int)
	amount, err := s.bind(e.Args[0], inSeries)
	if err != nil {
		return err
	}
	if amount.Type != column.Int {
		return sql.Errorf(e.Span, "a step is a whole number of its unit")
	}
	unit, _ := sql.FindUnit(e.Name)
	total := &series.Step
	if unit.Months > 0 {
		total = &series.Months
	}
	if amount, err = expr.Apply(expr.Multiply, amount, integer(times*(unit.Months+unit.Microseconds))); err == nil {
		*total, err = expr.Apply(expr.Add, *total, amount)
	}
	return err
}
