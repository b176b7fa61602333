package cover

import (
	"context"
	"slices"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/period"
)

// clock is what the statistics of each stratum say of a date or timestamp column.
// An expression that is steady over a stratum's span of time has the value that it
// has at the start, whichever columns the family is on.
type clock struct {
	slot                    int
	start                   *expr.Node // the slot of the cover that holds least
	least, greatest, counts *column.Vector
}

// loadClocks makes known the spans of the date and timestamp columns that a query reads.
func (c *Cover) loadClocks(ctx context.Context, p *join.Plan) (err error) {
	for _, slot := range usedSlots(p) {
		if !p.Driver.Has(slot) {
			continue
		}
		field := p.Driver.Columns[slot-p.Driver.Offset]
		if !period.IsTime(field.Type) || slices.ContainsFunc(c.members, expr.NewSlot(slot, field.Type).Same) {
			continue
		}
		k := clock{slot: slot, start: expr.NewSlot(len(c.Slots), field.Type)}
		if k.least, err = c.Family.Column(ctx, catalog.Min.Of(field.Name), field.Type); err != nil {
			return err
		}
		if k.greatest, err = c.Family.Column(ctx, catalog.Max.Of(field.Name), field.Type); err != nil {
			return err
		}
		if k.counts, err = c.Family.Column(ctx, catalog.Count.Of(field.Name), column.Int); err != nil {
			return err
		}
		c.clocks, c.Slots = append(c.clocks, k), append(c.Slots, k.least)
	}
	return nil
}

// atStart returns an expression over Slots that takes each clock at the start of
// its stratum, or nil where it needs more than the strata know. It is right for each
// of Strata for which steady is true, and steady is nil where it reads no clock.
func (c *Cover) atStart(n *expr.Node) (_ *expr.Node, steady []bool) {
	n = n.Rewrite(func(part *expr.Node) *expr.Node {
		if i := slices.IndexFunc(c.members, part.Same); i >= 0 {
			return expr.NewSlot(c.first+i, part.Type)
		}
		return nil
	})
	var clocks []clock
	for _, slot := range n.Slots(nil) {
		if i := slices.IndexFunc(c.clocks, func(k clock) bool { return k.slot == slot }); i >= 0 {
			clocks = append(clocks, c.clocks[i])
		} else if slot < c.first && !c.known[slot] {
			return nil, nil
		}
	}
	for _, k := range clocks {
		own := period.Steady(n, k.slot, k.least, k.greatest, c.Strata)
		for place, h := range c.Strata {
			// NULL lies outside every span.
			unmixed := k.least.IsNull(int(h)) || k.counts.Ints[h] == c.Family.Sizes[h]
			own[place] = own[place] && unmixed && (steady == nil || steady[place])
		}
		steady, n = own, n.Rewrite(func(part *expr.Node) *expr.Node {
			if part.Op == expr.Slot && part.Slot == k.slot {
				return k.start
			}
			return nil
		})
	}
	return n, steady
}

// narrow drops the strata that fail a condition throughout their span of time, and
// returns those of the rest in which some rows may fail it.
func (c *Cover) narrow(condition *expr.Node) (unsettled []int32) {
	rewritten, steady := c.atStart(condition)
	if !slices.Contains(steady, true) {
		return c.Strata
	}
	var settled []int32
	for place, h := range c.Strata {
		if steady[place] {
			settled = append(settled, h)
		} else {
			unsettled = append(unsettled, h)
		}
	}
	passed, err := expr.NewEvaluator(rewritten).Select(c.Slots, settled)
	if err != nil {
		return c.Strata // the rows may never reach this condition
	}
	c.Strata = slices.Concat(passed, unsettled)
	slices.Sort(c.Strata)
	return unsettled
}

// filterByTime narrows Strata by each condition of Filter, and takes out those that
// all rows then pass. It returns the strata that each of the others leaves unsettled.
func (c *Cover) filterByTime() (unsettled [][]int32) {
	conditions, all := c.Filter, make([][]int32, len(c.Filter))
	for i, condition := range conditions {
		all[i] = c.narrow(condition)
	}
	c.Filter, c.Rows = nil, c.Strata
	for i, strata := range all {
		// A later condition may have dropped the strata that this one cuts.
		if slices.ContainsFunc(strata, func(h int32) bool { return has(c.Strata, h) }) {
			c.Filter, unsettled = append(c.Filter, conditions[i]), append(unsettled, strata)
		}
	}
	return unsettled
}

func has(strata []int32, h int32) bool {
	_, found := slices.BinarySearch(strata, h)
	return found
}

// passing returns Passes, given the strata that each condition of Filter leaves unsettled.
func (c *Cover) passing(unsettled [][]int32) []bool {
	if len(unsettled) == 0 || slices.ContainsFunc(unsettled, func(strata []int32) bool { return slices.Equal(strata, c.Strata) }) {
		return nil
	}
	passes := make([]bool, len(c.Strata))
	for place, h := range c.Strata {
		passes[place] = !slices.ContainsFunc(unsettled, func(strata []int32) bool { return has(strata, h) })
	}
	if !slices.Contains(passes, true) {
		return nil
	}
	return passes
}
