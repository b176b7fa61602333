package catalog

import (
	"context"
	"fmt"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/glimpse/glimpse/blobs"
)

// CollectOptions say what Collect may remove.
type CollectOptions struct {
	// Grace is how long a superseded manifest and its files stay for the queries
	// that may be reading them.
	Grace time.Duration
	// DryRun reports what would go, and changes nothing.
	DryRun bool
}

// Collected says what Collect removed.
type Collected struct {
	Manifests int
	Files     int // columnar and temporary files
	Bytes     int64
	Names     []string // of both, in the order of removal
	Builds    int      // live leases, whose files were kept
}

// Collect removes the manifests and files that no query or build can need. It
// touches only names that glimpse gives, and may run beside anything else.
func Collect(ctx context.Context, store blobs.Store, o CollectOptions) (Collected, error) {
	if o.Grace < 0 {
		return Collected{}, fmt.Errorf("the grace period cannot be %s", o.Grace)
	}
	c := collector{store: store, CollectOptions: o, now: time.Now(), live: nameSet{}, pinned: math.MaxInt64}
	if err := c.run(ctx); err != nil {
		return c.done, fmt.Errorf("gc: %w", err)
	}
	return c.done, nil
}

type collector struct {
	CollectOptions
	store  blobs.Store
	now    time.Time
	live   nameSet // IDs of leases
	pinned int64   // the oldest version that a live lease needs
	done   Collected
}

// run lists files and manifests before leases. A lease that it does not see has
// then either ended, or begun too late to need anything older than the newest
// manifest listed.
func (c *collector) run(ctx context.Context) error {
	files, err := c.store.List(ctx, dataPrefix)
	if err != nil {
		return err
	}
	manifests, err := listManifests(ctx, c.store)
	if err != nil {
		return err
	}
	expired, err := c.readLeases(ctx)
	if err != nil {
		return err
	}
	old, keepFrom := c.superseded(manifests)
	kept, err := namedSince(ctx, c.store, keepFrom)
	if err != nil {
		return err
	}
	if err := c.endLeases(ctx, expired); err != nil {
		return err
	}
	if err := c.removeTemporary(ctx); err != nil {
		return err
	}
	once, err := c.removeManifests(ctx, old)
	if err != nil {
		return err
	}
	// Files that were committed once go first: on a full disk they make room for the fence.
	if err := c.removeFiles(ctx, c.unneeded(files, kept, func(name string) bool { return once[name] })); err != nil {
		return err
	}
	never := func(name string) bool { return !once[name] }
	if len(c.unneeded(files, kept, never)) > 0 && !c.DryRun {
		if err := c.fence(ctx, kept, keepFrom); err != nil {
			return err
		}
	}
	return c.removeFiles(ctx, c.unneeded(files, kept, never))
}

// readLeases notes the live leases, and returns the objects of the others.
func (c *collector) readLeases(ctx context.Context) (expired []string, err error) {
	beats, err := c.store.List(ctx, leasePrefix)
	if err != nil {
		return nil, err
	}
	present := nameSet{}
	for _, beat := range beats {
		present[beat.Name] = true
	}
	for _, beat := range beats {
		match := beatPattern().FindStringSubmatch(beat.Name)
		if match != nil && present[beatName(match[1], 0)] && c.now.Sub(beat.Modified) < leaseTime {
			from, _ := strconv.ParseInt(match[2], 10, 64) // 18 digits always fit
			c.live[match[1]], c.pinned = true, min(c.pinned, from)
		}
	}
	for _, beat := range beats {
		if match := beatPattern().FindStringSubmatch(beat.Name); match != nil && !c.live[match[1]] {
			expired = append(expired, beat.Name)
		}
	}
	c.done.Builds = len(c.live)
	return expired, nil
}

// superseded returns the oldest manifests that may go, and the first version to stay.
func (c *collector) superseded(manifests []listed) (old []listed, keepFrom int64) {
	for i, m := range manifests {
		if i == len(manifests)-1 || m.version >= c.pinned || c.Grace > 0 && c.now.Sub(manifests[i+1].Modified) < c.Grace {
			return manifests[:i], m.version
		}
	}
	return nil, 0
}

func (c *collector) endLeases(ctx context.Context, beats []string) error {
	for _, name := range beats {
		if err := c.delete(ctx, name); err != nil {
			return err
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
		if match != nil && !c.live[match[1]] && c.now.Sub(info.Modified) >= leaseTime {
			stale = append(stale, info)
		}
	}
	return c.removeFiles(ctx, stale)
}

// removeManifests goes oldest first, which Refresh relies on, and returns the
// files that they named.
func (c *collector) removeManifests(ctx context.Context, old []listed) (nameSet, error) {
	named := nameSet{}
	for _, entry := range old {
		// The files of one that cannot be read go the slow way, behind a fence.
		if m, err := readManifest(ctx, c.store, entry.version); err == nil {
			named.addFiles(m)
		}
		if err := c.remove(ctx, entry.Info, &c.done.Manifests); err != nil {
			return nil, err
		}
	}
	return named, nil
}

// unneeded returns the chosen files that neither a manifest nor a lease keeps.
func (c *collector) unneeded(files []blobs.Info, kept nameSet, chosen func(name string) bool) (infos []blobs.Info) {
	for _, file := range files {
		if id, ours := leaseOfFile(file.Name); ours && !c.live[id] && !kept[file.Name] && chosen(file.Name) {
			infos = append(infos, file)
		}
	}
	return infos
}

// fence commits an unchanged manifest. A build that was only asleep has then
// either committed already, and its files join kept, or will lose the race and
// find its lease ended.
func (c *collector) fence(ctx context.Context, kept nameSet, keepFrom int64) error {
	if _, err := Commit(ctx, c.store, func(*Manifest) error { return nil }); err != nil {
		return err
	}
	named, err := namedSince(ctx, c.store, keepFrom)
	maps.Copy(kept, named)
	return err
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
