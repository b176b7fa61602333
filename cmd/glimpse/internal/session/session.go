// Package session runs statements and prints their results, alike for scripts
// and for the shell. It knows nothing of where the statements come from.
package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/query"
)

// screenfulRows is more than a terminal shows and less than it scrolls back.
const screenfulRows = 100

// Session is a connection with the settings that outlast a statement.
type Session struct {
	DB          *query.DB
	Out         *screen.Screen
	Log         *screen.Log
	Format      string // "table", "csv" or "json"
	CSV         render.CSVOptions
	Progressive bool
	// Screenful cuts tables short and keeps results whole, for a person who can ask for the rest.
	Screenful bool
	// DefaultClause closes aggregate queries that have no clause. SET changes it.
	DefaultClause string
	// Params has the values of $1, $2 and so on. Each statement takes as many as it needs.
	Params []column.Value
	// Unmet counts the cells so far that missed what was asked.
	Unmet int64

	printed bool
}

// IsSet reports whether a statement is a SET, which the session answers itself.
func IsSet(sql string) bool {
	const longestStatement = 1 << 20
	tokens := query.Tokens(sql[:min(len(sql), longestStatement)])
	return len(tokens) > 0 && tokens[0].Kind == query.WordToken && strings.EqualFold(tokens[0].Text, "set")
}

// Request returns the request for a statement, with those of params that it needs.
func Request(sql, defaultClause string, params []column.Value) query.Request {
	if len(params) > 0 {
		outline, _ := query.Inspect(sql) // running it reports the error
		params = params[:min(outline.Parameters, len(params))]
	}
	return query.Request{SQL: sql, DefaultClause: defaultClause, Params: params}
}

// Run executes one statement and prints its result, which keeps its rows only under Screenful.
// SET has none. A progressive query that is interrupted gives its last estimate.
func (s *Session) Run(ctx context.Context, sql string) (*query.Result, error) {
	if IsSet(sql) {
		if err := s.set(sql); err != nil || s.format() != "json" {
			return nil, err
		}
		return nil, render.JSON(s.Out, new(query.Result), false) // scripts count on a line for each statement
	}
	p := &printing{Session: s}
	result, err := p.run(ctx, Request(sql, s.DefaultClause, s.Params))
	if p.estimate != nil && p.writer == nil && errors.Is(err, context.Canceled) {
		result = new(*p.estimate)
		result.Notes = slices.Concat(result.Notes, []string{"interrupted: this is the last estimate"})
		err = p.end(result)
	}
	if err != nil {
		return nil, errors.Join(err, s.Out.Print()) // an estimate must not stay on screen as if it were the answer
	}
	return result, nil
}

// printing is the output of one statement.
type printing struct {
	*Session
	// writer is nil until something of the answer is to be printed.
	writer render.Writer
	// estimate is the last one that was shown.
	estimate *query.Result
}

func (p *printing) run(ctx context.Context, request query.Request) (*query.Result, error) {
	var progressErr error
	if p.Progressive {
		request.Progress = func(r *query.Result) {
			if p.estimate = r; p.format() != "json" {
				p.Out.Draw(render.Head(p.Out, r, screenfulRows)...)
			} else if progressErr == nil {
				progressErr = render.JSON(p.Out, r, true)
			}
		}
	}
	if !p.Screenful {
		request.Stream = func(batch *query.Result) error {
			defer p.Out.Until(ctx)()
			return p.rows(batch)
		}
	}
	result, err := p.DB.Run(ctx, request)
	if err = cmp.Or(err, progressErr); err != nil {
		return nil, err
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	defer p.Out.Until(ctx)()
	return result, p.end(result)
}

func (p *printing) rows(batch *query.Result) error {
	if err := p.begin(); err != nil {
		return err
	}
	p.Unmet += render.Unmet(batch)
	return p.writer.Rows(batch)
}

func (p *printing) begin() (err error) {
	if p.writer != nil {
		return nil
	}
	switch p.format() {
	case "json":
		p.writer = render.NewJSONWriter(p.Out)
		return nil
	case "csv":
		p.writer = render.NewCSVWriter(p.Out, p.CSV)
	default:
		p.writer = render.NewTableWriter(p.Out)
	}
	if p.printed {
		err = p.Out.Print("")
	}
	p.printed = true
	return err
}

func (p *printing) end(r *query.Result) error {
	err := p.begin()
	switch p.Unmet += render.Unmet(r); {
	case err != nil:
	case p.Screenful && p.format() == "table" && len(r.Rows) > screenfulRows && len(r.Explanation) == 0:
		err = p.Out.Print(render.Head(p.Out, r, screenfulRows)...)
		defer p.Log.Note(`\all shows every row`)
	default:
		err = p.writer.End(r)
	}
	if err == nil && p.format() != "json" {
		for _, note := range r.Notes {
			p.Log.Note(note)
		}
	}
	return err
}

// format is JSON where estimates cannot replace each other: only it can tell them from the answer.
func (s *Session) format() string {
	if s.Progressive && (!s.Out.Terminal || s.Format != "table") {
		return "json"
	}
	return s.Format
}

// Separated says that the next result needs no blank line to set it off from the last.
func (s *Session) Separated() { s.printed = false }

func (s *Session) set(sql string) error {
	words := strings.Fields(strings.TrimSuffix(strings.ToUpper(render.OneLine(sql)), ";"))[1:]
	clause := strings.Join(words, " ")
	switch {
	case clause == "ERROR OFF" || clause == "WITHIN OFF":
		s.DefaultClause = ""
		return nil
	case len(words) < 2 || words[0] != "ERROR" && words[0] != "WITHIN":
		return errors.New("use SET ERROR 5% [CONFIDENCE 95%], SET WITHIN 50 MILLISECONDS or SET ERROR OFF")
	case words[0] == "ERROR" && words[1] != "WITHIN":
		clause = "WITH " + clause
	}
	if err := query.CheckClause(clause); err != nil {
		return fmt.Errorf("SET: %w", err)
	}
	s.DefaultClause = clause
	return nil
}
