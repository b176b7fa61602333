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
		Short: "Merge a table's segments, to speed up queries after many appends",
		Args:  arguments("TABLE"),
		RunE: a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
			table, err := findTable(ctx, store, args[0])
			if err != nil {
				return err
			}
			summary, err := builder.Compact(ctx, store, a.builderOptions(table.Name))
			a.log.Done()
			if err != nil {
				return err
			}
			return a.summarize(summary, "compacted")
		}),
	}
	config.AddFlags(command.Flags(), "memory", "workers", "temp-dir")
	return command
}
