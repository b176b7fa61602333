package sql

import "slices"

// FrameUnit is what the edges of a window's frame count.
type FrameUnit uint8

const (
	Range FrameUnit = iota
	Rows
	Groups
)

// EdgeKind is where one end of a frame lies.
type EdgeKind uint8

const (
	UnboundedPreceding EdgeKind = iota
	Preceding
	CurrentRow
	Following
	UnboundedFollowing
)

// FrameExclusion names rows that a frame leaves out.
type FrameExclusion uint8

const (
	ExcludeNone FrameExclusion = iota
	ExcludeCurrentRow
	ExcludeGroup
	ExcludeTies
)

// Window is what follows OVER.
type Window struct {
	Span
	// Base names a window of the WINDOW clause that this one builds on.
	Base      Name
	Partition []*Expr
	Order     []Order
	Frame     *Frame // nil for the default
}

// Frame is ROWS, RANGE or GROUPS BETWEEN two edges.
type Frame struct {
	Unit       FrameUnit
	Start, End Edge
	Exclude    FrameExclusion
}

// Edge is one end of a frame. Distance is set for Preceding and Following.
type Edge struct {
	Kind     EdgeKind
	Distance *Expr
}

var (
	unitWords      = []string{Range: "RANGE", Rows: "ROWS", Groups: "GROUPS"}
	edgeWords      = []string{"UNBOUNDED PRECEDING", "PRECEDING", "CURRENT ROW", "FOLLOWING", "UNBOUNDED FOLLOWING"}
	exclusionWords = []string{"NO OTHERS", "CURRENT ROW", "GROUP", "TIES"}
)

// clauses returns the expressions of a call besides its arguments.
func (e *Expr) clauses() (parts []*Expr) {
	if e.Filter != nil {
		parts = append(parts, e.Filter)
	}
	for _, key := range e.Order {
		parts = append(parts, key.Expr)
	}
	if e.Over == nil {
		return parts
	}
	parts = append(parts, e.Over.Partition...)
	for _, key := range e.Over.Order {
		parts = append(parts, key.Expr)
	}
	return parts
}

func (p *parser) nullTreatment(e *Expr) {
	if !p.acceptPhrase("respect nulls") && p.acceptPhrase("ignore nulls") {
		e.IgnoreNulls = true
	}
}

// over reads what follows OVER, or AS in the WINDOW clause.
func (p *parser) over() *Window {
	start, w := p.token.Start, new(Window)
	if !p.accept("(") {
		w.Base = p.name("a window in parentheses")
		w.Span = w.Base.Span
		return w
	}
	if p.atName() && !p.atPhrase("partition by") && !slices.ContainsFunc(unitWords, p.atPhrase) {
		w.Base = p.name("a window")
	}
	if p.acceptPhrase("partition by") {
		w.Partition = p.exprs(nil)
	}
	if p.accept("order") {
		w.Order = p.orderBy()
	}
	if unit := slices.IndexFunc(unitWords, p.acceptPhrase); unit >= 0 {
		w.Frame = p.frame(FrameUnit(unit))
	}
	p.expect(")")
	w.Span = p.since(start)
	return w
}

func (p *parser) frame(unit FrameUnit) *Frame {
	start, f := p.token.Start, &Frame{Unit: unit, End: Edge{Kind: CurrentRow}}
	between := p.accept(Between)
	if f.Start = p.edge(); between {
		p.expect(And)
		f.End = p.edge()
	}
	if f.Start.Kind > f.End.Kind || f.Start.Kind == UnboundedFollowing || f.End.Kind == UnboundedPreceding {
		p.fail(p.since(start), "the frame ends before it starts")
	}
	if p.accept("exclude") {
		exclusion := slices.IndexFunc(exclusionWords, p.acceptPhrase)
		if f.Exclude = FrameExclusion(max(exclusion, 0)); exclusion < 0 {
			p.expected("CURRENT ROW, GROUP, TIES or NO OTHERS")
		}
	}
	return f
}

func (p *parser) edge() Edge {
	for _, kind := range []EdgeKind{UnboundedPreceding, CurrentRow, UnboundedFollowing} {
		if p.acceptPhrase(edgeWords[kind]) {
			return Edge{Kind: kind}
		}
	}
	distance := p.operand(concatLevel)
	if p.acceptPhrase("following") {
		return Edge{Following, distance}
	}
	if !p.acceptPhrase("preceding") {
		p.expected("PRECEDING or FOLLOWING", "preceding", "following")
	}
	return Edge{Preceding, distance}
}

func (p *printer) order(before string, keys []Order) {
	for i, key := range keys {
		if i == 0 {
			p.text(before, "ORDER BY ")
		} else {
			p.text(", ")
		}
		if key.Expr.Kind == Star {
			p.text("ALL")
		} else {
			p.expr(key.Expr, 0)
		}
		if key.Descending {
			p.text(" DESC")
		}
		if key.NullsFirst {
			p.text(" NULLS FIRST")
		}
	}
}

func (p *printer) over(w *Window) {
	p.text(" OVER (")
	gap := ""
	if w.Base.Text != "" {
		p.text(quote(w.Base.Text, `"`))
		gap = " "
	}
	if len(w.Partition) > 0 {
		p.text(gap, "PARTITION BY ")
		p.list(w.Partition, ", ", 0)
		gap = " "
	}
	if p.order(gap, w.Order); len(w.Order) > 0 {
		gap = " "
	}
	if f := w.Frame; f != nil {
		p.text(gap, unitWords[f.Unit], " BETWEEN ")
		p.edge(f.Start)
		p.text(" AND ")
		if p.edge(f.End); f.Exclude != ExcludeNone {
			p.text(" EXCLUDE ", exclusionWords[f.Exclude])
		}
	}
	p.text(")")
}

func (p *printer) edge(e Edge) {
	if e.Distance != nil {
		p.expr(e.Distance, concatLevel)
		p.text(" ")
	}
	p.text(edgeWords[e.Kind])
}
