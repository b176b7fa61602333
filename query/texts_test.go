package query_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/glimpse/glimpse/query"
)

// pages has links that grow longer with time, and a few very long ones among the late rows. Its second batch has a column more.
var pages = sync.OnceValue(func() generated {
	batch := func(header string, rows, seed int) string {
		return generate(header, rows, uint64(seed), func(r *rand.Rand, i int) string {
			link, late := fmt.Sprint("/é", zipf(r, 300), strings.Repeat("x", r.IntN(8*seed)+i/2000)), r.IntN(3) == 0
			if late && r.IntN(500) == 0 {
				link = "/é5" + strings.Repeat("y", 300)
			} else if r.IntN(20) == 0 {
				link = ""
			}
			row := fmt.Sprintf("s%d,%d,%t,%s,%s", zipf(r, 4), i%5000, late, link, strings.Repeat("z", int(either(i == 7, 2000, 1))))
			return row + strings.Repeat(fmt.Sprint(",n", i%9), strings.Count(header, "note"))
		})
	}
	return generated{name: "pages", sets: []string{"site"}, batches: []string{batch("site,shard,late,link,essay", 24_000, 1), batch("site,shard,late,link,essay,note", 3000, 2)}}
})

func TestExtremesOfTextComeFromStatistics(t *testing.T) {
	t.Parallel()
	fine := pages()
	fine.sets, fine.budget = []string{"shard, site", "site"}, "10MB"
	for _, table := range []generated{pages(), fine} {
		db := openTables(t, query.Options{}, table)
		for sql, known := range map[string]bool{
			"SELECT min(link), max(link), max(note) FROM pages WHERE %s":        true,
			"SELECT site, min(link), max(link) FROM pages WHERE %s GROUP BY 1":  len(table.sets) == 1,
			"SELECT shard, max(link) FROM pages WHERE %s GROUP BY 1 ORDER BY 1": false,
			"SELECT max(essay) FROM pages WHERE %s":                             false,
		} {
			got, want := ask(t, db, fmt.Sprintf(sql, "true")), ask(t, db, fmt.Sprintf(sql, "late OR essay <> link OR link IS NULL"))
			if !reflect.DeepEqual(got.Rows, want.Rows) || want.Plan.RowsRead == 0 || known && got.Plan.RowsRead > 0 {
				t.Errorf("%s read %d rows and gave %.200s, not %.200s", sql, got.Plan.RowsRead, fmt.Sprint(got.Rows), fmt.Sprint(want.Rows))
			}
		}
	}
}
