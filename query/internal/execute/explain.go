package execute

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/operator"
	"github.com/glimpse/glimpse/query/internal/plan"
	"github.com/glimpse/glimpse/query/internal/sql"
)

// Explain says how a bound statement would be answered. Predictions come from a first
// look at each family. With analyze it also answers the statement, and says what that took.
func (e *Execution) Explain(ctx context.Context, bound *plan.Statement, analyze bool) ([]string, error) {
	s, err := e.Rewrite(ctx, bound, e.estimating(bound))
	if err != nil {
		return nil, err
	}
	constants := e.Report
	lines, err := e.explain(ctx, s)
	if err != nil || !analyze {
		return lines, err
	}
	e.Report, e.Started = constants, time.Now()
	looks, err := e.answer(ctx, s, func(Batch) error { return nil })
	for i, look := range looks {
		line := fmt.Sprintf("Look %d: %s rows", i+1, humanize.Comma(look.Rows))
		if look.Open > 0 {
			line += fmt.Sprintf("; values that miss the bound: %d; worst error %s", look.Open, errorText(s.Goal, look.Miss))
		}
		lines = append(lines, line)
	}
	source, took := cmp.Or(e.Report.Source, operator.FromNothing), time.Since(e.Started).Seconds()*1000
	return append(lines, fmt.Sprintf("Read: %s rows, from %s, in %.3g ms", humanize.Comma(e.Report.RowsRead), source, took)), err
}

const notAsked = "no estimate was asked for"

func (e *Execution) explain(ctx context.Context, s *plan.Statement) ([]string, error) {
	if listed, err := e.withHeaviest(ctx, s); err != nil {
		return nil, err
	} else if listed != s {
		lines, err := e.explain(ctx, listed)
		return append(lines, "Chosen: exact, from the statistics of the key's heaviest values"), err
	}
	estimated, why := s, notAsked
	if rows, first := listed(s.Root); s.Weighted && first {
		estimated, why = nil, firstRows
	} else if s.Weighted {
		estimated = counting(s, rows)
	}
	if estimated != nil && e.estimating(s) {
		x, err := e.newEstimation(ctx, estimated, s.Weighted)
		defer x.release()
		if err == nil {
			err = x.retrying(ctx, x.loop.Pilot)
		}
		if err != nil {
			return nil, err
		}
		if len(x.sampled) > 0 {
			e.Report.Add(x.describe(false, nil))
			return x.explainNode(ctx, estimated.Root)
		}
		why = x.whyExact(estimated.Root)
	}
	q, err := e.plan(ctx, s, unitWeight)
	if err != nil {
		return nil, err
	}
	return q.Explain(ctx, why)
}

// whyExact returns why the aggregates of a tree are not sampled.
func (x *estimation) whyExact(n plan.Node) string {
	var reasons []string
	plan.Walk(n, func(n plan.Node) {
		if why := x.exact[n]; why != "" && !slices.Contains(reasons, why) {
			reasons = append(reasons, why)
		}
	})
	return cmp.Or(strings.Join(reasons, ", and "), "it has no aggregate to estimate")
}

// explainNode describes a tree from its last operator to its first.
func (x *estimation) explainNode(ctx context.Context, n plan.Node) (lines []string, _ error) {
	isSampled := func(n plan.Node) bool {
		a, _ := n.(*plan.Aggregate)
		return x.sampled[a] != nil
	}
	if isSampled(n) {
		return x.explainAggregate(ctx, x.sampled[n.(*plan.Aggregate)])
	}
	if !plan.Any(n, isSampled) {
		q, err := x.Plan(ctx, x.statement.Types, n, nil)
		if err != nil {
			return nil, err
		}
		return q.Explain(ctx, x.whyExact(n))
	}
	lines = []string{operatorName(n) + ", over estimates"}
	inputs := plan.Inputs(n)
	for i, input := range inputs {
		own, err := x.explainNode(ctx, input)
		if err != nil {
			return nil, err
		}
		if len(inputs) > 1 {
			lines, own = append(lines, fmt.Sprintf("  part %d:", i+1)), indented(own)
		}
		lines = append(lines, own...)
	}
	return lines, nil
}

func indented(lines []string) []string {
	for i := range lines {
		lines[i] = "    " + lines[i]
	}
	return lines
}

func operatorName(n plan.Node) string {
	switch n := n.(type) {
	case *plan.Join:
		return "Join (" + string(n.Kind) + ")"
	case *plan.Aggregate:
		return "Group again"
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", n), "*plan.")
}

func (x *estimation) explainAggregate(ctx context.Context, a *aggregation) (lines []string, _ error) {
	var calls []string
	for _, call := range a.Calls {
		calls = append(calls, call.Text)
	}
	lines = []string{"Estimate " + strings.Join(slices.Compact(calls), ", ")}
	for set := range a.groupings {
		own, err := x.explainGrouping(ctx, a, set)
		if err != nil {
			return nil, err
		}
		if len(a.groupings) > 1 {
			lines, own = append(lines, fmt.Sprintf("  grouping set %d:", set+1)), indented(own)
		}
		lines = append(lines, own...)
	}
	return lines, nil
}

func explainJoins(p *join.Plan) (lines []string) {
	if method := methodOf(p); method != "" {
		lines = append(lines, "Join: "+method+", starting from "+p.Driver.Alias)
	}
	for _, alias := range p.Query.LookedUp {
		lines = append(lines, "  "+alias+": not read; the samples hold its columns")
	}
	for _, step := range p.Steps {
		how := "whole; its key is not unique"
		switch {
		case step.Unique():
			how = "whole; its key is unique"
		case step.Sample != nil && step.Sample.Walks():
			how = "one random partner from the stratum with the key"
		case step.Sample != nil:
			how = "its uniform sample, grown in step"
		}
		lines = append(lines, "  "+step.Table.Alias+": "+how)
	}
	return lines
}

func (x *estimation) explainGrouping(ctx context.Context, a *aggregation, set int) ([]string, error) {
	c, goal := a.groupings[set], x.statement.Goal
	if lines := explainKeys(c); lines != nil {
		return lines, nil
	}
	lines, chosen := explainJoins(c.plan), operator.FamilyName(c.covers[c.Index].ColumnSet())
	switch {
	case c.picked != nil:
		return append(lines, "Chosen: the table sample, scaled up, because the statement names one"), nil
	case c.known:
		return append(lines, "Chosen: exact, from the statistics of family "+chosen), nil
	}
	for _, d := range c.distinct {
		lines = append(lines, "Key "+d.Key+": its sample by hash serves "+a.Calls[d.Call].Text+"; the predictions below are for the other aggregates")
	}
	g := approx.Grouping{Aggregate: a.Aggregate, Set: set}
	if err := x.loop.Pilot(ctx); err != nil {
		return nil, err
	}
	others, outlooks := x.others(g), make([]approx.Outlook, len(c.covers))
	for i, candidate := range c.covers {
		t, err := x.try(ctx, g, i)
		if err != nil {
			return nil, err
		}
		forecasts := t.stored.Forecasts(x.loop.Gaps(g))
		t.settle(false)
		line := fmt.Sprintf("Family %s: %d of %d strata may match; it covers %d of %d grouping keys; %s outliers",
			operator.FamilyName(candidate.ColumnSet()), len(candidate.Strata), len(candidate.Family.Sizes), len(candidate.Keys), len(c.plan.Query.Keys), humanize.Comma(t.stored.Outliers()))
		if outlooks[i] = t.Outlook; t.Serves && bounded(goal) {
			line += "; predicted to meet the bound with " + humanize.Comma(t.Rows) + " rows"
		}
		lines = append(lines, line)
		for bucket, forecast := range forecasts {
			lines = append(lines, fmt.Sprintf("  bucket %d: %s rows, predicted error %s", bucket, humanize.Comma(forecast.Rows), errorText(goal, forecast.Miss)))
		}
	}
	completes, err := x.loop.Completes(ctx, g)
	if err != nil {
		return nil, err
	}
	outlook := "it is predicted to run out for some group, so the fallback is likely"
	if next := slices.IndexFunc(others, func(i int) bool { return outlooks[i].Serves }); outlooks[c.Index].Serves {
		outlook = "each group stops once it meets the bound, at about " + humanize.Comma(outlooks[c.Index].Rows) + " rows in all"
	} else if next >= 0 {
		outlook = "it is predicted to run out, and family " + operator.FamilyName(c.covers[others[next]].ColumnSet()) + " then takes over"
	} else if completes {
		outlook = "it is predicted to run out for some small groups, which are then computed exactly from their own rows"
	}
	switch {
	case a.unestimable != "":
		outlook = a.unestimable + " cannot be estimated from a sample, so the query goes to the fallback"
	case !bounded(goal):
		outlook = "it is read for as long as the time allows"
	}
	return append(lines,
		"Exact scan: "+humanize.Comma(c.plan.Driver.Rows())+" rows, less the blocks that the filter rules out",
		"Chosen: family "+chosen+", because "+c.Reason()+"; "+outlook), nil
}

// errorText spells an error that is a factor times the bound.
func errorText(goal sql.Goal, miss float64) string {
	switch {
	case math.IsInf(miss, 1) || math.IsNaN(miss):
		return "unknown"
	case goal.Relative > 0 && goal.Absolute > 0:
		return fmt.Sprintf("%.3g times the bound", miss)
	case goal.Absolute > 0:
		return fmt.Sprintf("%.3g", miss*goal.Absolute)
	case miss*goal.Relative >= 9.995:
		return "over 1000%"
	case goal.Relative > 0:
		return fmt.Sprintf("%.3g%%", 100*miss*goal.Relative)
	}
	return "bounded"
}
