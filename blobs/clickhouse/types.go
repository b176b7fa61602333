package clickhouse

import (
	"fmt"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// TypeName returns the ClickHouse type that holds every value of a type but NULL.
func TypeName(t column.Type) string {
	if t.IsDecimal() {
		return fmt.Sprintf("Decimal(38, %d)", t.Scale()) // 64 bits hold some numbers of 19 digits
	}
	return map[column.Type]string{
		column.Bool: "Bool", column.Int: "Int64", column.Float: "Float64", column.String: "String",
		column.Date: "Date32", column.Timestamp: "DateTime64(6, 'UTC')",
	}[t]
}

// Column says how a column of a ClickHouse table is read.
type Column struct {
	Name, TypeName string
	// Field is Name, made to differ from the other columns' in more than case.
	Field string
	// Type is zero for a column that cannot be read.
	Type     column.Type
	Nullable bool
	// Wide marks an integer or decimal column that can hold more than Type.
	Wide bool
	// Loss says what reading the column as Type rounds away, if anything.
	Loss string

	digits, scale int // of a Decimal
	// single marks a Float32, which is read as it prints so that 0.05 equals 0.05.
	single bool
}

// A float64 tells apart all decimals of up to 15 digits, and an int64 holds 18.
const floatDigits, intDigits = 15, 18

// Map returns how to read a column with this name and ClickHouse type.
func Map(name, typeName string) Column {
	m := Column{Name: name, TypeName: typeName, Field: name}
	if arguments, found := unwrap(typeName, "SimpleAggregateFunction"); found {
		_, typeName, _ = strings.Cut(arguments, ", ")
	}
	typeName, _ = unwrap(typeName, "LowCardinality")
	typeName, m.Nullable = unwrap(typeName, "Nullable")
	base, arguments, _ := strings.Cut(typeName, "(")
	var precision, scale int
	fmt.Sscanf(arguments, "%d, %d", &precision, &scale) // most types have neither
	switch base {
	case "Bool":
		m.Type = column.Bool
	case "Int8", "Int16", "Int32", "Int64", "UInt8", "UInt16", "UInt32":
		m.Type = column.Int
	case "UInt64", "Int128", "UInt128", "Int256", "UInt256":
		m.Type, m.Wide = column.Int, true
	case "BFloat16", "Float32", "Float64":
		m.Type, m.single = column.Float, base == "Float32"
	case "Decimal":
		switch m.digits, m.scale = precision, scale; {
		case scale == 0:
			m.Type, m.Wide = column.Int, precision > intDigits
		case scale <= column.MaxScale:
			m.Type, m.Wide = column.Decimal(scale), precision > intDigits
		default:
			m.Type, m.Loss = column.Float, fmt.Sprintf("digits after the first %d", floatDigits)
		}
	case "String", "FixedString", "Enum8", "Enum16", "UUID", "IPv4", "IPv6":
		m.Type = column.String
	case "Date", "Date32":
		m.Type = column.Date
	case "DateTime", "DateTime64":
		m.Type = column.Timestamp
		if precision > 6 {
			m.Loss = "parts of a microsecond"
		}
	}
	return m
}

// Select returns the expression that reads the column as a type: its own, a
// string, another numeric type, or a timestamp for a date. A value that an Int
// cannot hold fails the statement; it is never wrapped or cut. A decimal is
// rounded to its scale, halves away from zero.
func (m Column) Select(as column.Type) (string, error) {
	name, target := QuoteName(m.Name), TypeName(as)
	value := name
	// A cast of a Nullable gives NULL where it should fail.
	strictly := func(cast string) string {
		value := strings.ReplaceAll(cast, "$", "assumeNotNull("+name+")")
		if m.Nullable {
			return fmt.Sprintf("if(isNull(%s), NULL, %s)", name, value)
		}
		return value
	}
	switch {
	case as == column.String:
		value = "toString(" + name + ")"
	case as == column.Float && (m.single || m.scale > 0 && m.digits > floatDigits):
		value = "toString(" + name + ")" // dividing a long decimal by its scale would round twice
	case as == column.Int && (m.digits > 0 && m.Type != column.Int || m.digits > intDigits || m.Type == column.Float):
		value = strictly("accurateCast(toInt256(toString($)), 'Int64')") // a cast would drop a fraction
	case as == column.Int && m.Wide:
		value = strictly("accurateCast($, 'Int64')")
	case as.IsDecimal() && m.Type.Numeric() && as != m.Type:
		value = strictly(fmt.Sprintf("round(toDecimal256(toString($), %d), %d)", column.MaxScale+1, as.Scale()))
	case as == m.Type, as == column.Float && m.Type.Numeric(), as == column.Timestamp && m.Type == column.Date:
	default:
		return "", fmt.Errorf("column %q holds %s values and cannot be read as %s", m.Name, m.Type, as)
	}
	if m.Nullable {
		target = "Nullable(" + target + ")"
	}
	return fmt.Sprintf("CAST(%s, %s)", value, QuoteText(target)), nil
}
