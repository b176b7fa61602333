package builder

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

// totals returns a table's rows and the sum of an integer column, from its strata.
func totals(t *testing.T, store *memoryStore, name string) (rows, sum int64) {
	t.Helper()
	for _, segment := range load(t, store).Segments {
		for _, stratum := range readRows(t, store, segment.Families[0].Strata) {
			rows, sum = rows+stratum[catalog.StratumSize].Int, sum+stratum[catalog.SumLow.Of(name)].Int
		}
	}
	return rows, sum
}

func TestCollapsingEnginesAreReadAsFinal(t *testing.T) {
	cluster, db, second := clickhousetest.OpenCluster(t)
	create := func(db *clickhousetest.DB, name, engine string, inserts ...string) {
		db.Run(fmt.Sprintf("CREATE TABLE $db.%s (k Int64, v Int64, sign Int8) ENGINE = %s ORDER BY k", name, engine), "SYSTEM STOP MERGES $db."+name)
		for _, values := range inserts {
			db.Run(fmt.Sprintf("INSERT INTO $db.%s SELECT number, %s", name, values))
		}
	}
	const first = "1, 1 FROM numbers(1000)"
	for _, db := range []*clickhousetest.DB{db, second} {
		create(db, "replacing", "ReplacingMergeTree(v) PARTITION BY v", first, "2, 1 FROM numbers(600)")
		create(db, "plain", "MergeTree", first)
	}
	create(db, "collapsing", "CollapsingMergeTree(sign)", first, "1, -1 FROM numbers(600)")
	// The rows whose v adds up to 0 stay, as their sign does not.
	create(db, "summing", "SummingMergeTree", first, "-1, -(number < 100) FROM numbers(600)")
	db.Run("CREATE TABLE $db.spread AS $db.plain ENGINE = Distributed("+cluster+", $db, replacing)",
		"CREATE TABLE $db.spread_plain AS $db.plain ENGINE = Distributed("+cluster+", $db, plain)",
		"CREATE TABLE $db.merged AS $db.plain ENGINE = Merge($db, '^(plain|replacing)$')",
		"CREATE TABLE $db.mixed AS $db.plain ENGINE = Merge($db, '^(spread_plain|replacing)$')")
	for name, want := range map[string][2]int64{
		"replacing": {1000, 1600}, "collapsing": {400, 400}, "summing": {900, 400}, "spread": {2000, 3200}, "merged": {2000, 2600},
	} {
		for _, samplesOnly := range []bool{false, true} {
			store := newStore()
			build(t, store, Options{Sources: []string{db.URL + "/" + name}, SamplesOnly: samplesOnly, ColumnSets: []string{"v"}})
			if rows, sum := totals(t, store, "v"); [2]int64{rows, sum} != want {
				t.Errorf("%s has %d rows that add up to %d, want %v", name, rows, sum, want)
			}
		}
	}
	refuse(t, newStore(), Options{Sources: []string{db.URL + "/mixed"}}, "holds a ReplacingMergeTree")

	store, o := newStore(), Options{Sources: []string{db.URL + "/replacing"}, Append: true}
	build(t, store, o)
	db.Run("INSERT INTO $db.replacing SELECT number, 3, 1 FROM numbers(50)")
	wantNote(t, build(t, store, o), "50 of the rows imported before have been superseded")
}

func TestMergeTableIsSampledWithoutBias(t *testing.T) {
	db := clickhousetest.Open(t)
	const each = 20_000
	db.Run(fmt.Sprintf("CREATE TABLE $db.a ENGINE = MergeTree ORDER BY () AS SELECT number AS id FROM numbers(%d)", each),
		fmt.Sprintf("CREATE TABLE $db.b ENGINE = MergeTree ORDER BY () AS SELECT id + %d AS id FROM $db.a", each),
		"CREATE TABLE $db.log ENGINE = Log AS SELECT * FROM $db.b", "CREATE VIEW $db.view AS SELECT * FROM $db.b")
	for _, member := range []string{"b", "log", "view"} {
		db.Run("CREATE OR REPLACE TABLE $db.both AS $db.a ENGINE = Merge($db, '^(a|" + member + ")$')")
		store := newStore()
		summary := build(t, store, Options{Sources: []string{db.URL + "/both"}, SamplesOnly: true, Budget: "20KB"})
		ids, second := sampleIDs(t, store), 0.0
		for _, id := range ids {
			second += float64(id / each)
		}
		// The count is at most binomial, with a deviation of √n/2.
		if n := float64(len(ids)); n < 500 || math.Abs(second-n/2) > 6*math.Sqrt(n)/2 {
			t.Errorf("%s has %v of the %v sampled rows", member, second, n)
		}
		if member == "b" && len(summary.Notes) > 0 {
			t.Errorf("notes: %q", summary.Notes)
		}
	}
}

func TestWhereHasOneClock(t *testing.T) {
	db, store := clickhousetest.Open(t), newStore()
	// A row leaves the window every millisecond.
	db.Run("CREATE TABLE $db.src ENGINE = MergeTree ORDER BY () AS SELECT addMilliseconds(now64(3), number - 1000) AS ts, 'now()' AS now FROM numbers(60000)")
	o := Options{Sources: []string{db.URL + "/src"}, SamplesOnly: true, Where: "ts > now64() AND now = 'now' || '()' AND ts > yesterday()"}
	table := build(t, store, o).Table
	if rows := table.Rows(); rows == 0 || rows > 59_000 {
		t.Errorf("imported %d rows", rows)
	}
	if err := Scan(t.Context(), table, table.Segments[0], func([]*column.Vector) error { return nil }); err != nil {
		t.Error(err)
	}
	if summary := build(t, store, Options{Sources: o.Sources, Append: true}); len(summary.Notes) > 0 {
		t.Errorf("notes: %q", summary.Notes)
	}
	o.Where = "rand() % 2 = 0"
	refuse(t, store, o, "--where calls rand")
}

func TestWatermarkWaitsForTheEndOfItsSecond(t *testing.T) {
	db, second := clickhousetest.Open(t), time.Now().Unix()+1
	db.Run(fmt.Sprintf("CREATE TABLE $db.src ENGINE = MergeTree ORDER BY () AS SELECT toDateTime(%d) AS ts", second))
	build(t, newStore(), Options{Sources: []string{db.URL + "/src"}, Watermark: "ts", Progress: atStage("counting", func() {
		if time.Now().Unix() <= second {
			t.Error("the rows were counted while their second could still fill")
		}
	})})
}

func TestWatermarkLeavesAValueThatIsStillFilling(t *testing.T) {
	db, store := clickhousetest.Open(t), newStore()
	db.Run("CREATE TABLE $db.src (ts DateTime, n Int8) ENGINE = MergeTree ORDER BY ts", "INSERT INTO $db.src SELECT 1000 + number % 3, 1 FROM numbers(300)")
	o := Options{Sources: []string{db.URL + "/src"}, SamplesOnly: true, Watermark: "ts"}
	o.Progress = func(p Progress) {
		if p.Stage == "ranking" {
			db.Run("INSERT INTO $db.src VALUES (1002, 1)")
		}
	}
	summary := build(t, store, o)
	if wantNote(t, summary, "left for the next --append"); summary.Rows != 200 {
		t.Errorf("imported %d rows", summary.Rows)
	}
	build(t, store, Options{Sources: o.Sources, Append: true})
	db.Expect("SELECT count() FROM $db.src", fmt.Sprint(load(t, store).Rows()))
}

func TestWatermarkKeepsFarDates(t *testing.T) {
	db := clickhousetest.Open(t)
	db.Run("CREATE TABLE $db.src ENGINE = MergeTree ORDER BY () AS SELECT toDate32('1970-01-01') + 2932896 * number AS day FROM numbers(2)")
	if rows := build(t, newStore(), Options{Sources: []string{db.URL + "/src"}, Watermark: "day"}).Rows; rows != 2 {
		t.Errorf("imported %d rows", rows)
	}
}

func TestDecimalsAndSinglesKeepTheirDigits(t *testing.T) {
	db := clickhousetest.Open(t)
	db.Run(`CREATE TABLE $db.src (price Decimal(10, 2), wide Nullable(Decimal(38, 2)), vast Decimal(38, 2), fine Decimal(38, 20), rate Float32,
			ip IPv4, top SimpleAggregateFunction(max, Int32), `+"`http.ms`"+` Int32, http Nullable(Int8)) ENGINE = MergeTree ORDER BY ()`,
		`INSERT INTO $db.src SELECT toDecimal64(number, 2) / 100, if(number = 5, NULL, toDecimal128('12345678901234567.89', 2) + number * number),
			'123456789012345678901.23', '0.5', number % 10 / 100, '10.0.0.1', 1, 2, 3 FROM numbers(3000)`)
	for _, samplesOnly := range []bool{false, true} {
		store := newStore()
		summary := build(t, store, Options{Sources: []string{db.URL + "/src"}, SamplesOnly: samplesOnly, ColumnSets: []string{"rate", "price", "http.ms"}, Budget: "50MB"})
		if got, want := fmt.Sprint(summary.Table.Columns), "[{price decimal(18,2)} {wide decimal(18,2)} {vast float} {fine float} {rate float} {ip string} {top int} {http.ms int} {http int}]"; got != want {
			t.Errorf("the columns are %s", got)
		}
		if notes := strings.Join(summary.Notes, "\n"); len(summary.Notes) != 2 || !strings.Contains(notes, `"vast"`) || !strings.Contains(notes, `"fine"`) {
			t.Errorf("notes: %s", notes)
		}
		if _, cents := totals(t, store, "price"); cents != 2999*3000/2 {
			t.Errorf("the prices add up to %d cents", cents)
		}
		must(exportTo(t, store, db, ExportOptions{}))(t)
		db.Expect("SELECT toString(sum(price)), toString(min(wide)), toTypeName(any(price)) || '', countIf(rate = 0.05), sum(`http.ms`) FROM $db.t__uniform",
			"44985 12345678901234567.89 Nullable(Decimal(38, 2)) 300 6000")
	}
	wantNote(t, build(t, newStore(), Options{Sources: []string{db.URL + "/src"}, Types: map[string]column.Type{"price": column.Decimal(1)}}), `"price" has values with more than 1 digits`)
}
