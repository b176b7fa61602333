// Package cover works out what a family's strata alone say about a query: which
// strata its filter leaves, and which groups each can hold. It reads no rows.
package cover

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/group"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Cover is a family of the driver, held against a query.
type Cover struct {
	Family *scan.Family
	// Strata are those that may hold matching rows, ascending.
	Strata []int32
	// Slots and Rows give what is known of each of Strata, for expressions from Rewrite.
	Slots []*column.Vector
	Rows  []int32
	// Filter is the part of the driver's filter that the strata do not decide.
	Filter []*expr.Node
	// Decided says that every row of Strata passes every condition and joins once.
	Decided bool
	// Passes says the same of each of Strata, where a range of time cuts only some of
	// them. It is nil where Decided is true, and where none passes.
	Passes []bool

	// Keys lists the grouping keys that the strata determine. Strata that agree on
	// them form a slice: Slices numbers those, and SliceOf has that of each of Strata.
	Keys    []int
	Slices  *group.Table
	SliceOf []int32

	places  [][]int32
	members []*expr.Node
	clocks  []clock
	first   int          // the slot of the first member
	known   []bool       // by row slot
	made    []*join.Step // that the strata decide wholly
}

// All returns the cover of the uniform family, and of each other that says something about the query.
func All(ctx context.Context, p *join.Plan) ([]*Cover, error) {
	sets, err := members(p.Driver.Table)
	if err != nil {
		return nil, err
	}
	used := usedSlots(p)
	bounds := p.Bounds()
	var covers []*Cover
	for i, set := range sets {
		if i > 0 && !slices.ContainsFunc(expr.Slots(nil, set), func(col int) bool { return slices.Contains(used, p.Driver.Offset+col) }) {
			continue
		}
		c, err := load(ctx, p, i, set, bounds)
		if err != nil {
			return nil, err
		}
		// A stratum's key may fail an expression that its rows never reach, for
		// another condition stops them. Such a family is no help, and no fault.
		if err := c.apply(ctx, p); err == nil {
			covers = append(covers, c)
		} else if i == 0 {
			return nil, err
		}
	}
	return covers, nil
}

func usedSlots(p *join.Plan) []int {
	used := expr.Slots(p.Query.Needs(), p.Filter)
	for _, step := range p.Steps {
		used = expr.Slots(used, step.Probe)
	}
	return used
}

// Of returns the cover of one family.
func Of(ctx context.Context, p *join.Plan, family int) (*Cover, error) {
	sets, err := members(p.Driver.Table)
	if err != nil {
		return nil, err
	}
	c, err := load(ctx, p, family, sets[family], p.Bounds())
	if err != nil {
		return nil, err
	}
	return c, c.apply(ctx, p)
}

// members returns each column set as expressions over the table's columns.
func members(table *scan.Table) ([][]*expr.Node, error) {
	type membersKey struct{}
	sets, err := scan.Remember(table, membersKey{}, func() (*[][]*expr.Node, int64, error) {
		sets := make([][]*expr.Node, len(table.ColumnSets))
		for i, set := range table.ColumnSets {
			for _, text := range set {
				node, err := member(text, table)
				if err != nil {
					return nil, 0, err
				}
				sets[i] = append(sets[i], node)
			}
		}
		return &sets, 0, nil
	})
	if err != nil {
		return nil, err
	}
	return *sets, nil
}

func load(ctx context.Context, p *join.Plan, family int, set []*expr.Node, bounds []scan.Bound) (_ *Cover, err error) {
	c := &Cover{first: p.Width(), known: make([]bool, p.Width())}
	if c.Family, err = p.Driver.FamilyWithin(ctx, family, bounds); err != nil {
		return nil, err
	}
	c.Slots = make([]*column.Vector, c.first+len(set))
	for i, member := range set {
		member = member.Rewrite(func(n *expr.Node) *expr.Node {
			if n.Op != expr.Slot {
				return nil
			}
			return expr.NewSlot(p.Driver.Offset+n.Slot, n.Type)
		})
		keys, err := c.Family.Column(ctx, catalog.StratumKey(i), member.Type)
		if err != nil {
			return nil, err
		}
		c.members, c.Slots[c.first+i] = append(c.members, member), keys
	}
	c.Rows = expr.Rows(0, len(c.Family.Sizes))
	for _, bound := range bounds {
		slot := expr.NewSlot(p.Driver.Offset+bound.Column, p.Driver.Columns[bound.Column].Type)
		if slot.Type == column.Bool || slices.ContainsFunc(c.members, slot.Same) {
			continue
		}
		ranges, err := c.Family.Ranges(ctx, bound.Column)
		if err != nil {
			return nil, err
		}
		c.Rows = slices.DeleteFunc(slices.Clone(c.Rows), func(h int32) bool { return !bound.Admits(ranges[h]) })
	}
	return c, nil
}

// Reads reports whether the family's column set reads any of some row slots.
func (c *Cover) Reads(slots []int) bool {
	return slices.ContainsFunc(expr.Slots(nil, c.members), func(slot int) bool { return slices.Contains(slots, slot) })
}

// Rewrite returns an expression over Slots, or nil where the strata do not determine it.
func (c *Cover) Rewrite(n *expr.Node) *expr.Node {
	n, steady := c.atStart(n)
	if slices.Contains(steady, false) {
		return nil
	}
	return n
}

func (c *Cover) split(nodes []*expr.Node) (determined, rest []*expr.Node) {
	for _, node := range nodes {
		if rewritten := c.Rewrite(node); rewritten != nil {
			determined = append(determined, rewritten)
		} else {
			rest = append(rest, node)
		}
	}
	return determined, rest
}

func (c *Cover) apply(ctx context.Context, p *join.Plan) (err error) {
	var filter, keys []*expr.Node
	filter, c.Filter = c.split(p.Filter)
	if c.Rows, err = expr.NewFilter(filter).Select(c.Slots, c.Rows); err != nil {
		return err
	}
	if p.Driver.Sample == nil {
		if err := c.filterByPresence(ctx, p); err != nil {
			return err
		}
	}
	c.Strata = c.Rows
	var unsettled [][]int32
	// A table sample takes its rows from the base, with no regard to strata.
	if p.Driver.Sample == nil {
		if err := c.loadClocks(ctx, p); err != nil {
			return err
		}
		if len(c.clocks) > 0 {
			unsettled = c.filterByTime()
		}
	}
	if steps := c.steps(p); len(steps) > 0 {
		if err := c.join(ctx, p, steps); err != nil {
			return err
		}
	}
	if len(c.made) == len(p.Steps) {
		c.Decided, c.Passes = len(c.Filter) == 0, c.passing(unsettled)
	}
	for i, key := range p.Query.Keys {
		if key = c.Rewrite(key); key != nil {
			c.Keys, keys = append(c.Keys, i), append(keys, key)
		}
	}
	vectors, err := expr.NewEvaluators(keys).Eval(c.Slots, c.Rows)
	if err != nil {
		return err
	}
	c.Slices = group.NewTable(expr.Types(keys))
	c.SliceOf = c.Slices.Assign(vectors, len(c.Rows))
	return nil
}

// steps returns the joins that the strata can make by themselves: those on a
// unique key that they determine. The joined table's columns are then known too.
func (c *Cover) steps(p *join.Plan) (steps []*join.Step) {
	for _, step := range p.Steps {
		probe, rest := c.split(step.Probe)
		if len(rest) > 0 || len(step.Residual) > 0 || !step.Unique() {
			continue
		}
		for _, slot := range step.Table.Slots.List() {
			c.known[slot] = true
		}
		own := *step
		own.Probe = probe
		own.After, rest = c.split(step.After)
		if len(rest) == 0 {
			c.made = append(c.made, step)
		}
		steps = append(steps, &own)
	}
	return steps
}

func (c *Cover) join(ctx context.Context, p *join.Plan, steps []*join.Step) error {
	joined := make([]*column.Vector, len(c.Slots))
	needs := slices.DeleteFunc(p.Query.Needs(), func(slot int) bool { return !c.known[slot] })
	for _, slot := range needs {
		joined[slot] = &column.Vector{Type: p.Query.Types[slot]}
	}
	for slot := c.first; slot < len(c.Slots); slot++ {
		needs, joined[slot] = append(needs, slot), &column.Vector{Type: c.Slots[slot].Type}
	}
	line := p.With(nil, steps).NewPipeline(needs, 0)
	line.Slots = c.Slots
	origins := make([]int32, 0, len(c.Rows))
	err := line.Push(ctx, c.Rows, func(batch join.Batch) error {
		for _, slot := range needs {
			joined[slot].AppendRows(batch.Slots[slot], batch.Rows)
		}
		origins = append(origins, batch.Origins...)
		return nil
	})
	if err != nil {
		return err
	}
	for _, slot := range needs {
		c.Slots[slot] = joined[slot]
	}
	c.Strata, c.Rows = origins, expr.Rows(0, len(origins))
	return nil
}

// Rest returns what is left of a plan for rows of Strata, of which these slots are
// needed. The strata have passed part of the filter, and may have made a join.
func (c *Cover) Rest(p *join.Plan, needs []int) *join.Plan {
	steps := slices.Clone(p.Steps)
	for i, step := range slices.Backward(p.Steps) {
		if slices.Contains(c.made, step) && !slices.ContainsFunc(needs, step.Table.Has) {
			steps = slices.Delete(steps, i, i+1)
		} else {
			needs = expr.Slots(slices.Clip(needs), slices.Concat(step.Probe, step.Residual, step.After))
		}
	}
	return p.With(c.Filter, steps)
}

// Whole returns the way to all rows of some slices, given in ascending order, or nil if the store lacks some.
func (c *Cover) Whole(p *join.Plan, wanted []int32) *scan.Whole {
	var strata []int32
	for _, slice := range wanted {
		for _, place := range c.Places()[slice] {
			strata = append(strata, c.Strata[place])
		}
	}
	slices.Sort(strata)
	return c.wholeOf(p, strata)
}

// ColumnSet returns the family's column set, empty but not nil for the uniform one.
func (c *Cover) ColumnSet() []string {
	return append([]string{}, c.Family.ColumnSet()...)
}

// Size returns the number of the table's rows in Strata.
func (c *Cover) Size() (rows int64) {
	for _, h := range c.Strata {
		rows += c.Family.Sizes[h]
	}
	return rows
}

// Bucket returns the smallest bucket that holds so many rows of each of Strata.
func (c *Cover) Bucket(rows func(place int) int64) (bucket int) {
	for place, h := range c.Strata {
		bucket = max(bucket, c.Family.BucketOf(h, rows(place)))
	}
	return bucket
}

// Stored returns how many rows the sample holds of one of Strata.
func (c *Cover) Stored(place int32) int64 { return c.Family.Stored[c.Strata[place]] }

// Places lists each slice's places in Strata.
func (c *Cover) Places() [][]int32 {
	if c.places != nil {
		return c.places
	}
	counts, free := make([]int, c.Slices.Len()), make([]int32, len(c.Strata))
	for _, slice := range c.SliceOf {
		counts[slice]++
	}
	c.places = make([][]int32, len(counts))
	for slice, count := range counts {
		c.places[slice], free = free[:0:count], free[count:]
	}
	for place, slice := range c.SliceOf {
		c.places[slice] = append(c.places[slice], int32(place))
	}
	return c.places
}
