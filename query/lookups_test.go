package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
)

// snowflake is sales of 300 products, by 20 makers, between two of 6 towns. A product's kind and its maker's
// land decide both the size of its sales and their number. Some keys are NULL and some match nothing.
func snowflake(rows int, budget string, lookups ...string) []generated {
	blank := func(when bool, text string) string { return map[bool]string{false: text}[when] }
	products := generate("product,kind,maker,weight", 301, 1, func(r *rand.Rand, i int) string {
		return fmt.Sprintf("%s,%s,%s,%.1f", blank(i == 300, fmt.Sprint(i+1)), blank(i%50 == 9, fmt.Sprint("k", int(math.Log2(float64(i+1)))/2)), blank(i%30 == 3, fmt.Sprint(i%22)), 1+float64(i/30)*r.Float64())
	})
	makers := generate("id,land", 20, 2, func(_ *rand.Rand, i int) string { return fmt.Sprintf("%d,l%d", i, i%3) })
	towns := generate("code,coast", 6, 3, func(_ *rand.Rand, i int) string { return fmt.Sprintf("t%d,%t", i, i%2 == 0) })
	sales := func(rows int, seed uint64) string {
		return generate("product,source,target,amount", rows, seed, func(r *rand.Rand, _ int) string {
			product := zipf(r, 330)
			amount := math.Exp(0.7*r.NormFloat64()) * math.Sqrt(float64(product)) * float64(1+product%22%3)
			return fmt.Sprintf("%s,t%d,t%d,%.2f", blank(r.IntN(25) == 0, fmt.Sprint(product)), product%6, r.IntN(6), amount)
		})
	}
	fact := generated{name: "sales", batches: []string{sales(rows*3/4, 4), sales(rows/4, 5)}, budget: budget, lookups: lookups}
	if lookups != nil {
		fact.sets = []string{"products.kind"}
	}
	return []generated{{name: "products", batches: []string{products}}, {name: "makers", batches: []string{makers}}, {name: "towns", batches: []string{towns}}, fact}
}

var snowflakeLookups = []string{"products USING (product)", "makers(land, land LIKE '%1' OR land IS NULL) ON maker = id", "towns AS source ON source = code", "towns AS target ON sales.target = target.code"}

func TestCoverageOfLookups(t *testing.T) {
	t.Parallel()
	const star, chain = " FROM sales JOIN products USING (product) ", " FROM sales JOIN products USING (product) JOIN makers ON maker = id "
	experiments := []experiment{
		{name: "strata on an attribute", sql: "SELECT kind, sum(amount * weight), median(amount)" + star + "GROUP BY kind WITH ERROR 20%", estimated: 0.5},
		{name: "filter through a chain", sql: "SELECT kind, count(*), avg(amount)" + chain + "WHERE land <> 'l1' AND kind <> 'k4' GROUP BY kind WITH ERROR 20%", estimated: 0.5},
		{name: "groups through a chain", sql: "SELECT land, sum(amount), avg(weight)" + chain + "GROUP BY land WITH ERROR 25%", estimated: 0.9},
		{name: "rows without a partner", sql: "SELECT count(p.product), sum(amount) FILTER (WHERE kind IS NULL) FROM sales LEFT JOIN products p USING (product) WITH ERROR 25%", estimated: 0.9},
		{name: "a table that is still joined", sql: "SELECT coast, sum(amount)" + star + "JOIN towns ON target = code WHERE kind > 'k1' GROUP BY coast WITH ERROR 20%", estimated: 0.9},
	}
	for i := range experiments {
		experiments[i].join, experiments[i].options = "synopsis", best
	}
	checkPromise(t, experiments, simulate(t, snowflake(12_000, "100%", snowflakeLookups[:2]...), experiments))
}

// sameAnswer holds a statement on a store with lookups against one without, and reports whether it read only the samples.
func sameAnswer(t *testing.T, looked, plain *query.DB, sql string) (*query.Result, bool) {
	t.Helper()
	got, want := ask(t, looked, sql), ask(t, plain, cut(sql, " WITH "))
	if !slices.EqualFunc(got.Rows, want.Rows, func(a, b []query.Cell) bool { return slices.EqualFunc(a, b, sameValue) }) {
		t.Errorf("%s:\n%v\nwant\n%v", sql, got.Rows, want.Rows)
	}
	return got, got.Plan.Join == "synopsis"
}

func snowflakeStores(t *testing.T) (looked, plain blobs.Store) {
	looked, err := buildTables(t, 1, snowflake(800, "10MB", snowflakeLookups...)...)
	if err == nil {
		plain, err = buildTables(t, 1, snowflake(800, "10MB")...)
	}
	if err != nil {
		t.Fatal(err)
	}
	return looked, plain
}

// The samples hold every row here, so that any fault of the rewrite shows in an exact answer.
func TestLookupsAnswerAsJoinsDo(t *testing.T) {
	t.Parallel()
	lookedStore, plainStore := snowflakeStores(t)
	looked, plain := openStore(t, lookedStore, query.Options{}), openStore(t, plainStore, query.Options{})
	for sql, served := range map[string]bool{
		"SELECT kind, count(*), sum(amount), max(weight) FROM sales JOIN products USING (product) GROUP BY 1":                                         true,
		"SELECT kind, count(*), count(p.product), sum(p.product) FROM sales s LEFT JOIN products p ON p.product = s.product GROUP BY 1":               true,
		"SELECT kind, sum(amount) FROM products RIGHT JOIN sales USING (product) GROUP BY ROLLUP (kind)":                                              true,
		"SELECT count(*) FROM sales s LEFT JOIN products p ON p.product = s.product WHERE p.product IS NULL":                                          true,
		"SELECT count(*) FROM sales, products WHERE sales.product = products.product":                                                                 true,
		"SELECT land, count(id), median(amount) FROM sales JOIN products USING (product) LEFT JOIN makers ON id = maker GROUP BY 1":                   true,
		"SELECT land, count(*) FROM sales LEFT JOIN products USING (product) LEFT JOIN makers ON id = maker GROUP BY 1":                               true,
		"SELECT id, count(*) FROM sales LEFT JOIN products USING (product) JOIN makers ON id = maker GROUP BY 1":                                      true,
		"SELECT a.coast, b.coast, sum(amount) FROM sales JOIN towns b ON target = b.code JOIN towns a ON source = a.code GROUP BY 1, 2":               true,
		"SELECT land LIKE '%1' OR land IS NULL, count(*) FROM sales JOIN products USING (product) JOIN makers ON id = maker GROUP BY 1":               true,
		"SELECT land LIKE '%1' OR land IS NULL, count(*) FROM sales JOIN products USING (product) LEFT JOIN makers ON id = maker GROUP BY 1":          true,
		"SELECT count(*) FROM sales JOIN towns t ON source = t.code AND target = t.code":                                                              true,
		"SELECT sum(amount) FROM sales WHERE product IN (SELECT product FROM products WHERE kind = 'k2')":                                             true,
		"SELECT count(*) FROM sales JOIN products USING (product) WHERE kind = 'none'":                                                                true,
		"SELECT count(*) FROM sales JOIN products USING (product) WHERE CAST(coalesce(weight::TEXT, 'no partner') AS DOUBLE) > 2":                     true,
		"SELECT kind, count(*) FROM sales s LEFT JOIN products p ON p.product = s.product AND weight > 2 GROUP BY 1":                                  false,
		"SELECT count(*) FROM sales s JOIN products p ON p.product IS NOT DISTINCT FROM s.product":                                                    false,
		"SELECT count(*) FROM sales s JOIN products p ON p.maker = s.product":                                                                         false,
		"SELECT land, count(*) FROM sales JOIN makers ON id = product GROUP BY 1":                                                                     false,
		"SELECT kind, count(amount) FROM products LEFT JOIN sales USING (product) GROUP BY 1":                                                         false,
		"SELECT count(*), count(kind) FROM sales FULL JOIN products USING (product)":                                                                  false,
		"SELECT count(*) FROM sales s WHERE NOT EXISTS (SELECT 1 FROM products p WHERE p.product = s.product)":                                        false,
		"SELECT land, count(*) FROM sales s JOIN products p USING (product) JOIN makers ON id = p.product GROUP BY 1":                                 false,
		"SELECT n, count(*) FROM sales JOIN products USING (product) JOIN (SELECT kind, count(*) n FROM products GROUP BY 1) USING (kind) GROUP BY 1": false,
	} {
		if _, used := sameAnswer(t, looked, plain, sql+" ORDER BY ALL"); used != served {
			t.Errorf("%s: answered from the lookups alone: %t", sql, used)
		}
		sameAnswer(t, looked, plain, sql+" ORDER BY ALL WITH ERROR 0.001%")
	}
}

func TestLookupsFollowBothTables(t *testing.T) {
	t.Parallel()
	lookedStore, plainStore := snowflakeStores(t)
	looked, plain := openStore(t, lookedStore, query.Options{}), openStore(t, plainStore, query.Options{})
	added := func(table, rows string) func(blobs.Store) (*builder.Summary, error) {
		return func(store blobs.Store) (*builder.Summary, error) {
			return builder.Build(t.Context(), store, builder.Options{Table: table, Sources: []string{"-"}, Stdin: strings.NewReader(rows), Format: "csv", Append: true})
		}
	}
	deleted := func(table, where string) func(blobs.Store) (*builder.Summary, error) {
		return func(store blobs.Store) (*builder.Summary, error) {
			return builder.Delete(t.Context(), store, builder.Options{Table: table}, builder.Deletion{Where: where})
		}
	}
	redrawn := func(o builder.Options) func(blobs.Store) (*builder.Summary, error) {
		return func(store blobs.Store) (*builder.Summary, error) { return builder.Build(t.Context(), store, o) }
	}
	for i, step := range []struct {
		change func(blobs.Store) (*builder.Summary, error)
		stale  bool
	}{
		{added("sales", "product,source,target,amount,extra\n310,t1,t2,5,x\n2,t1,t9,7,y\n"), false},
		{added("products", "product,kind,maker,weight\n310,new,1,2.5\n"), true},
		{redrawn(builder.Options{Table: "sales"}), false},
		{redrawn(builder.Options{Table: "products", ColumnSets: []string{"kind"}}), false},
		{func(store blobs.Store) (*builder.Summary, error) {
			return builder.Compact(t.Context(), store, builder.Options{Table: "products"})
		}, false},
		{deleted("sales", "product = 1"), false},
		{deleted("makers", "land = 'l0'"), false},
		{added("makers", "id,land\n21,l7\n"), true},
		{added("sales", "product,source,target,amount\n3,t1,t2,5\n"), false},
		{deleted("makers", "true"), false},
	} {
		for _, store := range []blobs.Store{lookedStore, plainStore} {
			if _, err := step.change(store); err != nil {
				t.Fatalf("step %d: %v", i, err)
			}
		}
		const sql = "SELECT kind, land, count(*), sum(amount) FROM sales JOIN products USING (product) LEFT JOIN makers ON id = maker GROUP BY ALL ORDER BY ALL"
		if _, used := sameAnswer(t, looked, plain, sql); used == step.stale {
			t.Errorf("step %d: answered from the lookups alone: %t", i, used)
		}
		got, _ := sameAnswer(t, looked, plain, sql+" WITH ERROR 0.001%")
		if noted := strings.Contains(fmt.Sprint(got.Notes), "has changed since"); noted != step.stale {
			t.Errorf("step %d: notes %q", i, got.Notes)
		}
	}
}
