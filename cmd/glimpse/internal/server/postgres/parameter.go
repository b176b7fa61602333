package postgres

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/pgcatalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

// parameter is what is known of $n before it has a value.
type parameter struct {
	oid         uint32
	used, array bool
	inferred    column.Type
	// castTo is the declared type, where the engine would infer another.
	castTo column.Type
}

// argument is a parameter's one value, or the elements of an array. Text is left for the engine to cast.
type argument []column.Value

var null = column.Value{Type: column.String, Null: true}

// placeholder returns "" where the plain $n will do.
func (p parameter) placeholder(number int) string {
	if p.castTo == 0 {
		return ""
	}
	return fmt.Sprintf("CAST($%d AS %s)", number, p.castTo)
}

func (p parameter) decode(types *pgtype.Map, format int16, data []byte) (argument, error) {
	oid := p.oid
	switch {
	case data == nil:
		return argument{null}, nil
	case format == pgproto3.TextFormat && !p.array:
		return argument{{Type: column.String, Text: string(data)}}, checkText(string(data))
	case format == pgproto3.TextFormat:
		oid = pgtype.TextArrayOID
	}
	t, known := types.TypeForOID(oid)
	if !known {
		return nil, service.Faultf(service.Unsupported, "the type with OID %d is not supported", oid)
	}
	decoded, err := t.Codec.DecodeValue(types, oid, format, data)
	if err != nil && format == pgproto3.TextFormat {
		return nil, service.Faultf(service.BadText, "malformed array literal: %v", err)
	} else if err != nil {
		return nil, service.Faultf(badBinary, "incorrect binary data for %s: %v", t.Name, err)
	}
	elements, isArray := decoded.([]any)
	if isArray != p.array {
		return nil, service.Faultf(service.Unsupported, "an array can stand only in = ANY($n) and <> ALL($n)")
	} else if !isArray {
		elements = []any{decoded}
	}
	values := make(argument, len(elements))
	for i, element := range elements {
		if values[i], err = valueOf(element, oid == pgtype.DateOID || oid == pgtype.DateArrayOID); err != nil {
			return nil, err
		}
	}
	return values, nil
}

// valueOf converts what pgtype has decoded.
func valueOf(decoded any, isDate bool) (column.Value, error) {
	text := func(s string) (column.Value, error) { return column.Value{Type: column.String, Text: s}, checkText(s) }
	switch v := decoded.(type) {
	case nil:
		return null, nil
	case string:
		return text(v)
	case bool:
		return column.Value{Type: column.Bool, Int: map[bool]int64{true: 1}[v]}, nil
	case int16:
		return column.Value{Type: column.Int, Int: int64(v)}, nil
	case int32:
		return column.Value{Type: column.Int, Int: int64(v)}, nil
	case uint32:
		return column.Value{Type: column.Int, Int: int64(v)}, nil
	case int64:
		return column.Value{Type: column.Int, Int: v}, nil
	case float32:
		return column.Value{Type: column.Float, Float: float64(v)}, nil
	case float64:
		return column.Value{Type: column.Float, Float: v}, nil
	case time.Time:
		if isDate {
			return column.Value{Type: column.Date, Int: v.Unix() / 86400}, nil
		}
		return column.Value{Type: column.Timestamp, Int: v.UnixMicro()}, nil
	case pgtype.Numeric:
		digits, err := v.Value()
		if err != nil {
			return null, err
		}
		return valueOf(digits, false)
	case pgtype.Interval:
		return text(fmt.Sprintf("%d months %d days %d microseconds", v.Months, v.Days, v.Microseconds))
	case [16]byte:
		return text(pgtype.UUID{Bytes: v, Valid: true}.String())
	}
	return null, service.Faultf(service.Unsupported, "the value %v is not supported", decoded)
}

// literals spells an argument as SQL, with commas between the elements of an array.
func (p parameter) literals(values argument) string {
	if len(values) == 0 {
		return "SELECT NULL WHERE false"
	}
	declared, _ := pgcatalog.FindType(p.oid)
	spelled := make([]string, len(values))
	for i, v := range values {
		text := v.String()
		isNumber := declared.Holder.Numeric() && strings.Trim(text, "-0123456789.e+") == ""
		if _, err := strconv.ParseFloat(text, 64); err != nil {
			isNumber = false
		}
		switch {
		case v.Null:
			spelled[i] = "NULL"
		case p.oid == pgtype.IntervalOID:
			spelled[i] = "INTERVAL " + pgcatalog.Quote(text)
		case isNumber && text[0] == '-':
			spelled[i] = "(" + text + ")"
		case isNumber:
			spelled[i] = text
		case declared.Holder == column.String || declared.Holder == 0:
			spelled[i] = pgcatalog.Quote(text)
		default:
			spelled[i] = fmt.Sprintf("CAST(%s AS %s)", pgcatalog.Quote(text), declared.Holder)
		}
	}
	return strings.Join(spelled, ", ")
}
