package clickhouse

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// TypeName returns the ClickHouse type that holds every value of a type but NULL.
func TypeName(t column.Type) string {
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
	// Wide marks an integer column that can hold more than an Int.
	Wide bool
	// Loss says what reading the column as Type rounds away, if anything.
	Loss string

	decimal bool
}

// AliasPrefix starts every alias in a statement on a user's table, since an alias
// shadows a column of its name, even in WHERE.
const AliasPrefix = "_glimpse_"

// Describe returns the columns of the address's table.
func (c *Client) Describe(ctx context.Context) (columns []Column, _ error) {
	rows, err := c.QueryAll(ctx, "DESCRIBE TABLE "+c.Qualify(c.address.Table))
	if err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for row := range rows[0].Len() {
		m := Map(rows[0].Value(row).Text, rows[1].Value(row).Text)
		if strings.HasPrefix(m.Name, AliasPrefix) {
			return nil, fmt.Errorf("%s has a column %q, and names that start with %s are reserved: import a view without it", c.address, m.Name, AliasPrefix)
		}
		if rows[2].Value(row).Text == "EPHEMERAL" {
			continue
		}
		for n := 2; taken[strings.ToLower(m.Field)]; n++ {
			m.Field = m.Name + "_" + strconv.Itoa(n)
		}
		taken[strings.ToLower(m.Field)] = true
		columns = append(columns, m)
	}
	return columns, nil
}

// A float64 tells apart all decimals of up to 15 digits, and an int64 holds 18.
const floatDigits, intDigits = 15, 18

// Map returns how to read a column with this name and ClickHouse type.
func Map(name, typeName string) Column {
	m := Column{Name: name, TypeName: typeName, Field: name}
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
		m.Type = column.Float
	case "Decimal":
		m.Type, m.decimal = column.Float, true
		if scale == 0 {
			m.Type, m.Wide = column.Int, precision > intDigits
		} else if precision > floatDigits {
			m.Loss = fmt.Sprintf("digits after the first %d", floatDigits)
		}
	case "String", "FixedString", "Enum8", "Enum16", "UUID":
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
// string, the other numeric type, or a timestamp for a date. A value that an Int
// cannot hold fails the statement; it is never wrapped or cut.
func (m Column) Select(as column.Type) (string, error) {
	name, target := QuoteName(m.Name), TypeName(as)
	value := name
	switch {
	case as == column.String || as == column.Float && m.decimal && m.Loss != "":
		value = "toString(" + name + ")" // dividing a long decimal by its scale would round twice
	case as == column.Int && (m.Wide || m.Type == column.Float):
		// A cast of a Nullable gives NULL where it should fail.
		value = "assumeNotNull(" + name + ")"
		if m.decimal || m.Type == column.Float {
			value = "toInt256(toString(" + value + "))" // a cast would drop a decimal's fraction
		}
		value = "accurateCast(" + value + ", 'Int64')"
		if m.Nullable {
			value = fmt.Sprintf("if(isNull(%s), NULL, %s)", name, value)
		}
	case as == m.Type, as == column.Float && m.Type == column.Int, as == column.Timestamp && m.Type == column.Date:
	default:
		return "", fmt.Errorf("column %q holds %s values and cannot be read as %s", m.Name, m.Type, as)
	}
	if m.Nullable {
		target = "Nullable(" + target + ")"
	}
	return fmt.Sprintf("CAST(%s, %s)", value, QuoteText(target)), nil
}
