// Package column holds typed, nullable vectors: the form that rows take between
// readers, files and kernels. It knows nothing of files, samples or SQL.
package column

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// Type is the type of a column. Every type is nullable. Beside the constants
// there is one [Decimal] type for each scale.
type Type uint8

// The numbers are written to files and must not change.
const (
	Bool      Type = 1
	Int       Type = 2 // 64 bits, signed
	Float     Type = 3 // 64 bits
	String    Type = 4
	Date      Type = 5 // days since 1970-01-01
	Timestamp Type = 6 // microseconds since 1970-01-01 00:00:00 UTC
)

var typeNames = [...]string{"null", "bool", "int", "float", "string", "date", "timestamp"}

func (t Type) String() string {
	if t.IsDecimal() {
		return fmt.Sprintf("decimal(18,%d)", t.Scale())
	}
	if int(t) >= len(typeNames) {
		return fmt.Sprintf("type %d", t)
	}
	return typeNames[t]
}

// Numeric reports whether values of the type can be summed.
func (t Type) Numeric() bool { return t == Int || t == Float || t.IsDecimal() }

// Valid reports whether t is the type of any column.
func (t Type) Valid() bool { return t >= Bool && t <= Timestamp || t.IsDecimal() }

var decimalName = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?i)^\s*(?:decimal|numeric)\s*\(\s*(\d{1,2})\s*(?:,\s*(\d{1,2})\s*)?\)\s*$`)
})

// ParseType reads a type's name or one of its usual SQL spellings. Of
// decimal(precision,scale) only the scale is kept.
func ParseType(name string) (Type, error) {
	switch strings.ToLower(strings.TrimSpace(name)) {
	case "bool", "boolean":
		return Bool, nil
	case "int", "int64", "integer", "bigint", "smallint", "tinyint":
		return Int, nil
	case "float", "float64", "double", "real":
		return Float, nil
	case "string", "text", "varchar":
		return String, nil
	case "date":
		return Date, nil
	case "timestamp", "datetime":
		return Timestamp, nil
	}
	parts := decimalName().FindStringSubmatch(name)
	if parts == nil {
		return 0, fmt.Errorf("unknown type %q: use bool, int, float, string, date or timestamp, or a decimal such as decimal(18,2)", name)
	}
	precision, _ := strconv.Atoi(parts[1])
	scale, _ := strconv.Atoi(parts[2]) // none is 0
	if precision == 0 || scale > min(precision, MaxScale) {
		return 0, fmt.Errorf("type %q: a decimal has at least one digit, and after its point at most %d and no more than it has in all", name, MaxScale)
	}
	return Decimal(scale), nil
}

// MarshalText writes the type's name.
func (t Type) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// UnmarshalText reads what ParseType does.
func (t *Type) UnmarshalText(text []byte) (err error) {
	*t, err = ParseType(string(text))
	return err
}

// Field is a column's name and type.
type Field struct {
	Name string `json:"name"`
	Type Type   `json:"type"`
}

// Find returns the index of the field with this name in any letter case, or -1.
// The names of one table never differ by case alone.
func Find(fields []Field, name string) int {
	for i, field := range fields {
		if strings.EqualFold(field.Name, name) {
			return i
		}
	}
	return -1
}
