package operator

import (
	"context"
	"slices"
	"strconv"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/query/internal/expr"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/memory"
	"github.com/glimpse/glimpse/query/internal/plan"
)

// Block returns the block of an Aggregate, with all its keys, and of the joins and filters under it.
func (r *Runner) Block(ctx context.Context, types plan.Types, n *plan.Aggregate) (*join.Block, error) {
	f, err := planner{r, types, map[*plan.Join]bool{}}.flatten(ctx, n.Input, groupedBlock(n), false, false)
	return f.Block, err
}

// Listing returns the block of some joins and filters, of which these slots are read.
func (r *Runner) Listing(ctx context.Context, types plan.Types, n plan.Node, read plan.Set) (*join.Block, error) {
	f, err := planner{r, types, map[*plan.Join]bool{}}.flatten(ctx, n, &join.Block{Listed: read.List()}, true, false)
	return f.Block, err
}

func groupedBlock(n *plan.Aggregate) *join.Block {
	block := &join.Block{Grouped: true, Keys: plan.ValuesOf(n.Keys)}
	for _, call := range n.Calls {
		block.Aggregates = append(block.Aggregates, call.Call)
	}
	return block
}

// flattened is a block, with what each of its tables was made from.
type flattened struct {
	planner
	*join.Block
	nodes   []plan.Node
	derived map[*join.Table]operator
}

// flatten fills a block with the run of joins and filters at the top of a tree. Any other node
// there is a derived table. With narrow, so is a large joined table that its filter leaves little of.
func (p planner) flatten(ctx context.Context, n plan.Node, block *join.Block, ordered, narrow bool) (flattened, error) {
	f := flattened{planner: p, Block: block}
	block.Types = p.types
	n, conditions := unfiltered(n)
	f.add(n)
	if f.Where = append(f.Where, conditions...); len(f.Tables) == 1 {
		return f, f.derive(ctx, ordered)
	}
	if err := f.predict(ctx, narrow); err != nil {
		return f, err
	}
	if narrow {
		f.narrow()
	}
	return f, f.derive(ctx, ordered)
}

// unfiltered returns what lies under a node's filters, and their conditions.
func unfiltered(n plan.Node) (plan.Node, []*expr.Node) {
	filter, ok := n.(*plan.Filter)
	if !ok {
		return n, nil
	}
	input, conditions := unfiltered(filter.Input)
	return input, slices.Concat(conditions, filter.Conditions)
}

func (f *flattened) add(n plan.Node) {
	input, conditions := unfiltered(n)
	j, ok := input.(*plan.Join)
	_, stored := input.(*plan.Scan)
	switch {
	case ok && j.Kind == plan.Inner:
		f.add(j.Left)
		f.add(j.Right)
		f.Where = append(f.Where, j.On...)
	case ok && j.Kind != plan.Full:
		f.add(j.Left)
		table := join.Table{Kind: j.Kind, On: j.On, Found: j.Found}
		right, own := unfiltered(j.Right)
		if _, stored := right.(*plan.Scan); stored {
			table.On = slices.Concat(own, j.On)
		} else {
			right = j.Right
		}
		f.addTable(right, table)
	case stored:
		f.addTable(input, join.Table{Kind: plan.Inner})
	default:
		f.addTable(n, join.Table{Kind: plan.Inner})
		return
	}
	f.Where = append(f.Where, conditions...)
}

func (f *flattened) addTable(n plan.Node, table join.Table) {
	table.Slots, table.Share = plan.Slots(n), 1
	if table.Kind == plan.Mark {
		table.Slots.Add(table.Found)
	}
	if scan, ok := n.(*plan.Scan); ok {
		table.Table, table.Alias, table.Offset, table.Sample = f.Snapshot.Table(scan.Table.Name), scan.Alias, scan.Offset, scan.Sample
	} else {
		table.Table, table.Alias = f.Snapshot.Blank(), "subquery "+strconv.Itoa(len(f.Tables)+1)
	}
	f.Tables, f.nodes = append(f.Tables, table), append(f.nodes, n)
}

// own returns the list of conditions that has a table's own.
func (f *flattened) own(t *join.Table) *[]*expr.Node {
	if t.Kind == plan.Inner {
		return &f.Where
	}
	return &t.On
}

// safeOn returns a test for the conditions that may be applied to a table's rows before it is joined.
func safeOn(t *join.Table) func(*expr.Node) bool {
	return func(c *expr.Node) bool { return t.Slots.Touches(c) && t.Slots.Covers(c) && !c.CanFail() }
}

func picked(conditions []*expr.Node, test func(*expr.Node) bool) []*expr.Node {
	return slices.DeleteFunc(slices.Clone(conditions), func(c *expr.Node) bool { return !test(c) })
}

// A table with fewer rows than this is always indexed whole.
const leastNarrowed = 1 << 16

// narrow filters a joined table before it is indexed, where that spares much: rows, text or
// memory. Any other is indexed whole, so that the cache can keep its index for later queries.
func (f *flattened) narrow() {
	const mostShare = 0.25
	best := join.Best(f.Block)
	for i := range f.Tables {
		t := &f.Tables[i]
		if _, stored := f.nodes[i].(*plan.Scan); !stored || t == best.Driver || t.Size < leastNarrowed {
			continue
		}
		conditions := f.own(t)
		early := picked(*conditions, safeOn(t))
		readsText := slices.ContainsFunc(plan.Read(early...).List(), func(slot int) bool { return f.types[slot] == column.String })
		spares := (t.Share <= mostShare || readsText) && !stratifiedBy(best, t)
		if len(early) > 0 && (spares || t.Size*heldRowBytes > float64(f.Budget.Limit)) {
			*conditions = slices.DeleteFunc(slices.Clone(*conditions), safeOn(t))
			f.nodes[i], t.Table, t.Offset, t.Sample = plan.Filtered(f.nodes[i], early...), f.Snapshot.Blank(), 0, nil
		}
	}
}

// stratifiedBy reports whether a family of the driver has the key of a joined table. Its
// strata can then make that join by themselves, if the table is left as it is stored.
func stratifiedBy(p *join.Plan, t *join.Table) bool {
	step := p.Steps[slices.IndexFunc(p.Steps, func(s *join.Step) bool { return s.Table == t })]
	return slices.ContainsFunc(p.Driver.ColumnSets, func(set []string) bool {
		return slices.ContainsFunc(plan.Read(step.Probe...).Within(p.Driver.Slots).List(), func(slot int) bool {
			return len(set) > 0 && slices.Contains(set, p.Driver.Columns[slot-p.Driver.Offset].Name)
		})
	})
}

// derive plans the tables that are not stored.
func (f *flattened) derive(ctx context.Context, ordered bool) error {
	var read plan.Set
	for i, n := range f.nodes {
		if _, stored := n.(*plan.Scan); stored {
			continue
		}
		if f.derived == nil {
			f.derived, read = map[*join.Table]operator{}, plan.SetOf(f.Needs()...).With(f.Where...)
			for i := range f.Tables {
				read.AddRead(f.Tables[i].On...)
			}
		}
		t, own := &f.Tables[i], read.Within(plan.Slots(n))
		op, err := f.operator(ctx, n, own, ordered && t.Kind.Pairs() && t.Kind != plan.Single)
		if err != nil {
			return err
		}
		p, slots := f.planner, own.List()
		f.derived[t], t.Derive = op, func(ctx context.Context, account *memory.Account) ([]*column.Vector, int, error) {
			all, err := p.collect(ctx, op, p.reads(slots), account)
			return p.bySlot(slots, all.columns), all.count, err
		}
	}
	return nil
}
