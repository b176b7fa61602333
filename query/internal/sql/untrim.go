package sql

import (
	"cmp"
	"slices"
)

// Untrim returns a statement's text with the last filters and limits of its query letting every row through.
// A HAVING stays where a window follows it. flat is set for one SELECT without subqueries, windows or DISTINCT ON.
func Untrim(text string, q *Query) (untrimmed string, flat bool) {
	type edit struct {
		Span
		text string
	}
	var edits []edit
	// The old expression stays, so that parameters keep their numbers.
	wrap := func(e *Expr, before, after string) {
		if e != nil && e.End > e.Start {
			edits = append(edits, edit{e.Span, before + text[e.Start:e.End] + after})
		}
	}
	wrap(q.Limit, "(0 * CAST(", " AS BIGINT) + 4611686018427387904)")
	wrap(q.Offset, "(0 * CAST(", " AS BIGINT))")
	if s, ok := q.Body.(*Select); ok {
		values := []*Expr{s.Qualify}
		for _, item := range s.Items {
			values = append(values, item.Expr)
		}
		windows := contains(values, func(e *Expr) bool { return e.Over != nil })
		if wrap(s.Qualify, "(TRUE OR (", "))"); !windows {
			wrap(s.Having, "(TRUE OR (", "))")
		}
		flat = !windows && len(q.With) == 0 && len(s.DistinctOn) == 0 && onlyNames(s.From) &&
			!contains(append(values, s.Where, s.Having), func(e *Expr) bool { return e.Kind == Subquery })
	}
	slices.SortFunc(edits, func(a, b edit) int { return cmp.Compare(b.Start, a.Start) })
	for _, e := range edits {
		text = text[:e.Start] + e.text + text[e.End:]
	}
	return text, flat
}

func contains(exprs []*Expr, test func(*Expr) bool) bool {
	return slices.ContainsFunc(exprs, func(e *Expr) bool { return e != nil && (test(e) || contains(e.Args, test)) })
}

func onlyNames(from Table) bool {
	switch t := from.(type) {
	case *Aliased:
		return onlyNames(t.Table)
	case *Join:
		return onlyNames(t.Left) && onlyNames(t.Right)
	case *Derived:
		return false
	}
	return true
}
