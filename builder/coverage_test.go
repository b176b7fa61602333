package builder

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/glimpse/glimpse/query"
)

// The latencies drift upwards, late rows and a replaced day differ from the rest,
// and the deleted rows are the slowest. A sample that gave any of them a wrong
// weight would miss by far more than its interval.
func TestIntervalsHoldThroughMergesLateRowsSyncsAndDeletes(t *testing.T) {
	const seeds, days = 16, 12
	scaled := func(rows []row, factor float64) []row {
		for _, r := range rows {
			r["latency"] = float(r["latency"].Float * factor)
		}
		return rows
	}
	for name, o := range map[string]Options{"tiers": {}, "periods": {Time: "ts"}, "samples only": {Time: "ts", SamplesOnly: true}} {
		l := newLogs(t)
		var arrivals [][]string
		for day := range int64(days) {
			arrivals = append(arrivals, l.put(fmt.Sprint(100+day), scaled(l.rows(300+40*int(day), march+day), 1+float64(day))))
		}
		arrivals = append(arrivals, l.put("late", scaled(l.rows(40, march, march+5), 20)))
		first, corrected := l.files["102"], scaled(l.rows(900, march+2), 8)
		where, gone := "latency > 4000", func(r row) bool { return r["latency"].Float > 4000 }
		if o.SamplesOnly {
			where, gone = "ts::DATE = '2025-03-07'", func(r row) bool { return dayOfRow(r) == march+6 }
		}
		checks := []struct {
			where  string
			passes func(row) bool
			errors []float64
		}{
			{where: "id % 2 = 0", passes: func(r row) bool { return r["id"].Int%2 == 0 }},
			{where: "country = 'c2' AND id % 3 > 0", passes: func(r row) bool { return r["country"].Text == "c2" && r["id"].Int%3 > 0 }},
			{where: "ts >= '2025-03-02 12:00' AND id % 5 > 0", passes: func(r row) bool { return 2*r["ts"].Int >= (2*march+3)*microsPerDay && r["id"].Int%5 > 0 }},
		}
		misses := 0
		for seed := range uint64(seeds) {
			store := newStore()
			o.Seed, o.ColumnSets, o.Budget, o.Workers, o.fewRows = &seed, []string{"country"}, "90KB", 1, 1500
			l.put("102", first)
			for _, o.Sources = range arrivals {
				o.Append, o.Sync = true, false
				build(t, store, o)
			}
			l.put("102", corrected)
			o.Sources, o.Sync = []string{l.folder}, true
			build(t, store, o)
			remove(t, store, where)
			db := must(query.Open(t.Context(), store, query.Options{Fallback: query.FallbackBest, Workers: 1}))(t)
			for i := range checks {
				c, truth := &checks[i], 0.0
				for _, r := range l.all() {
					if c.passes(r) && !gone(r) {
						truth += r["latency"].Float
					}
				}
				cell := must(db.Query(t.Context(), "SELECT sum(latency) FROM t WHERE "+c.where+" WITH ERROR 1% CONFIDENCE 95%"))(t).Rows[0][0]
				if cell.Low == cell.High || cell.High-cell.Low > truth {
					t.Fatalf("%s: %s gave %+v, which is no useful estimate of %g", name, c.where, cell, truth)
				}
				if c.errors = append(c.errors, cell.Value.Float/truth-1); truth < cell.Low || truth > cell.High {
					misses++
				}
			}
			if err := db.Close(); err != nil {
				t.Fatal(err)
			}
		}
		// Each limit is passed by chance once in a thousand times.
		if cells := seeds * len(checks); (distuv.Binomial{N: float64(cells), P: 0.05}).Survival(float64(misses-1)) < 0.001 {
			t.Errorf("%s: %d of %d intervals miss", name, misses, cells)
		}
		for _, c := range checks {
			mean, deviation := stat.MeanStdDev(c.errors, nil)
			if limit := (distuv.StudentsT{Sigma: deviation / math.Sqrt(seeds), Nu: seeds - 1}).Quantile(0.9995); math.Abs(mean) > limit {
				t.Errorf("%s: where %s, the estimates are off by %.3f on average, and chance explains %.3f", name, c.where, mean, limit)
			}
		}
	}
}
