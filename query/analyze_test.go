package query_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query"
	"github.com/glimpse/glimpse/query/internal/bind"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
	"github.com/glimpse/glimpse/query/internal/selectivity"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// The columns of ANALYZE TABLE's result.
const (
	statNulls = 2 + iota
	statDistinct
	statMin
	statMax
	statMean
	statShare
	statFrequent
	statHistogram
)

func answered(t *testing.T, db *query.DB, statement string) *query.Result {
	t.Helper()
	result, err := db.Query(t.Context(), statement)
	if err != nil {
		t.Fatalf("%s: %v", statement, err)
	}
	return result
}

// visits writes rows [from, to) of a table with a column of each kind that statistics treat differently.
func visits(t *testing.T, from, to int, columnSets ...string) exactSegment {
	random := rand.New(rand.NewPCG(uint64(from), 1))
	skewed := func(most float64) int { return int(math.Pow(most, random.Float64())) }
	return exactWrite(t, "v", from, to, []exactColumn{
		{"id", column.Int, func(row int) string { return fmt.Sprint(row) }},
		{"shop", column.Int, func(int) string { return fmt.Sprint(skewed(60)) }},
		{"page", column.String, func(int) string { return fmt.Sprint("/p", skewed(3000)) }},
		{"paid", column.Bool, func(int) string { return fmt.Sprint(random.IntN(5) == 0) }},
		{"day", column.Date, func(int) string { return fmt.Sprintf("2025-03-%02d", 1+random.IntN(28)) }},
		{"ms", column.Float, func(row int) string {
			return strings.Repeat(fmt.Sprint(math.Exp(3+0.6*random.NormFloat64())), min(row%10, 1))
		}},
	}, columnSets...)
}

// statisticsHold requires each figure to be what SQL gives, or to be an estimate with that in its interval.
func statisticsHold(t *testing.T, db *query.DB, table string, result *query.Result) (estimates int) {
	t.Helper()
	for _, row := range result.Rows {
		name, mean := `"`+row[0].Value.Text+`"`, "NULL"
		if kind := row[1].Value.Text; kind == "int" || kind == "float" {
			mean = "avg(" + name + ")"
		}
		truths := answered(t, db, fmt.Sprintf("SELECT count(*) - count(%s), count(DISTINCT %[1]s), min(%[1]s), max(%[1]s), %s FROM %s", name, mean, table)).Rows[0]
		for i, truth := range truths {
			got, want := row[statNulls+i], truth.Value
			switch {
			case got.Status != query.Exact:
				if estimates++; want.Number() < got.Low || want.Number() > got.High || got.Low == got.High {
					t.Errorf("%s of %s: %+v does not hold %s", result.Columns[statNulls+i].Name, name, got, want)
				}
			case got.Value.String() != want.String() && (statNulls+i != statMean || !(math.Abs(got.Value.Float/want.Float-1) < 1e-12)):
				t.Errorf("%s of %s: %s is exact, and SQL gives %s", result.Columns[statNulls+i].Name, name, got.Value, want)
			}
		}
		if row[statFrequent].Status == query.Exact && !row[statFrequent].Value.Null {
			top := answered(t, db, fmt.Sprintf("SELECT %s, count(*) FROM %s WHERE %[1]s IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 1", name, table)).Rows[0]
			if got, want := strings.ReplaceAll(row[statFrequent].Value.Text, "'", "")+",", fmt.Sprintf("%s: %s,", top[0].Value, top[1].Value); !strings.HasPrefix(got, strings.ReplaceAll(want, "'", "")) {
				t.Errorf("frequent values of %s: %s do not start with %s", name, got, want)
			}
		}
	}
	return estimates
}

func TestAnalyzeAgreesWithSQL(t *testing.T) {
	odd := func(list ...string) func(int) string { return func(row int) string { return list[row%len(list)] } }
	db := exactOpen(t, exactBuild(t, append(exactTables(t), exactWrite(t, "odd", 0, 90, []exactColumn{
		{"f", column.Float, odd("0.0", "-0.0", "nan", "inf", "", "1.5")},
		{"g", column.Float, odd("inf", "1")},
		{"huge", column.Int, odd("9223372036854775807", "9223372036854775806", "-9223372036854775808")},
		{"nothing", column.String, odd("")},
	})), 64), query.Options{})
	for _, table := range []string{"t", "a", "e", "odd"} {
		for _, sample := range []string{"TABLESAMPLE (0)", "TABLESAMPLE SYSTEM (20)", "TABLESAMPLE BERNOULLI (50)"} {
			statisticsHold(t, db, table, answered(t, db, "ANALYZE TABLE "+table+" COMPUTE STATISTICS "+sample+" REPEATABLE (1)"))
		}
		if estimates := statisticsHold(t, db, table, answered(t, db, "ANALYZE TABLE "+table+" COMPUTE STATISTICS")); estimates > 0 {
			t.Errorf("%s has %d estimates, with few values and every row read", table, estimates)
		}
	}
}

func TestAnalyzeIsIncrementalAndIgnoresWorkers(t *testing.T) {
	const analyze = "ANALYZE TABLE v COMPUTE STATISTICS"
	first, second := visits(t, 0, 30_000), visits(t, 30_000, 50_000)
	store := exactBuild(t, []exactSegment{first}, 512)
	db := exactOpen(t, store, query.Options{Workers: 4})
	sampled := answered(t, db, analyze+" TABLESAMPLE SYSTEM (10) REPEATABLE (3)")
	if share := sampled.Rows[0][statShare].Value.Float; statisticsHold(t, db, "v", sampled) == 0 || share < 0.08 || share > 0.11 {
		t.Errorf("a 10%% sample has no estimate, or read %g", share)
	}
	if read := answered(t, db, analyze).Plan.RowsRead; read != 30_000 {
		t.Errorf("after a sample, a full analysis read %d rows", read)
	}
	if _, err := builder.Build(t.Context(), store, builder.Options{Table: "v", Sources: []string{second.path}, Append: true, BlockRows: 512}); err != nil {
		t.Fatal(err)
	}
	if read := answered(t, db, analyze+" FOR COLUMNS page, paid").Plan.RowsRead; read != 20_000 {
		t.Errorf("after an append of 20,000 rows, an analysis read %d", read)
	}
	stepwise := answered(t, db, analyze)
	statisticsHold(t, db, "v", stepwise)
	atOnce := answered(t, exactOpen(t, exactBuild(t, []exactSegment{first, second}, 4096), query.Options{Workers: 1}), analyze)
	for i, row := range atOnce.Rows {
		if !reflect.DeepEqual(row[:statMean], stepwise.Rows[i][:statMean]) || row[statFrequent].Status == query.Exact && !reflect.DeepEqual(row, stepwise.Rows[i]) {
			t.Errorf("at once:\n%v\nin steps:\n%v", row, stepwise.Rows[i])
		}
	}
}

// hookedStore calls a function before each Put, which may refuse it.
type hookedStore struct {
	blobs.Store
	before func(name string) error
}

func (s hookedStore) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	if err := s.before(name); err != nil {
		return err
	}
	return s.Store.Put(ctx, name, write)
}

func TestReadOnlyStoreStillAnswers(t *testing.T) {
	refused := 0
	store := hookedStore{exactBuild(t, []exactSegment{visits(t, 0, 500)}, 512), func(string) error { refused++; return errors.New("read-only") }}
	db := exactOpen(t, store, query.Options{LogWorkload: true})
	result := answered(t, db, "ANALYZE TABLE v COMPUTE STATISTICS")
	if statisticsHold(t, db, "v", result); !strings.Contains(fmt.Sprint(result.Notes), "not stored") {
		t.Errorf("notes: %q", result.Notes)
	}
	if err := db.Close(); err != nil || refused != 2 {
		t.Errorf("Close after %d refused writes: %v", refused, err)
	}
}

func TestAnalysisDuringABuildIsNoConflict(t *testing.T) {
	for _, appending := range []bool{true, false} {
		store := exactBuild(t, []exactSegment{visits(t, 0, 500)}, 512)
		db := exactOpen(t, store, query.Options{})
		hooked := hookedStore{store, func(name string) error {
			if strings.HasPrefix(name, "manifests/") {
				answered(t, db, "ANALYZE TABLE v COMPUTE STATISTICS")
			}
			return nil
		}}
		if _, err := builder.Build(t.Context(), hooked, builder.Options{Table: "v", Sources: []string{visits(t, 500, 600).path}, Append: appending}); err != nil {
			t.Fatal(err)
		}
		manifest, err := catalog.Load(t.Context(), store)
		if err != nil {
			t.Fatal(err)
		}
		if kept := manifest.Table("v").Statistics != nil; kept != appending {
			t.Errorf("append %v: statistics kept %v", appending, kept)
		}
	}
}

func TestSelectivityFollowsTheStatistics(t *testing.T) {
	const rows = 40_000
	store := exactBuild(t, []exactSegment{visits(t, 0, rows)}, 4096)
	db := exactOpen(t, store, query.Options{})
	predict := func(condition string) float64 {
		manifest, err := catalog.Load(t.Context(), store)
		statement, parseErr := sql.Parse("SELECT count(*) FROM v WHERE " + condition)
		if err := errors.Join(err, parseErr); err != nil {
			t.Fatal(err)
		}
		bound, err := bind.Bind(statement, bind.Catalog{Manifest: manifest}, bind.Options{})
		if err != nil {
			t.Fatal(err)
		}
		runner := operator.Runner{Snapshot: scan.NewSnapshot(store, manifest, 0)}
		q, err := runner.Block(t.Context(), bound.Types, bound.Root.(*plan.Aggregate))
		if err != nil {
			t.Fatal(err)
		}
		return selectivity.Of(q.Where, &q.Tables[0])
	}
	if got := predict("shop = 1 AND ms > 5"); got != 0.05 {
		t.Errorf("without statistics: %g", got)
	}
	answered(t, db, "ANALYZE TABLE v COMPUTE STATISTICS")
	// Frequent values and NULLs are counted; ranges are interpolated; rarer values are taken to be equal.
	for factor, conditions := range map[float64][]string{
		1.05: {"shop = 1", "shop <> 1", "shop IN (2, 3)", "paid", "NOT paid", "ms IS NULL", "page = '/p1'", "paid AND shop = 1"},
		1.3:  {"ms > 20", "ms BETWEEN 10 AND 12", "id < 400", "id BETWEEN 20000 AND 20100", "id = 7", "day >= '2025-03-22'", "shop > 30", "ln(ms) > 3", "shop = 1 OR shop > 30"},
		2.5:  {"ms > 100", "shop = 40", "page LIKE '/p1%'"},
	} {
		for _, condition := range conditions {
			got, want := predict(condition), answered(t, db, "SELECT count(*) FROM v WHERE "+condition).Rows[0][0].Low/rows
			if max(got/want, want/got) > factor {
				t.Errorf("%s: predicted %.3g, and %.3g pass", condition, got, want)
			}
		}
	}
}
