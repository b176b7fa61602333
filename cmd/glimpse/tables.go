package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/config"
)

func tablesCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "tables",
		Short: "List the tables of the store",
		Args:  arguments(),
		RunE: a.withStore(func(ctx context.Context, store blobs.Store, _ []string) error {
			manifest, err := catalog.Load(ctx, store)
			if err != nil {
				return err
			}
			if len(manifest.Tables) == 0 {
				defer a.log.Note(store.String() + " has no tables: glimpse build or glimpse demo makes one")
			}
			return overview.List(a.out, manifest, a.config.Format, a.csvOptions())
		}),
	}
	config.AddFlags(command.Flags(), "format", "raw")
	return command
}

func describeCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "describe TABLE",
		Short: "Show a table's columns, families and segments",
		Args:  arguments("TABLE"),
		RunE: a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
			table, err := findTable(ctx, store, args[0])
			if err != nil {
				return err
			}
			return overview.Describe(a.out, table, a.config.Format, a.csvOptions())
		}),
	}
	config.AddFlags(command.Flags(), "format", "raw")
	return command
}

func dropCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "drop TABLE",
		Short: "Remove a table; gc then frees its files",
		Args:  arguments("TABLE"),
		RunE: a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
			var name string
			var dependents []*catalog.Table
			_, err := catalog.Commit(ctx, store, func(manifest *catalog.Manifest) error {
				table, err := overview.Find(manifest, store, args[0])
				if err == nil {
					name = table.Name
					manifest.Drop(name)
					dependents = manifest.Dependents(name)
				}
				return err
			})
			if err != nil {
				return err
			}
			for _, table := range dependents {
				a.log.Note("the samples of " + table.Name + " still hold columns of " + name + ": build " + name + " again, or " + table.Name + " with another --lookup")
			}
			a.log.Event("dropped", "table", name)
			return a.out.Print("dropped " + screen.Clean(name) + "; glimpse gc frees its files")
		}),
	}
}
