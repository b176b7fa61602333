package query_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/query"
)

// exactSegment is a CSV file that becomes a table, or one more segment of it.
type exactSegment struct {
	table, path string
	types       map[string]column.Type
	columnSets  []string
}

// exactColumn draws a column's cells; "" is NULL.
type exactColumn struct {
	name string
	t    column.Type
	cell func(row int) string
}

func exactWrite(t *testing.T, table string, from, to int, columns []exactColumn, columnSets ...string) exactSegment {
	segment := exactSegment{table, filepath.Join(t.TempDir(), table+".csv"), map[string]column.Type{}, columnSets}
	cells := make([]string, len(columns))
	for i, c := range columns {
		cells[i], segment.types[c.name] = c.name, c.t
	}
	lines := []string{strings.Join(cells, ",")}
	for row := from; row < to; row++ {
		for i, c := range columns {
			cells[i] = c.cell(row)
		}
		lines = append(lines, strings.Join(cells, ","))
	}
	if err := os.WriteFile(segment.path, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	return segment
}

// exactTables writes facts t in three segments, of which the second adds a column and
// widens another; dimensions a and r; m, whose keys repeat; and e, which is empty.
func exactTables(t *testing.T) []exactSegment {
	random := rand.New(rand.NewPCG(1, 1))
	skewed := func(choices string) func(int) string {
		list := strings.Split(choices, "|")
		return func(int) string { return list[int(math.Pow(random.Float64(), 3)*float64(len(list)))] }
	}
	number := func(n int, step, offset float64) func(int) string {
		return func(int) string {
			if random.IntN(10) == 0 {
				return ""
			}
			return fmt.Sprintf("%.12g", float64(random.IntN(n))*step+offset)
		}
	}
	id := func(row int) string { return fmt.Sprint(row) }
	moment := func(row int) time.Time { return time.Unix(1_700_000_000+int64(row)*9001, 0).UTC() }
	g := exactColumn{"g", column.String, skewed("ant|bee|cat||dog|eel|Émeu|fox|gnu")}
	h := exactColumn{"h", column.Int, skewed("1|2||3|-4|0|500")}
	facts := func(more ...exactColumn) []exactColumn {
		return append([]exactColumn{
			{"id", column.Int, id}, g, h,
			{"k", column.Int, number(40, 1, 0)},
			{"b", column.Bool, skewed("true|false|")},
			{"i", column.Int, number(2000, 1, -500)},
			{"big", column.Int, skewed("9223372036854775807|9007199254740993|-9223372036854775808||4611686018427387905|1")},
			{"x", column.Float, number(4000, 0.25, -100)},
			{"z", column.Float, number(100_000, 0.01, 1e6)},
			{"y", column.Float, skewed("1.5|0|-0.0|-2|3|1.5|7||-9|nan|inf|-inf")},
			{"s", column.String, func(int) string { return skewed("/api/|/img/|/API/")(0) + number(300, 1, 0)(0) }},
			{"ts", column.Timestamp, func(row int) string { return moment(row).Format(time.DateTime) }},
			{"d", column.Date, func(int) string {
				return []string{"", moment(random.IntN(200)).Format(time.DateOnly)}[min(random.IntN(9), 1)]
			}},
		}, more...)
	}
	late := exactColumn{"late", column.Int, number(5, 10, 0)}
	sets := []string{"g", "g, h", "date_trunc('month', ts)", "k", "b"}
	region := exactColumn{"region", column.String, skewed("north|south|east||west")}
	return []exactSegment{
		exactWrite(t, "t", 0, 1500, facts(exactColumn{"w", column.Int, number(9, 1, 0)}), sets...),
		exactWrite(t, "t", 1500, 2700, facts(exactColumn{"w", column.Float, number(18, 0.5, 0)}, late), sets...),
		exactWrite(t, "t", 2700, 3000, facts(late), sets...),
		exactWrite(t, "a", 5, 45, []exactColumn{{"k", column.Int, id}, region, {"v", column.Float, number(20, 0.5, 0)}}),
		exactWrite(t, "r", 0, 4, []exactColumn{
			{"region", column.String, func(row int) string { return []string{"north", "east", "", "up"}[row] }}, {"n", column.Int, id}}),
		exactWrite(t, "m", 0, 60, []exactColumn{{"k", column.Int, number(50, 1, 0)}, g, h, {"q", column.Int, number(9, 1, 0)}}, "k"),
		exactWrite(t, "e", 0, 0, []exactColumn{{"k", column.Int, id}, {"u", column.String, id}}),
	}
}

func exactBuild(t *testing.T, segments []exactSegment, blockRows int) blobs.Store {
	store, err := blobs.Open(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for i, s := range segments {
		_, err := builder.Build(t.Context(), store, builder.Options{
			Table: s.table, Sources: []string{s.path}, Types: s.types, ColumnSets: s.columnSets, Dimension: s.columnSets == nil,
			Append: i > 0 && segments[i-1].table == s.table, Budget: "100%", Seed: new(uint64(7)), BlockRows: blockRows,
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return store
}

func exactOpen(t *testing.T, store blobs.Store, o query.Options) *query.DB {
	db, err := query.Open(t.Context(), store, o)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	return db
}
