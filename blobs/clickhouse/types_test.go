package clickhouse_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

const awkward = "a'b`c\\d\"e\x00\n\x1b é日本\xff {x:Int} $1 ? --"

func TestEveryTypeIsReadUnderEveryWrapper(t *testing.T) {
	db := clickhousetest.Open(t)
	for _, c := range []struct {
		typeName, value string
		as              column.Type
		want            string
	}{
		{"Bool", "true", 0, "true"},
		{"Int8", "-128", 0, "-128"}, {"Int16", "-32768", 0, "-32768"}, {"Int32", "-2147483648", 0, "-2147483648"},
		{"Int64", "-9223372036854775808", 0, "-9223372036854775808"},
		{"UInt8", "255", 0, "255"}, {"UInt16", "65535", 0, "65535"}, {"UInt32", "4294967295", 0, "4294967295"},
		{"UInt64", "9223372036854775807", 0, "9223372036854775807"},
		{"UInt64", "9223372036854775808", 0, "error"}, {"Int128", "'-9223372036854775809'", 0, "error"},
		{"UInt64", "18446744073709551615", column.String, "18446744073709551615"},
		{"UInt64", "18446744073709551615", column.Float, "1.8446744073709552e+19"},
		{"Int256", "-5", 0, "-5"}, {"UInt128", "5", 0, "5"},
		{"Float32", "1.5", 0, "1.5"}, {"Float64", "nan", 0, "nan"}, {"Float64", "-inf", 0, "-inf"},
		{"Float64", "1.5", column.Int, "error"}, {"Float64", "1e15", column.Int, "1000000000000000"},
		{"Decimal(9, 2)", "'-1234567.89'", 0, "-1234567.89"}, {"Decimal(9, 2)", "'1.5'", column.Int, "error"},
		{"Decimal(18, 2)", "'9999999999999999.99'", 0, "9999999999999999.99"}, {"Decimal(9, 2)", "'0.1'", column.Float, "0.1"},
		{"Decimal(38, 2)", "'-92233720368547758.07'", 0, "-92233720368547758.07"}, {"Decimal(38, 2)", "'92233720368547758.08'", 0, "error"},
		{"Decimal(76, 18)", "'1.5'", 0, "1.500000000000000000"}, {"Decimal(9, 3)", "'-0.125'", column.Decimal(2), "-0.13"},
		{"Float64", "1.005", column.Decimal(2), "1.01"}, {"Float64", "nan", column.Decimal(2), "error"}, {"Int8", "7", column.Decimal(1), "7.0"},
		{"Float32", "0.05", 0, "0.05"}, {"Float32", "-inf", 0, "-inf"}, {"Float32", "nan", 0, "nan"}, {"Float32", "3.4e38", 0, "3.4e+38"},
		{"IPv4", "'10.0.0.1'", 0, "10.0.0.1"}, {"IPv6", "'2001:db8::1'", 0, "2001:db8::1"},
		{"Decimal(18, 0)", "'999999999999999999'", 0, "999999999999999999"}, {"Decimal(38, 0)", "'99999999999999999999'", 0, "error"},
		{"Decimal(38, 20)", "'0.3'", 0, "0.3"}, {"Decimal(38, 20)", "'1.00000000000000000001'", column.String, "1.00000000000000000001"},
		{"String", clickhouse.QuoteText(awkward), 0, awkward}, {"FixedString(5)", "'ab'", 0, "ab"},
		{"Enum8('it''s (x)' = -1, 'b' = 2)", "-1", 0, "it's (x)"}, {"Enum16('a' = 1000)", "1000", 0, "a"},
		{"UUID", "'61f0c404-5cb3-11e7-907b-a6006ad3dba0'", 0, "61f0c404-5cb3-11e7-907b-a6006ad3dba0"},
		{"Date32", "'1960-05-06'", column.Timestamp, "1960-05-06 00:00:00"},
		{"Date", "'2149-06-06'", 0, "2149-06-06"}, {"Date32", "'1900-01-01'", 0, "1900-01-01"},
		{"DateTime", "4294967295", 0, "2106-02-07 06:28:15"},
		{"DateTime('Asia/Tokyo')", "'2024-01-01 09:00:00'", 0, "2024-01-01 00:00:00"},
		{"DateTime64(3, 'America/New_York')", "'1950-01-01 00:00:00.123'", 0, "1950-01-01 05:00:00.123"},
		{"DateTime64(9, 'UTC')", "'2024-01-01 00:00:00.123456789'", 0, "2024-01-01 00:00:00.123456"},
	} {
		wrappers := []string{"%s", "Nullable(%s)", "SimpleAggregateFunction(any, Nullable(%s))", "LowCardinality(%s)", "LowCardinality(Nullable(%s))"}
		if strings.HasPrefix(c.typeName, "Enum") || strings.HasPrefix(c.typeName, "Decimal") || strings.HasPrefix(c.typeName, "DateTime64") {
			wrappers = wrappers[:3] // ClickHouse has no LowCardinality of these
		}
		for _, wrapper := range wrappers {
			typeName := fmt.Sprintf(wrapper, c.typeName)
			m, values := clickhouse.Map(awkward, typeName), "CAST("+c.value+" AS "+c.typeName+")"
			if c.as == 0 {
				c.as = m.Type
			}
			if m.Nullable {
				values += ", NULL"
			}
			read, err := m.Select(c.as)
			if err != nil {
				t.Fatal(err)
			}
			got, err := db.QueryAll(t.Context(), fmt.Sprintf("SELECT %s FROM (SELECT CAST(arrayJoin([%s]) AS %s) AS %s) SETTINGS allow_suspicious_low_cardinality_types = 1",
				read, values, typeName, clickhouse.QuoteName(awkward)))
			switch {
			case c.want == "error" && err != nil:
			case err != nil:
				t.Errorf("%s %s: %v", typeName, c.value, err)
			case got[0].Type != c.as || got[0].Value(0).String() != c.want || m.Nullable && !got[0].IsNull(1):
				t.Errorf("%s %s: got %s %s, want %s", typeName, c.value, got[0].Type, got[0].Value(0), c.want)
			}
		}
	}
}

func TestOtherTypesHaveNoMapping(t *testing.T) {
	for _, typeName := range []string{"Array(Int64)", "Map(String, String)", "Tuple(a Int8)", "JSON", "SimpleAggregateFunction(groupArrayArray, Array(Int8))", "AggregateFunction(sum, Int8)"} {
		if m := clickhouse.Map("x", typeName); m.Type != 0 {
			t.Errorf("%s is read as %s", typeName, m.Type)
		}
	}
}

func TestValuesSurviveAsLiteralsInsertsAndTemporaryTables(t *testing.T) {
	db := clickhousetest.Open(t)
	for kind, values := range map[column.Type][]column.Value{
		column.Bool:       {{Int: 1}, {}},
		column.Int:        {{Int: math.MinInt64}, {Int: math.MaxInt64}, {}},
		column.Float:      {{Float: math.NaN()}, {Float: math.Inf(-1)}, {Float: 5e-324}, {Float: math.MaxFloat64}, {Float: 0.1 + 0.7}, {Float: 3}, {Float: math.Copysign(0, -1)}},
		column.Decimal(2): {{Int: math.MaxInt64}, {Int: -1}, {Int: 150}},
		column.String:     {{Text: awkward}, {}, {Text: `\`}},
		column.Date:       {{Int: -719162}, {Int: 2932896}, {Int: -1}},
		column.Timestamp:  {{Int: -62135596800000000}, {Int: 253402300799999999}, {Int: -1}},
	} {
		rows := clickhouse.Rows{
			Name:    kind.String() + awkward,
			Fields:  []column.Field{{Name: awkward, Type: kind}, {Name: "i", Type: column.Int}},
			Columns: []*column.Vector{{Type: kind}, {Type: column.Int}},
		}
		var literals []string
		for i, value := range append(values, column.Value{Null: true}) {
			value.Type = kind
			rows.Columns[0].Append(value)
			rows.Columns[1].Append(column.Value{Int: int64(i)})
			literals = append(literals, clickhouse.Literal(value))
		}
		table, nullable := clickhouse.QuoteName(db.Name, rows.Name), "Nullable("+clickhouse.TypeName(kind)+")"
		db.Run(fmt.Sprintf("CREATE TABLE %s (%s %s, i Int64) ENGINE = MergeTree ORDER BY i", table, clickhouse.QuoteName(awkward), nullable))
		if err := db.Insert(t.Context(), rows); err != nil {
			t.Fatal(err)
		}
		rows.Name = "given"
		read, err := clickhouse.Map(awkward, nullable).Select(kind)
		if err != nil {
			t.Fatal(err)
		}
		for _, query := range []string{
			"SELECT " + read + " FROM " + table + " ORDER BY i",
			"SELECT " + read + " FROM given ORDER BY i",
			"SELECT arrayJoin([" + strings.Join(literals, ", ") + "])",
		} {
			got, err := db.QueryAll(t.Context(), query, rows)
			if err != nil {
				t.Fatalf("%s: %v", query, err)
			}
			for row := range literals {
				if got, want := got[0].Value(row), rows.Columns[0].Value(row); got.Type != kind || got.String() != want.String() {
					t.Errorf("%s: got %s %s, want %s", query, got.Type, got, want)
				}
			}
		}
	}
}

func TestUnsignedResultIsNeverWrapped(t *testing.T) {
	_, err := clickhousetest.Open(t).QueryAll(t.Context(), "SELECT toUInt64(9223372036854775808)")
	if err == nil || !strings.Contains(err.Error(), "9223372036854775808 does not fit") {
		t.Error(err)
	}
}
