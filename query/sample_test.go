package query_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
)

func hasNote(r *query.Result, text string) bool {
	return strings.Contains(strings.Join(r.Notes, "\n"), text)
}

// statuses spells the status of each row's last cell.
func statuses(r *query.Result) (all string) {
	for _, row := range r.Rows {
		all += fmt.Sprintf("%s%s ", keyOf(r, row), row[len(row)-1].Status)
	}
	return strings.TrimSpace(all)
}

func TestSampledAnswers(t *testing.T) {
	t.Parallel()
	store, err := buildTables(t, 1, skewed())
	if err != nil {
		t.Fatal(err)
	}
	db, patient := openStore(t, store, query.Options{}), openStore(t, store, best)

	for _, c := range []struct {
		name, sql, source, statuses, note string
		db                                *query.DB
		partial                           bool
	}{
		{"NULL and one-row strata stay", "SELECT g, avg(mild) FROM t WHERE u >= 0 GROUP BY g WITH ERROR 10%", "sample", "a|met b|met c|met lone0|exact lone1|exact lone2|exact NULL|met", "", db, false},
		{"statistics answer", "SELECT g, avg(pareto) FROM t WHERE g < 'c' GROUP BY g WITH ERROR 10%", "statistics", "a|exact b|exact", "", db, false},
		{"statistics beside estimates", "SELECT median(mild), max(pareto) FROM t WITH ERROR 10%", "sample", "exact", "", db, false},
		{"outliers prove a maximum", "SELECT avg(mild), max(pareto) FROM t WHERE u < 500 WITH ERROR 10%", "sample", "exact", "", db, false},
		{"a minimum is never estimated", "SELECT min(mild + u) FROM t WHERE h = 1 WITH ERROR 50%", "base", "exact", "computed exactly", db, false},
		{"nor called met", "SELECT min(mild + u) FROM t WHERE h = 1 WITH ERROR 99%", "sample", "unmet", "unmet", patient, false},
		{"a distinct count is exact", "SELECT count(DISTINCT u) FROM t WITH ERROR 50%", "base", "exact", "cannot be estimated", db, false},
		{"or unknown", "SELECT count(DISTINCT u) FROM t WITH ERROR 50%", "sample", "unmet", "cannot be estimated", patient, false},
		{"no finite bound", "SELECT avg(1 / centred) FROM t WITH ERROR 50%", "base", "exact", "no finite bound", db, false},
		{"no match in the sample is no zero", "SELECT count(*) FROM t WHERE u + tie = 1038 AND h = 0 AND mild > 11.5 WITH ERROR 50%", "base", "exact", "", db, false},
		{"a scan makes all its groups exact", "SELECT g, avg(mild) FROM t WHERE g < 'l' AND (g <> 'b' OR u = 1) GROUP BY g WITH ERROR 10%", "base", "a|exact b|exact c|exact", "too few of the sampled rows match", db, false},
		{"a group without rows goes", "SELECT g, avg(mild) FROM t WHERE g < 'c' AND (g <> 'b' OR u + h < 0) GROUP BY g WITH ERROR 10%", "base", "a|exact", "", db, false},
		{"but never unseen", "SELECT g, count(*) FROM t WHERE g < 'c' AND (g <> 'b' OR u + h < 0) GROUP BY g WITH ERROR ABSOLUTE 5000", "sample", "a|met b|unmet", "may have none", patient, false},
		{"groups may be missing", "SELECT h, avg(mild) FROM t GROUP BY h WITH ERROR 10%", "sample", "0|met 1|met 2|met", "groups of fewer than", db, true},
		{"a mean near zero", "SELECT avg(centred - 0.05) FROM t WHERE u < 900 WITH ERROR 5%", "base", "exact", "OR ABSOLUTE", db, false},
		{"ranks overlap", "SELECT g, count(*) AS n FROM t WHERE u < 900 GROUP BY g ORDER BY n DESC LIMIT 2 WITH ERROR 10%", "sample", "", "ranks 2 to 3 overlap", db, true},
		{"HAVING is decided", "SELECT g, count(*) AS n FROM t WHERE u < 900 GROUP BY g HAVING n > 28000 WITH ERROR 5%", "sample", "a|met", "", db, true},
		{"HAVING is close", "SELECT g, count(*) FROM t WHERE u < 900 AND g = 'a' GROUP BY g HAVING avg(nearly) > 0.9975 OR count(*) < 0 WITH ERROR 5%", "sample", "", "too close to call", db, false},
		{"time enough for the exact answer", "SELECT avg(mild) FROM t WHERE u < 900 WITHIN 100 SECONDS", "base", "exact", "", db, false},
		{"the error comes first", "SELECT avg(mild) FROM t WHERE u < 900 WITH ERROR 10% WITHIN 100 SECONDS", "sample", "met", "", db, false},
		{"the time comes first", "SELECT avg(mild) FROM t WHERE u < 900 WITH ERROR 1% WITHIN 0.001 MILLISECONDS", "sample", "unmet", "time ran out", db, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			got := ask(t, c.db, c.sql)
			if got.Plan.Source != c.source || c.statuses != "" && statuses(got) != c.statuses || !hasNote(got, c.note) || got.Plan.GroupsComplete == c.partial {
				t.Errorf("plan %+v\ncells %s\nnotes %q", got.Plan, statuses(got), got.Notes)
			}
		})
	}

	t.Run("a filter and a group agree on the same rows", func(t *testing.T) {
		const hurried = " WITH ERROR 50%"
		alone := ask(t, db, "SELECT g, sum(mild), median(mild) FROM t WHERE u < 900 AND g = 'a' GROUP BY g"+hurried)
		filtered := ask(t, db, "SELECT 'a', sum(mild), median(mild) FROM t WHERE u < 900 AND g = 'a'"+hurried)
		among := ask(t, db, "SELECT g, sum(mild), median(mild) FROM t WHERE u < 900 AND g < 'c' GROUP BY g"+hurried)
		if !reflect.DeepEqual(alone.Rows, filtered.Rows) || !reflect.DeepEqual(among.Rows[0], filtered.Rows[0]) || among.Plan.RowsRead < 2*filtered.Plan.RowsRead {
			t.Errorf("%v\n%v\n%v", alone.Rows, filtered.Rows, among.Rows)
		}
	})
	t.Run("LIMIT spends rows on the contenders", func(t *testing.T) {
		const sql = "SELECT k, sum(x) AS total FROM a WHERE g = 0 GROUP BY k ORDER BY total DESC"
		db := openTables(t, best, linked()[0])
		if one, all := ask(t, db, sql+" LIMIT 1 WITH ERROR 5%"), ask(t, db, sql+" WITH ERROR 5%"); one.Plan.RowsRead >= all.Plan.RowsRead*3/4 || statuses(one) != "1|met" {
			t.Errorf("%s from %d rows, and all groups from %d", statuses(one), one.Plan.RowsRead, all.Plan.RowsRead)
		}
	})
	t.Run("rows have weights that meet the bound", func(t *testing.T) {
		for _, filter := range []string{"u < 300", "g = 'lone1'", "u = 1 AND h = 1", "g = 'none'"} {
			rows, total := ask(t, db, "SELECT u FROM t WHERE "+filter+" SAMPLE WITH ERROR 10% CONFIDENCE 99%"), 0.0
			for _, row := range rows.Rows {
				total += row[1].Value.Float
			}
			truth := ask(t, db, "SELECT count(*) FROM t WHERE "+filter).Rows[0][0].Value.Number()
			if rows.Columns[1].Name != "_weight" || math.Abs(total-truth) > 0.1*truth || len(rows.Rows) > 3000 {
				t.Errorf("%s: %d rows weigh %g, want about %g", filter, len(rows.Rows), total, truth)
			}
		}
	})
	t.Run("fallback error", func(t *testing.T) {
		strict := openStore(t, store, query.Options{Fallback: query.FallbackError})
		ask(t, strict, "SELECT avg(mild) FROM t WHERE u < 900 WITH ERROR 10%")
		if _, err := strict.Query(t.Context(), "SELECT avg(mild) FROM t WHERE u < 900 WITH ERROR 0.01%"); !errors.Is(err, query.ErrUnmet) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("progress narrows to the answer", func(t *testing.T) {
		for clause, status := range map[string]query.Status{"": query.Exact, " WITH ERROR 0.8%": query.Met} {
			var widths []float64
			last, err := db.Run(t.Context(), query.Request{SQL: "SELECT avg(mild) FROM t WHERE u < 900" + clause, Progress: func(r *query.Result) {
				widths = append(widths, r.Rows[0][0].High-r.Rows[0][0].Low)
			}})
			if err != nil || len(widths) < 2 || widths[len(widths)-1] >= widths[0] || last.Rows[0][0].Status != status {
				t.Errorf("%q: widths %v, then %v, %v", clause, widths, last, err)
			}
		}
	})
	t.Run("a cancelled query stops", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if _, err := db.Run(ctx, query.Request{SQL: "SELECT avg(mild) FROM t WHERE u < 900 WITHIN 100 SECONDS", Progress: func(*query.Result) { cancel() }}); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("EXPLAIN", func(t *testing.T) {
		const sql = "SELECT g, avg(mild) FROM t WHERE u < 900 GROUP BY g WITH ERROR 2%"
		text := strings.Join(ask(t, db, "EXPLAIN ANALYZE "+sql).Explanation, "\n")
		for _, want := range []string{"Family uniform", "Family (g)", "bucket 1: ", "predicted error", "Chosen: family (g), because", "Look 2"} {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in\n%s", want, text)
			}
		}
	})
}

func TestSampledAnswersIgnoreWorkersAndConcurrentUse(t *testing.T) {
	t.Parallel()
	store, err := buildTables(t, 1, linked()...)
	if err != nil {
		t.Fatal(err)
	}
	one, many := openStore(t, store, query.Options{Workers: 1}), openStore(t, store, query.Options{Workers: 5, CacheBytes: 100_000})
	var running sync.WaitGroup
	for _, sql := range []string{
		"SELECT k, avg(x), median(x) FROM a WHERE g = 0 GROUP BY k WITH ERROR 8%",
		"SELECT k, sum(x), quantile_cont(x, 0.7) FROM a WHERE x > 0.1 GROUP BY k WITH ERROR 5%",
		"SELECT g, region, sum(x * rate), stddev(x) FROM a JOIN d USING (k) GROUP BY g, region WITH ERROR 20%",
		"SELECT sum(x * y) FROM a JOIN b USING (k) WITH ERROR 10%",
		"SELECT sum(x * y) FROM a JOIN b USING (wide) WITH ERROR 20%",
		"SELECT sum(x) FROM a TABLESAMPLE BERNOULLI (50) REPEATABLE (3) WITH CONFIDENCE 95%",
		"SELECT x FROM a TABLESAMPLE SYSTEM (1) REPEATABLE (3)",
	} {
		want := ask(t, one, sql)
		for range 3 {
			running.Go(func() {
				if got, err := many.Query(t.Context(), sql); err != nil || !reflect.DeepEqual(got.Rows, want.Rows) || got.Plan.Source == "base" {
					t.Errorf("%s: got %v, %v\nwant %v", sql, got, err, want)
				}
			})
		}
	}
	running.Wait()
}

func TestTableSamples(t *testing.T) {
	t.Parallel()
	db := openTables(t, query.Options{}, generated{name: "t", batches: []string{generate("id", 100_000, 1, func(_ *rand.Rand, i int) string { return fmt.Sprint(i) })}})
	count := func(sample string) float64 {
		return ask(t, db, "SELECT count(*) FROM t "+sample).Rows[0][0].Value.Number()
	}
	for _, method := range []string{"", "SYSTEM", "BERNOULLI"} {
		if none, all := count("TABLESAMPLE "+method+" (0)"), count("TABLESAMPLE "+method+" (100)"); none != 0 || all != 100_000 {
			t.Errorf("%s: 0%% has %g rows and 100%% has %g", method, none, all)
		}
		// A binomial count has a deviation of 44, and is within 7 of those but for a chance of 1e-11.
		if some := count("TABLESAMPLE " + method + " (2)"); math.Abs(some-2000) > 7*44 {
			t.Errorf("%s: 2%% has %g rows", method, some)
		}
	}
	sum := func(seed int) query.Cell {
		return ask(t, db, fmt.Sprintf("SELECT sum(id) FROM t TABLESAMPLE SYSTEM (2) REPEATABLE (%d)", seed)).Rows[0][0]
	}
	if first := sum(1); first != sum(1) || first == sum(2) {
		t.Error("REPEATABLE does not decide the rows")
	}
	if got := ask(t, db, "SELECT count(*) FROM t TABLESAMPLE SYSTEM (2) WHERE id % 2 = 0"); got.Plan.RowsRead > 2100 {
		t.Errorf("SYSTEM read %d rows", got.Plan.RowsRead)
	}
}

func TestWithoutBaseRowsTheSourceIsReadAgain(t *testing.T) {
	t.Parallel()
	source := filepath.Join(t.TempDir(), "t.csv")
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err = errors.Join(err, os.WriteFile(source, []byte(skewed().batches[1]), 0o600)); err != nil {
		t.Fatal(err)
	}
	if _, err := builder.Build(t.Context(), store, builder.Options{Table: "t", Sources: []string{source}, SamplesOnly: true, Seed: new(uint64(1))}); err != nil {
		t.Fatal(err)
	}
	db := openStore(t, store, query.Options{Rescan: builder.Scan})
	const sql = "SELECT avg(mild) FROM t WHERE u < 900 WITH ERROR 0.01%"
	exact := ask(t, db, sql)
	if err := os.Remove(source); err != nil {
		t.Fatal(err)
	}
	unmet := ask(t, db, sql)
	if statuses(exact) != "exact" || statuses(unmet) != "unmet" || !hasNote(unmet, "t.csv") || !holds(unmet.Rows[0][0], exact.Rows[0][0], unmet.Plan) {
		t.Errorf("with the source: %v\nwithout: %v", exact, unmet)
	}
	if _, err := db.Query(t.Context(), cut(sql, " WITH")); err == nil || !strings.Contains(err.Error(), "t.csv") {
		t.Errorf("an exact query gave %v", err)
	}
}
