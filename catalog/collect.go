package catalog

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/glimpse/glimpse/blobs"
)

// CollectOptions say what Collect may remove.
type CollectOptions struct {
	// Grace is how long a superseded manifest and its files stay for the queries
	// that may be reading them, and how long an unaccounted file stays once written.
	Grace time.Duration
	// DryRun reports what would go, and changes nothing.
	DryRun bool
	// ReplacedOnly leaves every file that no superseded manifest names, and reads
	// nothing where there is none. It suits a collection that nobody asked for.
	ReplacedOnly bool
}

// Collected says what Collect removed.
type Collected struct {
	Manifests int
	Files     int // columnar and temporary files
	Bytes     int64
	Names     []string // of both, in the order of removal
	Builds    int      // live leases, whose files were kept
	// Spared names the unaccounted files that the grace period kept.
	Spared []string
}

// Collect removes the manifests and files that no query or build can need. It
// touches only names that glimpse gives, and may run beside anything else. It
// refuses a store whose files show that it has lost its manifests.
func Collect(ctx context.Context, store blobs.Store, o CollectOptions) (Collected, error) {
	if o.Grace < 0 {
		return Collected{}, fmt.Errorf("the grace period cannot be %s", o.Grace)
	}
	found, err := takeInventory(ctx, store, o)
	if err != nil {
		return Collected{}, fmt.Errorf("gc: %w", err)
	}
	c := collector{CollectOptions: o, inventory: found, done: Collected{Builds: len(found.live)}}
	if err := c.run(ctx); err != nil {
		return c.done, fmt.Errorf("gc: %w", err)
	}
	return c.done, nil
}

type collector struct {
	CollectOptions
	*inventory
	done Collected
}

func (c *collector) run(ctx context.Context) error {
	if err := c.checkManifests(); err != nil {
		return err
	}
	doomed := c.abandoned
	for _, file := range c.unaccounted {
		if c.within(c.Grace, file) {
			c.done.Spared = append(c.done.Spared, file.Name)
		} else {
			doomed = append(doomed, file)
		}
	}
	if err := c.removeTemporary(ctx); err != nil {
		return err
	}
	// Files go before the manifests that account for them, and both before the
	// fence, for which they make room on a full disk.
	if err := c.removeFiles(ctx, c.replaced); err != nil {
		return err
	}
	for _, manifest := range c.superseded { // oldest first, which Refresh relies on
		if err := c.remove(ctx, manifest.Info, &c.done.Manifests); err != nil {
			return err
		}
	}
	for _, beat := range c.expired {
		if err := c.delete(ctx, beat); err != nil {
			return err
		}
	}
	if len(doomed) > 0 && !c.DryRun {
		named, err := c.fence(ctx)
		if err != nil {
			return err
		}
		doomed = slices.DeleteFunc(doomed, func(file blobs.Info) bool { return named[file.Name] })
	}
	return c.removeFiles(ctx, doomed)
}

// checkManifests refuses a store that has certainly lost manifests. Where some
// are left, only a grace period of 0 gives up the files of the others.
func (c *collector) checkManifests() error {
	for _, file := range c.unaccounted {
		switch id, _ := leaseOfFile(file.Name); {
		case c.newest == 0:
			return fmt.Errorf("%s has data, such as %s, but no manifest, as in a copy that has not finished; nothing was removed: restore its %s, or remove the whole store",
				c.store, file.Name, manifestPrefix)
		case leaseStart(id) > c.newest && c.Grace > 0:
			return fmt.Errorf("%s was written after %s, which %s has lost; nothing was removed: restore the newest manifests, or give up their rows with --grace 0",
				file.Name, manifestName(leaseStart(id)), c.store)
		}
	}
	return nil
}

func (c *collector) removeTemporary(ctx context.Context) error {
	infos, err := c.store.List(ctx, blobs.TempPrefix)
	if err != nil {
		return err
	}
	var stale []blobs.Info
	for _, info := range infos {
		match := tempPattern().FindStringSubmatch(info.Name)
		if match != nil && !c.live[match[1]] && !c.within(leaseTime, info) {
			stale = append(stale, info)
		}
	}
	return c.removeFiles(ctx, stale)
}

// fence commits an unchanged manifest, and returns the files named since the
// inventory. A build that was only asleep has then either committed already, or
// will lose the race and find its lease ended.
func (c *collector) fence(ctx context.Context) (nameSet, error) {
	if _, err := Commit(ctx, c.store, func(*Manifest) error { return nil }); err != nil {
		return nil, err
	}
	return namedSince(ctx, c.store, c.newest)
}

func (c *collector) removeFiles(ctx context.Context, files []blobs.Info) error {
	for _, file := range files {
		if err := c.remove(ctx, file, &c.done.Files); err != nil {
			return err
		}
	}
	return nil
}

func (c *collector) remove(ctx context.Context, info blobs.Info, count *int) error {
	if err := c.delete(ctx, info.Name); err != nil {
		return err
	}
	*count++
	c.done.Bytes += info.Size
	c.done.Names = append(c.done.Names, info.Name)
	return nil
}

func (c *collector) delete(ctx context.Context, name string) error {
	if c.DryRun {
		return nil
	}
	return c.store.Delete(ctx, name)
}
