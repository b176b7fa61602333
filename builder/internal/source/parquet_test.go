package source

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/glimpse/glimpse/blobs/column"
)

func parquetOf[T any](t testing.TB, rows []T, options ...parquet.WriterOption) string {
	var content strings.Builder
	must(t, parquet.Write(&content, rows, options...))
	return content.String()
}

type mixedRow struct {
	ID    int64    `parquet:"id,delta"`
	Tags  []string `parquet:"tags,list"`
	City  string   `parquet:"city,dict,optional,snappy"`
	Path  string   `parquet:"path,plain,optional,zstd"`
	Price float64  `parquet:"price,optional"`
	Even  bool     `parquet:"even"`
}

// mixedAt has NULLs, which are written for zero values, singly and for whole pages.
func mixedAt(i int) mixedRow {
	row := mixedRow{ID: int64(i), Tags: []string{"t", "u"}[:i%3], Even: i%2 == 0}
	if i%7 != 1 {
		row.City, row.Price = fmt.Sprint("city", i%13), float64(i)+0.5
	}
	if i/3000%2 == 0 {
		row.Path = fmt.Sprint("/é/", i)
	}
	return row
}

func mixedRowText(i int) string {
	row := mixedAt(i)
	price := "∅"
	if row.Price != 0 {
		price = fmt.Sprint(row.Price)
	}
	return fmt.Sprintf("%d|%s|%s|%s|%s|%v", row.ID, []string{`[]`, `["t"]`, `["t","u"]`}[i%3], cmp.Or(row.City, "∅"), cmp.Or(row.Path, "∅"), price, row.Even)
}

func mixedParquet(t testing.TB, n int, options ...parquet.WriterOption) string {
	rows := make([]mixedRow, n)
	for i := range rows {
		rows[i] = mixedAt(i)
	}
	return parquetOf(t, rows, options...)
}

func TestParquetPagesGroupsAndWorkers(t *testing.T) {
	for name, c := range map[string]struct {
		rows    int
		options []parquet.WriterOption
	}{
		"small groups":      {9000, []parquet.WriterOption{parquet.MaxRowsPerRowGroup(700), parquet.DataPageVersion(1)}},
		"small pages":       {40_000, []parquet.WriterOption{parquet.PageBufferSize(900)}},
		"a full dictionary": {9000, []parquet.WriterOption{parquet.PageBufferSize(900), parquet.DictionaryMaxBytes(40)}},
		"a long group":      {(jobBacklog+1)*parquetBatchRows + 1, nil},
	} {
		got, err := read(t, Options{Workers: 3}, write(t, t.TempDir(), "data", mixedParquet(t, c.rows, c.options...)))
		must(t, err)
		if got.rows() != c.rows || len(got.notes) > 0 {
			t.Fatalf("%s: got %d rows and the notes %q", name, got.rows(), got.notes)
		}
		for row := range c.rows {
			if got.row(row) != mixedRowText(row) {
				t.Fatalf("%s: got %s, want %s", name, got.row(row), mixedRowText(row))
			}
		}
	}
}

func oneColumn[T any](t *testing.T, values ...T) string {
	rows := make([]struct{ V T }, len(values))
	for i, value := range values {
		rows[i].V = value
	}
	return parquetOf(t, rows)
}

func TestParquetTypes(t *testing.T) {
	forced := func(as column.Type) Options { return Options{Types: types{"v": as}} }
	whole := oneColumn(t, 1, 2)
	check(t, []example{
		{name: "text stays text", content: oneColumn(t, "12", "", "NA"), want: "V:string / 12 /  / NA"},
		{name: "binary", content: oneColumn(t, []byte("a\xff\\")), want: `V:string / a\xFF\x5C`},
		{name: "unsigned", content: oneColumn[uint32](t, math.MaxUint32), want: "V:int / 4294967295"},
		{name: "past int64", content: oneColumn[uint64](t, 1, math.MaxUint64), want: "V:string / 1 / 18446744073709551615", note: "row 2"},
		{name: "forced to float", content: whole, options: forced(column.Float), want: "V:float / 1.0 / 2.0"},
		{name: "forced to text", content: whole, options: forced(column.String), want: "V:string / 1 / 2"},
		{name: "forced to a date", content: oneColumn(t, "13/02/2024", "NA"), options: forced(column.Date), want: "V:date / 2024-02-13 / ∅"},
		{name: "never truncated", content: oneColumn(t, 1, 2.5), options: forced(column.Int), fails: `row 2: column "V" is given the type int, but holds "2.5"`},
		{name: "a row skipped", content: oneColumn(t, 1, 2.5, 3), options: Options{Types: types{"v": column.Int}, SkipBadRows: 1}, want: "V:int / 1 / 3"},
		{name: "no rows", content: oneColumn[int](t), want: "V:int"},
		{name: "a repeated field", content: oneColumn(t, []int{1, 2}, nil), want: "V:string / [1,2] / []"},
		{name: "a struct", content: oneColumn(t, struct{ Ms int }{5}), want: "V.Ms:int / 5"},
		{name: "only nested, for an old table", content: oneColumn(t, []int{1}), options: Options{Legacy: true}, fails: `it has only "V" (nested)`},
		{name: "singles", content: oneColumn[float32](t, 0.05, 1e-30), want: "V:float / 0.05 / 1e-30"},
		{name: "singles for an old table", content: oneColumn[float32](t, 0.05), options: Options{Legacy: true}, want: "V:float / 0.05000000074505806"},
		{name: "cut short", content: whole[:len(whole)-5], fails: "not a whole Parquet file"},
		{name: "text by that name", file: "t.parquet", content: cleanCSV, fails: "not a whole Parquet file"},
		{name: "text with the magic", content: "PAR1,b\nx,1\n", want: "PAR1:string|b:int / x|1"},
		{name: "a partition", file: "day=7/t.parquet", content: whole, want: "V:int|day:int / 1|7 / 2|7"},
	})
	folder := t.TempDir()
	half := write(t, folder, "half.csv", "v\n0.5\n")
	example{want: "V:float / 1.0 / 2.0 / 0.5"}.checkFiles(t, write(t, folder, "a", whole), half)
	example{want: "V:string / 9007199254740993 / 0.5", note: "differ"}.checkFiles(t, write(t, folder, "b", oneColumn(t, 1<<53+1)), half)
}

func TestDamagedParquetNeverPanics(t *testing.T) {
	const trials = 300
	// Most of the file is pages, which have checksums.
	if refused := damage(t, mixedParquet(t, 200), trials); refused < trials/4 {
		t.Errorf("only %d of %d damaged files were refused", refused, trials)
	}
}

// damage reads a Parquet file with one place overwritten each time, and counts the errors.
func damage(t *testing.T, content string, trials int) (refused int) {
	folder, random := t.TempDir(), rand.New(rand.NewPCG(3, 4))
	for trial := range trials {
		damaged, at := []byte(content), 5+random.IntN(len(content)-5)
		if damaged[at] ^= byte(1 + random.IntN(255)); trial%3 == 0 {
			copy(damaged[at:], "\xfe\xff\xff\x07") // a large count
		}
		path := write(t, folder, "damaged.parquet", string(damaged))
		if _, err := read(t, Options{}, path); err != nil {
			refused++
			wantError(t, err, path)
		}
	}
	return refused
}

func TestParquetKeyWithoutAValue(t *testing.T) {
	// The library always writes a value. Renumbering that field of the struct leaves the key alone.
	content := parquetOf(t, []struct{ V int }{{1}}, parquet.KeyValueMetadata("key", "value"))
	if !strings.Contains(content, "key\x18\x05value") {
		t.Fatal("the metadata is not as expected")
	}
	check(t, []example{{content: strings.Replace(content, "key\x18", "key\x28", 1), want: "V:int / 1"}})
}

func TestParquetWithAnUnknownPhysicalType(t *testing.T) {
	const int64Type = "\x15\x04\x15\x80\x01" // and its length, in the schema
	content := oneColumn(t, 1)
	if strings.Count(content, int64Type) != 1 {
		t.Fatal("the schema is not as expected")
	}
	check(t, []example{{content: strings.Replace(content, int64Type, "\x15\x0d\x15\x80\x01", 1), fails: "the Parquet file is corrupt"}})
}
