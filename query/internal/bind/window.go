package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// windowFunc is the signature of a window function. Without a result type, it has its first argument's.
type windowFunc struct {
	function    plan.WindowFunc
	least, most int // arguments
	result      column.Type
}

var windowFuncs = map[string]windowFunc{
	"row_number": {plan.RowNumber, 0, 0, column.Int}, "rank": {plan.Rank, 0, 0, column.Int},
	"dense_rank": {plan.DenseRank, 0, 0, column.Int}, "rank_dense": {plan.DenseRank, 0, 0, column.Int},
	"percent_rank": {plan.PercentRank, 0, 0, column.Float}, "cume_dist": {plan.CumeDist, 0, 0, column.Float},
	"ntile": {plan.Ntile, 1, 1, column.Int}, "lag": {plan.Lag, 1, 3, 0}, "lead": {plan.Lead, 1, 3, 0},
	"first_value": {plan.FirstValue, 1, 1, 0}, "first": {plan.FirstValue, 1, 1, 0},
	"last_value": {plan.LastValue, 1, 1, 0}, "last": {plan.LastValue, 1, 1, 0}, "nth_value": {plan.NthValue, 2, 2, 0},
}

func isWindowFunc(name string) bool { return windowFuncs[name].function != "" }

// Functions lists the functions that this package binds itself.
func Functions() []string {
	all := []string{"generate_series", "range", "grouping"}
	for name := range windowFuncs {
		if !aggregate.Is(name) {
			all = append(all, name)
		}
	}
	slices.Sort(all)
	return all
}

// window binds a call with OVER, and returns its slot. Calls with one partition and order share a node.
func (s *selection) window(e *sql.Expr) (*expr.Node, error) {
	over, err := s.inherit(e.Over, 0)
	if err != nil {
		return nil, err
	}
	w := new(plan.Window)
	if w.Partition, err = s.bindAll(over.Partition, inWindow); err != nil {
		return nil, err
	}
	for _, key := range over.Order {
		value, err := s.bind(key.Expr, inWindow)
		if err != nil {
			return nil, err
		}
		w.Order = append(w.Order, plan.SortKey{Value: value, Descending: key.Descending, NullsFirst: key.NullsFirst})
	}
	call, err := s.windowCall(e)
	if err != nil {
		return nil, err
	}
	if call.Frame, err = s.frame(over); err != nil {
		return nil, err
	}
	if err := widenKey(w, &call.Frame); err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(s.windows, func(other located[*plan.Window]) bool { return sameOrder(other.value, w) }); i >= 0 {
		w = s.windows[i].value
	} else {
		s.windows = append(s.windows, located[*plan.Window]{w, e.Span})
	}
	if i := slices.IndexFunc(w.Calls, func(other plan.WindowCall) bool { return sameCall(other, call) }); i >= 0 {
		return s.types.Read(w.Calls[i].Slot), nil
	}
	call.Slot = s.types.Add(call.Type)
	w.Calls = append(w.Calls, call)
	s.perWindow.Add(call.Slot)
	return s.types.Read(call.Slot), nil
}

// widenKey gives a RANGE's edges and its sort key one type, as a date less some hours is a timestamp.
func widenKey(w *plan.Window, frame *plan.Frame) error {
	if frame.Unit != sql.Range || frame.Start.Value == nil && frame.End.Value == nil {
		return nil
	}
	key := w.Order[0].Value
	all := []*expr.Node{key, cmp.Or(frame.Start.Value, key), cmp.Or(frame.End.Value, key)}
	err := expr.Unify(all)
	if w.Order[0].Value = all[0]; frame.Start.Value != nil {
		frame.Start.Value = all[1]
	}
	if frame.End.Value != nil {
		frame.End.Value = all[2]
	}
	return err
}

func sameOrder(a, b *plan.Window) bool {
	return slices.EqualFunc(a.Partition, b.Partition, (*expr.Node).Same) && slices.EqualFunc(a.Order, b.Order, func(x, y plan.SortKey) bool {
		return x.Value.Same(y.Value) && x.Descending == y.Descending && x.NullsFirst == y.NullsFirst
	})
}

func sameCall(a, b plan.WindowCall) bool {
	sameEdge := func(x, y plan.Edge) bool { return x.Kind == y.Kind && x.Value.Same(y.Value) }
	return a.Func == b.Func && a.IgnoreNulls == b.IgnoreNulls && slices.EqualFunc(a.Args, b.Args, (*expr.Node).Same) &&
		(a.Aggregate == nil || a.Aggregate.Same(*b.Aggregate)) &&
		a.Frame.Unit == b.Frame.Unit && a.Frame.Exclude == b.Frame.Exclude && sameEdge(a.Frame.Start, b.Frame.Start) && sameEdge(a.Frame.End, b.Frame.End)
}

func (s *selection) bindAll(list []*sql.Expr, where place) (nodes []*expr.Node, err error) {
	nodes = make([]*expr.Node, len(list))
	for i := 0; i < len(list) && err == nil; i++ {
		nodes[i], err = s.bind(list[i], where)
	}
	return nodes, err
}

// inherit fills in what a window takes from the one that it names.
func (s *selection) inherit(w *sql.Window, depth int) (*sql.Window, error) {
	if w.Base.Text == "" {
		return w, nil
	}
	base := s.namedWindows[strings.ToLower(w.Base.Text)]
	if base == nil || depth > len(s.namedWindows) {
		return nil, sql.Errorf(w.Base.Span, "unknown window %q: define it with WINDOW %[1]s AS (…)", w.Base.Text)
	}
	base, err := s.inherit(base, depth+1)
	if err != nil {
		return nil, err
	}
	if w.Partition != nil || w.Order != nil && base.Order != nil || w.Frame != nil && base.Frame != nil {
		return nil, sql.Errorf(w.Span, "this may only add an order or a frame that the window %s lacks", w.Base.Text)
	}
	return &sql.Window{Span: w.Span, Partition: base.Partition, Order: slices.Concat(base.Order, w.Order), Frame: cmp.Or(w.Frame, base.Frame)}, nil
}

func (s *selection) windowCall(e *sql.Expr) (call plan.WindowCall, err error) {
	f, known := windowFuncs[e.Name]
	plain := !e.Distinct && e.Filter == nil && e.Order == nil
	switch {
	case aggregate.Is(e.Name) && !(known && plain):
		if call.Aggregate, err = s.call(e, inWindow); err == nil {
			call.Type = call.Aggregate.Type
		}
		return call, err
	case !known:
		return call, sql.Errorf(e.Span, "%s is neither a window function nor an aggregate%s", e.Name, sql.Suggest(e.Name, append(Functions(), aggregate.Names()...)))
	case !plain:
		return call, sql.Errorf(e.Span, "DISTINCT, FILTER and ORDER BY inside the call belong to aggregates, and %s is not one", e.Name)
	case len(e.Args) < f.least || len(e.Args) > f.most:
		return call, sql.Errorf(e.Span, "%s takes %s", e.Name, [...]string{"no arguments", "one argument", "two arguments", "one to three arguments"}[f.most])
	}
	call = plan.WindowCall{Func: f.function, Type: f.result, IgnoreNulls: e.IgnoreNulls}
	count := 1 // the place of the argument that counts rows
	if f.function == plan.Ntile {
		count = 0
	}
	if count < len(e.Args) {
		s.suppose(e.Args[count], column.Int)
	}
	if call.Args, err = s.bindAll(e.Args, inWindow); err != nil {
		return call, err
	}
	if count < len(e.Args) && call.Args[count].Type != column.Int {
		return call, sql.Errorf(e.Args[count].Span, "%s needs a whole number here", e.Name)
	}
	if f.result == 0 {
		call.Type = call.Args[0].Type
	}
	if f.most == 3 {
		call.Args = append(call.Args, []*expr.Node{nil, integer(1), null(call.Type)}[len(call.Args):]...)
		if call.Args[2], err = expr.Convert(call.Args[2], call.Type); err != nil {
			return call, sql.Errorf(e.Args[2].Span, "%v", err)
		}
	}
	return call, nil
}

func (s *selection) frame(w *sql.Window) (frame plan.Frame, err error) {
	switch {
	case w.Frame == nil && w.Order == nil:
		return plan.WholePartition, nil
	case w.Frame == nil:
		return plan.Frame{Unit: sql.Range, Start: plan.Edge{Kind: sql.UnboundedPreceding}, End: plan.Edge{Kind: sql.CurrentRow}}, nil
	}
	frame = plan.Frame{Unit: w.Frame.Unit, Exclude: w.Frame.Exclude}
	if frame.Start, err = s.edge(w, w.Frame.Start); err != nil {
		return frame, err
	}
	frame.End, err = s.edge(w, w.Frame.End)
	return frame, err
}

func (s *selection) edge(w *sql.Window, written sql.Edge) (edge plan.Edge, err error) {
	edge.Kind = written.Kind
	distance := written.Distance
	switch {
	case distance == nil:
		return edge, nil
	case distance.Kind == sql.Literal && distance.Value.Number() < 0:
		return edge, sql.Errorf(distance.Span, "the distance to a frame's edge cannot be negative")
	case w.Frame.Unit != sql.Range:
		s.suppose(distance, column.Int)
		if edge.Value, err = s.bind(distance, inWindow); err == nil && edge.Value.Type != column.Int {
			err = sql.Errorf(distance.Span, "ROWS and GROUPS count in whole numbers; for a distance in values, use RANGE")
		}
		return edge, err
	case len(w.Order) != 1:
		return edge, sql.Errorf(distance.Span, "a RANGE with a distance needs one key in ORDER BY")
	}
	step := "+"
	if (written.Kind == sql.Preceding) != w.Order[0].Descending {
		step = "-"
	}
	edge.Value, err = s.bind(&sql.Expr{Span: distance.Span, Kind: sql.Call, Name: step, Args: []*sql.Expr{w.Order[0].Expr, distance}}, inWindow)
	return edge, err
}

// rowNumber returns a node that numbers the rows of each partition.
func (b *binder) rowNumber(input plan.Node, partition []*expr.Node, order []plan.SortKey) *plan.Window {
	return plan.Numbered(input, partition, order, b.types.Add(column.Int))
}
