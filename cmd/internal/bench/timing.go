package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/glimpse/glimpse/query"
)

// trial does something once and says how long that took.
type trial func() (time.Duration, error)

// medians returns each trial's median time, after one run that warms it. The
// trials take turns, so that a slow spell of the machine falls on all alike.
func (b *bench) medians(trials ...trial) ([]time.Duration, error) {
	const (
		fewRuns  = 3
		enough   = 500 * time.Millisecond // a trial, once there are a few runs
		patience = 4 * time.Second        // a trial, before that
	)
	times := make([][]time.Duration, len(trials))
	var spent time.Duration
	for run := 0; run <= b.runs && spent < patience && (run <= fewRuns || spent < enough); run++ {
		for i, t := range trials {
			took, err := t()
			if err != nil {
				return nil, err
			}
			if run > 0 {
				times[i] = append(times[i], took)
				spent += took / time.Duration(len(trials))
			}
		}
	}
	middles := make([]time.Duration, len(trials))
	for i := range middles {
		middles[i] = quantile(times[i], 0.5)
	}
	return middles, nil
}

// mediansApart times each trial on its own, as a peer's turn would empty the processor's caches.
func (b *bench) mediansApart(trials ...trial) (times []time.Duration, _ error) {
	for _, t := range trials {
		median, err := b.medians(t)
		if err != nil {
			return nil, err
		}
		times = append(times, median...)
	}
	return times, nil
}

// statement is a query to glimpse, with the results of its runs so far.
type statement struct {
	db      *query.DB
	sql     string
	results []*query.Result
}

func (s *statement) trial(ctx context.Context) trial {
	return func() (time.Duration, error) {
		result, err := s.db.Query(ctx, s.sql)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", s.sql, err)
		}
		s.results = append(s.results, result)
		return result.Elapsed, nil
	}
}

func (s *statement) last() *query.Result { return s.results[len(s.results)-1] }

// timeQuery returns a query's median time and its results.
func (b *bench) timeQuery(ctx context.Context, db *query.DB, sql string) (time.Duration, *statement, error) {
	s := &statement{db: db, sql: sql}
	times, err := b.medians(s.trial(ctx))
	if err != nil {
		return 0, nil, err
	}
	return times[0], s, nil
}

// quantile takes the nearest rank, and gives zero for no values.
func quantile[T cmp.Ordered](values []T, q float64) (zero T) {
	if len(values) == 0 {
		return zero
	}
	return slices.Sorted(slices.Values(values))[max(0, int(math.Ceil(q*float64(len(values))))-1)]
}

func geometricMean[T time.Duration | int64](values []T) T {
	var logs float64
	for _, v := range values {
		logs += math.Log(float64(v))
	}
	return T(math.Round(math.Exp(logs / float64(len(values)))))
}
