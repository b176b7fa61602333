package catalog

import (
	"context"
	"errors"
	"fmt"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
)

// Verified counts the tables that Verify looked at and the files it found sound.
type Verified struct {
	Tables int
	Files  int
	Bytes  int64
}

// Verify reads every byte of every file that a manifest names, and compares
// their rows and sizes with it. Its error has a line for each bad file.
func Verify(ctx context.Context, store blobs.Store, m *Manifest) (Verified, error) {
	files := m.files()
	faults := make([]error, len(files))
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			faults[i] = verifyFile(ctx, store, file)
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return Verified{}, err
	}
	sound := Verified{Tables: len(m.Tables)}
	for i, file := range files {
		if faults[i] == nil {
			sound.Files++
			sound.Bytes += file.Bytes
		}
	}
	return sound, errors.Join(faults...)
}

// Unaccounted returns the columnar files that no manifest names and no build,
// running or killed, has a lease on. They are what a lost manifest leaves.
func Unaccounted(ctx context.Context, store blobs.Store) ([]blobs.Info, error) {
	found, err := takeInventory(ctx, store, CollectOptions{})
	if err != nil {
		return nil, err
	}
	return found.unaccounted, nil
}

func verifyFile(ctx context.Context, store blobs.Store, file File) error {
	info, err := store.Stat(ctx, file.Name)
	if err != nil {
		return err
	}
	r, err := colfile.Open(ctx, store, file.Name)
	if err != nil {
		return err
	}
	defer r.Close()
	if info.Size != file.Bytes || r.Rows() != file.Rows {
		return fmt.Errorf("%w %s in %s: it has %d rows in %d bytes, but the manifest says %d in %d",
			colfile.ErrCorrupt, file.Name, store, r.Rows(), info.Size, file.Rows, file.Bytes)
	}
	return r.Verify(ctx)
}
