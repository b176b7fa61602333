// Package audit tests the promise on a user's own data: it redraws the samples
// many times and holds each answer against the exact one. It never writes to the store.
package audit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/scratch"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/session"
	"github.com/glimpse/glimpse/query"
)

// Options say what to audit.
type Options struct {
	Statements []string
	// DefaultClause closes the statements that have no clause.
	DefaultClause string
	Params        []column.Value
	// Rebuilds is the number of redraws, whose seeds count up from FirstSeed.
	// With 0, the samples in the store are tried, once.
	Rebuilds  int
	FirstSeed uint64
	// Build has the resources of a redraw, and Query the settings of the queries.
	Build    builder.Options
	Query    query.Options
	Progress func(stage string, done float64)
}

// Report is the outcome of an audit.
type Report struct {
	Rebuilds  int       `json:"rebuilds"`
	FirstSeed uint64    `json:"first_seed,string"`
	Queries   []Finding `json:"queries"`
}

// Broken counts the queries that broke the promise.
func (r *Report) Broken() (n int) {
	for _, finding := range r.Queries {
		if finding.Verdict == broken {
			n++
		}
	}
	return n
}

type auditor struct {
	Options
	store    blobs.Store
	snapshot []blobs.Info
	tables   []string // to redraw
	checks   []*check
}

// Run audits the statements.
func Run(ctx context.Context, store blobs.Store, o Options) (*Report, error) {
	a := &auditor{Options: o, store: store}
	var err error
	if a.snapshot, err = store.List(ctx, ""); err != nil {
		return nil, err
	}
	if err := a.inOverlay(ctx, func(view blobs.Store) error { return a.prepare(ctx, view) }); err != nil {
		return nil, err
	}
	for round := 0; round < o.Rebuilds && len(a.tables) > 0; round++ {
		o.Progress(fmt.Sprintf("rebuild %d of %d", round+1, o.Rebuilds), float64(round+1)/float64(o.Rebuilds+1))
		if err := a.inOverlay(ctx, func(view blobs.Store) error { return a.rebuild(ctx, view, o.FirstSeed+uint64(round)) }); err != nil {
			return nil, fmt.Errorf("rebuild %d: %w", round+1, err)
		}
	}
	if err := a.nothingRan(); err != nil {
		return nil, err
	}
	report := &Report{Rebuilds: o.Rebuilds, FirstSeed: o.FirstSeed}
	for _, c := range a.checks {
		report.Queries = append(report.Queries, c.finding())
	}
	return report, nil
}

// nothingRan returns the first statement's failure where no other could be audited in its place.
func (a *auditor) nothingRan() (first error) {
	for i, c := range a.checks {
		if c.skipped == "" {
			return nil
		}
		if c.failure != nil && first == nil {
			first = fmt.Errorf("statement %d: %w", i+1, c.failure)
		}
	}
	return first
}

// inOverlay gives work a view of the store whose changes are thrown away.
func (a *auditor) inOverlay(ctx context.Context, work func(view blobs.Store) error) (err error) {
	scratch.Clear(a.Build.TempDir)
	folder, err := scratch.NewFolder(a.Build.TempDir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, folder.Close()) }()
	above, err := blobs.Open(ctx, folder.Path())
	if err != nil {
		return err
	}
	return work(newOverlay(above, a.store, a.snapshot))
}

// prepare finds the exact answers, and tries the stored samples where there will be no others.
func (a *auditor) prepare(ctx context.Context, view blobs.Store) (err error) {
	manifest, err := catalog.Load(ctx, view)
	if err != nil {
		return err
	}
	db, err := query.Open(ctx, view, a.Query)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for i, sql := range a.Statements {
		a.Progress("exact answers", float64(i)/float64(len(a.Statements)*(a.Rebuilds+1)))
		c := &check{request: session.Request(sql, a.DefaultClause, a.Params), cells: map[cellName]int{}}
		err := c.prepare(ctx, db, a.Query.Views)
		if err == nil && c.skipped == "" && !a.planRedraws(c, manifest) {
			err = c.try(ctx, db)
		}
		if err := c.passOver(ctx, err); err != nil {
			return fmt.Errorf("statement %d: %w", i+1, err)
		}
		a.checks = append(a.checks, c)
	}
	return nil
}

// planRedraws reports whether the check can have fresh samples in each round.
// Asking the same samples again would count one outcome many times.
func (a *auditor) planRedraws(c *check, manifest *catalog.Manifest) bool {
	var tables []string
	for _, table := range manifest.Tables {
		if !slices.Contains(c.names, strings.ToLower(table.Name)) {
			continue
		}
		if table.SamplesOnly {
			c.notes = append(c.notes, table.Name+" keeps no base rows to redraw from, so only the stored samples were tried")
			return false
		}
		tables = append(tables, table.Name)
	}
	if c.redrawn = a.Rebuilds > 0 && len(tables) > 0; c.redrawn {
		a.tables = slices.Compact(slices.Sorted(slices.Values(append(a.tables, tables...))))
	}
	return c.redrawn
}

func (a *auditor) rebuild(ctx context.Context, view blobs.Store, seed uint64) (err error) {
	for i, table := range a.tables {
		o := a.Build
		// Tables that shared a seed would draw the same positions, which a join would feel.
		o.Table, o.Seed = table, new(seed+uint64(i)<<32)
		o.Retention = math.MaxInt64 // or the redraw would drop rows that the exact answers count
		if _, err := builder.Build(ctx, view, o); err != nil {
			return err
		}
	}
	db, err := query.Open(ctx, view, a.Query)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	for i, c := range a.checks {
		if !c.redrawn || c.skipped != "" {
			continue
		}
		if err := c.passOver(ctx, c.try(ctx, db)); err != nil {
			return fmt.Errorf("statement %d: %w", i+1, err)
		}
	}
	return nil
}
