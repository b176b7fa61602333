package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/glimpse/glimpse/query"
)

const (
	// A query that takes longer than this is timed only as often as --runs says, and never more than a few times.
	slowQuery, slowRuns, quickRuns = 100 * time.Millisecond, 3, 9
	// An estimate is counted as fast from this gain on DuckDB, and as a loss past this factor of the exact time.
	fastGain, mostLoss = 10, 1.1
)

// folder times someone else's workload, such as TPC-H, exactly and at the usual bound.
// Each Parquet file of a folder is a table, which is built with nothing but the queries.
func (b *bench) folder(ctx context.Context) error {
	if b.workload == "" {
		fmt.Fprintln(b.out, "\nThe workload is skipped: --workload is not given.")
		return nil
	}
	file := filepath.Join(b.workload, "queries.sql")
	script, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	store, database := filepath.Join(b.scratch, "workload.store"), filepath.Join(b.scratch, "workload.duckdb")
	if err := b.loadFolder(ctx, store, database, file); err != nil {
		return err
	}
	queries, _ := query.Split(string(script) + "\n;")
	few := *b
	few.runs = min(b.runs, slowRuns)
	duck, err := few.timeDuckDB(ctx, database, "", queries...)
	if err != nil {
		return err
	}
	t := b.table("The queries of "+filepath.Base(b.workload)+", built with `--workload --budget 50%`",
		"Query", "DuckDB", "Exact", "Exact ÷ DuckDB", "At 5%", "Source", "Rows read", "Worst error", "DuckDB ÷ at 5%", "At 5% ÷ exact")
	var exact, estimated []time.Duration
	var fast, slowed int
	for i, sql := range queries {
		whole, truth, err := few.timeAlone(ctx, store, sql)
		if err != nil {
			return err
		}
		took, result, err := few.timeAlone(ctx, store, bounded(sql+"\n", usualBound))
		if err != nil {
			return err
		}
		if exact, estimated = append(exact, whole), append(estimated, took); fastGain*took <= duck[i] {
			fast++
		}
		if float64(took) > mostLoss*float64(whole) {
			slowed++
		}
		t.row(fmt.Sprint(i+1), duration(duck[i]), duration(whole), ratio(whole, duck[i]), duration(took), result.Plan.Source, count(result.Plan.RowsRead),
			worstError(truth, result), ratio(duck[i], took), ratio(took, whole))
	}
	peer, whole, took := geometricMean(duck), geometricMean(exact), geometricMean(estimated)
	t.row("Geometric mean", duration(peer), duration(whole), ratio(whole, peer), duration(took), "", "", "", ratio(peer, took), ratio(took, whole))
	_, err = fmt.Fprintf(b.out, "\nAt 5%%, %s queries are %d× faster than DuckDB, and %d take over %g× their own exact time.\n", outOf(fast, len(queries)), fastGain, slowed, mostLoss)
	return err
}

// timeAlone times a statement with a cache of its own.
func (b *bench) timeAlone(ctx context.Context, store, sql string) (time.Duration, *query.Result, error) {
	db, err := open(ctx, store, query.Options{})
	if err != nil {
		return 0, nil, err
	}
	defer db.Close()
	took, s, err := b.timeQuery(ctx, db, sql)
	if err == nil && took < slowQuery {
		often := *b
		often.runs = quickRuns
		took, s, err = often.timeQuery(ctx, db, sql)
	}
	if err != nil {
		return 0, nil, err
	}
	return took, s.last(), nil
}

// worstError holds a result that was read from samples against the exact one.
func worstError(exact, result *query.Result) string {
	if !strings.HasPrefix(result.Plan.Source, "sample") {
		return ""
	}
	truth := make(answer, len(exact.Rows))
	for i, row := range exact.Rows {
		for _, cell := range row {
			truth[i] = append(truth[i], cell.Value.String())
		}
	}
	return compare(truth, result).worst()
}

// loadFolder builds the smallest tables first, so that no large one is sampled again for a dimension that came later.
func (b *bench) loadFolder(ctx context.Context, store, database, workload string) error {
	paths, err := filepath.Glob(filepath.Join(b.workload, "*.parquet"))
	sizes := map[string]int64{}
	for i := 0; err == nil && i < len(paths); i++ {
		var info os.FileInfo
		if info, err = os.Stat(paths[i]); err == nil {
			sizes[paths[i]] = info.Size()
		}
	}
	slices.SortStableFunc(paths, func(x, y string) int { return cmp.Compare(sizes[x], sizes[y]) })
	for i := 0; err == nil && i < len(paths); i++ {
		table := strings.TrimSuffix(filepath.Base(paths[i]), ".parquet")
		b.log.Print("building ", table)
		if _, err = b.build(ctx, store, table, paths[i], "--workload", workload, "--budget", "50%"); err == nil { // which has checked the name
			_, err = b.script(ctx, database, fmt.Sprintf(`CREATE TABLE "%s" AS FROM %s`, table, quoted(paths[i])))
		}
	}
	return err
}
