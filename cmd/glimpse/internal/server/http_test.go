package server_test

import (
	"encoding/base64"
	"encoding/json"
	"net"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server"
)

func TestQueryOverHTTP(t *testing.T) {
	r := start(t)
	for _, c := range []struct {
		path, body string
		status     int
		want       string
	}{
		{"", `{"sql": "SELECT count(*) AS n FROM kinds;"}`, 200, `{"columns":[{"name":"n","type":"int"}],"rows":[[{"value":3,"low":3,"high":3,"status":"exact"}]],"plan":`},
		{"", `{"sql": "SELECT id FROM kinds WHERE id > $1 AND day < $2 AND ok = $3 AND name <> $4", "params": [1.5, "2024-01-01", false, "' OR true"]}`, 200, `"rows":[[2]]`},
		{"", `{"sql": "SELECT ?, ?", "params": [9007199254740993, null]}`, 200, `"rows":[[9007199254740993,null]]`},
		{"", `{"sql": "` + estimated + `", "clause": "WITH ERROR 5%"}`, 200, `"status":"met"`},
		{"", `{"sql": "` + estimated + ` WITH ERROR 5%", "exact": true}`, 200, `"status":"exact"`},
		{"", `{"sql": "` + estimated + ` WITH ERROR 0.001%", "fallback": "best", "format": "csv"}`, 200, "city,mean,mean_low,mean_high,mean_status\nLima,"},
		{"", `{"sql": "` + estimated + ` WITH ERROR 0.001%", "fallback": "error"}`, 422, `"code":"55000"`},
		{"?format=csv", `{"sql": "SELECT '=1+1' AS x, NULL AS y"}`, 200, "x,y\n'=1+1,\n"},
		{"", `{"sql": "SELECT a.id FROM events a, events b", "max_rows": 1}`, 200, `"notes":["the result is cut short after 1 row`},
		{"", `{"sql": "SELECT 'é', nope FROM kinds"}`, 400, `"code":"42703","position":13,"length":4`},
		{"", `{"sql": "SELECT $1", "params": []}`, 400, "parameter"},
		{"", `{"sql": "SELECT $1", "params": [[1]]}`, 400, "a parameter is a string"},
		{"", `{"sql": "ANALYZE TABLE kinds"}`, 403, "read-only"},
		{"", `{"sql": "EXPLAIN ANALYZE TABLE kinds"}`, 400, `"error"`},
		{"", `{"query": "SELECT 1"}`, 400, `unknown field \"query\"`},
		{"", `SELECT 1`, 400, "the body must be one object"},
		{"", `{"sql": "` + strings.Repeat(" ", 2<<20) + `"}`, 413, "longer than"},
	} {
		if status, body := r.request("POST /query"+c.path, c.body); status != c.status || !strings.Contains(body, c.want) {
			t.Errorf("%.200s\ngot  %d %s\nwant %d with %s", c.body, status, body, c.status, c.want)
		}
	}
}

func TestLongResultsArriveWholeOverHTTP(t *testing.T) {
	r := start(t)
	_, body := r.request("POST /query", `{"sql": "SELECT id FROM events"}`)
	var result struct{ Rows [][1]int }
	check(t, json.Unmarshal([]byte(body), &result))
	equal(t, "rows of JSON", len(result.Rows), eventRows)
	_, body = r.request("POST /query", `{"sql": "SELECT id FROM events"}`, "Accept", "text/csv")
	equal(t, "lines of CSV", strings.Count(body, "\n"), eventRows+1)
}

func TestProgressiveAnswersEndWithTheFinalOne(t *testing.T) {
	_, body := start(t).request("POST /query", `{"sql": "`+estimated+` WITH ERROR 2%", "progressive": true}`)
	lines := strings.Split(strings.TrimSpace(body), "\n")
	for i, line := range lines {
		var result struct{ Interim bool }
		check(t, json.Unmarshal([]byte(line), &result))
		equal(t, "interim", result.Interim, i < len(lines)-1)
	}
	equal(t, "there are estimates", len(lines) > 1, true)
}

func TestMetricsCountRoutesAndFallbacks(t *testing.T) {
	r := start(t)
	conn := r.connect()
	for _, sql := range []string{estimated + " WITH ERROR 5%", estimated + " WITH ERROR 0.001%", "SELECT nope"} {
		ask(t, conn, sql)
	}
	for name, want := range map[string]float64{
		`glimpse_statement_duration_seconds_count{route="sample"}`:   1,
		`glimpse_statements_total{code="00000",protocol="postgres"}`: 2,
		`glimpse_statements_total{code="42703",protocol="postgres"}`: 1,
		`glimpse_fallbacks_total`:                                    1,
	} {
		equal(t, name, r.metric(name), want)
	}
}

func TestResultLeftUnreadCountsAsNoFailure(t *testing.T) {
	const endless = "SELECT 1 FROM events a, events b"
	r := start(t)
	script(t, r.connect(), [2]string{"BEGIN; DECLARE c CURSOR FOR " + endless + "; MOVE 1 c; COMMIT", ""})
	r.request("POST /query", `{"sql": "`+endless+`", "max_rows": 1}`)
	for _, protocol := range []string{"postgres", "http"} {
		equal(t, protocol, r.metric(`glimpse_statements_total{code="00000",protocol="`+protocol+`"}`), 1)
	}
}

func TestHTTPRefusesStrangers(t *testing.T) {
	open, locked := start(t), start(t, secured(t))
	basic := func(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }
	for _, c := range []struct {
		server  *running
		line    string
		headers []string
		status  int
	}{
		{open, "GET /tables", []string{"Origin", open.HTTPURL, "Sec-Fetch-Site", "same-origin"}, 200},
		{open, "GET /tables", []string{"Host", "localhost:8080"}, 200},
		{open, "GET /tables", []string{"Host", "localhost.example"}, 403},
		{open, "GET /", []string{"Host", "rebound.example"}, 403},
		{open, "POST /query", []string{"Origin", "http://127.0.0.1:1"}, 403},
		{open, "POST /query", []string{"Origin", "null"}, 403},
		{open, "GET /tables", []string{"Sec-Fetch-Site", "cross-site"}, 403},
		{open, "GET /", []string{"Sec-Fetch-Site", "cross-site", "Sec-Fetch-Mode", "navigate"}, 200},
		{open, "GET /query", nil, 405},
		{locked, "GET /", nil, 401},
		{locked, "GET /metrics", []string{"Authorization", basic("ada:sesame")}, 401},
		{locked, "GET /healthz", nil, 200},
		{locked, "GET /tables", []string{"Authorization", basic("anyone:" + password), "Host", "data.example"}, 200},
		{locked, "POST /query", []string{"Authorization", basic(":" + password), "Origin", "https://other.example"}, 403},
	} {
		status, _ := c.server.request(c.line, "", c.headers...)
		equal(t, c.line+" "+strings.Join(c.headers, " "), status, c.status)
	}
}

func TestHTTPConnectionPastTheLimitIsToldSo(t *testing.T) {
	r := start(t, func(o *server.Options) { o.Limits.Connections = 1 })
	first, err := net.Dial("tcp", strings.TrimPrefix(r.HTTPURL, "http://"))
	check(t, err)
	defer first.Close()
	status, _ := r.request("GET /healthz", "")
	equal(t, "status", status, 503)
}
