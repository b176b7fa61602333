package sql

import (
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// catalogSchema may stand before the name of a function, type or collation, as in PostgreSQL.
const catalogSchema = "pg_catalog"

func (p *parser) acceptCatalog() {
	if p.atPhrase(catalogSchema) && p.peek().key == "." {
		p.next()
		p.next()
	}
}

// findType returns the type of a name, or 0.
func findType(name string) column.Type {
	switch strings.ToLower(name) {
	case "int1", "int2", "int4", "int8", "int16", "int32", "short", "long", "signed", "oid",
		"hugeint", "utinyint", "usmallint", "uinteger", "ubigint":
		return column.Int
	case "float4", "float8", "decimal", "numeric", "dec":
		return column.Float
	case "char", "character", "bpchar", "nvarchar", "name", "uuid", "json", "jsonb":
		return column.String
	case "timestamptz":
		return column.Timestamp
	}
	t, _ := column.ParseType(name)
	return t
}

// atTypedLiteral reports whether a type and a string come next, as in DATE '2024-01-31'.
func (p *parser) atTypedLiteral() bool {
	if p.token.kind != wordToken {
		return false
	}
	t := p.peek()
	for _, phrase := range [...]string{"timestamp with time zone", "timestamp without time zone", "double precision"} {
		if p.atPhrase(phrase) {
			for range strings.Count(phrase, " ") {
				t = scan(p.text, t.End)
			}
		}
	}
	return t.kind == stringToken && findType(p.token.text) != 0
}

func (p *parser) castTo(value *Expr) *Expr {
	if p.acceptCatalog(); p.accept("interval") {
		return p.castToInterval(value)
	}
	e := p.typeName()
	e.Args = []*Expr{value}
	return e
}

// typeName reads a type, and returns a cast to it that lacks its operand.
func (p *parser) typeName() *Expr {
	e := &Expr{Kind: Cast, Value: column.Value{Type: findType(p.token.text)}}
	if p.token.kind != wordToken && p.token.kind != quotedToken || e.Value.Type == 0 {
		p.expected("a type (BOOLEAN, BIGINT, DOUBLE, DECIMAL, VARCHAR, DATE or TIMESTAMP)",
			"boolean", "bigint", "integer", "double", "float", "decimal", "varchar", "date", "timestamp")
	}
	switch name := strings.ToLower(p.next().text); name {
	case "double":
		p.acceptPhrase("precision")
	case "float":
		p.skipSize("the precision")
	case "timestamp", "timestamptz":
		p.skipSize("the precision")
		e.Zoned = p.acceptPhrase("with time zone") || name == "timestamptz"
		p.acceptPhrase("without time zone")
	case "varchar", "char", "character", "bpchar", "nvarchar":
		p.acceptPhrase("varying")
		p.skipSize("the length")
	case "decimal", "numeric", "dec":
		e.Precision, e.Scale = p.decimalSize()
	}
	return e
}

// skipSize passes a size in parentheses, which changes nothing.
func (p *parser) skipSize(what string) {
	if p.accept("(") {
		p.count(what, 31)
		p.expect(")")
	}
}

func (p *parser) decimalSize() (precision, scale int) {
	start := p.token.Start
	if !p.accept("(") {
		return 18, 3
	}
	precision = int(p.count("the precision", 31))
	if p.accept(",") {
		scale = int(p.count("the scale", 31))
	}
	p.expect(")")
	if precision < 1 || precision > 38 || scale > precision {
		p.fail(p.since(start), "a DECIMAL has a precision from 1 to 38, and a scale of at most its precision")
	}
	return precision, scale
}
