package source

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
)

// duckFiles has DuckDB write a Parquet file of one column v for each list of values.
func duckFiles(t *testing.T, lists map[string]string) (folder string) {
	folder = t.TempDir()
	var sql strings.Builder
	for name, values := range lists {
		fmt.Fprintf(&sql, "COPY (SELECT unnest(%s) AS v) TO '%s' (FORMAT parquet);", values, filepath.Join(folder, name))
	}
	duck(t, sql.String())
	return folder
}

func TestParquetDecimals(t *testing.T) {
	folder := duckFiles(t, map[string]string{
		"cents": "[0.1, -2.25]::DECIMAL(10,2)[]", "mills": "[1.005]::DECIMAL(9,3)[]", "ints": "[7]", "large": "[9e17]::BIGINT[]", "floats": "[0.125]::DOUBLE[]",
		"spark": "['1234.5', '-0.001']::DECIMAL(38,18)[]", "fine": "['0.5']::DECIMAL(38,30)[]", "vast": "['12345678901234567890.12']::DECIMAL(38,2)[]",
	})
	write(t, folder, "text", "v\n1.5\n")
	write(t, folder, "long text", "v\n1.005\n")
	prior := func(as column.Type) Options { return Options{Prior: []column.Field{{Name: "v", Type: as}}} }
	forced := func(as column.Type) Options { return Options{Types: types{"v": as}} }
	const lost = `column "v" is float, which keeps about 15 digits`
	for _, e := range []example{
		{file: "cents", want: "v:decimal(18,2) / 0.10 / -2.25"},
		{file: "cents,mills,ints", want: "v:decimal(18,3) / 0.100 / -2.250 / 1.005 / 7.000"},
		{file: "cents,large", want: "v:float / 0.1 / -2.25 / 9e+17", note: lost},
		{file: "cents,floats", want: "v:float / 0.1 / -2.25 / 0.125", note: lost},
		{file: "cents,text", want: "v:float / 0.1 / -2.25 / 1.5", note: lost},
		{file: "spark", want: "v:decimal(18,3) / 1234.500 / -0.001"},
		{file: "fine", want: "v:decimal(18,2) / 0.50"},
		{file: "vast", want: "v:float / 1.2345678901234567e+19", note: lost},
		{file: "cents", options: prior(column.Float), want: "v:float / 0.1 / -2.25"},
		{file: "spark,text", options: prior(column.Decimal(4)), want: "v:decimal(18,4) / 1234.5000 / -0.0010 / 1.5000"},
		{file: "long text", options: prior(column.Decimal(2)), want: "v:float / 1.005"},
		{file: "cents,spark", options: forced(column.Float), want: "v:float / 0.1 / -2.25 / 1234.5 / -0.001"},
		{file: "mills,floats,ints,spark", options: forced(column.Decimal(2)), want: "v:decimal(18,2) / 1.01 / 0.13 / 7.00 / 1234.50 / 0.00", note: "rounded"},
		{file: "vast", options: forced(column.Decimal(2)), fails: `row 1: column "v" is given the type decimal(18,2)`},
	} {
		t.Run(e.file, func(t *testing.T) {
			var paths []string
			for name := range strings.SplitSeq(e.file, ",") {
				paths = append(paths, filepath.Join(folder, name))
			}
			e.checkFiles(t, paths...)
		})
	}
}

func TestParquetInfinity(t *testing.T) {
	const values = "['infinity', '-infinity', '2024-01-31']::"
	folder := duckFiles(t, map[string]string{"date": values + "DATE[]", "us": values + "TIMESTAMP[]", "ms": values + "TIMESTAMP_MS[]", "ns": values + "TIMESTAMP_NS[]"})
	const note = "infinite dates or times, which are read as NULL"
	example{want: "v:date / ∅ / ∅ / 2024-01-31", note: note}.checkFiles(t, folder+"/date")
	for _, unit := range []string{"us", "ms", "ns"} {
		example{want: "v:timestamp / ∅ / ∅ / 2024-01-31 00:00:00", note: note}.checkFiles(t, folder+"/"+unit)
	}
}
