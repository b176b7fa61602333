package sql

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
)

// String returns canonical SQL, which parses to the same tree.
func (e *Expr) String() string {
	var p printer
	p.expr(e, 0)
	return p.String()
}

type printer struct {
	strings.Builder
	zones int // the calls of timezone around this place, to which alone Zoned matters
}

func (p *printer) text(parts ...string) {
	for _, part := range parts {
		p.WriteString(part)
	}
}

// negatable reports whether a form has a NOT of its own, as in IS NOT NULL.
func (e *Expr) negatable() bool {
	return e.Kind == Call && e.Name != Not && (e.level() == isLevel || e.level() == matchLevel)
}

// level returns how strongly the expression's outermost operator binds.
func (e *Expr) level() int {
	switch {
	case e.Kind == Subquery && len(e.Args) > 0:
		return compareLevel
	case e.Kind != Call:
		return atomLevel
	case e.Name == Not && e.Args[0].negatable():
		return e.Args[0].level()
	case e.Name == Not:
		return notLevel
	case e.Name == "-" && len(e.Args) == 1:
		return signLevel
	case strings.HasPrefix(e.Name, "is "):
		return isLevel
	case infixLevel(e.Name) > 0 && findKeyword(e.Name).class != noAlias: // isnull(x) is a call
		return infixLevel(e.Name)
	}
	return atomLevel
}

// expr writes e, in parentheses if it binds more weakly than level.
func (p *printer) expr(e *Expr, level int) {
	if e.level() < level {
		p.text("(")
		defer p.text(")")
	}
	if e.Table != "" {
		p.text(QuoteName(e.Table), ".")
	}
	switch e.Kind {
	case Literal:
		p.literal(e)
	case Column:
		p.text(QuoteName(e.Name))
	case Star:
		p.text("*")
	case Parameter:
		p.text("$", strconv.FormatInt(e.Value.Int, 10))
	case Subquery:
		p.subquery(e)
	case Cast:
		p.cast(e)
	case Interval:
		p.text("INTERVAL ")
		if amount := e.Args[0]; amount.Kind == Literal && amount.Value.Type == column.Int {
			p.expr(amount, 0)
		} else {
			p.expr(amount, atomLevel+1)
		}
		p.text(" ", strings.ToUpper(e.Name))
	case Call:
		p.call(e, "")
	}
}

func (p *printer) literal(e *Expr) {
	switch v := e.Value; {
	case v.Type == column.String:
		p.text(quote(v.Text, "'"))
	case e.Scientific:
		p.text(strconv.FormatFloat(v.Float, 'e', -1, 64))
	case v.Type == column.Float && v.Float == math.Trunc(v.Float):
		p.text(strconv.FormatFloat(v.Float, 'f', 1, 64))
	case v.Type == column.Float:
		p.text(strconv.FormatFloat(v.Float, 'f', -1, 64))
	default:
		p.text(v.String())
	}
}

func (p *printer) list(list []*Expr, separator string, level int) {
	for i, e := range list {
		if i > 0 {
			p.text(separator)
		}
		p.expr(e, level)
	}
}

var typeNames = [...]string{column.Bool: "BOOLEAN", column.Int: "BIGINT", column.Float: "DOUBLE",
	column.String: "VARCHAR", column.Date: "DATE", column.Timestamp: "TIMESTAMP"}

func (p *printer) cast(e *Expr) {
	if e.Try {
		p.text("TRY_")
	}
	p.text("CAST(")
	p.expr(e.Args[0], 0)
	if e.Precision > 0 {
		fmt.Fprintf(p, " AS DECIMAL(%d, %d))", e.Precision, e.Scale)
	} else if e.Zoned && p.zones > 0 {
		p.text(" AS TIMESTAMPTZ)")
	} else {
		p.text(" AS ", typeNames[e.Value.Type], ")")
	}
}

// call writes a call; not is "NOT " for the negation of a negatable form.
func (p *printer) call(e *Expr, not string) {
	switch level := e.level(); {
	case e.Name == Not && level != notLevel:
		p.call(e.Args[0], "NOT ")
	case e.Name == Case || e.Name == SimpleCase:
		p.caseExpr(e)
	case level == atomLevel:
		p.function(e)
	case level == notLevel:
		p.text("NOT ")
		p.expr(e.Args[0], notLevel)
	case level == signLevel:
		p.text("-")
		if e.Args[0].Kind == Literal {
			p.expr(e.Args[0], atomLevel+1)
		} else {
			p.expr(e.Args[0], atomLevel)
		}
	case level == isLevel:
		p.expr(e.Args[0], matchLevel)
		p.text(" IS ", not, strings.ToUpper(e.Name[len("is "):]))
		if e.Name == IsDistinct {
			p.text(" ")
			p.expr(e.Args[1], matchLevel)
		}
	case level == matchLevel:
		p.match(e, not)
	case level >= concatLevel:
		p.expr(e.Args[0], level)
		p.text(" ", e.Name, " ")
		p.expr(e.Args[1], level+1)
	default:
		p.list(e.Args, " "+strings.ToUpper(e.Name)+" ", level+1)
	}
}

func (p *printer) match(e *Expr, not string) {
	p.expr(e.Args[0], concatLevel)
	p.text(" ", not, strings.ToUpper(e.Name), " ")
	switch e.Name {
	case In:
		p.text("(")
		p.list(e.Args[1:], ", ", 0)
		p.text(")")
	case Between:
		p.list(e.Args[1:], " AND ", concatLevel)
	default:
		p.list(e.Args[1:], " ESCAPE ", concatLevel)
	}
}

func (p *printer) caseExpr(e *Expr) {
	p.text("CASE")
	args := e.Args
	if e.Name == SimpleCase {
		p.text(" ")
		p.expr(args[0], 0)
		args = args[1:]
	}
	for ; len(args) > 1; args = args[2:] {
		p.text(" WHEN ")
		p.list(args[:2], " THEN ", 0)
	}
	if args[0].Kind != Literal || !args[0].Value.Null {
		p.text(" ELSE ")
		p.expr(args[0], 0)
	}
	p.text(" END")
}

func (p *printer) function(e *Expr) {
	p.text(e.Name)
	if e.Name == "current_date" || e.Name == "current_timestamp" {
		return
	}
	if e.Name == TimeZone {
		p.zones++
		defer func() { p.zones-- }()
	}
	p.text("(")
	if e.Distinct {
		p.text("DISTINCT ")
	}
	p.list(e.Args, ", ", 0)
	p.order(" ", e.Order)
	if e.IgnoreNulls {
		p.text(" IGNORE NULLS")
	}
	p.text(")")
	if e.Filter != nil {
		p.text(" FILTER (WHERE ")
		p.expr(e.Filter, 0)
		p.text(")")
	}
	if e.Over != nil {
		p.over(e.Over)
	}
}
