package source

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/column"
)

// values makes an example of a column v with the given values, between | signs,
// and what they are read as.
func values(written string, as column.Type, want string) example {
	e := example{name: written, content: "v,k\n", want: fmt.Sprintf("v:%s|k:string", as)}
	for value := range strings.SplitSeq(written, "|") {
		e.content += `"` + value + "\",k\n"
	}
	for value := range strings.SplitSeq(want, "|") {
		e.want += " / " + value + "|k"
	}
	return e
}

func text(written string) example { return values(written, column.String, written) }

func refused(written, message string) example {
	e := text(written)
	e.fails = message
	return e
}

func (e example) noting(note string) example { e.note = note; return e }

func (e example) as(t column.Type) example { e.options.Types = types{" V": t}; return e }

func (e example) dated(format string) example { e.options.DateFormat = format; return e }

func (e example) withSemicolons() example {
	e.content = strings.ReplaceAll(e.content, ",k\n", ";k\n")
	return e
}

func TestNumbersAndNulls(t *testing.T) {
	check(t, []example{
		values(`1|NA|NULL|\N|| -2 |+3`, column.Int, "1|∅|∅|∅|∅|-2|3"),
		values(`1|.5|1E3|n/a|NaN|-inf|−2`, column.Float, "1.0|0.5|1000.0|∅|nan|-inf|-2.0"),
		values(`2024-01-31|NA|NULL|\N`, column.Date, "2024-01-31|∅|∅|∅"),
		values("TRUE|false|NA", column.Bool, "true|false|∅"),
		values("9223372036854775807|-9223372036854775808", column.Int, "9223372036854775807|-9223372036854775808"),
		values("1,234|12,34,567", column.Int, "1234|1234567"),
		values("1,234", column.Int, "1234").noting("thousands separator"),
		values("1.234", column.Float, "1.234"),
		values("1,5", column.Float, "1.5").noting("comma for decimals"),
		values("1,234", column.Float, "1.234").withSemicolons(),
		values("1.234|1.234.567", column.Int, "1234|1234567").withSemicolons(),
		refused("1.234", "--type v=float for decimals, or --type v=int for thousands").withSemicolons(),
		values("1.234", column.Float, "1.234").withSemicolons().as(column.Float),
		values("1.234", column.Int, "1234").withSemicolons().as(column.Int),
		text(`NA|US|NULL|\N`),
		text("yes|no"),
		values("t|f|NA", column.Bool, "true|false|∅"),
		text("f|m"),
		text("192.168.100.200|10.100.100.100").noting("--type"),
		values("192.168.100.200|1.234.567.890", column.Int, "192168100200|1234567890").withSemicolons(),
		values("f|f", column.Bool, "false|false").noting("if it is a letter, give --type v=string"),
		values("1.1|1.10|2.0", column.Float, "1.1|1.1|2.0").noting("if these are versions, give --type v=string"),
		values("1.1|1.10|1.05", column.Float, "1.1|1.1|1.05"),
		text("12 kg|1.5kg|7 %").noting(`its numbers have a unit, such as "12 kg"`),
		text("12 Main Street|Oslo"),
		text("1.2.10|1.3.0"),
		text("00501|10001").noting(`because of "00501"`),
		text("+4915112345678").noting("--type"),
		text("12345678901234567891").noting("--type"),
		text("9007199254740993|0.5").noting("--type"),
		text("1,5|2.5").noting("line 3"),
		text("1|2|#DIV/0!").noting(`because of "#DIV/0!"`),
		text("$5|(7)").noting("--type"),
	})
}

func TestForcedTypes(t *testing.T) {
	check(t, []example{
		values("00501|7.0|NA", column.Int, "501|7|∅").as(column.Int),
		values("$1,234.50|(7)|8-|１２", column.Float, "1234.5|-7.0|-8.0|12.0").as(column.Float),
		values("yes|N|1", column.Bool, "true|false|true").as(column.Bool),
		values("2024-01-31", column.Timestamp, "2024-01-31 00:00:00").as(column.Timestamp),
		values("2024-01-31 00:00:00", column.Date, "2024-01-31").as(column.Date),
		values("0.1|$1,234.50|(7)|NA|1e2", column.Decimal(2), "0.10|1234.50|-7.00|∅|100.00").as(column.Decimal(2)),
		values("1.234,5|90071992547409,93", column.Decimal(2), "1234.50|90071992547409.93").withSemicolons().as(column.Decimal(2)),
		values("1.005|-1.005", column.Decimal(2), "1.01|-1.01").as(column.Decimal(2)).noting(`"v" has more digits than decimal(18,2) keeps`),
		refused("1|1e17", "line 3").as(column.Decimal(2)),
		text("1|NA|1.50").as(column.String),
		refused("1|2.5", `line 3: column "v" is given the type int, but holds "2.5"`).as(column.Int),
		refused("9223372036854775808", "line 2").as(column.Int),
		refused("2024-01-31 08:00", "line 2").as(column.Date),
		refused("1|\x1b[2J", `holds "\x1b[2J"`).as(column.Int),
	})
	_, err := read(t, Options{Types: types{"prize": column.Int}}, write(t, t.TempDir(), "t.csv", cleanCSV))
	wantError(t, err, `--type names the column "prize"`, `"price"`)
}

func TestDates(t *testing.T) {
	same := func(written string, as column.Type, want string) example {
		return values(written, as, want+strings.Repeat("|"+want, strings.Count(written, "|")))
	}
	check(t, []example{
		same("2024-01-31|2024/1/31|2024.01.31|31 Jan 2024|31-JAN-24|January 31, 2024|Wed, 31st January 2024", column.Date, "2024-01-31"),
		same("2024-01-31 08:15|2024-01-31T08:15:00Z|2024-01-31 08:15:00.000 UTC|2024-01-31T13:45:00+05:30|2024-01-30 23:15:00-09|"+
			"1/31/2024 8:15 AM|Wed, 31 Jan 2024 08:15:00 GMT|31/Jan/2024:09:15:00 +0100", column.Timestamp, "2024-01-31 08:15:00"),
		values("2024-01-31|2024-01-31 12:00 am|2024-01-31 12:00 PM", column.Timestamp, "2024-01-31 00:00:00|2024-01-31 00:00:00|2024-01-31 12:00:00"),
		values("1969-12-31 23:59:59.123456789", column.Timestamp, "1969-12-31 23:59:59.123456").noting("nanoseconds"),
		values("01.02.2024|13.02.2024", column.Date, "2024-02-01|2024-02-13"),
		values("01/02/2024|02/13/2024", column.Date, "2024-01-02|2024-02-13"),
		values("24/01/31", column.Date, "2031-01-24").noting("--date-format %y/%m/%d"),
		values("24/01/31", column.Date, "2024-01-31").dated("%y/%m/%d"),
		refused("01/01/2024|01/02/2024", `line 3: column "v" holds "01/02/2024", and no value shows whether the day or the month comes first; give --date-format`),
		same("01/02/2024|1.2.2024|2024-02-01", column.Date, "2024-02-01").dated("%d/%m/%Y"),
		same("01/02/2024", column.Date, "2024-01-02").dated("mdy"),
		same("01/02/2024 08:15", column.Timestamp, "2024-02-01 08:15:00").dated("DD/MM/YYYY"),
		same("20240131", column.Date, "2024-01-31").dated("%Y%m%d"),
		same("20240131T091500+01", column.Timestamp, "2024-01-31 08:15:00").dated("%Y%m%dT%H%M%S%z"),
		refused("02/13/2024", "does not fit --date-format").dated("dmy"),
		text("13/02/2024|02/13/2024").noting("line 3"),
		text("2024-02-29|2023-02-29").noting(`because of "2023-02-29"`),
		text("2024-01-31 08:15 CST").noting("its times name a zone"),
		text("2024-01-31T08:15:00+01:00[Europe/Rome]|Wed Jan 31 08:15:00 CET 2024").noting("its times name a zone"),
		values("13/02/68|13/02/85", column.Date, "2068-02-13|1985-02-13").noting("years of two digits that are read as in the future"),
		values("13 Feb 85|13 Feb 24", column.Date, "1985-02-13|2024-02-13"),
		{name: "another column shows the order", content: "a,b\n01/02/2024,13/02/2024\n", want: "a:date|b:date / 2024-02-01|2024-02-13"},
	})
}

func TestPrintedValuesComeBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var content strings.Builder
	content.WriteString("i,f,short,t\n")
	var want [][4]column.Value
	for range 5000 {
		n, x := int64(random.Uint64())>>random.IntN(64), random.NormFloat64()*math.Pow10(random.IntN(60)-30)
		short := strconv.FormatFloat(random.NormFloat64()*1e6, 'f', random.IntN(10), 64)
		rounded, err := strconv.ParseFloat(short, 64)
		must(t, err)
		at := time.UnixMicro(random.Int64N(2e17) - 5e16).In(time.FixedZone("", 900*(random.IntN(96)-48)))
		fmt.Fprintf(&content, "%d,%v,%s,%s\n", n, x, short, at.Format(time.RFC3339Nano))
		want = append(want, [4]column.Value{{Type: column.Int, Int: n}, {Type: column.Float, Float: x}, {Type: column.Float, Float: rounded}, {Type: column.Timestamp, Int: at.UnixMicro()}})
	}
	got, err := read(t, Options{}, write(t, t.TempDir(), "t.csv", content.String()))
	must(t, err)
	for row := range want {
		for col, value := range want[row] {
			if got.columns[col].Value(row) != value {
				t.Fatalf("got %s, want %v", got.row(row), want[row])
			}
		}
	}
}

func TestLateValues(t *testing.T) {
	const early = 2 * sampleBytes / 64
	padding := strings.Repeat("p", 64)
	for _, c := range []struct {
		first, last string
		as          column.Type
		want        [2]string
		widens      bool
	}{
		{"1", "2.5", column.Float, [2]string{"1.0", "2.5"}, true},
		{"1.50", "word", column.String, [2]string{"1.50", "word"}, true},
		{"1", "007", column.String, [2]string{"1", "007"}, true},
		{"1", "NA", column.Int, [2]string{"1", "NULL"}, false},
		{"", "7", column.Int, [2]string{"NULL", "7"}, true},
		{"NA", "US", column.String, [2]string{"NA", "US"}, true},
		{"true", "2", column.String, [2]string{"true", "2"}, true},
		{"9007199254740993", "0.5", column.String, [2]string{"9007199254740993", "0.5"}, true},
		{"1,234", "1,5", column.Float, [2]string{"1.234", "1.5"}, true},
		{"2024-01-31", "2024-01-31 08:00", column.Timestamp, [2]string{"2024-01-31 00:00:00", "2024-01-31 08:00:00"}, true},
		{"01/02/2024", "13/02/2024", column.Date, [2]string{"2024-02-01", "2024-02-13"}, false},
	} {
		t.Run(c.first+" then "+c.last, func(t *testing.T) {
			line := func(value string) string { return `"` + value + `",` + padding + "\n" }
			got, err := read(t, Options{Stdin: strings.NewReader("v,p\n" + strings.Repeat(line(c.first), early) + line(c.last))}, "-")
			must(t, err)
			v := got.columns[0]
			if ends := [2]string{v.Value(0).String(), v.Value(v.Len() - 1).String()}; v.Type != c.as || ends != c.want || v.Len() != early+1 || got.widened != c.widens {
				t.Errorf("got %d rows of %s, ending in %q; widened: %v", v.Len(), v.Type, ends, got.widened)
			}
		})
	}
	t.Run("a key", func(t *testing.T) {
		got, err := read(t, Options{}, write(t, t.TempDir(), "t.jsonl", strings.Repeat(`{"p":"`+padding+"\"}\n", early)+`{"v":1}`))
		must(t, err)
		if got.schema() != "p:string|v:int" || got.row(0) != padding+"|∅" || got.row(early) != "∅|1" {
			t.Errorf("got %s, ending in %s", got.schema(), got.row(got.rows()-1))
		}
	})
}

func TestValueInRowFiveMillion(t *testing.T) {
	path := write(t, t.TempDir(), "t.csv", "v\n"+strings.Repeat("1\n", 4_999_999)+"0.5\n")
	in, err := open(t, Options{}, path)
	must(t, err)
	sum := 0.0
	add := func(columns []*column.Vector) error {
		for _, x := range columns[0].Floats {
			sum += x
		}
		return nil
	}
	wantError(t, in.Read(t.Context(), add), ErrWidened.Error())
	if must(t, in.Read(t.Context(), add)); sum != 4_999_999.5 {
		t.Errorf("%v adds up to %v", in.Fields(), sum)
	}
	in, err = open(t, Options{Types: types{"v": column.Int}}, path)
	must(t, err)
	wantError(t, in.Read(t.Context(), add), "line 5000001:", `"0.5"`)
}

func TestRejectsAreWrittenOnceInOrderByAnyWorkers(t *testing.T) {
	// The last row widens n, so the bad rows are met in three passes.
	const good = sampleBytes / 2
	path := write(t, t.TempDir(), "t.csv", "id,n\nx,1\n2\n"+strings.Repeat("3,4\n", good)+"5,6,7\n8,0.5\n")
	for _, workers := range []int{1, 5} {
		var rejects strings.Builder
		in, err := open(t, Options{Types: types{"id": column.Int}, SkipBadRows: 3, Rejects: &rejects, Workers: workers}, path)
		must(t, err)
		in.chunkBytes = 1 << 14
		got, err := drain(t, in)
		must(t, err)
		if got.rows() != good+1 || got.rejected != 3 || !got.widened || in.Progress() != 1 {
			t.Errorf("got %d rows and %d rejects, with progress at %v", got.rows(), got.rejected, in.Progress())
		}
		var records []string
		for line := range strings.Lines(rejects.String()) {
			var r rejectRecord
			must(t, json.Unmarshal([]byte(line), &r))
			records = append(records, fmt.Sprintf("%d %s %v", r.Line, r.Row, r.File == path && r.Cause != ""))
		}
		if want := fmt.Sprintf("[2 x,1 true 3 2 true %d 5,6,7 true]", good+4); fmt.Sprint(records) != want {
			t.Errorf("got the rejects %v, want %s", records, want)
		}
	}
	_, err := read(t, Options{Types: types{"id": column.Int}, SkipBadRows: 2}, path)
	wantError(t, err, fmt.Sprintf("line %d:", good+4), "more bad rows than --skip-bad-rows 2")
}

func TestOptionsAreChecked(t *testing.T) {
	path := write(t, t.TempDir(), "t.csv", cleanCSV)
	for want, o := range map[string]Options{
		"--input-format":    {Format: "xlsx"},
		"--delimiter":       {Delimiter: "::"},
		"--header":          {Header: "0"},
		"--quote":           {Quote: ","},
		"--escape":          {Escape: "xy"},
		"--decimal-mark":    {DecimalMark: "x"},
		"--encoding":        {Encoding: "klingon"},
		"needs a day":       {DateFormat: "%Y-%m"},
		"unknown directive": {DateFormat: "%Y-%j"},
		"--skip-bad-rows":   {SkipBadRows: -1},
		"two types":         {Types: types{"n": column.Int, "N": column.Float}},
	} {
		_, err := open(t, o, path)
		wantError(t, err, want)
	}
}

func TestAFileHasOneDecimalMark(t *testing.T) {
	const amounts = "k,n,x\nA,1.250,\"2,5\"\nB,3.500,\"10,75\"\nC,980,\"3,1\"\n"
	check(t, []example{
		{name: "another column shows it", content: amounts, want: "k:string|n:int|x:float / A|1250|2.5 / B|3500|10.75 / C|980|3.1", note: "thousands separator"},
		{name: "an address does not", content: "ip,n\n192.168.100.200,1.250\n", want: "ip:string|n:float / 192.168.100.200|1.25", note: `"ip" is text`},
		{name: "both are shown", content: "a,b,n\n0.5,\"2,5\",1.250\n", fails: "--decimal-mark point or --decimal-mark comma"},
		{name: "a given comma", content: "n,k\n1.250,x\n", options: Options{DecimalMark: ","}, want: "n:int|k:string / 1250|x"},
		{name: "a given point", content: "n;x\n1.250;2,5\n", options: Options{DecimalMark: "point"}, want: "n:float|x:string / 1.25|2,5", note: `"x" is text`},
	})
}

func TestAnAppendRemembersConventions(t *testing.T) {
	first, err := open(t, Options{}, write(t, t.TempDir(), "t.csv", "x,day\n\"2,5\",13/02/2024\n"))
	must(t, err)
	appending := Options{Prior: first.Fields(), Learned: first.Learned()}
	check(t, []example{
		{name: "it shows none", content: "x,day\n1.250,01/02/2024\n", options: appending, want: "x:float|day:date / 1250.0|2024-02-01", note: "thousands"},
		{name: "it shows its own", content: "x,day\n1.25,02/13/2024\n", options: appending, want: "x:float|day:date / 1.25|2024-02-13"},
		{name: "another kind of file", content: "x|day\n1|01/02/2024\n", options: appending, fails: "--date-format"},
	})
}
