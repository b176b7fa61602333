package source

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/builder/internal/source/textfile"
)

const (
	cleanCSV   = "city,day,n,price\nZürich,2024-01-31,1,1234.5\nOslo,2024-02-01,2,0.25\n"
	cleanTable = "city:string|day:date|n:int|price:float / Zürich|2024-01-31|1|1234.5 / Oslo|2024-02-01|2|0.25"
)

func respelled(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(cleanCSV) }

func encoded(t *testing.T, e encoding.Encoding, text string) string {
	text, err := e.NewEncoder().String(text)
	must(t, err)
	return text
}

func gzipped(t testing.TB, text string) string {
	var packed strings.Builder
	w := gzip.NewWriter(&packed)
	_, err := io.WriteString(w, text)
	must(t, err)
	must(t, w.Close())
	return packed.String()
}

func zstdPacked(t *testing.T, text string) string {
	w, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	must(t, err)
	return string(w.EncodeAll([]byte(text), nil))
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const title = "title row"
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		return encoded(t, unicode.UTF16(order, mark), respelled(",", "\t", "\n", "\r\n"))
	}
	header, rows, _ := strings.Cut(cleanCSV, "\n")
	examples := []example{
		{name: "clean", content: cleanCSV},
		{name: "tabs", file: "t.tsv", content: respelled(",", "\t")},
		{name: "tabs in a csv", content: respelled(",", "\t")},
		{name: "pipes", file: "t.txt", content: respelled(",", "|")},
		{name: "semicolons", content: respelled(",", ";")},
		{name: "decimal commas", content: respelled(",", ";", ".", ",")},
		{name: "thousands points", content: respelled(",", ";", "1234.5", "1.234,5", ".", ",")},
		{name: "thousands commas", content: respelled("1234.5", `"1,234.5"`)},
		{name: "thousands spaces", content: respelled("1234.5", "1\u202f234.5")},
		{name: "a given delimiter", content: respelled(",", "^"), options: Options{Delimiter: "^"}},
		{name: "sep line", content: "sep=^\n" + respelled(",", "^")},
		{name: "CRLF", content: respelled("\n", "\r\n")},
		{name: "CR", content: respelled("\n", "\r")},
		{name: "mixed line ends", content: header + "\r\n" + rows},
		{name: "no last line end", content: strings.TrimSpace(cleanCSV)},
		{name: "byte-order mark", content: "\ufeff" + respelled("city", `"city"`)},
		{name: "UTF-16LE", content: utf16(unicode.LittleEndian, unicode.UseBOM)},
		{name: "UTF-16BE", content: utf16(unicode.BigEndian, unicode.UseBOM)},
		{name: "UTF-16 by option", content: utf16(unicode.LittleEndian, unicode.IgnoreBOM), options: Options{Encoding: "utf-16le"}},
		{name: "Windows-1252", content: encoded(t, charmap.Windows1252, cleanCSV), options: Options{Encoding: "windows-1252"}},
		{name: "blank lines", content: "\n" + respelled("\n", "\n\n  \n")},
		{name: "blank rows", content: cleanCSV + ",,,\n,,,\n", note: "skipped 2 rows with every field empty"},
		{name: "title", content: "Sales\n" + cleanCSV, note: title},
		{name: "title from a sheet", content: "Sales,,,\n,,,\nExported,2024-03-01,,\n" + cleanCSV, note: "2 title rows"},
		{name: "title with commas", content: "Sales in Bern, Oslo, Rome, Graz, Ulm\n" + cleanCSV, note: title},
		{name: "title as wide as the table", content: "Sales, north, all shops, 2024\n" + cleanCSV, note: title},
		{name: "title with quotes", content: "\"Q1\" sales\n" + cleanCSV, note: title},
		{name: "comments", content: "# made by x, y\n# today\n" + cleanCSV, note: title},
		{name: "a given header line", content: "a,b,c,d\n\n" + cleanCSV, options: Options{Header: "3"}},
		{name: "spaces in the header", content: " city ,day\u00a0,  n,price \n" + rows},
		{name: "spaces after delimiters", content: respelled(",", ", ")},
		{name: "all quoted", content: `"` + strings.TrimSuffix(respelled(",", `","`, "\n", "\"\n\""), `"`)},
		{name: "trailing delimiters", content: respelled("\n", ",\n")},
		{name: "an empty first column", content: "," + strings.TrimSuffix(respelled("\n", "\n,"), ",")},
		{name: "files joined", content: respelled("Oslo", "\ufeff"+header+"\nOslo"), note: "repeating the header"},
		{name: "gzip", file: "t.csv.gz", content: gzipped(t, cleanCSV)},
		{name: "gzip members", file: "t.csv.gz", content: gzipped(t, cleanCSV[:30]) + gzipped(t, cleanCSV[30:])},
		{name: "zstd", file: "T.TSV.ZST", content: zstdPacked(t, respelled(",", "\t"))},
		{name: "gzip under any name", file: "export", content: gzipped(t, "\ufeff"+cleanCSV)},
	}
	for i := range examples {
		examples[i].want = cleanTable
	}
	check(t, examples)
}

func TestHeaders(t *testing.T) {
	check(t, []example{
		{name: "only text", content: "a,b\nx,y\n", want: "a:string|b:string / x|y"},
		{name: "no rows", content: "a,b\n", want: "a:string|b:string", note: `no values in "a", "b"`},
		{name: "words and case", content: "Order  ID,\"Unit\nPrice\"\n1,2\n", want: "Order ID:int|Unit Price:int / 1|2"},
		{name: "duplicates", content: "a,A,a_1,a\n1,2,3,4\n", want: "a:int|A_2:int|a_1:int|a_3:int / 1|2|3|4", note: `called "A_2"`},
		{name: "a type for the first duplicate", content: "a,a\n1,x\n", options: Options{Types: types{"a": column.Float}}, want: "a:float|a_1:string / 1.0|x", note: "a_1"},
		{name: "a type for the second", content: "a,a\n1,2\n", options: Options{Types: types{"a_1": column.Float}}, want: "a:int|a_1:float / 1|2.0", note: "a_1"},
		{name: "a data frame's index", content: ",a\n0,x\n1,y\n", want: "column0:int|a:string / 0|x / 1|y"},
		{name: "a row of units", content: "a,b\nkg,\n1,2\n3,4\n", want: "a:string|b:int / kg|∅ / 1|2 / 3|4", note: "--skip-bad-rows 1 then leaves out a row of units"},
		{name: "years", content: "land,2023,2024\nNO,5,6\n", want: "land:string|2023:int|2024:int / NO|5|6"},
		{name: "none", content: "x,10\ny,20\n", want: "column0:string|column1:int / x|10 / y|20", note: "--header 1"},
		{name: "one that looks like data", content: "x,10\ny,20\n", options: Options{Header: "1"}, want: "x:string|10:int / y|20"},
		{name: "data that looks like one", content: "x,y\nu,v\n", options: Options{Header: "none"}, want: "column0:string|column1:string / x|y / u|v"},
		{name: "sparse rows are no title", content: "id,a,b\n1,,\n2,,\n3,4,5\n", want: "id:int|a:int|b:int / 1|∅|∅ / 2|∅|∅ / 3|4|5"},
		{name: "a typed header is no title", content: "a, b\nx,none\ny,1\n", want: "a:string|b:string / x|none / y|1"},
		{name: "one column keeps empty lines", content: "a\n1\n\n2\n\n", want: "a:int / 1 / ∅ / 2"},
		{name: "one column of decimal commas", content: "a\n1,5\n2,25\n", want: "a:float / 1.5 / 2.25"},
	})
}

const (
	strayQuotes = "n\titem\n1\ta\n2\t\"b\n3\tc\n4\td 5\"\n5\te\n"
	backslashes = "a,b\n" + `"say \"hi\", go","C:\dir\\"` + "\n" + `x\,y` + "\n"
)

func TestQuotes(t *testing.T) {
	check(t, []example{
		{name: "doubled", content: "a,b\n\"x,\"\"y\"\"\r\nz\",1\n", want: "a:string|b:int / x,\"y\"\r\nz|1"},
		{name: "inches", content: "a,b\n5\" pipe,1\n6\" pipe,2\n", want: `a:string|b:int / 5" pipe|1 / 6" pipe|2`},
		{name: "a TSV that never quotes", content: "a\tb\n\"Hi\" she said\t1\n\"x\t2\n", want: `a:string|b:int / "Hi" she said|1 / "x|2`},
		{name: "one row or several", file: "t.tsv", content: strayQuotes, fails: `line 3: these 3 lines are one row if their quotes enclose a field, and a row each if the quotes are text; give --quote '"' or --quote none`},
		{name: "one column, one row or several", file: "t.tsv", content: "item\na\n\"b\nc\nd 5\"\ne\n", fails: "--quote none"},
		{name: "no quotes", content: strayQuotes, options: Options{Quote: "none"}, want: `n:int|item:string / 1|a / 2|"b / 3|c / 4|d 5" / 5|e`},
		{name: "quotes for sure", content: strayQuotes, options: Options{Quote: `"`}, want: "n:int|item:string / 1|a / 2|b\n3\tc\n4\td 5 / 5|e"},
		{name: "a sheet's cell of two lines", content: "n\titem\n1\t\"x\ny\"\n", want: "n:int|item:string / 1|x\ny"},
		{name: "another quote", content: "a,b\n'x,''y',\"\n", options: Options{Quote: "'"}, want: `a:string|b:string / x,'y|"`},
		{name: "backslashes", content: backslashes, fails: `--escape '\'`},
		{name: "backslashes as escapes", content: backslashes, options: Options{Escape: `\`}, want: `a:string|b:string / say "hi", go|C:\dir\ / x\|y`},
		{name: "PostgreSQL's text", content: "a\tb\nx\\ty\\\nz\t\\N\n\\\\N\t\"\n", options: Options{Quote: "none", Escape: `\`, Null: `\N`}, want: "a:string|b:string / x\ty\nz|∅ / \\N|\""},
		{name: "a row of NULLs is a row", content: "a,b\n-,\"-\"\n1,x\n", options: Options{Null: "-"}, want: "a:int|b:string / ∅|∅ / 1|x"},
		{name: "a number for NULL", content: "a,b\n-999,-999\n1,0.5\n", options: Options{Null: "-999"}, want: "a:int|b:float / ∅|∅ / 1|0.5"},
		{name: "Hive's text", file: "000000_0", content: "a,b\x01\"x\n\\N\x01y\n", want: `column0:string|column1:string / a,b|"x / ∅|y`, note: "column0"},
		{name: "Hive's text with names", content: "a\x01n\nx\x011\n", want: "a:string|n:int / x|1"},
		{name: "spaces in text are kept", content: "a,b\n x ,1\n", want: "a:string|b:int /  x |1"},
	})
}

func TestBadText(t *testing.T) {
	long := strings.Repeat(cleanCSV, 500)
	check(t, []example{
		{name: "empty", fails: "nothing to read"},
		{name: "short row", content: cleanCSV + "Rome,2024-01-01\n", fails: "line 4: the row has 2 of the header's 4 fields"},
		{name: "long row", content: cleanCSV + "\nRome,2024-01-01,1,2,3\n", fails: "line 5: the row has 5 fields but the header has 4"},
		{name: "lines count inside quotes", content: "a,b\n\"x\ny\",1\nz\n", fails: "line 4:"},
		{name: "text after a quote", content: cleanCSV + "\"Ro\"me,2024-01-01,1,2\n", fails: "line 4: text follows a closing quote"},
		{name: "an open quote cannot be skipped", content: cleanCSV + "\"Rome,,1,2\nUlm,,1,2\n", options: Options{SkipBadRows: 9}, fails: "line 4: a quote opens"},
		{name: "totals", content: cleanCSV + "Total,,3,1234.75\n", fails: "line 4: the last row looks like a total"},
		{name: "totals kept", content: "a,b\nx,1\nTotal,1\n", options: Options{Types: types{"a": column.String}}, want: "a:string|b:int / x|1 / Total|1"},
		{name: "not UTF-8", content: encoded(t, charmap.Windows1252, cleanCSV), fails: "line 2: byte 0xFC is not valid UTF-8; name the file's encoding, as in --encoding"},
		{name: "not UTF-8 after a mark", content: "\ufeffa,b\n\xfc,1\n", fails: "--encoding"},
		{name: "a header not in UTF-8", content: "gr\xf6\xdfe,b\n1,2\n", fails: "line 1: byte 0xF6"},
		{name: "UTF-16 without a mark", content: "a\x00,\x00b\x00\n\x00", fails: "--encoding utf-16le"},
		{name: "a workbook", file: "t.xlsx", content: "PK\x03\x04\x14\x00\x06\x00", fails: "save a workbook as CSV"},
		{name: "gzip cut short", content: gzipped(t, long)[:100], fails: "gzip data is damaged or cut short"},
		{name: "zstd cut short", content: zstdPacked(t, long)[:60], fails: "zstd data is damaged or cut short"},
	})
}

func TestJSONLines(t *testing.T) {
	examples := []example{
		{name: "types", content: `{"i":1,"f":1,"b":true,"s":"é\n","d":"2024-01-31","t":"2024-01-31T08:00:00+01:00"}` + "\n" + `{"t":null,"f":2.5e0,"s":""}`,
			want: "i:int|f:float|b:bool|s:string|d:date|t:timestamp / 1|1.0|true|é\n|2024-01-31|2024-01-31 07:00:00 / ∅|2.5|∅||∅|∅"},
		{name: "as Windows saves it", file: "log", content: "\ufeff{\"a\":1}\r\n\r\n{\"b\":2}\r\n", want: "a:int|b:int / 1|∅ / ∅|2"},
		{name: "lists are text", content: `{"a":[1, " x\"", {"b": NaN}]}`, want: `a:string / [1," x\"",{"b":NaN}]`},
		{name: "text after the object", content: "{\"a\":1}\n{\"a\":2} x", fails: "line 2: not valid JSON"},
		{name: "a line with a prefix", content: "{\"a\":1}\nINFO {\"a\":2}\n", options: Options{SkipBadRows: 1}, want: "a:int / 1"},
		{name: "a first line cut short", content: "{\"a\":\n{\"a\":2}\n{\"a\":3}\n", options: Options{SkipBadRows: 1}, want: "a:int / 2 / 3"},
		{name: "digits in a string", content: `{"a":"12"}`, want: "a:string / 12", note: "--type"},
		{name: "digits forced", content: `{"a":"12"}`, options: Options{Types: types{"a": column.Int}}, want: "a:int / 12"},
		{name: "Python's floats", content: `{"a":NaN,"b":-Infinity,"c":"NaN"}`, want: "a:float|b:float|c:string / nan|-inf|NaN", note: `"c" is text`},
		{name: "a bad line leaves no column", content: "{\"a\":1}\n{\"b\":1,\"b\":2}\n{\"a\":3}", options: Options{SkipBadRows: 1}, want: "a:int / 1 / 3"},
		{name: "cut short", content: "{\"a\":1}\n{\"a\":", fails: "line 2: not valid JSON"},
		{name: "a malformed number", content: `{"a":1.2.3}`, fails: "line 1: not valid JSON"},
		{name: "a key twice", content: `{"a":1,"a":2}`, fails: `the key "a" appears twice`},
		{name: "no object", content: "{\"a\":1}\n7", fails: "line 2: a JSON number is not a row"},
		{name: "an array", file: "t.json", content: "[\n{\"a\":1},\n{\"a\":2}\n]\n", want: "a:int / 1 / 2"},
		{name: "an array on one line", file: "export", content: `[{"a":"]}"},{"a":"\\"}]`, want: `a:string / ]} / \`},
		{name: "indented objects", content: "{\r\n  \"a\": [\r\n 1\r\n ]\r\n}\r\n{\r\n  \"a\": []\r\n}", want: "a:string / [1] / []"},
		{name: "objects end to end", content: `{"a":1}{"a":2}`, want: "a:int / 1 / 2"},
		{name: "an array cut short", content: "[\n{\"a\":1},\n{\"a\":2}", options: Options{SkipBadRows: 9}, fails: "no closing ]"},
		{name: "a broken object in an array", content: "[\n{\"a\":1},\n{\"a:2},\n{\"a\":3}]", options: Options{SkipBadRows: 9}, fails: "line 3: not valid JSON"},
		{name: "a number in an array", content: "[{\"a\":1},\n7]", fails: "line 2: a JSON number is not a row"},
		{name: "too deep", content: `{"a":` + strings.Repeat("[", 400) + strings.Repeat("]", 400) + "}", fails: "nested deeper than the limit"},
	}
	for i := range examples {
		if examples[i].file == "" {
			examples[i].file = "t.jsonl"
		}
	}
	check(t, examples)
}

func TestLimits(t *testing.T) {
	wide := func(n int, format, separator string) string {
		fields := make([]string, n)
		for i := range fields {
			fields[i] = fmt.Sprintf(format, i)
		}
		return strings.Join(fields, separator)
	}
	filler := strings.Repeat("x,1\n", 30)
	longest := strings.Repeat("x", textfile.MaxFieldBytes)
	check(t, []example{
		{name: "columns", content: wide(textfile.MaxColumns+1, "c%d", ","), fails: "more columns than the limit of 4096"},
		{name: "keys", file: "t.jsonl", content: wide(textfile.MaxColumns+1, `{"c%d":1}`, "\n"), fails: "more columns than the limit of 4096"},
		{name: "field", content: "a,b\n" + filler + longest + "x,1\n", fails: "line 32: a field is longer than the limit of 16 MiB"},
		{name: "row", content: gzipped(t, "a,b\n"+filler+`"`) + strings.Repeat(gzipped(t, longest[:1<<20]), 10_000), fails: "line 32: the row is longer than the limit of 64 MiB"},
	})
	got, err := read(t, Options{}, write(t, t.TempDir(), "t.csv", wide(textfile.MaxColumns, "c%d", ",")+"\n"+longest+wide(textfile.MaxColumns, "%.0d", ",")))
	must(t, err)
	if len(got.fields) != textfile.MaxColumns || got.columns[0].Value(0).Text != longest {
		t.Error("a file at the limits was misread")
	}
}

func TestQuotedTextAcrossChunksAndWorkers(t *testing.T) {
	pieces := []string{"x", "é", ",", ";", "\t", `"`, `""`, "\n", "\n\n", " ", "long enough for a word"}
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 1))
		var content bytes.Buffer
		w := csv.NewWriter(&content)
		w.Comma = []rune(",;\t|")[seed%4]
		must(t, w.Write([]string{"a", "n", "b"}))
		want, lines := []string{"a:string|n:int|b:string"}, ""
		for row := range 60 {
			text := func() (s string) {
				for range random.IntN(6) {
					s += pieces[random.IntN(len(pieces))]
				}
				return s + "z" + pieces[random.IntN(len(pieces))]
			}
			record := []string{text(), fmt.Sprint(row), text()}
			must(t, w.Write(record))
			line, err := json.Marshal(map[string]string{"a": record[0], "b": record[2]})
			must(t, err)
			lines += strings.Replace(string(line), `,"b":`, `,"n":`+record[1]+`,"b":`, 1) + "\n"
			want = append(want, strings.Join(record, "|"))
		}
		w.Flush()
		for name, text := range map[string]string{"t.csv": content.String(), "t.jsonl": lines, "t.json": "[" + strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\n,") + "]"} {
			in, err := open(t, Options{Workers: 1 + random.IntN(8)}, write(t, t.TempDir(), name, text))
			must(t, err)
			in.chunkBytes = 1 + random.IntN(100)
			got, err := drain(t, in)
			must(t, err)
			if got.String() != strings.Join(want, " / ") {
				t.Fatalf("seed %d, %s in chunks of %d:\n got %q\nwant %q", seed, name, in.chunkBytes, got, strings.Join(want, " / "))
			}
		}
	}
}

// FuzzText holds that any bytes give a table or an error, the same however they are cut.
func FuzzText(f *testing.F) {
	for _, seed := range []string{cleanCSV, "t\n\na;b\r\n\"1\n\"\"\";2,5\r\n;\r\n", "a\tb\r\"x\t1\r", "sep=|\na\n\n1\n\n", "{\"a\":1}\n{\"b\":NaN}\n", "[{\"a\":{\"b\":1}},\n{\"a\":2}]"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, content string, size uint8) {
		outcome := func(chunkBytes int) string {
			in, err := open(t, Options{Stdin: strings.NewReader(content), SkipBadRows: 2}, "-")
			if err != nil {
				return err.Error()
			}
			in.chunkBytes = chunkBytes
			got, err := drain(t, in)
			if err != nil {
				return err.Error()
			}
			return fmt.Sprint(got, got.notes, got.rejected)
		}
		if whole, cut := outcome(len(content)+1), outcome(int(size)+1); whole != cut {
			t.Errorf("whole: %q\n  cut: %q", whole, cut)
		}
	})
}
