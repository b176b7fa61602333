package aggregate

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// table has a column for each letter of its names.
type table struct {
	names   string
	columns []*column.Vector
}

func (tab table) bind(text string, wideSums bool) (*Call, error) {
	e, err := sql.ParseExpr(text)
	if err != nil {
		return nil, err
	}
	return Bind(e, func(e *sql.Expr) (*expr.Node, error) {
		if e.Kind != sql.Column {
			return nil, nil
		}
		slot := strings.Index(tab.names, e.Name)
		return expr.NewSlot(slot, tab.columns[slot].Type), nil
	}, wideSums)
}

// group deals morsels of a few rows to workers at random, and returns the result as text.
func (tab table) group(keys []*expr.Node, calls []Call, workers, morselRows int) (string, error) {
	budget := &memory.Budget{Limit: 1 << 30}
	g, rows := NewGrouper(keys, calls, workers, budget), tab.columns[0].Len()
	errs := make([]error, workers+1)
	var running sync.WaitGroup
	for worker := range workers {
		running.Go(func() {
			dealer := rand.New(rand.NewPCG(1, 2))
			for from := 0; from < rows && errs[worker] == nil; from += morselRows {
				if dealer.IntN(workers) == worker {
					errs[worker] = g.Add(worker, tab.columns, expr.Rows(from, min(from+morselRows, rows)), int64(from))
				}
			}
		})
	}
	running.Wait()
	columns, groups, err := g.Finish(context.Background())
	if g.Release(); budget.Used() != 0 {
		errs[workers] = fmt.Errorf("%d bytes are still held", budget.Used())
	}
	var cells []string
	for row := range groups {
		for _, v := range columns {
			cells = append(cells, v.Value(row).String())
		}
	}
	return strings.Join(cells, " "), errors.Join(append(errs, err)...)
}

func (tab table) value(text string, workers, morselRows int) string {
	call, err := tab.bind(text, false)
	if err != nil {
		return err.Error()
	}
	got, err := tab.group(nil, []Call{*call}, workers, morselRows)
	if err != nil {
		return err.Error()
	}
	return got
}

func ints(t column.Type, nulls []uint8, values ...int64) *column.Vector {
	return &column.Vector{Type: t, Ints: values, Nulls: nulls}
}

// The values are DuckDB's.
func TestValuesOfEachFunctionWithAnyWorkers(t *testing.T) {
	s := &column.Vector{Type: column.String}
	for _, text := range []string{"a", "", "b", "a", "c"} {
		s.Append(column.Value{Text: text, Null: text == ""})
	}
	tab := table{"ixysdt", []*column.Vector{
		ints(column.Int, nil, 1, 2, 3, 4, 5),
		ints(column.Int, []uint8{1, 0, 0, 0, 0}, 9, 3, 4, 4, 3),
		ints(column.Int, []uint8{0, 0, 1, 0, 0}, 5, 5, 9, 2, 5), s,
		ints(column.Decimal(2), []uint8{0, 0, 1, 0, 0}, 125, 250, 9, 110, 300),
		ints(column.Date, nil, 0, 1, 1, 1, 3),
	}}
	for text, want := range map[string]string{
		"arg_max(x, y)": "3", "arg_max_null(x, y)": "NULL", "min_by(s, y)": "a", "arg_max(i, y ORDER BY i DESC)": "5",
		"mode(x)": "3", "mode() WITHIN GROUP (ORDER BY x DESC)": "4", "mode(s)": "a",
		"first(x)": "NULL", "last(s)": "c", "last(x ORDER BY y DESC)": "4", "any_value(s ORDER BY i DESC)": "c",
		"string_agg(s)": "a,b,a,c", "listagg(x, '-' ORDER BY i DESC)": "3-4-4-3", "string_agg(s, NULL)": "NULL",
		"string_agg(DISTINCT s, '' ORDER BY s DESC)": "cba", "group_concat(d)": "1.25,2.50,1.10,3.00",
		"bit_and(x)": "0", "bit_or(x)": "7", "bit_xor(DISTINCT x)": "7", "product(x)": "144.0", "product(1e300 * (i - 5))": "0.0",
		"regr_count(x, y)": "3", "regr_avgx(x, y)": "4.0", "regr_sxy(x, y)": "-2.0", "regr_sxx(x, y)": "6.0",
		"regr_slope(2 * i + 1, i)": "2.0", "regr_intercept(2 * i + 1, i)": "1.0", "regr_r2(-i, i)": "1.0",
		"regr_slope(x, 1)": "nan", "regr_intercept(x, 1)": "NULL", "regr_r2(x, 1)": "NULL", "regr_r2(1, x)": "1.0",
		"sum(d)": "7.85", "avg(d)": "1.9625", "min(d)": "1.10", "quantile_disc(d, 0.5)": "1.25", "median(d)": "1.875",
		"var_pop(d)": "0.65421875", "avg(t)": "1970-01-02 04:48:00", "sum(x ORDER BY y)": "14",
		"sum(9223372036854775807)": ErrWideSum.Error(), "mode(x ORDER BY y)": "mode can only be ordered by its argument",
		"string_agg(s, s)": "is constant text", "bit_or(s)": "bit_or needs an integer", "arg_max(x)": "takes two arguments",
	} {
		for workers := 1; workers <= 3; workers++ {
			if got := tab.value(text, workers, 4-workers); got != want && (len(want) < 16 || !strings.Contains(got, want)) {
				t.Errorf("%s with %d workers: got %s, want %s", text, workers, got, want)
			}
		}
	}
}

func TestOfNoRowsIsWhatNoRowsGive(t *testing.T) {
	tab := table{"x", []*column.Vector{{Type: column.Int}}}
	for _, name := range Names() {
		takes := definitions[funcs[name]].names[name]
		text := name + map[signature]string{unary: "(x)", binary: "(x, 1)", condition: "(x > 1)"}[signature{args: takes.args, condition: takes.condition}]
		if call, err := tab.bind(text, false); err != nil || call.OfNoRows().String() != tab.value(text, 1, 1) {
			t.Errorf("%s of no rows is %s (%v)", text, tab.value(text, 1, 1), err)
		}
	}
}

func TestWideSumsAreSpeltInFull(t *testing.T) {
	tab := table{"d", []*column.Vector{ints(column.Decimal(2), nil, -math.MaxInt64, -math.MaxInt64, 1)}}
	call, _ := tab.bind("sum(d)", true)
	spelt, ok := call.Spelt()
	if got, err := tab.group(nil, []Call{*call, spelt}, 2, 1); !ok || spelt.Same(*call) || got != "-1.8446744073709552e+17 -184467440737095516.13" {
		t.Errorf("got %s (%v)", got, err)
	}
}

func TestSecondMomentsSurviveALargeMeanWithAnyWorkers(t *testing.T) {
	const rows = 30_000
	for _, mean := range []int64{0, 1_700_000_000_000, 1<<62 + 12345, math.MinInt64} {
		tab := table{"xyf", []*column.Vector{{Type: column.Int}, {Type: column.Int}, {Type: column.Float}}}
		for i := range int64(rows) {
			digit := i * 7919 % 10
			tab.columns[0].Append(column.Value{Int: mean + digit})
			tab.columns[1].Append(column.Value{Int: mean + 18 - 2*digit})
			tab.columns[2].Append(column.Value{Float: 1.7e12 + float64(digit)/4})
		}
		for text, want := range map[string]string{
			"stddev_pop(x)": "2.8722813232690143", "var_pop(f)": "0.515625", "covar_pop(x, y)": "-16.5",
			"corr(x, y)": "-1.0", "regr_slope(f, x)": "0.25", "var_samp(0.1 + 0 * f)": "0.0",
		} {
			for _, workers := range []int{1, 5} {
				if got := tab.value(text, workers, 777); got != want {
					t.Errorf("%s about %d with %d workers: got %s, want %s", text, mean, workers, got, want)
				}
			}
		}
	}
}

func TestGroupsAndTheirOrderDoNotDependOnWorkers(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	tab := table{"kxfs", []*column.Vector{{Type: column.Int}, {Type: column.Int}, {Type: column.Float}, {Type: column.String}}}
	for range 20_000 {
		for _, v := range tab.columns {
			n := random.IntN(1 << random.IntN(12))
			v.Append(column.Value{Null: random.IntN(9) == 0, Int: int64(n), Float: math.Exp(random.NormFloat64()), Text: fmt.Sprint(n)})
		}
	}
	var calls []Call
	for text := range strings.SplitSeq("count(*);sum(f);var_samp(f);corr(f, x);median(f);min(s);max(f);count(DISTINCT s);avg(DISTINCT x);"+
		"first(s);last(f);arg_min(f, x);mode(x);string_agg(s);string_agg(DISTINCT s);string_agg(s ORDER BY x);product(f);sum(x) FILTER (f > 1)", ";") {
		call, err := tab.bind(text, false)
		if err != nil {
			t.Fatal(err)
		}
		calls = append(calls, *call)
	}
	keys := []*expr.Node{expr.NewSlot(0, column.Int)}
	want, _ := tab.group(keys, calls, 1, 20_000)
	for _, workers := range []int{2, 7} {
		if got, err := tab.group(keys, calls, workers, 300); err != nil || got != want {
			t.Errorf("%d workers give another answer than one (%v)", workers, err)
		}
	}
}

func TestQuantilesOfLongListsEqualThoseOfASort(t *testing.T) {
	const rows = 6 * listValues
	for _, step := range []int64{1, 1 << 40} {
		// The values are 0 to rows-1 in steps, and two far away that crowd the rest into one bin.
		x := ints(column.Int, nil, math.MinInt64, math.MaxInt64)
		for i := range int64(rows) {
			x.Ints = append(x.Ints, 1<<60+i*7919%rows*step)
		}
		if got, want := (table{"x", []*column.Vector{x}}).value("quantile_disc(x, 0.5)", 3, 8192), fmt.Sprint(1<<60+(rows/2-1)*step); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAGrouperStopsAtItsBudget(t *testing.T) {
	x := &column.Vector{Type: column.Int, Ints: make([]int64, 50_000)}
	for i := range x.Ints {
		x.Ints[i] = int64(i)
	}
	tab := table{"x", []*column.Vector{x}}
	for _, text := range []string{"median(x)", "count(DISTINCT x)", "mode(x)", "string_agg(x)"} {
		call, _ := tab.bind(text, false)
		budget := &memory.Budget{Limit: 300_000}
		g := NewGrouper(nil, []Call{*call}, 1, budget)
		err := g.Add(0, tab.columns, expr.Rows(0, x.Len()), 0)
		if g.Release(); !errors.Is(err, memory.ErrExceeded) || budget.Used() != 0 {
			t.Errorf("%s: got %v, and %d bytes are left", text, err, budget.Used())
		}
	}
}
