package audit

import (
	"context"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/glimpse/glimpse/blobs"
)

// overlay is a store as it was at one moment, with every change going to another
// store above it. What is committed beneath it later stays unseen, so that all
// rebuilds and the exact answers are of the same rows.
type overlay struct {
	above, beneath blobs.Store

	mutex    sync.Mutex
	snapshot map[string]blobs.Info
}

func newOverlay(above, beneath blobs.Store, snapshot []blobs.Info) *overlay {
	o := &overlay{above: above, beneath: beneath, snapshot: make(map[string]blobs.Info, len(snapshot))}
	for _, info := range snapshot {
		o.snapshot[info.Name] = info
	}
	return o
}

func (o *overlay) find(name string) (blobs.Info, bool) {
	o.mutex.Lock()
	defer o.mutex.Unlock()
	info, ok := o.snapshot[name]
	return info, ok
}

func (o *overlay) Open(ctx context.Context, name string) (blobs.Object, error) {
	if _, ok := o.find(name); ok {
		return o.beneath.Open(ctx, name)
	}
	return o.above.Open(ctx, name)
}

func (o *overlay) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	if _, ok := o.find(name); ok {
		return fmt.Errorf("%s: %w", name, fs.ErrExist)
	}
	return o.above.Put(ctx, name, write)
}

func (o *overlay) Stat(ctx context.Context, name string) (blobs.Info, error) {
	if info, ok := o.find(name); ok {
		return info, nil
	}
	return o.above.Stat(ctx, name)
}

func (o *overlay) List(ctx context.Context, prefix string) ([]blobs.Info, error) {
	infos, err := o.above.List(ctx, prefix)
	o.mutex.Lock()
	defer o.mutex.Unlock()
	for name, info := range o.snapshot {
		if strings.HasPrefix(name, prefix) {
			infos = append(infos, info)
		}
	}
	slices.SortFunc(infos, func(a, b blobs.Info) int { return strings.Compare(a.Name, b.Name) })
	return infos, err
}

func (o *overlay) Delete(ctx context.Context, name string) error {
	o.mutex.Lock()
	delete(o.snapshot, name)
	o.mutex.Unlock()
	return o.above.Delete(ctx, name)
}

func (o *overlay) String() string { return o.beneath.String() }
