package source

import (
	"fmt"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

func stringFields(names ...string) (fields []column.Field) {
	for _, name := range names {
		fields = append(fields, column.Field{Name: name, Type: column.String})
	}
	return fields
}

func TestFieldsOfJSONObjects(t *testing.T) {
	const two = `{"a":{"b":{"c":1},"d":2}}`
	examples := []example{
		{name: "fields", content: `{"http":{"ms":5}}` + "\n" + `{"http":{"ms":7,"tags":[1]}}` + "\n" + `{"http":null}`,
			want: `http:string|http.ms:int|http.tags:string / {"ms":5}|5|∅ / {"ms":7,"tags":[1]}|7|[1] / ∅|∅|∅`},
		{name: "null for an inner object", content: `{"a":{"b":null}}` + "\n" + `{"a":{"b":{"c":1}}}`, want: `a:string|a.b.c:int / {"b":null}|∅ / {"b":{"c":1}}|1`},
		{name: "text or an object", content: `{"a":"x"}` + "\n" + `{"a":{"b":1}}`, want: `a:string|a.b:int / x|∅ / {"b":1}|1`},
		{name: "a number or an inner object", content: `{"a":{"b":{"c":1}}}` + "\n" + `{"a":{"b":2}}`,
			want: `a:string|a.b:string / {"b":{"c":1}}|{"c":1} / {"b":2}|2`, note: `"a.b" holds both objects and other values`},
		{name: "a type for a field", content: two, options: Options{Types: types{"A.b.c": column.Float}}, want: `a:string|a.b.c:float|a.d:int / {"b":{"c":1},"d":2}|1.0|2`},
		{name: "an object kept as text", content: two, options: Options{Types: types{"a.b": column.String}}, want: `a:string|a.b:string|a.d:int / {"b":{"c":1},"d":2}|{"c":1}|2`},
		{name: "the table holds it as text", content: two, options: Options{Prior: stringFields("a")}, want: `a:string / {"b":{"c":1},"d":2}`},
		{name: "the table has its fields", content: two, options: Options{Prior: stringFields("a", "a.d")}, want: `a:string|a.b.c:int|a.d:string / {"b":{"c":1},"d":2}|1|2`},
		{name: "a key with a dot", content: `{"a.b":1,"a":{"b":2}}`, want: `a.b:int|a:string|a.b_1:int / 1|{"b":2}|2`, note: `called "a.b_1"`},
		{name: "a key twice", content: `{"a":{"b":1,"b":2}}`, fails: `the key "a.b" appears twice`},
	}
	for i := range examples {
		examples[i].file = "t.jsonl"
	}
	check(t, examples)
}

func TestAMapStaysText(t *testing.T) {
	const rows = 2 * textfile.MaxColumns
	var lines strings.Builder
	for i := range rows {
		fmt.Fprintf(&lines, `{"p":{"users":{"u%d":{"n":1}},"ms":%d}}`+"\n", i, i)
	}
	early := strings.Repeat(`{"p":{"ms":0}}`+"\n", sampleBytes/10)
	for _, c := range []struct {
		content, want string
		options       Options
	}{
		{lines.String(), "p:string", Options{}},
		{early + lines.String(), "p:string", Options{}},
		{lines.String(), "p:string|p.ms:int", Options{Types: types{"p.ms": column.Int}}},
		{lines.String(), "p:string|p.ms:int", Options{Prior: append(stringFields("p"), column.Field{Name: "p.ms", Type: column.Int})}},
	} {
		got, err := read(t, c.options, write(t, t.TempDir(), "t.jsonl", c.content))
		must(t, err)
		last := strings.Split(got.row(got.rows()-1), "|")
		if got.schema() != c.want || !got.hasNote(`"p" has more than 500 fields`) || !strings.Contains(last[0], "u8191") || len(last) > 1 && last[1] != "8191" {
			t.Errorf("got %.200s, ending in %.200q, with the notes %q; want %s", got.schema(), last, got.notes, c.want)
		}
	}
}

func TestJSONFieldsAgainstDuckDB(t *testing.T) {
	for _, options := range []string{"FORMAT json", "FORMAT json, ARRAY true"} {
		path := t.TempDir() + "/t.json"
		// The field "late" has no value until past the sample.
		duck(t, fmt.Sprintf(`COPY (SELECT i, CASE WHEN i %% 5 > 0 THEN {'ms': i / 4, 'tags': ['é', 'x' || i], 'to': {'day': DATE '2024-01-01' + i::INT, 'ok': i %% 2 = 0},
			'late': CASE WHEN i > 3990 THEN i END} END AS http FROM range(4000) AS r(i)) TO '%s' (%s)`, path, options))
		got, err := read(t, Options{}, path)
		must(t, err)
		// DuckDB has no column for the object as text.
		got.fields, got.columns = append(got.fields[:1], got.fields[2:]...), append(got.columns[:1], got.columns[2:]...)
		got.compare(t, "'"+path+"'")
	}
}
