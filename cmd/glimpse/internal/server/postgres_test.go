package server_test

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

var modes = []pgx.QueryExecMode{pgx.QueryExecModeCacheStatement, pgx.QueryExecModeDescribeExec, pgx.QueryExecModeExec, pgx.QueryExecModeSimpleProtocol}

func TestValuesAreSpelledAsPostgreSQLDoes(t *testing.T) {
	script(t, start(t).connect(),
		[2]string{"SELECT * FROM kinds", "1|<img src=x onerror=alert(1)>|1.5|19.99|t|2024-01-31|2024-01-31 05:00:00.25+00\n" +
			`2|O'Neil \ Åsa|-2e+20|-0.05|f|1999-12-31|1999-12-31 23:59:59+00` + "\n3|NULL|NULL|NULL|NULL|NULL|NULL"},
		[2]string{"SELECT '', NULL, 'inf'::double, '-inf'::double, 'nan'::double, 3::double, DATE '0033-04-05'", "|NULL|Infinity|-Infinity|NaN|3|0033-04-05"})
}

func TestEveryTypeGoesBothWaysInEveryMode(t *testing.T) {
	conn := start(t).connect()
	day, at := time.Date(1999, 12, 31, 0, 0, 0, 0, time.UTC), time.Date(2000, 1, 1, 1, 59, 59, 0, time.FixedZone("", 7200))
	for _, mode := range modes {
		var id int
		var name string
		var score, price float64
		var ok bool
		var gotDay, gotAt time.Time
		check(t, conn.QueryRow(t.Context(), `SELECT * FROM public.kinds WHERE id = $1 AND name = $2 AND score < $3 AND price = $4
			AND ok = $5 AND day = $6 AND at = $7 AND id = ANY($8) AND name <> ALL($9) LIMIT $10`,
			mode, 2, `O'Neil \ Åsa`, -1.5, -0.05, false, day, at, []int64{2, -7}, []string{"a,b", "'"}, 5,
		).Scan(&id, &name, &score, &price, &ok, &gotDay, &gotAt))
		equal(t, mode.String(), fmt.Sprint(id, name, score, price, ok, gotDay.UTC(), gotAt.UTC()), fmt.Sprint(2, `O'Neil \ Åsa`, -2e20, -0.05, false, day, at.UTC()))

		var none, all, later int
		check(t, conn.QueryRow(t.Context(), `SELECT count(*) FILTER (WHERE id = ANY($1)), count(*) FILTER (WHERE id <> ALL($1)),
			count(*) FILTER (WHERE at + $2::interval > '2024-02-01') FROM kinds`, mode, []int64{}, 20*time.Hour).Scan(&none, &all, &later))
		equal(t, mode.String()+": an empty array and an interval", [3]int{none, all, later}, [3]int{0, 3, 1})
	}
}

func TestSumPastBigintIsNeverWrapped(t *testing.T) {
	const sum = "SELECT sum(9223372036854775807 - id) FROM kinds"
	conn := start(t).connect()
	equal(t, "where the type is told with the rows", ask(t, conn, sum), "27670116110564327415")
	equal(t, "where it was told before", codeOf(conn.QueryRow(t.Context(), sum).Scan(new(float64))), "22003")
}

func TestErrorsHaveCodesAndPositions(t *testing.T) {
	conn := start(t).connect()
	for sql, want := range map[string]string{
		"SELECT 'é'; SELECT nope FROM kinds":          "42703 at 20",
		"SELECT 1 FROM nope":                          "42P01 at 15",
		"SELECT nope(1)":                              "42883 at 8",
		"SELECT 1 +":                                  "42601 at 11",
		"SELECT name, count(*) FROM kinds":            "42803 at 8",
		"SELECT 'x'::bigint":                          "22P02 at 8",
		"DECLARE c CURSOR FOR SELECT nope FROM kinds": "42703 at 29",
		"SELECT ln(-1)":                               "22000 at 0",
		"BEGIN now":                                   "42601 at 7",
		"/* glimpse: WITH EROR 5% */ SELECT 1":        "42601 at 0",
		"ANALYZE TABLE kinds":                         "25006 at 0",
		"-- a\n DROP TABLE kinds":                     "25006 at 0",
		"COPY kinds TO 'kinds.csv'":                   "25006 at 0",
		"COPY kinds FROM STDIN":                       "25006 at 0",
		"SELECT $1":                                   "42P02 at 0",
		"SELECT '\xff'":                               "22021 at 0",
	} {
		_, err := conn.PgConn().Exec(t.Context(), sql).ReadAll()
		refusal, ok := errors.AsType[*pgconn.PgError](err)
		if !ok {
			t.Fatalf("%s: %v", sql, err)
		}
		equal(t, sql+": "+refusal.Message, fmt.Sprintf("%s at %d", refusal.Code, refusal.Position), want)
	}
}

func TestBoundComesFromEachSource(t *testing.T) {
	plain := start(t)
	exact, approximate := ask(t, plain.connect(), estimated), ask(t, plain.connect(), estimated+" WITH ERROR 5%")
	if exact == approximate {
		t.Fatal("the query is not answered from a sample")
	}
	script(t, plain.connect(),
		[2]string{"/* glimpse: WITH ERROR 5% */" + estimated, approximate},
		[2]string{estimated + "; -- glimpse: error 5 percent", approximate},
		[2]string{estimated + "\n-- WITH ERROR 5%", exact},
		[2]string{"SET glimpse.error = '5%';" + estimated, approximate},
		[2]string{"/* glimpse: exact */" + estimated, exact},
		[2]string{"RESET glimpse.error;" + estimated, exact},
		[2]string{"SET ERROR 5%;" + estimated, approximate},
		[2]string{"DISCARD ALL;" + estimated, exact},
		[2]string{"SELECT set_config('glimpse.error', '0.05', false);" + estimated, "0.05\n" + approximate})

	conn, err := plain.dial(`sslmode=disable options='-c glimpse.error=5\\ PERCENT'`)
	check(t, err)
	script(t, conn, [2]string{estimated, approximate}, [2]string{"SET glimpse.error = off;" + estimated, exact}, [2]string{"RESET ALL;" + estimated, approximate})

	flagged := start(t, func(o *server.Options) { o.Bound = service.Bound{Error: "5%"} }).connect()
	script(t, flagged, [2]string{estimated, approximate},
		[2]string{"SET glimpse.confidence TO 99.9;" + estimated, ask(t, plain.connect(), estimated+" WITH ERROR 5% CONFIDENCE 99.9%")})
}

func fieldNames(t *testing.T, conn *pgx.Conn, sql string) string {
	description, err := conn.PgConn().Prepare(t.Context(), "", sql, nil)
	check(t, err)
	var names []string
	for _, field := range description.Fields {
		names = append(names, field.Name)
	}
	return strings.Join(names, " ")
}

func TestIntervalsAddColumnsToEveryAggregate(t *testing.T) {
	conn := start(t).connect()
	equal(t, "names", fieldNames(t, conn, `SELECT count(*), min(x), min(id), sum(x) AS "sum(x)", version() FROM events`), "count min(x) min(id) sum(x) version")
	equal(t, "casts", fieldNames(t, conn, "SELECT city::text, count(*)::int FROM events GROUP BY 1"), "city count")
	ask(t, conn, "SET glimpse.intervals = on")
	equal(t, "names", fieldNames(t, conn, estimated), "city mean mean_low mean_high mean_status")
	var city, status string
	var mean, low, high float64
	check(t, conn.QueryRow(t.Context(), estimated+" WITH ERROR 5%").Scan(&city, &mean, &low, &high, &status))
	if status != "met" || !(0.95*mean < low && low < mean && mean < high && high < 1.06*mean) {
		t.Errorf("%v [%v, %v] is %s", mean, low, high, status)
	}
	script(t, conn, [2]string{"SELECT count(*), max(day) FROM kinds", "3|3|3|exact|2024-01-31|2024-01-31|2024-01-31|exact"})

	ask(t, conn, "SET glimpse.intervals = off")
	equal(t, "a statement prepared with other columns", codeOf(conn.QueryRow(t.Context(), estimated+" WITH ERROR 5%").Scan()), "0A000")
	var bounds [2]float64
	check(t, conn.QueryRow(t.Context(), "SELECT lower_bound(avg(x)), upper_bound(avg(x)) FROM events WHERE ok GROUP BY city ORDER BY city WITH ERROR 5%").Scan(&bounds[0], &bounds[1]))
	equal(t, "lower_bound and upper_bound", bounds, [2]float64{low, high})
}

func TestUnmetCellsPassOnlyOnRequest(t *testing.T) {
	const unmeetable = "SELECT avg(x) FROM events WHERE ok WITH ERROR 0.001%"
	var notices []string
	conn := start(t, func(o *server.Options) { o.Query.Fallback = query.FallbackBest }).connect(func(c *pgx.ConnConfig) {
		c.OnNotice = func(_ *pgconn.PgConn, n *pgconn.Notice) { notices = append(notices, n.Message) }
	})
	script(t, conn, [2]string{unmeetable, "55000"}, [2]string{"COPY (" + unmeetable + ") TO STDOUT", "55000"},
		[2]string{"SET glimpse.fallback = error;" + unmeetable, "55000"})
	if got := ask(t, conn, "SET LOCAL glimpse.intervals = on;"+unmeetable); !strings.HasSuffix(got, "|unmet") {
		t.Errorf("with intervals: %s", got)
	}
	notices = nil
	if got := ask(t, conn, "SET glimpse.fallback = best;"+unmeetable); !strings.HasPrefix(got, "3") || len(notices) == 0 {
		t.Errorf("on request: %s, with the notices %q", got, notices)
	}
	script(t, conn, [2]string{"RESET glimpse.fallback;" + unmeetable, "55000"})
}

func TestTransactionsScopeSettingsAndFailures(t *testing.T) {
	conn := start(t).connect()
	for _, step := range [][3]string{
		{"BEGIN ISOLATION LEVEL REPEATABLE READ, READ ONLY; SHOW TRANSACTION ISOLATION LEVEL", "repeatable read", "T"},
		{"SET glimpse.error = '5%'; SAVEPOINT a; SET glimpse.error = '1%'; SELECT nope", "42703", "E"},
		{"SELECT 1", "25P02", "E"},
		{"ROLLBACK TO b", "3B001", "E"},
		{"ROLLBACK TO SAVEPOINT a; RELEASE a; SET LOCAL glimpse.within = '1.5s'; SHOW glimpse.error; SHOW glimpse.within", "5%\n1500 milliseconds", "T"},
		{"COMMIT; SHOW glimpse.error; SHOW glimpse.within; SHOW transaction_isolation", "5%\noff\nread committed", "I"},
		{"BEGIN; SET glimpse.error = '2%'; ROLLBACK; SHOW glimpse.error", "5%", "I"},
		{"SET glimpse.error = '3%'; SET glimpse.error = '500%'", "22023", "I"},
		{"SHOW glimpse.error", "5%", "I"},
		{"SET glimpse.eror = '3%'", "42704", "I"},
		{"SAVEPOINT a", "25P01", "I"},
		{"SET TIME ZONE 'Asia/Tokyo'; SHOW timezone; ; -- nothing", "UTC", "I"},
		{"SET application_name TO 'board'; SELECT current_setting('application_name'), current_user", "board|ada", "I"},
	} {
		equal(t, step[0], ask(t, conn, step[0])+" "+string(conn.PgConn().TxStatus()), step[1]+" "+step[2])
	}
	equal(t, "the reported setting", conn.PgConn().ParameterStatus("application_name"), "board")
}

func TestCursorsReadOnlyAsFarAsAsked(t *testing.T) {
	r := start(t, func(o *server.Options) { o.Query.MemoryBytes = 64 << 20 })
	script(t, r.connect(),
		// These rows would fill any memory.
		[2]string{"BEGIN; DECLARE pairs NO SCROLL CURSOR FOR SELECT 1 FROM events a, events b; FETCH 2 pairs", "1\n1"},
		[2]string{`DECLARE "Ids" CURSOR WITH HOLD FOR SELECT id FROM events; FETCH "Ids"`, "0"},
		[2]string{`MOVE FORWARD 100000 IN "Ids"; COMMIT; FETCH FORWARD 2 FROM "Ids"`, "100001\n100002"},
		[2]string{"FETCH pairs", "34000"},
		[2]string{`FETCH BACKWARD 1 FROM "Ids"`, "0A000"},
		[2]string{`MOVE 49996 "Ids"; FETCH ALL "Ids"; FETCH ALL "Ids"; CLOSE "Ids"`, "149999"},
		[2]string{`CLOSE "Ids"`, "34000"})
	r.awaitMetric("glimpse_statements_running", 0)
}

func TestCopyWritesTextCSVAndBinary(t *testing.T) {
	conn := start(t).connect()
	for sql, want := range map[string]string{
		"COPY kinds (id, name) TO STDOUT": "1\t<img src=x onerror=alert(1)>\n2\tO'Neil \\\\ Åsa\n3\t\\N\n",
		`COPY (SELECT 'a,"b"' AS x, '' AS y, NULL AS z) TO STDOUT WITH (FORMAT csv, HEADER)`: "x,y,z\n\"a,\"\"b\"\"\",\"\",\n",
		"COPY (SELECT true) TO STDOUT (FORMAT binary)":                                       "PGCOPY\n\xff\r\n\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x01\x00\x00\x00\x01\x01" + "\xff\xff",
	} {
		var got bytes.Buffer
		_, err := conn.PgConn().CopyTo(t.Context(), &got, sql)
		check(t, err)
		equal(t, sql, got.String(), want)
	}
}

func TestPasswordAndTLS(t *testing.T) {
	r := start(t, secured(t))
	for settings, want := range map[string]string{
		"sslmode=require password='" + password + "' channel_binding=require":  "<nil>",
		"sslmode=require password='" + password + "' channel_binding=disable":  "<nil>",
		"sslmode=require password='" + password + "' sslnegotiation=direct":    "<nil>",
		"sslmode=require password='" + password + "' max_protocol_version=3.2": "<nil>",
		"sslmode=disable password='" + password + "'":                          "28000",
		"sslmode=require password=sesame":                                      "28P01",
		"sslmode=require":                                                      "28P01",
	} {
		conn, err := r.dial(settings)
		if equal(t, settings, codeOf(err), want); err == nil {
			check(t, conn.Ping(t.Context()))
		}
	}
}
