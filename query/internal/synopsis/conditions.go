package synopsis

import (
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// heldCondition is one on a dimension's columns whose value the samples hold, under the name of a field.
type heldCondition struct {
	*expr.Node
	field string
}

// bindConditions returns those that a match's lookup holds, over the slots of its table. An
// outer join has none, since a condition need not be NULL for a row without a partner.
func (m Match) bindConditions() (all []heldCondition) {
	for _, field := range m.Lookup.Columns {
		if column.Find(m.Table.Columns, field.Name) >= 0 || keepsUnmatched(m.Table) {
			continue
		}
		if n, _, err := expr.Member(field.Name, m.Table.Columns); err == nil {
			all = append(all, heldCondition{m.shifted(n), m.Lookup.Column(field.Name)})
		}
	}
	return all
}

func (m Match) shifted(n *expr.Node) *expr.Node {
	return n.Rewrite(func(part *expr.Node) *expr.Node {
		if part.Op != expr.Slot {
			return nil
		}
		return expr.NewSlot(m.Table.Offset+part.Slot, part.Type)
	})
}

// folded returns an expression in which each held condition has given way to what stands for its field.
func (s *Star) folded(n *expr.Node, stands func(field string) *expr.Node) *expr.Node {
	for _, m := range s.Matches {
		for _, condition := range m.conditions {
			n = n.Rewrite(func(part *expr.Node) *expr.Node {
				if !part.Same(condition.Node) {
					return nil
				}
				return stands(condition.field)
			})
		}
	}
	return n
}

// patterns returns a field for each LIKE of an expression that tests one of the matched table's columns which bulky accepts.
func (m Match) patterns(n *expr.Node, bulky func(col int) bool) (fields []column.Field) {
	if text, ok := Pattern(n); ok && n.Args[0].Op == expr.Slot && m.Table.Has(n.Args[0].Slot) && !keepsUnmatched(m.Table) {
		col := n.Args[0].Slot - m.Table.Offset
		own, name, err := expr.Member(sql.QuoteName(m.Table.Columns[col].Name)+text, m.Table.Columns)
		if err == nil && m.shifted(own).Same(n) && bulky(col) {
			return []column.Field{{Name: name, Type: column.Bool}}
		}
	}
	for _, arg := range n.Args {
		fields = append(fields, m.patterns(arg, bulky)...)
	}
	return fields
}

// Pattern spells what follows the first operand of a LIKE with a constant pattern.
func Pattern(n *expr.Node) (text string, ok bool) {
	if n.Op != expr.Like && n.Op != expr.ILike || len(n.Args) != 2 || n.Args[1].Op != expr.Constant {
		return "", false
	}
	return " " + string(n.Op) + " " + (&sql.Expr{Kind: sql.Literal, Value: n.Args[1].Value}).String(), true
}
