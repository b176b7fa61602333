package query_test

import (
	"cmp"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/query/internal/approx"
)

var rebuilds = flag.Int("rebuilds", 60, "how many seeds each coverage test builds its tables with")

// A sound recipe fails one check of a simulation with at most this chance.
const falseAlarm = 1e-5

// generated is a table as CSV, and how to build it.
type generated struct {
	name      string
	batches   []string
	sets      []string
	keys      []string
	lookups   []string
	time      string
	dimension bool
	budget    string // 100% where empty
}

// generate returns CSV with a row for each call of row.
func generate(header string, rows int, seed uint64, row func(r *rand.Rand, i int) string) string {
	var text strings.Builder
	text.WriteString(header + "\n")
	r := rand.New(rand.NewPCG(seed, 0))
	for i := range rows {
		text.WriteString(row(r, i) + "\n")
	}
	return text.String()
}

func buildTables(t testing.TB, seed uint64, tables ...generated) (blobs.Store, error) {
	store, err := blobs.Open(t.Context(), t.TempDir())
	for _, table := range tables {
		for i := 0; err == nil && i < len(table.batches); i++ {
			_, err = builder.Build(t.Context(), store, builder.Options{
				Table: table.name, Sources: []string{"-"}, Stdin: strings.NewReader(table.batches[i]), Format: "csv", Append: i > 0,
				ColumnSets: table.sets, Keys: table.keys, Lookups: table.lookups, Time: table.time, Seed: &seed, Budget: cmp.Or(table.budget, "100%"), Dimension: table.dimension, Workers: 1,
			})
		}
	}
	return store, err
}

// experiment is a query that is asked of every rebuild.
type experiment struct {
	name, sql string
	// all, where set, lists every row that an estimate could let in.
	all     string
	options query.Options
	recipe  approx.Recipe
	// join is the method that must be used.
	join string
	// estimated is the least share of cells that must be estimates, so that the check can fail.
	estimated float64
}

// outcome is what became of an experiment over all rebuilds.
type outcome struct {
	runs, cells, estimates, misses int
	// runsMissed counts the rebuilds with any miss, and cellMisses the misses of each cell.
	runsMissed int
	cellMisses map[string]int
	lastMiss   string
	rowsRead   int64
	alpha      float64
}

func (o *outcome) coverage() float64 { return 1 - float64(o.misses)/float64(o.estimates) }

// tooMany reports whether a count of misses is implausible at a rate of alpha, in one of several checks.
func tooMany(misses, trials int, alpha float64, checks int) bool {
	return misses > 0 && (distuv.Binomial{N: float64(trials), P: alpha}).Survival(float64(misses-1)) < falseAlarm/float64(checks)
}

// broken says how the promise was broken, or returns "". Estimates are held to the
// rate by themselves, so that exact cells cannot make up for them.
func (o *outcome) broken() string {
	if tooMany(o.misses, o.estimates, o.alpha, 1) {
		return fmt.Sprintf("%d of %d estimates missed, such as: %s", o.misses, o.estimates, o.lastMiss)
	}
	for cell, misses := range o.cellMisses {
		if tooMany(misses, o.runs, o.alpha, max(o.cells/o.runs, 1)) {
			return fmt.Sprintf("cell %s missed in %d of %d rebuilds", cell, misses, o.runs)
		}
	}
	return ""
}

func keyOf(r *query.Result, row []query.Cell) (key string) {
	for i, cell := range row {
		if !r.Columns[i].Aggregate {
			key += cell.Value.String() + "|"
		}
	}
	return key
}

func rowsByKey(r *query.Result) map[string][]query.Cell {
	rows := map[string][]query.Cell{}
	for _, row := range r.Rows {
		rows[keyOf(r, row)] = row
	}
	return rows
}

func sameValue(a, b query.Cell) bool {
	x, y := a.Value.Number(), b.Value.Number()
	return a.Value.Compare(b.Value) == 0 || !a.Value.Null && !b.Value.Null && a.Value.Type.Numeric() && math.Abs(x-y) <= 1e-9*math.Abs(y)
}

// holds reports whether an estimate keeps its word: the interval and, if met, the bound.
func holds(cell, truth query.Cell, plan query.Plan) bool {
	if truth.Value.Null || cell.Value.Null || math.IsNaN(truth.Value.Number()) || !truth.Value.Type.Numeric() {
		return cell.Status == query.Unmet || sameValue(cell, truth)
	}
	x := truth.Value.Number()
	bound := max(plan.RelativeError*math.Abs(x), plan.AbsoluteError)
	return cell.Low <= x && x <= cell.High && (cell.Status == query.Unmet || bound == 0 || math.Abs(cell.Value.Number()-x) <= bound*(1+1e-9))
}

// add holds one answer against the truth. What is never allowed is an error.
func (o *outcome) add(got *query.Result, shown, truth map[string][]query.Cell) error {
	o.runs, o.rowsRead, o.alpha = o.runs+1, o.rowsRead+got.Plan.RowsRead, 1-got.Plan.Confidence
	before, rows := o.misses, rowsByKey(got)
	if len(rows) != len(got.Rows) {
		return fmt.Errorf("a group stands twice in %v", got.Rows)
	}
	for key := range shown {
		if got.Plan.GroupsComplete && rows[key] == nil {
			return fmt.Errorf("group %s is missing, and the plan says that none can be", key)
		}
	}
	for key, row := range rows {
		for i, cell := range row {
			switch {
			case !got.Columns[i].Aggregate || truth[key] == nil && cell.Status == query.Unmet:
				continue
			case truth[key] == nil:
				return fmt.Errorf("group %s does not exist", key)
			case cell.Status == query.Exact && !sameValue(cell, truth[key][i]):
				return fmt.Errorf("exact cell %s%d is %v, not %v", key, i, cell.Value, truth[key][i].Value)
			case cell.Status != query.Exact && !holds(cell, truth[key][i], got.Plan):
				o.misses, o.lastMiss = o.misses+1, fmt.Sprintf("%s%s is %v, not %v", key, got.Columns[i].Name, truth[key][i].Value, cell)
				o.cellMisses[fmt.Sprint(key, i)]++
			}
			if o.cells++; cell.Status != query.Exact {
				o.estimates++
			}
		}
	}
	if o.misses > before {
		o.runsMissed++
	}
	return nil
}

// cut returns a statement up to the first of some words that stands outside all parentheses.
func cut(sql string, words ...string) string {
	depth := 0
	for i := range sql {
		if depth == 0 && slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(sql[i:], word) }) {
			return sql[:i]
		}
		depth += strings.Count(sql[i:i+1], "(") - strings.Count(sql[i:i+1], ")")
	}
	return sql
}

// withoutTableSample drops TABLESAMPLE … REPEATABLE (SEED).
func withoutTableSample(sql string) string {
	_, rest, _ := strings.Cut(sql, "(SEED)")
	return cut(sql, " TABLESAMPLE") + rest
}

// simulate rebuilds tables with many seeds and runs the whole loop on each. SEED in a statement becomes the seed.
func simulate(t *testing.T, tables []generated, experiments []experiment) []outcome {
	outcomes := make([]outcome, len(experiments))
	shown, truths := make([]map[string][]query.Cell, len(experiments)), make([]map[string][]query.Cell, len(experiments))
	db := openTables(t, query.Options{}, tables...)
	for i, e := range experiments {
		sql := cut(withoutTableSample(e.sql), " WITH ", " WITHIN ")
		all := cmp.Or(e.all, sql)
		if !strings.Contains(sql, "OVER (") {
			all = cut(all, " HAVING ", " ORDER BY ")
		}
		shown[i], truths[i] = rowsByKey(ask(t, db, sql)), rowsByKey(ask(t, db, all))
		outcomes[i].cellMisses = map[string]int{}
	}
	var mutex sync.Mutex
	var runs errgroup.Group
	runs.SetLimit(runtime.GOMAXPROCS(0))
	for seed := range uint64(*rebuilds) {
		runs.Go(func() error {
			store, err := buildTables(t, seed+1, tables...)
			if err != nil {
				return err
			}
			dbs := map[string]*query.DB{}
			for i, e := range experiments {
				settings := e.options.Join + string(e.options.Fallback)
				if e.options.Workers = 1; dbs[settings] == nil {
					if dbs[settings], err = query.Open(t.Context(), store, e.options); err != nil {
						return err
					}
					defer dbs[settings].Close()
				}
				dbs[settings].SetRecipe(e.recipe)
				got, err := dbs[settings].Query(t.Context(), strings.ReplaceAll(e.sql, "SEED", fmt.Sprint(seed)))
				if err == nil && e.join != "" && got.Plan.Source == "sample" && got.Plan.Join != e.join {
					err = fmt.Errorf("the join was %q, not %q", got.Plan.Join, e.join)
				}
				if err == nil {
					mutex.Lock()
					err = outcomes[i].add(got, shown[i], truths[i])
					mutex.Unlock()
				}
				if err != nil {
					return fmt.Errorf("seed %d: %s: %w", seed+1, e.sql, err)
				}
			}
			return nil
		})
	}
	if err := runs.Wait(); err != nil {
		t.Fatal(err)
	}
	return outcomes
}

// checkPromise fails each experiment with the product's own recipe that misses too often.
func checkPromise(t *testing.T, experiments []experiment, outcomes []outcome) {
	t.Helper()
	for i, e := range experiments {
		o := &outcomes[i]
		share := float64(o.estimates) / float64(o.cells)
		t.Logf("%-34s recipe %d: asked %2.0f%%, coverage %6.2f%% of %5d estimates (%3.0f%% of cells), %6d rows a query", e.name, e.recipe, 100*(1-o.alpha), 100*o.coverage(), o.estimates, 100*share, o.rowsRead/int64(o.runs))
		if e.recipe != 0 {
			continue
		}
		if fault := o.broken(); fault != "" {
			t.Errorf("%s: %s", e.name, fault)
		}
		if strings.Contains(e.sql, "JOINT") && tooMany(o.runsMissed, o.runs, o.alpha, 1) {
			t.Errorf("%s: some cell missed in %d of %d rebuilds", e.name, o.runsMissed, o.runs)
		}
		if o.cells == 0 || share < e.estimated {
			t.Errorf("%s: only %.0f%% of cells were estimates, want %.0f%%", e.name, 100*share, 100*e.estimated)
		}
	}
}

func openTables(t testing.TB, o query.Options, tables ...generated) *query.DB {
	t.Helper()
	store, err := buildTables(t, 1, tables...)
	if err != nil {
		t.Fatal(err)
	}
	return openStore(t, store, o)
}

func openStore(t testing.TB, store blobs.Store, o query.Options) *query.DB {
	t.Helper()
	db, err := query.Open(t.Context(), store, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}

func ask(t testing.TB, db *query.DB, sql string) *query.Result {
	t.Helper()
	result, err := db.Query(t.Context(), sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return result
}
