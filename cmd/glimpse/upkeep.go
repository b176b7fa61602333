package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/config"
)

func verifyCommand(a *app) *cobra.Command {
	return &cobra.Command{
		Use:   "verify [TABLE...]",
		Short: "Check every byte of the store's files, or of some tables'",
		RunE: a.withStore(func(ctx context.Context, store blobs.Store, names []string) error {
			manifest, err := loadExisting(ctx, store)
			if err != nil {
				return err
			}
			if len(names) > 0 {
				chosen := &catalog.Manifest{Version: manifest.Version}
				for _, name := range names {
					table, err := overview.Find(manifest, store, name)
					if err != nil {
						return err
					}
					chosen.Put(table)
				}
				manifest = chosen
			}
			sound, err := catalog.Verify(ctx, store, manifest)
			if errors.Is(err, colfile.ErrCorrupt) || errors.Is(err, fs.ErrNotExist) {
				return fmt.Errorf("%w\nRestore what is damaged from a copy, or glimpse drop its table and build that again", err)
			} else if err != nil {
				return err
			}
			a.log.Event("verified", "tables", sound.Tables, "files", sound.Files, "bytes", sound.Bytes)
			return a.out.Print(fmt.Sprintf("ok: %s, %s, %s",
				render.Count(int64(sound.Tables), "table", "tables"), render.Count(int64(sound.Files), "file", "files"), render.Bytes(sound.Bytes)))
		}),
	}
}

// loadExisting keeps a mistyped --store from passing a nightly check.
func loadExisting(ctx context.Context, store blobs.Store) (*catalog.Manifest, error) {
	manifest, err := catalog.Load(ctx, store)
	if err == nil && manifest.Version == 0 {
		return nil, fmt.Errorf("%s holds no store: check --store, or run glimpse build", store)
	}
	return manifest, err
}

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

func gcCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "gc",
		Short: "Remove the files that no table, query or build needs",
		Args:  arguments(),
	}
	config.AddFlags(command.Flags(), "grace")
	dryRun := command.Flags().Bool("dry-run", false, "list what would be removed")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, _ []string) error {
		done, err := catalog.Collect(ctx, store, catalog.CollectOptions{Grace: a.config.Grace, DryRun: *dryRun})
		if err != nil {
			return err
		}
		if done.Builds > 0 {
			a.log.Note("kept the files of " + render.Count(int64(done.Builds), "build that is running or was", "builds that are running or were") + " killed in the last few minutes")
		}
		if err := a.noteGrace(ctx, store, done, *dryRun); err != nil {
			return err
		}
		a.log.Event("collected", "dry_run", *dryRun, "files", done.Files, "manifests", done.Manifests, "bytes", done.Bytes)
		verb, lines := "removed", []string(nil)
		if *dryRun {
			verb = "would remove"
			for _, name := range slices.Sorted(slices.Values(done.Names)) {
				lines = append(lines, screen.Clean(name))
			}
		}
		return a.out.Print(append(lines, fmt.Sprintf("%s %s and %s, %s", verb,
			render.Count(int64(done.Files), "file", "files"), render.Count(int64(done.Manifests), "manifest", "manifests"), render.Bytes(done.Bytes)))...)
	})
	return command
}

// noteGrace explains why a gc right after a drop or a rebuild frees nothing.
func (a *app) noteGrace(ctx context.Context, store blobs.Store, done catalog.Collected, dryRun bool) error {
	all, err := catalog.Collect(ctx, store, catalog.CollectOptions{DryRun: true})
	if dryRun {
		all.Files, all.Bytes = all.Files-done.Files, all.Bytes-done.Bytes
	}
	if err == nil && all.Files > 0 {
		a.log.Note(fmt.Sprintf("%s of replaced files stay for queries that may be reading them; --grace 0 removes them now", render.Bytes(all.Bytes)))
	}
	return err
}
