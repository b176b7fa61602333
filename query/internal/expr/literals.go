package expr

import (
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Standard SQL makes 0.05 a decimal, and so quantity * 0.05 too. Here they are
// floats, for each of which the binder keeps a twin in decimals. The twin takes
// the float's place where it meets a decimal.

func (b *binder) literal(e *sql.Expr) *Node {
	v := e.Value
	if v.Null || e.Scientific || v.Type != column.Float && !v.Type.IsDecimal() {
		return NewConstant(v)
	}
	n := floatConstant(v.Number())
	if exact, ok := decimalOf(v.String()); ok {
		b.twins[n] = NewConstant(exact)
	}
	return n
}

// apply is Apply with twins.
func (b *binder) apply(op Op, args []*Node) (*Node, error) {
	if !functions[op].keepsDecimals() || !slices.ContainsFunc(args, func(arg *Node) bool { return b.twins[arg] != nil }) {
		return Apply(op, args...)
	}
	twins := slices.Clone(args)
	for i, arg := range args {
		if twin := b.twins[arg]; twin != nil {
			twins[i] = twin
		}
	}
	hasFloats := slices.ContainsFunc(twins, func(twin *Node) bool { return twin.Type == column.Float })
	if !hasFloats && slices.ContainsFunc(args, isDecimal) {
		return Apply(op, twins...)
	}
	n, err := Apply(op, args...)
	if err != nil || hasFloats || n.Type != column.Float {
		return n, err
	}
	if twin, err := Apply(op, twins...); err == nil && isDecimal(twin) {
		if n.Op == Constant && twin.Op == Constant && !twin.Value.Null && (op == Add || op == Subtract || op == Multiply) {
			n = floatConstant(twin.Value.Number()) // so that 0.06 + 0.01 is 0.07
		}
		b.twins[n] = twin
	}
	return n, nil
}

// keepsDecimals reports whether a function takes decimals as they are, not as floats or text.
func (f *function) keepsDecimals() bool {
	return f.params == nil || slices.Contains(f.params, number) || slices.Contains(f.params, alike)
}
