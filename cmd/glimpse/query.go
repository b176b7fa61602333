package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/session"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/shell"
	"github.com/glimpse/glimpse/config"
	"github.com/glimpse/glimpse/query"
)

func queryCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "query [SQL]",
		Short: "Answer SQL, exactly or within an error bound",
		Long: `Answer the SQL of the argument, a file or standard input. With none of them, on a
terminal, start the shell. A statement without an error or time clause is exact.`,
		Example: `  glimpse query "SELECT carrier, avg(distance) FROM flights GROUP BY carrier WITH ERROR 5% CONFIDENCE 95%"
  glimpse query --param JFK 'SELECT count(*) FROM flights WHERE origin = $1'
  glimpse query -f report.sql --format json
  glimpse query`,
	}
	flags := command.Flags()
	flags.SortFlags = false
	file := flags.StringP("file", "f", "", "read the statements from this `file`, or - for standard input")
	params := addParamFlag(flags)
	config.AddFlags(flags, "format", "raw", "fallback", "strict", "progressive", "join", "engine", "memory", "cache", "workers", "log-workload", "history")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, args []string) (err error) {
		interactive := len(args) == 0 && *file == "" && inputIsTerminal() && a.out.Terminal
		var statements []string
		if interactive {
			ctx = context.WithoutCancel(ctx)
			a.releaseSignals()
		} else if statements, err = readStatements(ctx, args, *file); err != nil {
			return err
		}
		if err := params.check(statements); err != nil {
			return err
		}
		delayFirstCollection()
		options := a.queryOptions()
		options.LogWorkload = a.config.LogWorkload
		db, err := query.Open(ctx, store, options)
		if err != nil {
			return err
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		s := &session.Session{DB: db, Out: a.out, Log: a.log, Format: a.config.Format, CSV: a.csvOptions(), Progressive: a.config.Progressive, Params: params.values()}
		if interactive {
			return shell.Run(ctx, s, store, a.historyFile())
		}
		return a.runScript(ctx, s, statements)
	})
	return command
}

// runScript stops at the first failure. Unmet cells, under --strict, fail only after everything is printed.
func (a *app) runScript(ctx context.Context, s *session.Session, statements []string) error {
	for i, sql := range statements {
		_, err := s.Run(ctx, sql)
		if err != nil && len(statements) > 1 {
			return fmt.Errorf("statement %d: %w", i+1, err)
		} else if err != nil {
			return err
		}
	}
	if a.config.Strict && s.Unmet > 0 {
		return fmt.Errorf("%s unmet, which --strict does not allow", render.Count(s.Unmet, "cell is", "cells are"))
	}
	return nil
}

func (a *app) historyFile() string {
	switch cache, err := os.UserCacheDir(); {
	case a.config.History == "off", a.config.History == "" && err != nil:
		return ""
	case a.config.History == "":
		return filepath.Join(cache, "glimpse", "history")
	}
	return a.config.History
}
