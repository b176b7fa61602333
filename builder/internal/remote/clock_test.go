package remote

import (
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/clickhouse"
)

func TestFixClock(t *testing.T) {
	const micros = "toDateTime64(toDecimal64('9.000001', 6)"
	for condition, want := range map[string]string{
		"ts > now() - 1 OR ts < NOW ( )":       "ts > toDateTime(9) - 1 OR ts < toDateTime(9)",
		"f(now('UTC'), now64(), now64(6))":     "f(toDateTime(9, 'UTC'), " + micros + ", 3), " + micros + ", 6))",
		"d IN (today(), yesterday())":          "d IN (toDate(toDateTime(9)), (toDate(toDateTime(9)) - 1))",
		"CURRENT_DATE < CURRENT_TIMESTAMP":     "toDate(toDateTime(9)) < toDateTime(9)",
		"current_date = today AND snow() = 1":  "",
		"'it\\'s now()' = `now()` -- now()":    "",
		"\"now()\" = random_id /* rand() */":   "",
		"UTCTimestamp() > toStartOfDay(now())": "toDateTime(9, 'UTC') > toStartOfDay(toDateTime(9))",
	} {
		if want == "" {
			want = condition
		}
		if got, err := fixClock(condition, time.Unix(9, 1000), []clickhouse.Column{{Name: "current_date"}}); got != want || err != nil {
			t.Errorf("%s became %s, %v", condition, got, err)
		}
	}
}
