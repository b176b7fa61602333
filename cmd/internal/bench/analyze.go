package main

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/glimpse/glimpse/query"
)

func (b *bench) analyze(ctx context.Context) error {
	d, err := b.events(ctx, b.rows)
	if err != nil {
		return err
	}
	labels := []string{"Every row", "SYSTEM(10)", "SYSTEM(1)"}
	statements := make([]statement, len(labels))
	var trials []trial
	for i, label := range labels {
		s := &statements[i]
		if s.sql = "ANALYZE TABLE events COMPUTE STATISTICS"; i > 0 {
			s.sql += " TABLESAMPLE " + label
		}
		trials = append(trials, b.onFreshStore(ctx, d.store, s))
	}
	times, err := b.mediansApart(trials...)
	if err != nil {
		return err
	}
	t := b.table("ANALYZE TABLE, "+count(b.rows)+" rows", "Sample", "Rows read", "Time", "Speed-up")
	for i, s := range statements {
		t.row(labels[i], count(s.last().Plan.RowsRead), duration(times[i]), ratio(times[0], times[i]))
	}
	return b.distinctErrors(ctx, d, labels, statements)
}

// onFreshStore gives each run a store without statistics, which a later analysis would reuse.
func (b *bench) onFreshStore(ctx context.Context, store string, s *statement) trial {
	return func() (time.Duration, error) {
		clone, err := b.clone(store)
		if err != nil {
			return 0, err
		}
		if s.db, err = open(ctx, clone, query.Options{}); err != nil {
			return 0, err
		}
		defer s.db.Close()
		return s.trial(ctx)()
	}
}

func (b *bench) distinctErrors(ctx context.Context, d dataSet, labels []string, statements []statement) error {
	whole := statements[0].last()
	distinct := slices.IndexFunc(whole.Columns, func(c query.Column) bool { return c.Name == "distinct" })
	if distinct < 0 {
		return errors.New("the analysis has no column named distinct")
	}
	truth, err := b.answer(ctx, d.duckdb, "SELECT count(DISTINCT COLUMNS(*)) FROM events")
	if err != nil {
		return err
	}
	t := b.table("Distinct values: the estimate ÷ DuckDB's count", append([]string{"Column", "DuckDB"}, labels...)...)
	for row, described := range whole.Rows {
		want, err := strconv.ParseInt(truth[0][row], 10, 64)
		if err != nil {
			return err
		}
		cells := []string{described[0].Value.Text, count(want)}
		for _, s := range statements {
			cell := s.last().Rows[row][distinct]
			text := ratio(cell.Value.Int, want)
			if float64(want) < cell.Low || cell.High < float64(want) {
				text += ", outside its interval"
			}
			cells = append(cells, text)
		}
		t.row(cells...)
	}
	return nil
}
