package window

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/aggregate"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// The test table has these columns, all integers but s.
var names = []string{"p", "k", "x", "s"}

func table(random *rand.Rand, rows, partitions int) []*column.Vector {
	slots := []*column.Vector{{Type: column.Int}, {Type: column.Int}, {Type: column.Int}, {Type: column.String}}
	for range rows {
		for i, variety := range []int{partitions, rows/3 + 1, 9, 5} {
			n := random.IntN(variety)
			slots[i].Append(column.Value{Null: i > 0 && random.IntN(8) == 0, Int: int64(n), Text: fmt.Sprint("s", n)})
		}
	}
	return slots
}

func resolve(e *sql.Expr) (*expr.Node, error) {
	switch slot := slices.Index(names, e.Name); {
	case e.Kind != sql.Column:
		return nil, nil
	case e.Name == "s":
		return expr.NewSlot(slot, column.String), nil
	default:
		return expr.NewSlot(slot, column.Int), nil
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bind(text string) *expr.Node { return must(expr.Bind(must(sql.ParseExpr(text)), resolve)) }

func aggregateCall(text string, frame plan.Frame) plan.WindowCall {
	call := must(aggregate.Bind(must(sql.ParseExpr(text)), resolve, false))
	return plan.WindowCall{Type: call.Type, Aggregate: call, Frame: frame}
}

func randomFrame(random *rand.Rand, descending bool) plan.Frame {
	frame := plan.Frame{Unit: sql.FrameUnit(random.IntN(3)), Exclude: sql.FrameExclusion(max(random.IntN(8)-4, 0))}
	frame.Start.Kind = sql.EdgeKind(random.IntN(4))
	frame.End.Kind = max(frame.Start.Kind, sql.EdgeKind(1+random.IntN(4)))
	for _, edge := range []*plan.Edge{&frame.Start, &frame.End} {
		distance := []string{"0", "2", "15", "coalesce(x, 1)"}[random.IntN(4)]
		if frame.Unit == sql.Range && (edge.Kind == sql.Preceding) != descending {
			distance = "k - " + distance
		} else if frame.Unit == sql.Range {
			distance = "k + " + distance
		}
		if edge.Kind == sql.Preceding || edge.Kind == sql.Following {
			edge.Value = bind(distance)
		}
	}
	return frame
}

// seenFrom lists a row's frame straight from its definition, given its partition in order.
func seenFrom(slots []*column.Vector, partition []int32, place int, frame plan.Frame, compare func(a, b column.Value) int) (rows []int32) {
	key := func(place int) column.Value { return slots[1].Value(int(partition[place])) }
	counted := make([]int, len(partition))
	for i := 1; i < len(counted); i++ {
		if counted[i] = counted[i-1]; frame.Unit == sql.Rows || compare(key(i-1), key(i)) != 0 {
			counted[i]++
		}
	}
	side := func(edge plan.Edge) func(other int) int {
		var value column.Value
		if edge.Value != nil {
			value = must(expr.NewEvaluator(edge.Value).Eval(slots, partition[place:place+1])).Value(0)
		}
		return func(other int) int {
			switch {
			case edge.Kind == sql.UnboundedPreceding:
				return 1
			case edge.Kind == sql.UnboundedFollowing:
				return -1
			case edge.Value != nil && frame.Unit == sql.Range:
				return compare(key(other), value)
			case edge.Kind == sql.Preceding:
				return counted[other] - counted[place] + int(value.Int)
			}
			return counted[other] - counted[place] - int(value.Int)
		}
	}
	start, end := side(frame.Start), side(frame.End)
	for other, row := range partition {
		self, peer := other == place, compare(key(other), key(place)) == 0
		excluded := []bool{sql.ExcludeCurrentRow: self, sql.ExcludeGroup: peer, sql.ExcludeTies: peer && !self}[frame.Exclude]
		if start(other) >= 0 && end(other) <= 0 && !excluded {
			rows = append(rows, row)
		}
	}
	return rows
}

// overRows computes a call over some rows, as a GROUP BY would.
func overRows(slots []*column.Vector, call plan.WindowCall, rows []int32) column.Value {
	if call.Aggregate == nil {
		rows = slices.DeleteFunc(rows, func(row int32) bool { return call.IgnoreNulls && slots[2].IsNull(int(row)) })
		if n := map[plan.WindowFunc]int{plan.FirstValue: 1, plan.LastValue: len(rows), plan.NthValue: 3}[call.Func]; n >= 1 && n <= len(rows) {
			return slots[2].Value(int(rows[n-1]))
		}
		return column.Value{Null: true}
	}
	picked := make([]*column.Vector, len(slots))
	for i, v := range slots {
		picked[i] = new(column.Vector)
		picked[i].Gather(v, rows)
	}
	g := aggregate.NewGrouper(nil, []aggregate.Call{*call.Aggregate}, 1, &memory.Budget{Limit: 1 << 30})
	must(0, g.Add(0, picked, expr.Rows(0, len(rows)), 0))
	columns, _, err := g.Finish(context.Background())
	return must(columns, err)[0].Value(0)
}

var aggregates = []string{
	"count(*)", "sum(x) FILTER (WHERE s <> 's1')", "avg(x)", "min(s)", "max(x)", "var_samp(x)", "corr(x, k)",
	"median(x)", "quantile_disc(k, 0.9)", "count(DISTINCT s)", "sum(DISTINCT x)", "median(DISTINCT x)",
	"mode(x)", "string_agg(s)", "string_agg(DISTINCT s, '' ORDER BY s)", "arg_max(k, x)", "last(s)", "bit_xor(x)", "product(x + 1)", "regr_slope(x, k)",
}

func TestFramesEqualTheirDefinition(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for trial := range 60 {
		rows, stepRows := 1+random.IntN(80), 1
		if trial%30 == 0 {
			rows, stepRows = 20_000, 997 // more than one batch of frames
		}
		slots := table(random, rows, 1+random.IntN(3)+rows/100)
		key := plan.SortKey{Value: bind("k"), Descending: random.IntN(2) == 0, NullsFirst: random.IntN(2) == 0}
		compare := func(a, b column.Value) int {
			if null := a.Null || b.Null; null && key.NullsFirst || !null && key.Descending {
				return b.Compare(a)
			}
			return a.Compare(b)
		}
		frame := randomFrame(random, key.Descending)
		w := &plan.Window{Partition: []*expr.Node{bind("p")}, Order: []plan.SortKey{key}}
		for _, text := range aggregates {
			w.Calls = append(w.Calls, aggregateCall(text, frame))
		}
		for _, f := range []plan.WindowFunc{plan.FirstValue, plan.LastValue, plan.NthValue} {
			w.Calls = append(w.Calls, plan.WindowCall{Type: column.Int, Func: f, Args: []*expr.Node{bind("x"), bind("3")}, IgnoreNulls: trial%3 == 0, Frame: frame})
		}
		budget := &memory.Budget{Limit: 1 << 30}
		got := must(Compute(t.Context(), w, slots, rows, budget))
		for row := 0; row < rows; row += stepRows {
			partition := slices.DeleteFunc(slices.Clone(expr.Rows(0, rows)), func(other int32) bool { return slots[0].Ints[other] != slots[0].Ints[row] })
			slices.SortStableFunc(partition, func(a, b int32) int { return compare(slots[1].Value(int(a)), slots[1].Value(int(b))) })
			seen := seenFrom(slots, partition, slices.Index(partition, int32(row)), frame, compare)
			for i, call := range w.Calls {
				if got, want := got[i].Value(row).String(), overRows(slots, call, slices.Clone(seen)).String(); got != want || budget.Used() != 0 {
					t.Fatalf("trial %d, call %d, %+v, row %d: got %s, want %s (%d bytes left)", trial, i, frame, row, got, want, budget.Used())
				}
			}
		}
	}
}

func TestRanksAndNeighbours(t *testing.T) {
	slots := []*column.Vector{nil, {Type: column.Int, Ints: []int64{30, 10, 20, 20, 40}}, {Type: column.Int, Ints: []int64{4, 1, 0, 3, 5}, Nulls: []uint8{0, 0, 1, 0, 0}}}
	for _, c := range []struct {
		f           plan.WindowFunc
		args        []string
		ignoreNulls bool
		want        string
	}{
		{plan.RowNumber, nil, false, "[4 1 2 3 5]"},
		{plan.Rank, nil, false, "[4 1 2 2 5]"},
		{plan.DenseRank, nil, false, "[3 1 2 2 4]"},
		{plan.PercentRank, nil, false, "[0.75 0.0 0.25 0.25 1.0]"},
		{plan.CumeDist, nil, false, "[0.8 0.2 0.6 0.6 1.0]"},
		{plan.Ntile, []string{"3"}, false, "[2 1 1 2 3]"},
		{plan.Ntile, []string{"9"}, false, "[4 1 2 3 5]"},
		{plan.Lag, []string{"x", "1", "NULL::INT"}, false, "[3 NULL 1 NULL 4]"},
		{plan.Lag, []string{"x", "1", "-k"}, true, "[3 -10 1 1 4]"},
		{plan.Lead, []string{"x", "2", "0"}, true, "[0 4 4 5 0]"},
		{plan.Lead, []string{"k", "-x + 2", "0"}, false, "[20 20 NULL 20 20]"},
	} {
		call := plan.WindowCall{Type: column.Int, Func: c.f, IgnoreNulls: c.ignoreNulls}
		if c.f == plan.PercentRank || c.f == plan.CumeDist {
			call.Type = column.Float
		}
		for _, arg := range c.args {
			call.Args = append(call.Args, bind(arg))
		}
		w := &plan.Window{Order: []plan.SortKey{{Value: bind("k")}}, Calls: []plan.WindowCall{call}}
		var got []column.Value
		for v, row := must(Compute(t.Context(), w, slots, 5, &memory.Budget{Limit: 1 << 20}))[0], 0; row < 5; row++ {
			got = append(got, v.Value(row))
		}
		if fmt.Sprint(got) != c.want {
			t.Errorf("%s%v: got %v, want %s", c.f, c.args, got, c.want)
		}
	}
}

// counting is a context that counts the looks at it, which measure work, and ends after a limit.
type counting struct {
	context.Context
	looks, limit int
}

func (c *counting) Err() error {
	if c.looks++; c.looks > c.limit {
		return context.Canceled
	}
	return nil
}

func TestLongFramesAreNotQuadraticAndCanBeStopped(t *testing.T) {
	const rows = 40_000
	slots := table(rand.New(rand.NewPCG(3, 4)), rows, 1)
	running := plan.Frame{Unit: sql.Rows, End: plan.Edge{Kind: sql.CurrentRow}}
	sliding := plan.Frame{Unit: sql.Rows, Start: plan.Edge{Kind: sql.Preceding, Value: bind("20000")}, End: running.End}
	for _, frame := range []plan.Frame{plan.WholePartition, running, sliding} {
		for _, text := range []string{"sum(x)", "min(s)", "median(k)", "count(DISTINCT k)", "mode(k)"} {
			w := &plan.Window{Order: []plan.SortKey{{Value: bind("k")}}, Calls: []plan.WindowCall{aggregateCall(text, frame)}}
			// Adding each frame's rows anew would take over 30,000 looks.
			ctx, budget := &counting{t.Context(), 0, 1000}, &memory.Budget{Limit: 1 << 30}
			if _, err := Compute(ctx, w, slots, rows, budget); err != nil {
				t.Errorf("%s over %+v: %v", text, frame, err)
			}
			for limit := 0; limit < ctx.looks; limit += ctx.looks/3 + 1 {
				if _, err := Compute(&counting{t.Context(), 0, limit}, w, slots, rows, budget); !errors.Is(err, context.Canceled) {
					t.Errorf("%s, cancelled at look %d: %v", text, limit, err)
				}
			}
			if budget.Limit = 10 * rows; !errors.Is(second(Compute(t.Context(), w, slots, rows, budget)), memory.ErrExceeded) || budget.Used() != 0 {
				t.Errorf("%s ran in too little memory, or left %d bytes", text, budget.Used())
			}
		}
	}
}

func second[T any](_ T, err error) error { return err }
