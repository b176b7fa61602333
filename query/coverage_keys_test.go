package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/query"
)

// clicks has users of Zipf's law in three batches, which share the heavy ones and drift in the others.
// A user's weight decides the plan, and with time the chance to pay and the amount. Only heavy users, who
// are capped, have rare rows. One os has only a few rows. A tenth of the pages are NULL. One
// page is the rage in the last batch and too rare to be listed before, and one user spends the most in few rows.
// Searches grow longer with time, and a few paid ones are very long.
var clicks = sync.OnceValue(func() generated {
	batch := func(month, rows int) string {
		return generate("day,visitor,page,os,plan,paid,rare,amount,tip,search", rows, uint64(20+month), func(r *rand.Rand, i int) string {
			user := zipf(r, 30_000)
			if user > 300 {
				user += 2000 * month
			}
			os, page := fmt.Sprint("os", (user+r.IntN(2))%3), fmt.Sprint("/p/", zipf(r, 5000))
			if i%1500 == 0 {
				os = "few"
			}
			if r.IntN(10) == 0 {
				page = ""
			}
			if r.Float64() < either(month == 3, 0.45, 0.003) {
				page = "/new"
			}
			paid := r.Float64() < either(user < 100, 0.2, 0.4+0.1*float64(month))
			amount := fmt.Sprintf("%.2f", math.Exp(0.5*r.NormFloat64())*either(user < 100, 3, 1)*float64(month))
			if user%7 == 0 {
				amount = ""
			}
			tip, search := either(user == 250, 500, 1), strings.Repeat("é", int(either(paid && user%300 == 0, 100, float64(month+user%5))))
			return fmt.Sprintf("2025-%02d-%02d,%d,%s,%s,%.0f,%t,%t,%s,%.0f,%s", month, 1+i*28/rows, user, page, os, either(user < 2000, 1, 2), paid, user < 60 && r.IntN(100) == 0, amount, tip, search)
		})
	}
	return generated{name: "clicks", batches: []string{batch(1, 16_000), batch(2, 6000), batch(3, 2000)}, sets: []string{"os"}, keys: []string{"visitor", "page"}, budget: "620KB"}
})

var keyKinds = []experiment{
	{name: "distinct", sql: "SELECT count(DISTINCT visitor), count(DISTINCT page) FROM clicks WITH ERROR 15%", estimated: 0.9},
	{name: "distinct, filtered", sql: "SELECT count(DISTINCT visitor) FROM clicks WHERE paid WITH ERROR 15%", estimated: 0.9},
	{name: "distinct by strata", sql: "SELECT os, count(DISTINCT visitor) FROM clicks WHERE paid GROUP BY 1 WITH ERROR 25%", estimated: 0.6},
	{name: "distinct by time", sql: "SELECT month(day), count(DISTINCT visitor) FROM clicks GROUP BY 1 WITH ERROR 35%", estimated: 0.8},
	{name: "distinct by many groups", sql: "SELECT day, count(DISTINCT visitor) FROM clicks GROUP BY 1 WITH ERROR 45%", options: query.Options{Fallback: "best"}, estimated: 0.9},
	{name: "distinct beside others", sql: "SELECT plan, count(*), avg(amount), count(DISTINCT visitor) FILTER (WHERE paid) FROM clicks GROUP BY ROLLUP (plan) WITH ERROR 50%", estimated: 0.7},
	{name: "distinct of capped values", sql: "SELECT count(DISTINCT visitor) FROM clicks WHERE rare WITH ERROR 10%", options: query.Options{Fallback: "best"}, estimated: 0.9},
	{name: "sum of distinct counts", sql: "SELECT sum(n) FROM (SELECT os, count(DISTINCT visitor) AS n FROM clicks GROUP BY 1) WITH ERROR 25%", estimated: 0.9},
	{name: "means over keys", sql: "SELECT count(*), avg(n), avg(spent) FROM (SELECT visitor, count(*) AS n, sum(amount) AS spent FROM clicks WHERE paid GROUP BY 1) WITH ERROR 35%", estimated: 0.9},
	{name: "means over keys, grouped", sql: "SELECT paid, avg(n) FROM (SELECT page, paid, count(*) AS n FROM clicks WHERE page IS NOT NULL GROUP BY 1, 2) GROUP BY 1 WITH ERROR 35%", estimated: 0.9},
	{name: "means over a key with NULLs", sql: "SELECT count(*), avg(n) FROM (SELECT page, count(*) AS n FROM clicks GROUP BY 1) WITH ERROR 35%"},
	{name: "mean length", sql: "SELECT avg(length(search)) FROM clicks WHERE paid WITH ERROR 25%", estimated: 0.9},
	{name: "lengths of expressions", sql: "SELECT sum(strlen(search)), avg(length(upper(search) || os)) FROM clicks WITH ERROR 25%", estimated: 0.9},
	{name: "top by count", sql: "SELECT visitor, count(*) AS n FROM clicks WHERE NOT paid GROUP BY 1 ORDER BY n DESC LIMIT 3 WITH ERROR 25%", estimated: 0.9},
	{name: "top by sum", sql: "SELECT visitor, sum(amount) AS s, avg(amount) FROM clicks WHERE NOT paid GROUP BY 1 ORDER BY s DESC LIMIT 2 WITH ERROR 50%", estimated: 0.5},
	{name: "top, partly listed", sql: "SELECT page, count(*) AS n FROM clicks WHERE os <> 'few' GROUP BY 1 ORDER BY n DESC LIMIT 4 WITH ERROR 35%", estimated: 0.9},
	{name: "top, not listed", sql: "SELECT visitor, sum(tip) AS s FROM clicks WHERE os <> 'few' GROUP BY 1 ORDER BY s DESC LIMIT 1 WITH ERROR 35%"},
	{name: "keys that pass a test", sql: "SELECT count(*) FROM (SELECT count(*) AS n FROM clicks WHERE paid GROUP BY visitor) WHERE n = 1 WITH ERROR 35%", estimated: 0.8},
	{name: "capped keys that pass a test", sql: "SELECT count(*) FROM (SELECT count(*) AS n FROM clicks GROUP BY visitor) WHERE n > 12 WITH ERROR 35%", options: query.Options{Fallback: "best"}, estimated: 0.9},
	{name: "over keys, capped", sql: "SELECT avg(least(n, 20)), quantile_cont(n, 0.9), sum(n * n) FROM (SELECT visitor, count(*) AS n FROM clicks GROUP BY 1) WITH ERROR 35%", options: query.Options{Fallback: "best"}, estimated: 0.9},
}

// shop has orders and their items. An order's number decides its day and its items, which decide their price and whether they are late.
var shop = sync.OnceValue(func() []generated {
	const orders = 10_500
	first := generate("id,day,kind", orders, 31, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("%d,%d,k%d", i, i/1000, (i/3000+r.IntN(2))%2)
	})
	var items strings.Builder
	items.WriteString("of_order,price,late\n")
	r := rand.New(rand.NewPCG(32, 0))
	for i := range orders {
		count, late := r.IntN(3+i/5000), r.IntN(3) == 0
		for range count {
			fmt.Fprintf(&items, "%d,%d,%t\n", i, 10*count+r.IntN(20), late && r.IntN(4) > 0)
		}
	}
	return []generated{{name: "orders", batches: []string{first}, keys: []string{"id"}}, {name: "items", batches: []string{items.String()}, keys: []string{"of_order"}}}
})

var keyJoins = []experiment{
	{name: "inner join", sql: "SELECT sum(price), avg(price), count(*) FROM orders, items WHERE id = of_order AND day > 2 WITH ERROR 30%", join: "key", estimated: 0.9},
	{name: "exists", sql: "SELECT kind, count(*) FROM orders WHERE EXISTS (SELECT 1 FROM items WHERE of_order = id AND late) GROUP BY 1 WITH ERROR 35%", join: "key", estimated: 0.9},
	{name: "not exists", sql: "SELECT count(*) FROM orders WHERE NOT EXISTS (SELECT 1 FROM items WHERE of_order = id) WITH ERROR 25%", join: "key", estimated: 0.9},
	{name: "distinct over a join", sql: "SELECT count(DISTINCT id) FROM orders JOIN items ON id = of_order WHERE price > 25 WITH ERROR 25%", join: "key", estimated: 0.9},
	{name: "over keys of a left join", sql: "SELECT kind, count(*), avg(n) FROM (SELECT id, kind, count(price) AS n FROM orders LEFT JOIN items ON id = of_order GROUP BY 1, 2) GROUP BY 1 WITH ERROR 30%", join: "key", estimated: 0.9},
	{name: "over keys", sql: "SELECT median(total), avg(total * total) FROM (SELECT sum(price) AS total FROM items GROUP BY of_order) WITH ERROR 45%", estimated: 0.9},
	{name: "window by key", sql: "SELECT avg(price) FROM (SELECT price, row_number() OVER (PARTITION BY of_order ORDER BY price) AS place FROM items) WHERE place = 1 WITH ERROR 20%", estimated: 0.9},
}

func TestCoverageOfJoinsByKey(t *testing.T) {
	t.Parallel()
	checkPromise(t, keyJoins, simulate(t, shop(), keyJoins))
}

func TestCoverageOfKeys(t *testing.T) {
	t.Parallel()
	checkPromise(t, keyKinds, simulate(t, []generated{clicks()}, keyKinds))
}

// Whatever the route, a table with keys gives the exact answers of one without.
func TestKeysChangeNoExactAnswer(t *testing.T) {
	t.Parallel()
	plain, timed := clicks(), clicks()
	plain.keys, timed.time = nil, "day"
	without := openTables(t, query.Options{}, plain)
	const top = "SELECT visitor, count(*) AS n FROM clicks GROUP BY 1 ORDER BY n DESC"
	for _, table := range []generated{clicks(), timed} {
		db := openTables(t, query.Options{}, table)
		for sql, listed := range map[string]bool{
			top + " LIMIT 5":                        true,
			top + ", visitor DESC LIMIT 3 OFFSET 2": true,
			top + " LIMIT 5 WITH ERROR 5%":          true,
			"SELECT page FROM clicks GROUP BY 1 ORDER BY count(*) DESC LIMIT 2": true,
			top + " LIMIT 3000": false,
			"SELECT visitor, round(sum(amount), 6), count(*) FROM clicks WHERE visitor > 1 GROUP BY 1 ORDER BY sum(amount) DESC LIMIT 2": true,
			"SELECT visitor, sum(tip) AS s FROM clicks GROUP BY 1 ORDER BY s DESC LIMIT 1":                                               false,
			"SELECT visitor FROM clicks WHERE os <> 'few' GROUP BY 1 ORDER BY sum(tip) DESC LIMIT 1 WITH ERROR 20%":                      false,
			"SELECT page, count(*) AS n FROM clicks GROUP BY 1 ORDER BY n DESC LIMIT 4":                                                  false,
			"SELECT visitor, count(*) AS n FROM clicks GROUP BY 1 ORDER BY n LIMIT 5":                                                    false,
			"SELECT visitor, count(*) AS n FROM clicks WHERE paid GROUP BY 1 ORDER BY n DESC LIMIT 5":                                    false,
			"SELECT os, count(DISTINCT visitor) FROM clicks WHERE rare GROUP BY 1 WITH ERROR 1%":                                         false,
			"SELECT count(*), avg(n) FROM (SELECT visitor, count(*) AS n FROM clicks WHERE amount::TEXT = 'x' GROUP BY 1) WITH ERROR 1%": false,
			"SELECT round(avg(s), 6) FROM (SELECT visitor, sum(amount) AS s FROM clicks GROUP BY 1) WITH ERROR 0.01%":                    false,
		} {
			got, want := ask(t, db, sql), ask(t, without, cut(sql, " WITH "))
			if !reflect.DeepEqual(got.Rows, want.Rows) {
				t.Errorf("%s: got %.200v, want %.200v", sql, fmt.Sprint(got.Rows), fmt.Sprint(want.Rows))
			}
			if (got.Plan.RowsRead == 0) != listed {
				t.Errorf("%s read %d rows", sql, got.Plan.RowsRead)
			}
		}
		const unkeyed = "SELECT count(DISTINCT visitor) FROM clicks WITH ERROR 20%"
		if r := ask(t, without, unkeyed); !hasNote(r, "--key visitor") {
			t.Errorf("%s has the notes %q", unkeyed, r.Notes)
		}
		if p := ask(t, db, unkeyed).Plan; !slices.Equal(p.Family, []string{"visitor"}) || p.Buckets != 0 {
			t.Errorf("%s has the plan %+v", unkeyed, p)
		}
		const spent = "SELECT count(DISTINCT visitor) FROM clicks WHERE paid WITH ERROR 0.1%"
		if r := ask(t, db, spent); !hasNote(r, "sampled values of visitor") {
			t.Errorf("%s has the notes %q", spent, r.Notes)
		}
		if text := fmt.Sprint(ask(t, db, "EXPLAIN "+spent)); !strings.Contains(text, "Key visitor") {
			t.Errorf("EXPLAIN names no key: %s", text)
		}
	}
}

// Here the rows that a key's samples leave out are much of the answer, so an interval without them would miss.
func TestIntervalsAllowForRowsThatKeysLeaveOut(t *testing.T) {
	t.Parallel()
	// The first batch has 200 busy users, all capped, as many with one row, and x, which just fails to be listed.
	// In the second, y leads x by less than that.
	batch := func(rows int, user func(i int) string) string {
		return generate("who,rare,noise", rows, 40, func(r *rand.Rand, i int) string { return fmt.Sprintf("%s,%t,%g", user(i), i/200 == 75, r.Float64()) })
	}
	table := generated{name: "t", keys: []string{"who"}, budget: "150KB", batches: []string{
		batch(30_349, func(i int) string {
			if i < 30_000 {
				return fmt.Sprint("busy", i%200)
			}
			return []string{"x", fmt.Sprint("once", i)}[min((i-30_000)/149, 1)]
		}),
		batch(1600, func(i int) string { return []string{"x", "y", fmt.Sprint("new", i)}[min((i+50)/650, 2)] }),
	}}
	db := openTables(t, query.Options{Fallback: "best"}, table)
	for _, sql := range []string{
		"SELECT count(DISTINCT who) FROM t WHERE rare",
		"SELECT count(*) FILTER (WHERE n > 100), avg(least(n, 10)), quantile_cont(n, 0.8) FROM (SELECT count(*) AS n FROM t GROUP BY who)",
		"SELECT who, count(*) AS n FROM t WHERE noise >= 0 GROUP BY 1 ORDER BY n DESC LIMIT 2",
	} {
		got, truth := ask(t, db, sql+" WITH ERROR 40% CONFIDENCE 99.9%"), rowsByKey(ask(t, db, sql))
		o := outcome{cellMisses: map[string]int{}}
		if err := o.add(got, truth, truth); err != nil || o.misses > 0 || o.estimates == 0 || !slices.Equal(got.Plan.Family, []string{"who"}) {
			t.Errorf("%s: %v; %d of %d estimates missed, from %+v: %s", sql, err, o.misses, o.estimates, got.Plan, o.lastMiss)
		}
	}
	if r := ask(t, db, "SELECT who FROM t GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"); r.Rows[0][0].Value.Text != "x" {
		t.Errorf("the first is %v, not x", r.Rows[0][0].Value)
	}
}
