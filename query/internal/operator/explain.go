package operator

import (
	"context"
	"fmt"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// Explain describes the operators, from the last to the first, and the route of each block.
// It says why the answer is exact in the words given.
func (q *Query) Explain(ctx context.Context, why string) ([]string, error) {
	e := &explanation{why: why}
	err := q.root.explain(ctx, e)
	return e.lines, err
}

type explanation struct {
	lines       []string
	indent, why string
}

func (e *explanation) say(format string, args ...any) {
	e.lines = append(e.lines, e.indent+fmt.Sprintf(format, args...))
}

func (e *explanation) chosen(from string) { e.say("Chosen: exact, from %s, because %s", from, e.why) }

// inside explains an operator one level deeper.
func (e *explanation) inside(ctx context.Context, op operator) error {
	defer func(indent string) { e.indent = indent }(e.indent)
	e.indent += "    "
	return op.explain(ctx, e)
}

func (e *explanation) parts(ctx context.Context, ops ...operator) error {
	for i, op := range ops {
		e.say("  part %d:", i+1)
		if err := e.inside(ctx, op); err != nil {
			return err
		}
	}
	return nil
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// FamilyName spells a column set.
func FamilyName(set []string) string {
	if len(set) == 0 {
		return "uniform"
	}
	return "(" + strings.Join(set, ", ") + ")"
}

func (o *grouping) explain(ctx context.Context, e *explanation) error {
	var calls []string
	for _, call := range o.node.Calls {
		calls = append(calls, call.Text)
	}
	line := "Group by " + plural(len(o.node.Keys), "key")
	if len(o.sets) > 1 {
		line += " in " + plural(len(o.sets), "set")
	}
	if calls != nil {
		line += ": " + strings.Join(calls, ", ")
	}
	e.say("%s", line)
	return o.input.explainRoute(ctx, e, true)
}

func (o *pipeline) explain(ctx context.Context, e *explanation) error {
	return o.explainRoute(ctx, e, false)
}

func (o *pipeline) explainRoute(ctx context.Context, e *explanation, mayKnow bool) error {
	run, err := o.open(ctx, mayKnow)
	defer run.discard()
	if err != nil {
		return err
	}
	driver := run.plan.Driver
	if len(run.plan.Steps) > 0 {
		o.Runner.Report.Add(Report{Join: "hash"})
		e.say("Join: hash, starting from %s", driver.Alias)
	}
	if len(o.LookedUp) > 0 {
		e.say("Join: the samples of %s hold the columns of %s", driver.Alias, strings.Join(o.LookedUp, ", "))
	}
	for _, step := range run.plan.Steps {
		if err := run.explainStep(ctx, e, step); err != nil {
			return err
		}
	}
	read := scan.Rows(run.pieces...)
	if run.whole != nil {
		read = run.whole.Rows()
	}
	rows := humanize.Comma(read) + " of " + humanize.Comma(driver.Rows()) + " rows"
	switch {
	case driver.Derive != nil:
		if len(run.plan.Filter) > 0 {
			e.say("Filter by %s", plural(len(run.plan.Filter), "condition"))
		}
		return o.derived[driver].explain(ctx, e)
	case run.rescan:
		e.chosen("the table's sources")
	case run.Source == FromTableSample:
		e.chosen("the table sample, which stands in for the table")
	case run.Source == FromStatistics:
		e.chosen("the statistics of family " + FamilyName(run.Family))
	case run.Source == FromSample:
		e.chosen("whole strata of family " + FamilyName(run.Family) + ", " + rows)
	case run.whole != nil:
		e.chosen("the index of family " + FamilyName(run.cover.ColumnSet()) + ", " + rows)
	default:
		e.chosen("the base rows, " + rows + " after skipping blocks")
	}
	return nil
}

func (o *opened) explainStep(ctx context.Context, e *explanation, step *join.Step) error {
	name, how := step.Table.Alias, "whole; its key is not unique"
	if step.Table.Kind != plan.Inner {
		name += " (" + string(step.Table.Kind) + " join)"
	}
	if step.Table.Derive != nil {
		e.say("  %s: computed first, and joined on %s", name, plural(len(step.Probe), "key"))
		return e.inside(ctx, o.derived[step.Table])
	}
	if err := o.loader.Whole(ctx, o.plan, step); err != nil {
		return err
	}
	if !step.Table.Kind.Pairs() {
		how = "whole"
	} else if step.Unique() {
		how = "whole; its key is unique"
	}
	e.say("  %s: %s", name, how)
	return nil
}
