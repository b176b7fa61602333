// Package session runs statements and prints their results, alike for scripts
// and for the shell. It knows nothing of where the statements come from.
package session

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/sqltext"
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
	// Screenful cuts tables short, for a person who can ask for the rest.
	Screenful bool
	// DefaultClause closes aggregate queries that have no clause. SET changes it.
	DefaultClause string

	printed bool
}

// Run executes one statement and prints its result. SET has none. A progressive
// query that is interrupted gives its last estimate.
func (s *Session) Run(ctx context.Context, sql string) (*query.Result, error) {
	if sqltext.FirstWord(sql) == "SET" {
		if err := s.set(sql); err != nil || s.format() != "json" {
			return nil, err
		}
		return nil, s.print(new(query.Result)) // scripts count on a line for each statement
	}
	request := query.Request{SQL: sql, DefaultClause: s.DefaultClause}
	var estimate *query.Result
	var printErr error
	if s.Progressive {
		request.Progress = func(r *query.Result) {
			estimate = r
			if s.format() == "json" {
				printErr = errors.Join(printErr, render.JSON(s.Out, r, true))
			} else {
				s.Out.Draw(render.Head(s.Out, r, screenfulRows)...)
			}
		}
	}
	result, err := s.DB.Run(ctx, request)
	if estimate != nil && errors.Is(err, context.Canceled) {
		kept := *estimate
		kept.Notes = slices.Concat(kept.Notes, []string{"interrupted: this is the last estimate"})
		result, err = &kept, nil
	}
	if err = errors.Join(err, printErr); err != nil {
		return nil, errors.Join(err, s.Out.Print()) // an estimate must not stay on screen as if it were the answer
	}
	return result, s.print(result)
}

// format is JSON where estimates cannot replace each other: only it can tell them from the answer.
func (s *Session) format() string {
	if s.Progressive && (!s.Out.Terminal || s.Format != "table") {
		return "json"
	}
	return s.Format
}

func (s *Session) print(r *query.Result) (err error) {
	if s.format() == "json" {
		return render.JSON(s.Out, r, false)
	}
	if s.printed {
		err = s.Out.Print("")
	}
	s.printed = true
	switch {
	case s.format() == "csv":
		err = errors.Join(err, render.CSV(s.Out, r, s.CSV))
	case s.Screenful && len(r.Rows) > screenfulRows && len(r.Explanation) == 0:
		err = errors.Join(err, s.Out.Print(render.Head(s.Out, r, screenfulRows)...))
		defer s.Log.Note(`\all shows every row`)
	default:
		err = errors.Join(err, s.Out.Print(render.Table(s.Out, r)...))
	}
	for _, note := range r.Notes {
		s.Log.Note(note)
	}
	return err
}

// Separated says that the next result needs no blank line to set it off from the last.
func (s *Session) Separated() { s.printed = false }

func (s *Session) set(sql string) error {
	words := strings.Fields(strings.TrimSuffix(strings.ToUpper(sqltext.OneLine(sql)), ";"))[1:]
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
