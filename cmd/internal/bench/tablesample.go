package main

import (
	"context"
	"fmt"
)

// scanQuery takes the clause that follows its table.
const scanQuery = "SELECT count(*), sum(bytes), avg(latency_ms) FROM events%s WHERE cached"

func (b *bench) tableSample(ctx context.Context) error {
	d, db, err := b.openEvents(ctx, b.rows)
	if err != nil {
		return err
	}
	defer db.Close()
	whole := fmt.Sprintf(scanQuery, "")
	truth, err := b.answer(ctx, d.duckdb, whole)
	if err != nil {
		return err
	}
	duck, err := b.timeDuckDB(ctx, d.duckdb, "", whole)
	if err != nil {
		return err
	}
	full, s, err := b.timeQuery(ctx, db, whole)
	if err != nil {
		return err
	}
	t := b.table("Table samples, "+count(b.rows)+" rows", "TABLESAMPLE", "Median rows read", "Median error", "Intervals that hold", "glimpse", "Speed-up", "DuckDB exact")
	t.row("None", count(s.last().Plan.RowsRead), compare(truth, s.last()).worst(), "", duration(full), "", beside(duck[0], full))
	for _, method := range []string{"SYSTEM ", "BERNOULLI ", ""} {
		for _, share := range []string{"10", "1", "0.1", "0.01"} {
			sample := method + "(" + share + ")"
			took, s, err := b.timeQuery(ctx, db, fmt.Sprintf(scanQuery, " TABLESAMPLE "+sample)+" WITH CONFIDENCE 95%")
			if err != nil {
				return err
			}
			var reads []int64
			for _, result := range s.results {
				reads = append(reads, result.Plan.RowsRead)
			}
			a := compare(truth, s.results...)
			t.row(sample, count(quantile(reads, 0.5)), percent(quantile(a.errors, 0.5)), outOf(a.covered, len(a.errors)),
				duration(took), ratio(full, took), beside(duck[0], took))
		}
	}
	return nil
}
