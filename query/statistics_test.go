package query_test

import (
	"testing"

	"github.com/glimpse/glimpse/query"
)

// The strata keep no sums of dates and times, so their means must come from the rows.
func TestMeansOfTimesAreNotTakenFromStatistics(t *testing.T) {
	t.Parallel()
	db := openTables(t, query.Options{}, generated{name: "t", batches: []string{"ts,day\n2025-01-01 00:00:00,2025-01-01\n2025-01-03 12:00:00,2025-01-05\n"}})
	for sql, want := range map[string]string{"SELECT avg(ts) FROM t": "2025-01-02 06:00:00", "SELECT avg(day) FROM t": "2025-01-03 00:00:00"} {
		if got := ask(t, db, sql).Rows[0][0].Value.String(); got != want {
			t.Errorf("%s is %s, want %s", sql, got, want)
		}
	}
}
