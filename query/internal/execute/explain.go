package execute

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/glimpse/glimpse/query/internal/approx"
	"github.com/glimpse/glimpse/query/internal/cover"
	"github.com/glimpse/glimpse/query/internal/join"
	"github.com/glimpse/glimpse/query/internal/output"
	"github.com/glimpse/glimpse/query/internal/scan"
)

// explanation is the lines of an EXPLAIN, and what they say would be read.
type explanation struct {
	*statement
	lines  []string
	answer *output.Answer
}

func (e *explanation) say(line string) { e.lines = append(e.lines, line) }

// Explain says how a query would be answered. Predictions come from a first look
// at each family. With analyze it also answers the query, and says what that took.
func Explain(ctx context.Context, q *join.Block, settings Settings, analyze bool) (_ []string, _ *output.Answer, err error) {
	e := &explanation{statement: newStatement(ctx, q, settings), answer: &output.Answer{Source: output.FromNothing}}
	switch {
	case e.wantsExact():
		err = e.explainExact(ctx, "no estimate was asked for")
	case e.hasTableSample():
		if _, err = e.scaledPlan(); err == nil {
			e.say("Chosen: the table sample, scaled up, because the statement names one")
		}
	default:
		err = e.explainSample(ctx)
	}
	if err == nil && analyze {
		err = e.analyze(ctx)
	}
	return e.lines, e.answer, err
}

func familyName(set []string) string {
	if len(set) == 0 {
		return "uniform"
	}
	return "(" + strings.Join(set, ", ") + ")"
}

func (e *explanation) explainExact(ctx context.Context, why string) error {
	r, err := e.route(ctx, true)
	if err != nil {
		return err
	}
	if len(r.plan.Steps) > 0 {
		e.explainJoins(r.plan, "hash")
	}
	rows := humanize.Comma(scan.Rows(r.pieces...)) + " of " + humanize.Comma(r.plan.Driver.Rows()) + " rows"
	from := "the base rows, " + rows + " after guideposts"
	switch {
	case r.rescan:
		from = "the table's sources"
	case r.source == output.FromNothing:
		from = "no table"
	case r.source == output.FromTableSample:
		from = "the table sample, which stands in for the table"
	case r.source == output.FromStatistics:
		from = "the statistics of family " + familyName(r.cover.ColumnSet())
	case r.source == output.FromSample:
		from = "whole strata of family " + familyName(r.cover.ColumnSet()) + ", " + rows
	}
	e.say("Chosen: exact, from " + from + ", because " + why)
	return nil
}

func (e *explanation) explainJoins(p *join.Plan, method string) {
	e.answer.Join = method
	e.say("Join: " + method + ", starting from " + p.Driver.Alias)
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
		e.say("  " + step.Table.Alias + ": " + how)
	}
}

func (e *explanation) explainSample(ctx context.Context) error {
	p, err := e.sampledJoins(ctx)
	if err != nil {
		return err
	}
	c, err := e.choose(ctx, p)
	if err != nil {
		return err
	}
	if c.exact != "" {
		return e.explainExact(ctx, c.exact)
	}
	if len(p.Steps) > 0 {
		e.explainJoins(p, methodOf(p))
	}
	var outlook string
	for i, candidate := range c.covers {
		verdict, err := e.explainFamily(ctx, p, candidate, c.matching, c.Costs[i])
		if err != nil {
			return err
		}
		if i == c.Index {
			outlook = verdict
		}
	}
	e.say("Exact scan: " + humanize.Comma(p.Driver.Rows()) + " rows, less what guideposts skip")
	e.answer.Source, e.answer.Family, e.answer.Buckets = output.FromSample, c.cover().ColumnSet(), c.cover().Family.Buckets
	e.say("Chosen: family " + familyName(e.answer.Family) + ", because " + c.Reason() + "; " + outlook)
	return nil
}

// explainFamily lists a family's buckets, and returns what reading it is likely to come to.
func (e *explanation) explainFamily(ctx context.Context, p *join.Plan, c *cover.Cover, matching, cost float64) (outlook string, _ error) {
	// A joined sample keeps count of what it has met, so each look needs its own.
	p = p.Unloaded()
	if err := e.prepare(ctx, p); err != nil {
		return "", err
	}
	loop, err := approx.New(ctx, p, c, e.loopSettings(matching))
	if err != nil {
		return "", err
	}
	defer loop.Release()
	if err := loop.Pilot(ctx); err != nil {
		return "", err
	}
	e.answer.RowsRead += loop.Looks[0].Rows
	e.say(fmt.Sprintf("Family %s: %d of %d strata may match; it covers %d of %d grouping keys; %s outliers; predicted cost %s rows",
		familyName(c.ColumnSet()), len(c.Strata), len(c.Family.Sizes), len(c.Keys), len(p.Query.Keys), humanize.Comma(loop.Outliers()), humanize.Comma(int64(cost))))
	outlook = "no bucket is predicted to meet the bound for every group, and those that miss go to the fallback"
	if name := loop.Unestimable(); name != "" {
		outlook = name + " cannot be estimated from a sample, so the query goes to the fallback"
	}
	met := false
	for bucket, forecast := range loop.Forecasts() {
		e.say(fmt.Sprintf("  bucket %d: %s rows, predicted error %s", bucket, humanize.Comma(forecast.Rows), e.errorText(forecast.Miss)))
		if forecast.Miss <= 1 && !met {
			met, outlook = true, fmt.Sprintf("bucket %d is the smallest predicted to meet the bound, and each group stops once it does", bucket)
		}
	}
	if goal := p.Query.Goal; goal.Relative == 0 && goal.Absolute == 0 {
		outlook = "it is read for as long as the time allows"
	}
	return outlook, nil
}

// errorText spells an error that is a factor times the bound.
func (e *explanation) errorText(miss float64) string {
	switch goal := e.counting().Goal; {
	case math.IsInf(miss, 1) || math.IsNaN(miss):
		return "unknown"
	case goal.Relative > 0 && goal.Absolute > 0:
		return fmt.Sprintf("%.3g times the bound", miss)
	case goal.Absolute > 0:
		return fmt.Sprintf("%.3g", miss*goal.Absolute)
	case goal.Relative > 0:
		if miss*goal.Relative >= 9.995 {
			return "over 1000%"
		}
		return fmt.Sprintf("%.3g%%", 100*miss*goal.Relative)
	}
	return "bounded"
}

func (e *explanation) analyze(ctx context.Context) (err error) {
	e.Started = time.Now()
	run := newStatement(ctx, e.query, e.Settings)
	if e.answer, err = run.run(ctx); err != nil {
		return err
	}
	for i := 0; run.loop != nil && i < len(run.loop.Looks); i++ {
		look := run.loop.Looks[i]
		line := fmt.Sprintf("Look %d: %s rows", i+1, humanize.Comma(look.Rows))
		if look.Open > 0 {
			line += fmt.Sprintf("; groups that miss the bound: %d; worst error %s", look.Open, e.errorText(look.Miss))
		}
		e.say(line)
	}
	e.say(fmt.Sprintf("Read: %s rows, from %s, in %.3g ms", humanize.Comma(e.answer.RowsRead), e.answer.Source, time.Since(e.Started).Seconds()*1000))
	return nil
}
