package flow

import (
	"github.com/glimpse/glimpse/query/internal/plan"
)

// A table with more rows than this is not joined to estimates: reading it costs as much as the exact answer.
const mostJoinedRows = 1 << 20

// Candidates returns the aggregates over stored rows whose estimates could be carried to
// the root, and says why any other aggregate must be exact. byKey, which may be nil,
// accepts an aggregate whose whole input is computed for each sampled value of a key.
func Candidates(root plan.Node, byKey func(*plan.Aggregate) bool) (candidates []*plan.Aggregate, refusals []*Refusal) {
	exact := func(n plan.Node, why string) {
		if _, grouped := tableRows(n); grouped > 0 {
			refusals = append(refusals, &Refusal{n, why})
		}
	}
	var visit func(n plan.Node)
	visit = func(n plan.Node) {
		direct, grouped := tableRows(n)
		switch n := n.(type) {
		case *plan.Aggregate:
			if byKey != nil && byKey(n) {
				candidates = append(candidates, n)
				return
			}
			if direct, grouped = tableRows(n.Input); direct >= 0 && direct >= grouped {
				if exact(n.Input, "a subquery's aggregates choose or join stored rows"); len(n.Calls) > 0 {
					candidates = append(candidates, n)
				}
				return
			}
		case *plan.Series:
			exact(n, "a series would start from an estimate")
			return
		case *plan.Join:
			if direct > max(mostJoinedRows, grouped/4) {
				exact(n, "a subquery's aggregates choose or join stored rows")
				return
			}
			if !n.Kind.Pairs() {
				exact(n.Right, "IN or EXISTS would test an estimate")
				visit(n.Left)
				return
			}
		}
		for _, input := range plan.Inputs(n) {
			visit(input)
		}
	}
	visit(root)
	return candidates, refusals
}

// tableRows returns the rows of the largest table that a tree reads directly, and of the
// largest that it reads through an aggregate with calls. Either is -1 for none.
func tableRows(n plan.Node) (direct, grouped int64) {
	if scan, ok := n.(*plan.Scan); ok {
		return scan.Table.Rows(), -1
	}
	direct, grouped = -1, -1
	for _, input := range plan.Inputs(n) {
		own, under := tableRows(input)
		direct, grouped = max(direct, own), max(grouped, under)
	}
	if a, ok := n.(*plan.Aggregate); ok && len(a.Calls) > 0 {
		return -1, max(direct, grouped)
	}
	return direct, grouped
}
