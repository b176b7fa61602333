package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/demo"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/config"
	"github.com/glimpse/glimpse/query"
)

const leastDemoRows = 10_000 // fewer have nothing to show

func demoCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "demo",
		Short: "Build a generated table and compare approximate answers with exact ones",
		Long: `Generate a skewed table of web requests, build it as the table demo, and show
approximate answers beside exact ones. If the name is taken, the table is demo_2, and so on.`,
		Args: arguments(),
	}
	command.Flags().SortFlags = false
	rows := command.Flags().Int("rows", 4_000_000, "rows to generate")
	serve := command.Flags().Bool("serve", false, "serve the table, as glimpse serve does, in place of the comparison")
	serving := addServeFlags(command.Flags())
	config.AddFlags(command.Flags(), "workers")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, _ []string) error {
		if *rows < leastDemoRows {
			return wrongCallf("--rows must be at least %d", leastDemoRows)
		}
		options, err := serving.options()
		if err != nil {
			return err
		}
		table, err := a.demoTable(ctx, store, *rows)
		if err != nil {
			return err
		}
		if *serve {
			return a.serve(ctx, store, options)
		}
		db, err := query.Open(ctx, store, a.queryOptions())
		if err != nil {
			return err
		}
		if err := errors.Join(demo.Show(ctx, db, a.out, table), db.Close()); err != nil {
			return err
		}
		err = a.out.Print("")
		a.log.Note(fmt.Sprintf("the table stays in %s: ask it your own questions with glimpse query, or glimpse drop %s", store, table))
		return err
	})
	return command
}

func (a *app) demoTable(ctx context.Context, store blobs.Store, rows int) (name string, err error) {
	manifest, err := catalog.Load(ctx, store)
	if err != nil {
		return "", err
	}
	name, built := demo.Name(manifest, rows)
	if built {
		a.log.Note("using the table " + name + " of an earlier demo")
		return name, nil
	}
	a.log.Note("generating " + render.Count(int64(rows), "web request", "web requests") + " as the table " + name)
	summary, err := demo.Build(ctx, store, a.builderOptions(name), rows)
	a.log.Done()
	if err != nil {
		return "", err
	}
	return name, a.summarize(summary, "built")
}
