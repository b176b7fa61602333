package pushdown

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/clickhouse"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// A decimal is the int that holds it throughout a statement, as it is in a vector.

// likeInts has the operators that treat decimals as they treat ints.
var likeInts = []expr.Op{
	expr.Add, expr.Subtract, expr.Multiply, expr.Negate, "abs", expr.Modulo, "sign",
	expr.Equal, expr.NotEqual, expr.Less, expr.LessEqual, expr.Greater, expr.GreaterEqual, expr.IsDistinct, expr.IsNull,
	expr.NullIf, expr.In, expr.Case, expr.Coalesce, expr.Least, expr.Greatest,
}

func isDecimal(n *expr.Node) bool { return n.Type.IsDecimal() }

// number is a numeric value in its real units.
func (t *translator) number(n *expr.Node) string { return toFloat(t.value(n), n.Type) }

func toFloat(x string, from column.Type) string {
	if from.IsDecimal() {
		return clickhouse.HeldAsFloat(x, from)
	}
	return call("toFloat64", x)
}

// decimal has the operators that depend on a decimal's scale.
func (t *translator) decimal(n *expr.Node, args []string) string {
	from := n.Args[0].Type
	switch {
	case n.Op == expr.Cast && n.Type == column.Float:
		return toFloat(args[0], from)
	case n.Op == expr.Cast && (from == column.Int || from.IsDecimal()) && n.Type.Numeric():
		return rescale(args[0], "round", from, n.Type)
	case slices.Contains([]expr.Op{"round", "floor", "ceil", "trunc"}, n.Op) && (len(args) == 1 || wholeConstant(n.Args[1]) >= 0):
		return rescale(args[0], n.Op, from, n.Type)
	case n.Op == expr.Cast:
		return t.refuse(fmt.Sprintf("a cast from %s to %s", from, n.Type))
	}
	return t.refuse(strings.ReplaceAll(string(n.Op), string(expr.Decimal), "a cast") + " of a decimal")
}

func rescale(x string, rounding expr.Op, from, to column.Type) string {
	if to.Scale() >= from.Scale() {
		return narrowed(fmt.Sprintf("toInt128(%s) * %d", x, to.One()/from.One()), to)
	}
	divisor := from.One() / to.One()
	step := map[expr.Op]string{"round": fmt.Sprintf("intDiv($2, toInt64(%d))", divisor/2), "floor": "-($2 < 0)", "ceil": "($2 > 0)", "trunc": "0"}[rounding]
	return fill(fmt.Sprintf("(intDiv($1, toInt64(%d)) + %s)", divisor, step), x, fmt.Sprintf("(%s %% toInt64(%d))", x, divisor))
}

// recognize turns the server's report of a decimal that outgrew 64 bits back into
// the error on which a statement is run again in floats.
func recognize(err error) error {
	if err != nil && strings.Contains(err.Error(), expr.ErrDecimalRange.Error()) {
		return expr.ErrDecimalRange
	}
	return err
}
