package query_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/query"
)

// lopsidedTables has 40 shops, and 70,000 sales in 700 shops that start with the sixth. Both have NULL keys.
func lopsidedTables(t *testing.T) []exactSegment {
	var shops, sales strings.Builder
	shops.WriteString("shop,opens,closes,name\n,,,none\n")
	for shop := range 39 {
		fmt.Fprintf(&shops, "%d,%d,%d,s\n", shop, shop*37%1000, shop*37%1000+shop%7*20-10)
	}
	sales.WriteString("shop,amount\n,1\n7,\n")
	for i := range 69_998 {
		fmt.Fprintf(&sales, "%d,%d\n", 5+i%700, i*7919%997)
	}
	var tables []exactSegment
	for name, text := range map[string]string{"shops": shops.String(), "sales": sales.String()} {
		path := filepath.Join(t.TempDir(), name+".csv")
		if err := os.WriteFile(path, []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
		tables = append(tables, exactSegment{table: name, path: path})
	}
	return tables
}

var lopsidedJoins = []string{
	"SELECT s.shop, count(*), count(t.shop), sum(amount) FROM shops s LEFT JOIN sales t ON s.shop = t.shop AND amount > opens GROUP BY 1",
	"SELECT shop, amount FROM shops LEFT JOIN sales USING (shop) WHERE amount IS NULL OR amount > 990",
	"SELECT shop FROM shops s WHERE EXISTS (FROM sales t WHERE t.shop = s.shop AND amount > opens + 500)",
	"SELECT shop, shop IN (SELECT shop FROM sales), opens NOT IN (SELECT amount + 500 FROM sales WHERE amount > 0) FROM shops",
	"SELECT shop FROM shops s WHERE EXISTS (FROM sales t WHERE t.shop = s.shop AND amount > opens) AND NOT EXISTS (FROM sales t WHERE t.shop = s.shop AND amount > closes + 800)",
	"SELECT count(*), count(s.shop) FROM sales t RIGHT JOIN shops s ON s.shop = t.shop",
}

// The right sides would take 3 MB.
func TestAnOuterJoinDoesNotHoldItsLargeSide(t *testing.T) {
	duckdb, tables := exactDuckDB(t), lopsidedTables(t)
	store := exactBuild(t, tables, 0)
	var statements []exactStatement
	for _, text := range lopsidedJoins {
		statements = append(statements, exactStatement{text, false})
	}
	for _, memory := range []int64{0, 1_500_000} {
		exactCompare(t, duckdb, exactOpen(t, store, query.Options{MemoryBytes: memory}), tables, statements)
	}
}

// Pair by pair, the last two would try five billion.
func TestJoinsOnRangesEqualDuckDB(t *testing.T) {
	duckdb, tables := exactDuckDB(t), lopsidedTables(t)
	var statements []exactStatement
	for _, text := range []string{
		"SELECT s.shop, count(*) FROM sales JOIN shops s ON amount BETWEEN opens AND closes GROUP BY 1",
		"SELECT a.shop, b.shop FROM shops a LEFT JOIN shops b ON b.opens < a.closes AND a.opens < b.closes",
		"SELECT a.shop, count(b.shop) FROM shops a LEFT JOIN shops b ON a.opens::TEXT <= b.closes::TEXT GROUP BY 1",
		"SELECT count(*) FROM sales a WHERE EXISTS (FROM sales b WHERE b.amount > a.amount + 990)",
		"SELECT count(*) FROM sales a JOIN sales b ON a.amount * 1000 + a.shop BETWEEN b.amount * 1000 + b.shop AND b.amount * 1000 + b.shop + 2",
	} {
		statements = append(statements, exactStatement{text, false})
	}
	exactCompare(t, duckdb, exactOpen(t, exactBuild(t, tables, 0), query.Options{}), tables, statements)
}
