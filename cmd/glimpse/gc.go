package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/scratch"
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
			manifest, err := catalog.Load(ctx, store)
			if err != nil {
				return err
			}
			lost := checkAccounted(ctx, store)
			if manifest.Version == 0 { // a mistyped --store must not pass a nightly check
				return cmp.Or(lost, fmt.Errorf("%s holds no store: check --store, or run glimpse build", store))
			}
			if len(names) > 0 {
				chosen := &catalog.Manifest{Version: manifest.Version}
				for _, name := range names {
					table, err := overview.Find(manifest, store, name)
					if err != nil {
						return errors.Join(err, lost)
					}
					chosen.Put(table)
				}
				manifest = chosen
			}
			sound, err := catalog.Verify(ctx, store, manifest)
			if errors.Is(err, colfile.ErrCorrupt) || errors.Is(err, fs.ErrNotExist) {
				err = fmt.Errorf("%w\nRestore what is damaged from a copy, or glimpse drop its table and build that again", err)
			}
			if err := errors.Join(err, lost); err != nil {
				return err
			}
			a.log.Event("verified", "tables", sound.Tables, "files", sound.Files, "bytes", sound.Bytes)
			return a.out.Print(fmt.Sprintf("ok: %s, %s, %s",
				render.Count(int64(sound.Tables), "table", "tables"), render.Count(int64(sound.Files), "file", "files"), render.Bytes(sound.Bytes)))
		}),
	}
}

// checkAccounted names the data that a lost manifest has left.
func checkAccounted(ctx context.Context, store blobs.Store) error {
	const mostNames = 20
	files, err := catalog.Unaccounted(ctx, store)
	if len(files) == 0 {
		return err
	}
	var names []string
	for _, file := range files[:min(len(files), mostNames)] {
		names = append(names, file.Name)
	}
	if len(files) > mostNames {
		names = append(names, "…")
	}
	return fmt.Errorf("no manifest accounts for %s in %s, so tables may lack rows:\n%s\nRestore the missing manifests from a copy. If none is missing, as after an interrupted gc, glimpse gc --grace 0 removes the files",
		render.Count(int64(len(files)), "file", "files"), store, strings.Join(names, "\n"))
}

func gcCommand(a *app) *cobra.Command {
	command := &cobra.Command{
		Use:   "gc",
		Short: "Remove the files that no table, query or build needs",
		Args:  arguments(),
	}
	config.AddFlags(command.Flags(), "grace", "temp-dir")
	dryRun := command.Flags().Bool("dry-run", false, "list what would be removed")
	command.RunE = a.withStore(func(ctx context.Context, store blobs.Store, _ []string) error {
		if !*dryRun {
			scratch.Clear(a.config.TempDir)
		}
		done, err := catalog.Collect(ctx, store, catalog.CollectOptions{Grace: a.config.Grace, DryRun: *dryRun})
		if err != nil {
			return err
		}
		if done.Builds > 0 {
			a.log.Note("kept the files of " + render.Count(int64(done.Builds), "build that is running or was", "builds that are running or were") + " killed in the last few minutes")
		}
		if len(done.Spared) > 0 {
			a.log.Note("kept " + render.Count(int64(len(done.Spared)), "file", "files") + " that no manifest accounts for, until the grace period ends: a manifest may be lost; run glimpse verify")
		} else if err := a.noteGrace(ctx, store, done, *dryRun); err != nil {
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
