package main

import (
	"context"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/builder"
	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/overview"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/render"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/screen"
	"github.com/glimpse/glimpse/config"
	"github.com/glimpse/glimpse/query"
)

// app is what every command works with.
type app struct {
	config *config.Config
	out    *screen.Screen // results
	log    *screen.Log    // everything else
	// releaseSignals hands Ctrl-C to a command that treats it in its own way.
	releaseSignals func()
}

func (a *app) configure(command *cobra.Command) error {
	settings, err := config.Load(command.Flags())
	if settings.LogFormat == "json" {
		a.log = screen.NewLog(screen.New(os.Stderr), true)
	}
	if err == nil {
		a.config = settings
	}
	return err
}

// withStore makes a command's RunE out of a function of the open store.
func (a *app) withStore(run func(ctx context.Context, store blobs.Store, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		store, err := blobs.Open(command.Context(), a.config.Store)
		if err != nil {
			return wrongCall{err} // opening only checks the location
		}
		return a.withinMemory(command, func(ctx context.Context) error { return run(ctx, store, args) })
	}
}

// findTable returns a table of the newest manifest.
func findTable(ctx context.Context, store blobs.Store, name string) (*catalog.Table, error) {
	manifest, err := catalog.Load(ctx, store)
	if err != nil {
		return nil, err
	}
	return overview.Find(manifest, store, name)
}

func (a *app) queryOptions() query.Options {
	c := a.config
	return query.Options{
		Workers: c.Workers, CacheBytes: c.CacheBytes, MemoryBytes: c.MemoryBytes, Fallback: query.Fallback(c.Fallback),
		Join: c.Join, Engine: c.Engine, Views: c.Views(), Rescan: builder.Scan,
	}
}

// builderOptions has what any build of a table takes from the call: resources and a progress bar.
func (a *app) builderOptions(table string) builder.Options {
	return builder.Options{
		Table: table, MemoryBytes: a.config.MemoryBytes, Workers: a.config.Workers, TempDir: a.config.TempDir,
		Progress: func(p builder.Progress) { a.log.Progress(table, p.Stage, p.Done, p.Rows) },
	}
}

func (a *app) csvOptions() render.CSVOptions {
	return render.CSVOptions{Raw: a.config.Raw, Status: a.config.Fallback == string(query.FallbackBest)}
}

// standardInput can be cancelled while it waits, which os.Stdin cannot. It takes
// nothing from the stream before the first Read.
type standardInput struct {
	ctx  context.Context
	pipe *io.PipeReader
}

func (s *standardInput) Read(p []byte) (int, error) {
	if s.pipe == nil {
		var writer *io.PipeWriter
		s.pipe, writer = io.Pipe()
		context.AfterFunc(s.ctx, func() { writer.CloseWithError(s.ctx.Err()) })
		go func() {
			_, err := io.Copy(writer, os.Stdin)
			writer.CloseWithError(err)
		}()
	}
	return s.pipe.Read(p)
}
