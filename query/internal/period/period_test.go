package period

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

const day = int64(24 * time.Hour / time.Microsecond)

// ofDays are functions of the day, and finer ones are not.
var (
	ofDays = []string{
		"ts::DATE", "date_trunc('week', ts)", "date_trunc('month', ts)", "date_trunc('month', ts::DATE)", "year(ts)", "month(ts)", "quarter(ts)", "day(ts)",
		"week(ts)", "dayofweek(ts)", "dayofyear(ts)", "dayname(ts)", "monthname(ts)", "last_day(ts)", "strftime(ts, '%Y-%m-%d %a')", "strftime(ts, '%Y-%-m')",
		"left(ts::VARCHAR, 7)", "substr(ts::VARCHAR, 6, 5)", "time_bucket(INTERVAL 2 WEEK, ts)", "time_bucket(INTERVAL 1 DAY, ts)", "time_bucket(INTERVAL 3 MONTH, ts)",
		"date_diff('day', DATE '2024-01-01', ts)", "floor(epoch(ts) / 86400)", "date_trunc('week', ts + INTERVAL 1 DAY)", "ts::DATE + INTERVAL 1 MONTH",
		"ts >= '2024-02-01'", "ts < DATE '2024-03-01'", "ts <= '2024-02-29 23:59:59.999999'", "ts::DATE BETWEEN '2024-02-03' AND '2024-02-09'",
		"ts::DATE <> '2024-02-03'", "dayofweek(ts) IN (0, 6)", "CASE WHEN ts < '2024-02-10' THEN 'before' ELSE 'after' END",
	}
	finer = []string{
		"ts", "hour(ts)", "minute(ts)", "date_trunc('hour', ts)", "strftime(ts, '%d %H')", "strftime(ts, '%S')", "left(ts::VARCHAR, 13)", "substr(ts::VARCHAR, 9)",
		"(ts + INTERVAL 5 HOUR)::DATE", "time_bucket(INTERVAL 25 HOUR, ts)", "epoch_ms(ts) % 7", "ts + INTERVAL 1 MONTH >= '2024-02-29 12:00'",
		"ts > '2024-02-01'", "ts BETWEEN '2024-02-03 06:00' AND '2024-02-03 07:00'", "ts = '2024-02-03 12:00'", "1e18 / (epoch(ts) - 1706961600) > 0",
	}
)

func compile(t *testing.T, text string) *expr.Node {
	n, _, err := expr.Member(text, []column.Field{{Name: "ts", Type: column.Timestamp}})
	if err != nil {
		t.Fatal(err)
	}
	return n
}

func times(values ...int64) *column.Vector {
	return &column.Vector{Type: column.Timestamp, Ints: values}
}

var newYear = time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()

func TestWholeDaysSettleEveryFunctionOfTheDay(t *testing.T) {
	least, greatest := times(), times()
	for d := range int64(100) {
		least.Ints, greatest.Ints = append(least.Ints, newYear+d*day), append(greatest.Ints, newYear+(d+1)*day-1)
	}
	for _, text := range slices.Concat(ofDays, finer) {
		steady := Steady(compile(t, text), 0, least, greatest, expr.Rows(0, 100))
		if got, want := !slices.Contains(steady, false), slices.Contains(ofDays, text); got != want {
			t.Errorf("%s is steady on every day: %t, want %t", text, got, want)
		}
	}
}

func TestASteadyExpressionHasOneValueThroughout(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, text := range slices.Concat(ofDays, finer) {
		n := compile(t, text)
		evaluator := expr.NewEvaluator(n)
		for range 400 {
			// Spans of whole hours bring the ends of cycles together.
			const hour = day / 24
			from, hours := newYear+random.Int64N(70*24)*hour, []int64{0, 1, 23, 24, 48, 7 * 24, 31 * 24, 366 * 24}[random.IntN(8)]
			if !Steady(n, 0, times(from), times(from+hours*hour), []int32{0})[0] {
				continue
			}
			moments := times(from, from+hours*hour)
			for range 30 {
				moments.Ints = append(moments.Ints, from+random.Int64N(hours*hour+1), from+random.Int64N(hours+1)*hour)
			}
			values, err := evaluator.Eval([]*column.Vector{moments}, expr.Rows(0, moments.Len()))
			if err != nil {
				t.Fatal(err)
			}
			for i := range moments.Len() {
				if values.Value(i).Compare(values.Value(0)) != 0 {
					t.Fatalf("%s is %v at %v and %v at %v, yet steady", text, values.Value(0), moments.Value(0), values.Value(i), moments.Value(i))
				}
			}
		}
	}
}
