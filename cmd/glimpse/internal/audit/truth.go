package audit

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/session"
	"github.com/glimpse/glimpse/query"
)

// prepare finds the exact answers that a statement's estimates are held against, or why there are none.
func (c *check) prepare(ctx context.Context, db *query.DB, views map[string]string) error {
	outline, err := query.Inspect(c.request.SQL)
	switch {
	case session.IsSet(c.request.SQL) || err == nil && outline.Kind != "SELECT":
		c.skipped = "it is not a query"
		return nil
	case err != nil:
		return err
	}
	c.joint, c.partial = outline.Joint, !outline.Flat
	c.follow(c.request.SQL, outline, views)
	if c.skipped != "" {
		return nil
	}
	request := query.Request{SQL: c.request.SQL, Params: c.request.Params, Exact: true}
	exact, err := runWarm(ctx, db, request)
	if err != nil {
		return err
	}
	if c.expected, err = render.Groups(exact); exact.Plan.Source == "tablesample" {
		err = errors.New("a table sample has no exact answer")
	}
	if err != nil {
		c.skipped = err.Error()
		return nil
	}
	c.exactTime, c.plots = exact.Elapsed, make([]scatter, len(exact.Columns))
	if c.truths, c.trimmed = c.expected, c.partial; outline.Untrimmed == request.SQL {
		return nil
	}
	request.SQL, c.trimmed = outline.Untrimmed, true
	whole, err := db.Run(ctx, request)
	if err != nil {
		c.partial = true // the rows that it would add, which may be too many, go unchecked
		return ctx.Err()
	}
	if c.truths, err = render.Groups(whole); err != nil {
		c.skipped = err.Error()
	}
	return nil
}

// follow notes what a statement reads, through any views.
func (c *check) follow(sql string, outline query.Outline, views map[string]string) {
	tokens := query.Tokens(sql)
	for i := 1; i < len(tokens); i++ {
		if name := strings.ToLower(tokens[i-1].Text); tokens[i].Text == "(" && (name == "lower_bound" || name == "upper_bound") {
			c.skipped = name + " has no true value: leave it out, and the interval that it shows is checked"
		}
	}
	for _, name := range outline.Tables {
		if name = strings.ToLower(name); slices.Contains(c.names, name) {
			continue
		}
		c.names = append(c.names, name)
		for view, body := range views {
			if strings.EqualFold(view, name) {
				inner, _ := query.Inspect(body) // running the statement reports the error
				c.partial = true
				c.follow(body, inner, views)
			}
		}
	}
}

// passOver makes a statement's failure the reason to skip it, unless the whole audit cannot go on.
func (c *check) passOver(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil || errors.Is(err, colfile.ErrCorrupt) {
		return err
	}
	reason, _, _ := strings.Cut(screen.Redact(err.Error()), "\n")
	c.failure, c.skipped = err, "it cannot be run: "+reason
	return nil
}
