package pgcatalog

import (
	"cmp"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/glimpse/glimpse/blobs/column"
)

// Type is one of PostgreSQL's types that clients may send or look up.
type Type struct {
	OID, ArrayOID uint32
	Size          int16 // -1 where it varies
	// Holder is the type that holds its values here, or 0.
	Holder column.Type

	name, sqlName, category string
}

// The first type of each Holder is the one that results have.
var types = []Type{
	{pgtype.BoolOID, pgtype.BoolArrayOID, 1, column.Bool, "bool", "boolean", "B"},
	{pgtype.Int8OID, pgtype.Int8ArrayOID, 8, column.Int, "int8", "bigint", "N"},
	{pgtype.Float8OID, pgtype.Float8ArrayOID, 8, column.Float, "float8", "double precision", "N"},
	{pgtype.TextOID, pgtype.TextArrayOID, -1, column.String, "text", "text", "S"},
	{pgtype.DateOID, pgtype.DateArrayOID, 4, column.Date, "date", "date", "D"},
	{pgtype.TimestamptzOID, pgtype.TimestamptzArrayOID, 8, column.Timestamp, "timestamptz", "timestamp with time zone", "D"},
	{pgtype.NumericOID, pgtype.NumericArrayOID, -1, column.Float, "numeric", "numeric", "N"},
	{pgtype.Int2OID, pgtype.Int2ArrayOID, 2, column.Int, "int2", "smallint", "N"},
	{pgtype.Int4OID, pgtype.Int4ArrayOID, 4, column.Int, "int4", "integer", "N"},
	{pgtype.OIDOID, pgtype.OIDArrayOID, 4, column.Int, "oid", "oid", "N"},
	{pgtype.Float4OID, pgtype.Float4ArrayOID, 4, column.Float, "float4", "real", "N"},
	{pgtype.VarcharOID, pgtype.VarcharArrayOID, -1, column.String, "varchar", "character varying", "S"},
	{pgtype.BPCharOID, pgtype.BPCharArrayOID, -1, column.String, "bpchar", "character", "S"},
	{pgtype.NameOID, pgtype.NameArrayOID, 64, column.String, "name", "name", "S"},
	{pgtype.UUIDOID, pgtype.UUIDArrayOID, 16, column.String, "uuid", "uuid", "U"},
	{pgtype.TimestampOID, pgtype.TimestampArrayOID, 8, column.Timestamp, "timestamp", "timestamp without time zone", "D"},
	{pgtype.IntervalOID, pgtype.IntervalArrayOID, 16, 0, "interval", "interval", "T"},
}

// TypeOf returns the type under which values of t are sent. That of a bare NULL is text.
func TypeOf(t column.Type) Type {
	if t.IsDecimal() {
		numeric, _ := FindType(pgtype.NumericOID)
		return numeric
	}
	t = cmp.Or(t, column.String)
	return types[slices.IndexFunc(types, func(candidate Type) bool { return candidate.Holder == t })]
}

// FindType returns the type with this OID, or the type of the elements of the array with it.
func FindType(oid uint32) (Type, bool) {
	at := slices.IndexFunc(types, func(t Type) bool { return t.OID == oid || t.ArrayOID == oid })
	if at < 0 {
		return Type{}, false
	}
	return types[at], true
}

// NamedType finds a type by any of its names, in lower case.
func NamedType(name string) (Type, bool) {
	name = cmp.Or(map[string]string{"int": "int4", "float": "float8", "decimal": "numeric"}[name], name)
	at := slices.IndexFunc(types, func(t Type) bool { return t.name == name || t.sqlName == name })
	if at < 0 {
		return Type{}, false
	}
	return types[at], true
}

const decimalDigits = 18

// AnyDecimal stands for a decimal whose scale is not known. It is listed as a plain numeric.
var AnyDecimal = column.Decimal(column.MaxScale)

// typeModifier packs a decimal's precision and scale as atttypmod does. Other types have -1.
func typeModifier(t column.Type) int32 {
	if !t.IsDecimal() || t == AnyDecimal {
		return -1
	}
	return decimalDigits<<16 | int32(t.Scale()) + 4
}
