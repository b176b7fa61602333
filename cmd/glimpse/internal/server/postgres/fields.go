package postgres

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/pgcatalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

// part says what of a cell a field holds. It is also the suffix of the field's name.
type part string

const (
	valuePart  part = ""
	lowPart    part = "_low"
	highPart   part = "_high"
	statusPart part = "_status"
)

// field is a column as the client sees it.
type field struct {
	name   string
	holder column.Type
	column int // of the result
	part   part
}

// fields names a result's columns. They never depend on its rows: clients ask for them before there are any.
func (q *selection) fields(columns []query.Column, intervals bool) []field {
	fields := make([]field, 0, len(columns))
	for i, name := range q.names(columns) {
		c := columns[i]
		if c.Decimal {
			c.Type = column.Decimal(0) // any scale: each value is sent with its own
		}
		fields = append(fields, field{name, c.Type, i, valuePart})
		if !intervals || !c.Aggregate {
			continue
		}
		ends := c.Type
		if ends.Numeric() {
			ends = column.Float
		}
		fields = append(fields, field{name + string(lowPart), ends, i, lowPart}, field{name + string(highPart), ends, i, highPart},
			field{name + string(statusPart), column.String, i, statusPart})
	}
	return fields
}

// canCarry reports whether another field's values can be sent as this one's. A sum that outgrows 64 bits turns into a float.
func (f field) canCarry(other field) bool {
	return f.part == other.part && (f.holder == other.holder || f.holder.Numeric() && other.holder.Numeric())
}

// names gives columns without an alias PostgreSQL's short names, where no other column is then called the same.
func (q *selection) names(columns []query.Column) []string {
	names, uses := make([]string, len(columns)), map[string]int{}
	for i, c := range columns {
		names[i] = q.shortName(c.Name)
		uses[names[i]]++
	}
	for i, c := range columns {
		if uses[names[i]] > 1 {
			names[i] = c.Name
		}
	}
	return names
}

// shortName calls count(*) by its function, and a cast by what is cast. A table's column may have such a name too, and keeps it.
func (q *selection) shortName(name string) string {
	if !strings.HasSuffix(name, ")") || strings.Contains(q.sql, `"`+name+`"`) {
		return name
	}
	tokens := query.Tokens(name)
	if len(tokens) < 3 || !isSymbol(tokens[1], "(") || closing(tokens, 1) != len(tokens)-1 {
		return name
	}
	function := strings.ToLower(tokens[0].Text)
	switch {
	case !slices.Contains(q.calls, function):
		return name
	case function != "cast":
		return function
	case startsWith(tokens[3:], "as") && tokens[2].Kind == query.WordToken:
		return tokens[2].Text
	case startsWith(tokens[3:], "(") && startsWith(tokens[closing(tokens, 3)+1:], "as"):
		return strings.ToLower(tokens[2].Text)
	}
	return name
}

func describeFields(fields []field, formats []int16) pgproto3.BackendMessage {
	if fields == nil {
		return &pgproto3.NoData{}
	}
	description := &pgproto3.RowDescription{Fields: make([]pgproto3.FieldDescription, len(fields))}
	for i, f := range fields {
		t := pgcatalog.TypeOf(f.holder)
		description.Fields[i] = pgproto3.FieldDescription{
			Name: []byte(strings.ReplaceAll(f.name, "\x00", "")), DataTypeOID: t.OID, DataTypeSize: t.Size,
			TypeModifier: -1, Format: formatAt(formats, i),
		}
	}
	return description
}

// rowEncoder spells rows. What it returns is good until the next call.
type rowEncoder struct {
	types   *pgtype.Map
	fields  []field
	formats []int16

	buffer []byte
	values [][]byte
}

func (e *rowEncoder) encode(row []query.Cell) (values [][]byte, err error) {
	if e.buffer == nil {
		e.buffer = make([]byte, 0, 256) // an empty value must not be nil, which is NULL
	}
	e.buffer, e.values = e.buffer[:0], e.values[:0]
	for i, f := range e.fields {
		value, digits := f.pick(row[f.column])
		if value.Type == column.Float && f.holder == column.Int && !value.Null {
			whole, err := strconv.ParseInt(cmp.Or(digits, strconv.FormatFloat(value.Float, 'f', -1, 64)), 10, 64)
			if err != nil {
				return nil, service.Faultf(service.OutOfRange, "%s does not fit bigint: cast what it sums to double precision", f.name)
			}
			value = column.Value{Type: column.Int, Int: whole}
		}
		start := len(e.buffer)
		switch {
		case value.Null:
			e.values = append(e.values, nil)
			continue
		case formatAt(e.formats, i) == pgproto3.BinaryFormat:
			if e.buffer, err = e.appendBinary(value, digits, f.holder); err != nil {
				return nil, err
			}
		case digits != "":
			e.buffer = append(e.buffer, digits...)
		default:
			e.buffer = appendText(e.buffer, value)
		}
		e.values = append(e.values, e.buffer[start:])
	}
	return e.values, nil
}

// pick returns the field's part of a cell, and the digits of a number that its float only approaches.
func (f field) pick(cell query.Cell) (value column.Value, digits string) {
	estimated := cell.Status == query.Met || cell.Status == query.Unmet
	switch {
	case f.part == valuePart:
		return cell.Value, cell.Digits
	case f.part == statusPart && estimated:
		return column.Value{Type: column.String, Text: string(cell.Status)}, ""
	case f.part == statusPart:
		return column.Value{Type: column.String, Text: string(query.Exact)}, ""
	case !estimated && f.holder == column.Float:
		return column.Value{Type: column.Float, Null: cell.Value.Null, Float: cell.Value.Number()}, ""
	case !estimated:
		return cell.Value, ""
	}
	low, high := render.Ends(cell)
	if f.part == lowPart {
		return low, ""
	}
	return high, ""
}

func asTime(v column.Value) time.Time {
	if v.Type == column.Date {
		return time.Unix(v.Int*86400, 0).UTC()
	}
	return time.UnixMicro(v.Int).UTC()
}

// appendText spells a value as PostgreSQL's server does, which drivers expect and pgtype, a client, does not.
func appendText(out []byte, v column.Value) []byte {
	switch v.Type {
	case column.Bool:
		return append(out, "ft"[v.Int])
	case column.Int:
		return strconv.AppendInt(out, v.Int, 10)
	case column.Float:
		switch size := math.Abs(v.Float); {
		case math.IsInf(v.Float, 1):
			return append(out, "Infinity"...)
		case math.IsInf(v.Float, -1):
			return append(out, "-Infinity"...)
		case size >= 1e15 || size < 1e-4 && size != 0:
			return strconv.AppendFloat(out, v.Float, 'e', -1, 64)
		}
		return strconv.AppendFloat(out, v.Float, 'f', -1, 64)
	case column.Date, column.Timestamp:
		t, layout := asTime(v), "-01-02"
		if v.Type == column.Timestamp {
			layout += " 15:04:05.999999-07"
		}
		year := t.Year()
		if year < 1 {
			year, layout = 1-year, layout+" BC"
		}
		digits := strconv.Itoa(year)
		return t.AppendFormat(append(append(out, "000"[min(3, len(digits)-1):]...), digits...), layout)
	}
	return append(out, v.String()...)
}

func (e *rowEncoder) appendBinary(v column.Value, digits string, holder column.Type) ([]byte, error) {
	oid := pgcatalog.TypeOf(holder).OID
	switch {
	case holder.IsDecimal():
		var number pgtype.Numeric
		if err := number.Scan(cmp.Or(digits, strconv.FormatFloat(v.Number(), 'f', -1, 64))); err != nil {
			return nil, err
		}
		return e.types.Encode(oid, pgtype.BinaryFormatCode, number, e.buffer)
	case holder == column.Bool:
		return e.types.Encode(oid, pgtype.BinaryFormatCode, v.Int != 0, e.buffer)
	case holder == column.Int:
		return e.types.Encode(oid, pgtype.BinaryFormatCode, v.Int, e.buffer)
	case holder == column.Float:
		return e.types.Encode(oid, pgtype.BinaryFormatCode, v.Number(), e.buffer)
	case holder == column.Date || holder == column.Timestamp:
		return e.types.Encode(oid, pgtype.BinaryFormatCode, asTime(v), e.buffer)
	}
	return append(e.buffer, v.Text...), nil
}
