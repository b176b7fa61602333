package query_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/query"
)

// The family on g names the groups but is thin. That on day keeps the wanted days whole, for they are many and small.
func TestAnotherFamilyTakesOverOnlyIfItShowsEveryGroup(t *testing.T) {
	t.Parallel()
	rows := generate("g,day,u", 150_000, 1, func(r *rand.Rand, i int) string {
		g, day := r.IntN(2), 100
		if i%6 == 0 {
			day = i / 6 % 50
		}
		if i == 600 {
			g = 2
		}
		return fmt.Sprintf("%d,%d,%d", g, day, r.IntN(1000))
	})
	db := openTables(t, query.Options{}, generated{name: "t", batches: []string{rows}, sets: []string{"g", "day"}, budget: "30%"})
	const both = "SELECT g, count(*) FROM t WHERE day < 50 AND u % 2 = 0 AND g < 2 GROUP BY g WITH ERROR 3.5%"
	got := ask(t, db, both)
	if !slices.Equal(got.Plan.Family, []string{"day"}) || got.Plan.Source != "sample" || !got.Plan.GroupsComplete || len(got.Rows) != 2 {
		t.Errorf("got %v from %+v", got.Rows, got.Plan)
	}
	if text := strings.Join(ask(t, db, "EXPLAIN "+both).Explanation, "\n"); !strings.Contains(text, "Chosen: family (g)") || !strings.Contains(text, "family (day) then takes over") {
		t.Errorf("EXPLAIN says\n%s", text)
	}
	if got := ask(t, db, "SELECT g, count(*) FROM t WHERE day < 50 AND (u % 2 = 0 OR g = 2) GROUP BY g WITH ERROR 3.5%"); len(got.Rows) != 3 {
		t.Errorf("a group of one row was lost: %v from %+v", got.Rows, got.Plan)
	}
}

func TestExplainPredictsTheRowsRead(t *testing.T) {
	t.Parallel()
	db, prediction := openTables(t, query.Options{}, skewed()), regexp.MustCompile(`at about ([\d,]+) rows`)
	for _, sql := range []string{
		"SELECT avg(lognormal) FROM t WHERE u < 900 WITH ERROR 3%",
		"SELECT count(*) FROM t WHERE u % 50 = 0 WITH ERROR 12%",
		"SELECT g, sum(mild) FROM t WHERE h = 0 GROUP BY g WITH ERROR 8%",
		"SELECT tie, avg(mild) FROM t GROUP BY tie WITH ERROR 10%",
	} {
		found := prediction.FindStringSubmatch(strings.Join(ask(t, db, "EXPLAIN "+sql).Explanation, "\n"))
		if found == nil {
			t.Fatalf("%s: no rows are predicted", sql)
		}
		predicted, _ := strconv.ParseInt(strings.ReplaceAll(found[1], ",", ""), 10, 64)
		if read := ask(t, db, sql).Plan.RowsRead; predicted > 2*read || read > 2*predicted {
			t.Errorf("%s: predicted %d rows, and read %d", sql, predicted, read)
		}
	}
}
