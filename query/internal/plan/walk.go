package plan

import (
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/query/internal/expr"
)

// Inputs returns a node's inputs.
func Inputs(n Node) []Node { return appendInputs(nil, n) }

func appendInputs(inputs []Node, n Node) []Node {
	switch n := n.(type) {
	case *Series:
		return append(inputs, n.Input)
	case *Filter:
		return append(inputs, n.Input)
	case *Project:
		return append(inputs, n.Input)
	case *Aggregate:
		return append(inputs, n.Input)
	case *Window:
		return append(inputs, n.Input)
	case *Sort:
		return append(inputs, n.Input)
	case *Limit:
		return append(inputs, n.Input)
	case *Join:
		return append(inputs, n.Left, n.Right)
	case *Union:
		for _, branch := range n.Branches {
			inputs = append(inputs, branch.Input)
		}
	}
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
	Any(n, func(n Node) bool {
		visit(n)
		return false
	})
}

// Any reports whether some node of a tree passes a test.
func Any(n Node, test func(Node) bool) bool {
	if test(n) {
		return true
	}
	for _, input := range appendInputs(make([]Node, 0, 2), n) {
		if Any(input, test) {
			return true
		}
	}
	return false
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

// Copier copies the subqueries that a plan needs twice. Nested ones would double it at each level, so it has a limit.
type Copier struct {
	// Err is set once the limit is passed.
	Err   error
	nodes int
}

const mostCopiedNodes = 2000

// Copy returns a tree that fills new slots, and what turns an expression over the old ones into one over those.
func (c *Copier) Copy(n Node, types *Types) (Node, func(*expr.Node) *expr.Node) {
	if Walk(n, func(Node) { c.nodes++ }); c.nodes > mostCopiedNodes {
		c.Err = fmt.Errorf("the subqueries are nested so that more than %d of their steps would run twice: write some of them as joins", mostCopiedNodes)
	}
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
