package builder

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

// march is 2025-03-01, in days since 1970.
const march = 20_148

// logs is a folder of files, and a record of the rows that a table of them should have.
type logs struct {
	*testing.T
	folder string
	files  map[string][]row
	random *rand.Rand
	ids    int64
}

func newLogs(t *testing.T) *logs {
	return &logs{T: t, folder: t.TempDir(), files: map[string][]row{}, random: rand.New(rand.NewPCG(1, 2))}
}

// rows returns n new rows of each day.
func (l *logs) rows(n int, days ...int64) (rows []row) {
	for _, day := range days {
		for range n {
			l.ids++
			rows = append(rows, row{
				"id": integer(l.ids), "ts": {Type: column.Timestamp, Int: day*microsPerDay + l.random.Int64N(86_400)*1e6},
				"country": text(fmt.Sprint("c", int(math.Pow(5, l.random.Float64())))), "latency": float(math.Round(100*math.Exp(l.random.NormFloat64())) + 0.5),
			})
		}
	}
	return rows
}

func dayRange(first, count int64) (days []int64) {
	for i := range count {
		days = append(days, first+i)
	}
	return days
}

// put writes a file, and returns it as a list of sources.
func (l *logs) put(name string, rows []row) []string {
	path := filepath.Join(l.folder, name+".csv")
	if err := os.WriteFile(path, []byte(asCSV(rows)), 0o600); err != nil {
		l.Fatal(err)
	}
	l.files[name] = rows
	return []string{path}
}

func (l *logs) remove(name string) {
	if err := os.Remove(filepath.Join(l.folder, name+".csv")); err != nil {
		l.Fatal(err)
	}
	delete(l.files, name)
}

func (l *logs) rename(from, to string) {
	if err := os.Rename(filepath.Join(l.folder, from+".csv"), filepath.Join(l.folder, to+".csv")); err != nil {
		l.Fatal(err)
	}
	l.files[to] = l.files[from]
	delete(l.files, from)
}

// forget takes rows out of the record, and leaves the files as they are.
func (l *logs) forget(gone func(row) bool) (count int64) {
	for name, rows := range l.files {
		l.files[name] = slices.DeleteFunc(slices.Clone(rows), gone)
		count += int64(len(rows) - len(l.files[name]))
	}
	return count
}

func (l *logs) all() (rows []row) {
	for _, name := range slices.Sorted(maps.Keys(l.files)) {
		rows = append(rows, l.files[name]...)
	}
	return rows
}

func dayOfRow(r row) int64 { return r["ts"].Int / microsPerDay }

func idsOf(rows []row) (ids []int64) {
	for _, r := range rows {
		ids = append(ids, r["id"].Int)
	}
	return ids
}

// rowsOf returns a segment's rows from its base file, or else from its sources.
func rowsOf(t *testing.T, store blobs.Store, table *catalog.Table, segment *catalog.Segment) (rows []row) {
	if segment.Base != nil {
		return readRows(t, store, *segment.Base)
	}
	err := Scan(t.Context(), table, segment, func(columns []*column.Vector) error {
		for i := range columns[0].Len() {
			rows = append(rows, row{})
			for col, field := range table.Columns {
				if !columns[col].IsNull(i) {
					rows[len(rows)-1][field.Name] = columns[col].Value(i)
				}
			}
		}
		return nil
	})
	return must(rows, err)(t)
}

// verify holds table t against the record and brute force, and returns its rows in order.
func (l *logs) verify(store blobs.Store) (all []row) {
	l.Helper()
	o, batches := oracle{l.T, store, load(l.T, store)}, map[int64]bool{}
	for _, segment := range o.table.Segments {
		var rows []placed
		var span *catalog.Span
		for i, r := range rowsOf(l.T, store, o.table, segment) {
			all, rows = append(all, r), append(rows, placed{row: r, batch: segment.Batch, position: int64(i)})
			if ts, dated := r["ts"]; dated && o.table.Time != "" {
				span = cmp.Or(span, &catalog.Span{From: ts.Int, To: ts.Int})
				span.From, span.To = min(span.From, ts.Int), max(span.To, ts.Int)
			}
		}
		if fmt.Sprint(span) != fmt.Sprint(segment.Span) || batches[segment.Batch] {
			l.Fatalf("a segment has span %v for rows of %v, or the batch of another", segment.Span, span)
		}
		batches[segment.Batch] = true
		for f, set := range o.table.ColumnSets {
			if segment.Base != nil {
				o.family(set, segment.Families[f], rows)
			} else {
				l.verifyMerged(o, set, segment.Families[f], rows)
			}
		}
		for _, field := range o.table.Columns {
			o.outliers(field, segment.Outliers, rows)
		}
	}
	if got, want := slices.Sorted(slices.Values(idsOf(all))), slices.Sorted(slices.Values(idsOf(l.all()))); !slices.Equal(got, want) {
		l.Fatalf("the table has %d rows, and they are not the %d of its files", len(got), len(want))
	}
	for f, set := range o.table.ColumnSets {
		var rows []placed
		for _, r := range all {
			rows = append(rows, placed{row: r})
		}
		if want := len(o.group(set, rows)); len(all) > 0 && o.table.Strata[f] != int64(want) {
			l.Fatalf("the table counts %d strata of %v, want %d", o.table.Strata[f], set, want)
		}
	}
	return all
}

// verifyMerged checks a family whose keys came from several batches, and so cannot be worked out again.
func (l *logs) verifyMerged(o oracle, set []string, family catalog.Family, rows []placed) {
	described, held := readRows(l.T, o.store, family.Strata), map[int64]bool{}
	for h, group := range o.group(set, rows) {
		for _, field := range o.table.Columns {
			o.statistics(fmt.Sprint(set), field, described[h], group, 1e-25)
		}
		for _, r := range group {
			held[r.row["id"].Int] = true
		}
	}
	if slices.ContainsFunc(readRows(l.T, o.store, family.Sample), func(r row) bool { return !held[r["id"].Int] }) {
		l.Fatalf("the sample of %v has a row that its segment lacks", set)
	}
}

func remove(t *testing.T, store blobs.Store, where string) *Summary {
	t.Helper()
	return must(Delete(t.Context(), store, Options{Table: "t", fewRows: 20}, Deletion{Where: where}))(t)
}

func dateText(day int64) string { return startOf(day).Format(time.DateOnly) }

func TestAnyHistoryLeavesTheRowsOfTheSources(t *testing.T) {
	for _, o := range []Options{{}, {Time: "ts"}, {SamplesOnly: true}, {Time: "ts", SamplesOnly: true}} {
		t.Run(fmt.Sprintf("time=%s,samplesOnly=%t", o.Time, o.SamplesOnly), func(t *testing.T) {
			l, store, today := newLogs(t), newStore(), int64(march)
			o.ColumnSets, o.Seed, o.Budget, o.BlockRows, o.fewRows, o.Workers = []string{"country"}, seed, "120KB", 16, 20, 1
			o.Sources, o.Sync = []string{l.folder}, true
			l.put("000", l.rows(12, dayRange(today-20, 20)...))
			for step := 1; step <= 48; step++ {
				names := slices.Sorted(maps.Keys(l.files))
				name, some, past := fmt.Sprintf("%03d", step), names[l.random.IntN(len(names))], today-l.random.Int64N(today-march+20)
				switch action := l.random.IntN(12); {
				case step < 12 || action < 4:
					today += l.random.Int64N(2)
					l.put(name, l.rows(10, today))
				case action == 4:
					rows := l.rows(1, today, past, past-3, today)
					delete(rows[3], "ts")
					l.put(name, rows)
				case action == 5 && some != "000":
					l.put(some, l.rows(7, past))
				case action == 6 && some != "000":
					l.remove(some)
				case action == 7:
					l.rename(some, some+"r")
					build(t, store, o)
					l.rename(some+"r", some)
				case action == 8 && !o.SamplesOnly:
					want := l.forget(func(r row) bool { return r["id"].Int%17 == int64(step%17) })
					if got := remove(t, store, fmt.Sprint("id % 17 = ", step%17)).Removed; got != want {
						t.Fatalf("deleted %d rows, want %d", got, want)
					}
				case action == 9 && (o.Time != "" || !o.SamplesOnly):
					l.forget(func(r row) bool { return dayOfRow(r) == past })
					remove(t, store, fmt.Sprintf("ts::DATE = '%s'", dateText(past)))
				case action == 10 && step > 36:
					must(Compact(t.Context(), store, Options{Table: "t", fewRows: 20}))(t)
				}
				table := build(t, store, o).Table
				if bytes := sampleBytes(table); bytes > 132_000 {
					t.Fatalf("step %d: the samples take %d bytes", step, bytes)
				}
				if step%4 > 0 {
					continue
				}
				if rows := l.verify(store); o.Time == "" && !o.SamplesOnly && !slices.Equal(idsOf(rows), idsOf(l.all())) {
					t.Fatalf("step %d: the rows are not in the order of the sources", step)
				}
				if !build(t, store, o).Unchanged {
					t.Fatalf("step %d: a second sync changed the table", step)
				}
			}
		})
	}
}

// spans lists the days of each segment, counted from the first of March.
func spans(table *catalog.Table) (all []string) {
	for _, segment := range table.Segments {
		days := clockOf(table).days(segment.Span)
		all = append(all, fmt.Sprint(days.First-march, "-", days.Last-march, map[bool]string{true: " late"}[segment.Late]))
	}
	return all
}

func TestPeriodsAreTheSameHoweverTheRowsArrive(t *testing.T) {
	l, daily, whole := newLogs(t), newStore(), newStore()
	o := Options{Time: "TS", Append: true, Budget: "1MB", fewRows: 1, Workers: 1}
	for day := range int64(22) {
		o.Sources = l.put(fmt.Sprint(100+day), l.rows(10, march+day))
		build(t, daily, o)
	}
	shuffled := l.all()
	l.random.Shuffle(len(shuffled), func(a, b int) { shuffled[a], shuffled[b] = shuffled[b], shuffled[a] })
	o.Sources, o.BlockRows = sourceOf(t, shuffled), 32
	build(t, whole, o)
	want := []string{"0-3", "4-7", "8-11", "12-14", "15-15", "16-16", "17-17", "18-18", "19-19", "20-20", "21-21"}
	for _, store := range []*memoryStore{daily, whole} {
		if l.verify(store); !slices.Equal(spans(load(t, store)), want) {
			t.Errorf("segments %q, want %q", spans(load(t, store)), want)
		}
	}

	// A few late rows rewrite nothing, until there are enough of them or the table is compacted.
	before := load(t, daily).Segments
	o.Sources = l.put("late", l.rows(1, march+1, march+9))
	after := build(t, daily, o).Table
	if got := spans(after); !slices.Equal(got, append(want, "1-9 late")) || after.Segments[0].ID != before[0].ID {
		t.Errorf("after late rows, segments %q", got)
	}
	if got := spans(must(Compact(t.Context(), daily, Options{Table: "t", fewRows: 1}))(t).Table); !slices.Equal(got, want) {
		t.Errorf("after compaction, segments %q", got)
	}
	l.verify(daily)
}

func TestASmallTableIsDividedAsItGrows(t *testing.T) {
	l, store := newLogs(t), newStore()
	o := Options{Sources: l.put("100", l.rows(5, dayRange(march+10, 10)...)), Time: "ts", Append: true, fewRows: 60}
	if got := spans(build(t, store, o).Table); !slices.Equal(got, []string{"10-19"}) {
		t.Errorf("segments %q", got)
	}
	o.Sources = l.put("101", l.rows(20, march+20))
	if got := spans(build(t, store, o).Table); !slices.Equal(got, []string{"10-14", "15-20"}) {
		t.Errorf("once the month has too many rows, segments %q", got)
	}
	l.verify(store)
}

func TestRecentDaysAreSampledMostDensely(t *testing.T) {
	l := newLogs(t)
	table := build(t, newStore(), Options{Sources: l.put("all", l.rows(600, dayRange(march, 92)...)), Time: "ts", ColumnSets: []string{"country"}, Budget: "400KB", fewRows: 1}).Table
	rate := func(s *catalog.Segment) float64 { return float64(s.Families[1].Sample.Rows) / float64(s.Rows) }
	if old, recent := rate(table.Segments[0]), rate(table.Segments[len(table.Segments)-1]); recent < 1.5*old || sampleBytes(table) > 440_000 {
		t.Errorf("the oldest rows are sampled at %.3f and the newest at %.3f, in %d bytes", old, recent, sampleBytes(table))
	}
}

func TestAppendsHoldTheBudget(t *testing.T) {
	for _, o := range []Options{{Budget: "40KB"}, {Budget: "40KB", Time: "ts"}, {Budget: "40KB", SamplesOnly: true}, {Budget: "25%"}} {
		l, store := newLogs(t), newStore()
		o.Append, o.ColumnSets, o.Workers = true, []string{"country"}, 1
		for day := range int64(24) {
			o.Sources = l.put(fmt.Sprint(100+day), l.rows(400, march+day))
			table := build(t, store, o).Table
			if bytes, budget := sampleBytes(table), must(BudgetBytes(table, ""))(t); bytes > budget*11/10 || len(table.Segments) > 14 {
				t.Fatalf("%+v: after %d appends, %d segments take %d bytes of %d", o, day+1, len(table.Segments), bytes, budget)
			}
		}
	}
}

func TestTimeMustBeADateOrTimestampColumn(t *testing.T) {
	store, sources := newStore(), []string{writeFile(t, "Day Of,ts,n\n2025-03-01,2025-03-01 10:00:00,1\n")}
	refuse(t, store, Options{Sources: sources, Time: "n"}, `"n" is int`)
	refuse(t, store, Options{Sources: sources, Time: "tss"}, "--time", `"ts"`)
	refuse(t, store, Options{Sources: sources, Time: "ts::DATE"}, "name of a column")
	if sets := build(t, store, Options{Sources: sources, Time: "day of"}).Table.ColumnSets; fmt.Sprint(sets) != "[[] [Day Of]]" {
		t.Errorf("column sets %q", sets)
	}
	if sets := build(t, store, Options{Time: "ts"}).Table.ColumnSets; fmt.Sprint(sets) != "[[] [date_trunc('day', ts)]]" {
		t.Errorf("with another time column, column sets %q", sets)
	}
}

func TestRetentionCountsFromTheTimeColumn(t *testing.T) {
	const day = 24 * time.Hour
	for _, samplesOnly := range []bool{false, true} {
		l, store, today := newLogs(t), newStore(), dayAt(time.Now())
		o := Options{Sources: l.put("a", l.rows(5, dayRange(today-40, 41)...)), Time: "ts", Retention: 30 * day, Append: true, SamplesOnly: samplesOnly, fewRows: 20}
		l.put("b", l.rows(5, today-35))
		o.Sources = []string{l.folder}
		for _, days := range []int64{30, 10} {
			o.Retention = time.Duration(days) * day
			s := build(t, store, o)
			if dayAt(time.Now()) != today {
				t.Skip("midnight has passed")
			}
			wantNote(t, s, fmt.Sprintf("dropped %d rows from before %s", l.forget(func(r row) bool { return dayOfRow(r) < today-days }), dateText(today-days)))
			l.verify(store)
		}
		if o.Retention, o.Sync = 90*day, true; build(t, store, o).Rows > 0 {
			t.Error("expired rows came back")
		}
	}
}

func TestAColumnOfNullsTakesItsTypeLater(t *testing.T) {
	for _, samplesOnly := range []bool{false, true} {
		store := newStore()
		build(t, store, Options{Sources: []string{writeFile(t, "id,c\n1,\n2,\n")}, ColumnSets: []string{"c"}, SamplesOnly: samplesOnly})
		table := build(t, store, Options{Sources: []string{writeFile(t, "id,c\n3,5.5\n4,10\n")}, Append: true}).Table
		if table.Columns[1].Type != column.Float || len(table.Untyped) > 0 {
			t.Errorf("columns %v, of which %q have no type", table.Columns, table.Untyped)
		}
		compact(t, store)
		check(t, store, []row{{"id": integer(1)}, {"id": integer(2)}}, []row{{"id": integer(3), "c": float(5.5)}, {"id": integer(4), "c": float(10)}})
	}
}
