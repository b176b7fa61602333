package plan

import (
	"maps"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
)

// ByKey says that a tree's rows for one value of a key come only from the stored rows with that value.
// Every join then pairs equal values, and every aggregate and window keeps them apart.
type ByKey struct {
	// Slots have the value in the tree's rows.
	Slots Set
	// Keys has the place of the key among those of each table.
	Keys map[*Scan]int
}

// SplitByKey returns how a tree splits by a key of its tables, or nil. Any of first is tried before the other slots.
func SplitByKey(n Node, first ...int) *ByKey {
	if Any(n, func(n Node) bool {
		scan, ok := n.(*Scan)
		return ok && (len(scan.Table.Keys) == 0 || scan.Sample != nil)
	}) {
		return nil
	}
	for _, slot := range slices.Concat(first, Slots(n).List()) {
		if split := splitBy(n, slot); split != nil {
			return split
		}
	}
	return nil
}

func splitBy(n Node, slot int) *ByKey {
	through := func(input Node, assignments []Assignment) *ByKey {
		i := slices.IndexFunc(assignments, func(a Assignment) bool { return a.Slot == slot })
		if i < 0 || assignments[i].Value.Op != expr.Slot {
			return nil
		}
		return splitBy(input, assignments[i].Value.Slot)
	}
	switch n := n.(type) {
	case *Scan:
		col := slot - n.Offset
		if col < 0 || col >= len(n.Table.Columns) || n.Table.Columns[col].Type == column.Float {
			return nil
		}
		if key := slices.Index(n.Table.Keys, n.Table.Columns[col].Name); key >= 0 {
			return &ByKey{SetOf(slot), map[*Scan]int{n: key}}
		}
	case *Filter:
		return splitBy(n.Input, slot)
	case *Sort:
		return splitBy(n.Input, slot)
	case *Project:
		if split := through(n.Input, n.Computed); split != nil {
			split.Slots.Add(slot)
			return split
		}
		return splitBy(n.Input, slot)
	case *Window:
		if split := splitBy(n.Input, slot); split != nil && slices.ContainsFunc(n.Partition, split.Is) {
			return split
		}
	case *Aggregate:
		if split := through(n.Input, n.Keys); split != nil && n.Sets == nil {
			return &ByKey{SetOf(slot), split.Keys}
		}
	case *Join:
		if split := splitJoin(n, n.Left, n.Right, slot); split != nil || n.Kind != Inner {
			return split
		}
		return splitJoin(n, n.Right, n.Left, slot)
	}
	return nil
}

// Is reports whether an expression is the key's value.
func (k *ByKey) Is(n *expr.Node) bool { return n.Op == expr.Slot && k.Slots.Has(n.Slot) }

// splitJoin splits a join by a slot of one of its inputs, whose rows all have a value there.
func splitJoin(n *Join, own, other Node, slot int) *ByKey {
	split := splitBy(own, slot)
	if split == nil || n.Kind == Full {
		return nil
	}
	for _, condition := range n.On {
		equal, ok := AsEquality(condition)
		if ok && split.Is(equal.Right) {
			equal.Left, equal.Right = equal.Right, equal.Left
		}
		if !ok || !split.Is(equal.Left) || equal.Right.Op != expr.Slot {
			continue
		}
		partner := splitBy(other, equal.Right.Slot)
		if partner == nil || Scans(own)[0].Table.KeySeed != Scans(other)[0].Table.KeySeed {
			continue
		}
		if maps.Copy(split.Keys, partner.Keys); n.Kind == Inner {
			split.Slots.AddAll(partner.Slots)
		}
		return split
	}
	return nil
}
