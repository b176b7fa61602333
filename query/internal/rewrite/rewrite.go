// Package rewrite turns a bound plan into one with the same rows that is cheaper to
// run. Each file is one rule. A rule builds new nodes, and changes none.
package rewrite

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/query/internal/plan"
)

// Statement applies every rule. In the result no subquery is correlated, and a Project
// is left only where a value must be computed under an outer join, or is very large.
func Statement(ctx context.Context, s *plan.Statement) (*plan.Statement, error) {
	if s = prune(pushDown(inline(s))); !plan.Any(s.Root, is[*plan.Join]) {
		return s, nil
	}
	d := decorrelator{ctx: ctx, types: new(slices.Clip(s.Types))}
	if s.Root = d.node(s.Root); d.failed() {
		return nil, d.err
	}
	s.Types = *d.types
	// A filter may turn an outer join into an inner one, which frees the Project under it.
	for range 2 {
		s = pushDown(inline(s))
	}
	return prune(s), nil
}

func is[N plan.Node](n plan.Node) bool {
	_, ok := n.(N)
	return ok
}
