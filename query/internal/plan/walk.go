package plan

import (
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
)

// Inputs returns a node's inputs.
func Inputs(n Node) (inputs []Node) {
	MapInputs(n, func(input Node) Node {
		inputs = append(inputs, input)
		return input
	})
	return inputs
}

// Expressions returns those of one node, without its inputs'.
func Expressions(n Node) (all []*expr.Node) {
	Map(n, Mapper{Expr: func(e *expr.Node) *expr.Node {
		all = append(all, e)
		return e
	}})
	return all
}

// Filled returns the slots that one node fills itself.
func Filled(n Node) (slots []int) {
	Map(n, Mapper{Slot: func(slot int) int {
		slots = append(slots, slot)
		return slot
	}})
	return slots
}

// Walk calls visit for every node of a tree, each before its inputs.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, input := range Inputs(n) {
		Walk(input, visit)
	}
}

// Any reports whether some node of a tree passes a test.
func Any(n Node, test func(Node) bool) bool {
	return test(n) || slices.ContainsFunc(Inputs(n), func(input Node) bool { return Any(input, test) })
}

// Slots returns the slots that can be read above a node.
func Slots(n Node) Set {
	set := SetOf(Filled(n)...)
	switch n := n.(type) {
	case *Aggregate, *Union:
	case *Join:
		if set.AddAll(Slots(n.Left)); n.Kind.Pairs() {
			set.AddAll(Slots(n.Right))
		}
	default:
		for _, input := range Inputs(n) {
			set.AddAll(Slots(input))
		}
	}
	return set
}

// Outer returns the slots that a tree reads and does not fill: those of the query around a correlated subquery.
func Outer(n Node) Set {
	var read, filled Set
	Walk(n, func(n Node) {
		read.AddAll(Read(Expressions(n)...))
		filled.Add(Filled(n)...)
	})
	return read.Without(filled)
}

// Rewrite returns a tree with all its expressions passed through f.
func Rewrite(n Node, f func(*expr.Node) *expr.Node) Node {
	return Map(n, Mapper{Input: func(input Node) Node { return Rewrite(input, f) }, Expr: f})
}

// Copy returns a tree that fills new slots, and what turns an expression over the old ones into one over those.
func Copy(n Node, types *Types) (Node, func(*expr.Node) *expr.Node) {
	renamed := Substitution{}
	var m Mapper
	m = Mapper{
		Input: func(input Node) Node { return Map(input, m) },
		Expr:  renamed.Apply,
		Slot: func(slot int) int {
			renamed[slot] = types.Read(types.Add((*types)[slot]))
			return renamed[slot].Slot
		},
	}
	return Map(n, m), renamed.Apply
}

// Substitution has the expressions that stand for some slots.
type Substitution map[int]*expr.Node

// Apply returns an expression with those slots replaced. What becomes constant is folded.
func (s Substitution) Apply(n *expr.Node) *expr.Node {
	if replacement := s[n.Slot]; n.Op == expr.Slot && replacement != nil {
		return replacement
	}
	var args []*expr.Node
	for i := 0; len(s) > 0 && i < len(n.Args); i++ {
		arg := s.Apply(n.Args[i])
		if arg == n.Args[i] {
			continue
		}
		if args == nil {
			args = slices.Clone(n.Args)
		}
		args[i] = arg
	}
	if args == nil {
		return n
	}
	return n.WithArgs(args)
}
