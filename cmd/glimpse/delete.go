package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/config"
)

func deleteCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "delete TABLE --where CONDITION",
		Short: "Remove some rows from a table, its samples and its statistics",
		Example: `  glimpse delete logs --where "ts::DATE = '2025-03-14'"
  glimpse delete logs --where "user_id = 4711" --dry-run`,
		Args: arguments("TABLE"),
	}
	var d builder.Deletion
	command.Flags().StringVar(&d.Where, "where", "", "the `condition` that the rows to remove meet")
	command.Flags().BoolVar(&d.DryRun, "dry-run", false, "only count the rows")
	config.AddFlags(command.Flags(), "memory", "workers", "temp-dir")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, args []string) error {
		if strings.TrimSpace(d.Where) == "" {
			return wrongCallf("say which rows to delete with --where CONDITION; glimpse drop removes a whole table")
		}
		table, err := findTable(ctx, store, args[0])
		if err != nil {
			return err
		}
		summary, err := builder.Delete(ctx, store, a.builderOptions(table.Name), d)
		a.log.Done()
		if err != nil {
			return err
		}
		for _, note := range summary.Notes {
			a.log.Note(note)
		}
		verb, left := "deleted", summary.Table.Rows()
		if d.DryRun {
			verb, left = "would delete", left-summary.Removed
		} else if summary.Removed > 0 {
			a.log.Note("replaced files hold the rows until glimpse gc removes them, which --grace 0 does at once; an export holds them until it is run again")
		}
		a.log.Event("deleted", "table", table.Name, "dry_run", d.DryRun, "rows_removed", summary.Removed, "rows", left)
		return a.out.Print(verb + " " + render.Count(summary.Removed, "row", "rows") + " of " + table.Name + ", leaving " + render.Count(left, "row", "rows"))
	})
	return command
}
