package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/config"
)

func compactCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "compact TABLE",
		Short: "Merge a table's segments as far as they go",
		Args:  arguments("TABLE"),
		RunE: a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
			table, err := findTable(ctx, store, args[0])
			if err != nil {
				return err
			}
			settings, err := a.config.Table(table.Name)
			if err != nil {
				return wrongCall{err}
			}
			o := a.builderOptions(table.Name)
			o.Time = settings.Time
			summary, err := builder.Compact(ctx, store, o)
			a.log.Done()
			if err != nil {
				return err
			}
			return a.summarize(summary, "compacted")
		}),
	}
	config.AddFlags(command.Flags(), "time", "memory", "workers", "temp-dir")
	return command
}
