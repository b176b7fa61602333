package catalog

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
)

// inventory sorts the objects of a store that no query or build needs by what
// accounts for them.
type inventory struct {
	store blobs.Store
	now   time.Time

	live    nameSet  // IDs of the leases of running builds
	dead    nameSet  // IDs of the other leases
	expired []string // the objects of those
	pinned  int64    // the oldest version that a live lease needs

	newest     int64
	superseded []listed // for longer than the grace period, oldest first

	replaced    []blobs.Info // files that only superseded manifests name
	abandoned   []blobs.Info // files of dead leases, which no manifest names
	unaccounted []blobs.Info // files of no lease, which no manifest names
}

// takeInventory lists files and manifests before leases. A lease that it does not
// see has then either ended, or begun too late to need anything older than the
// newest manifest listed.
func takeInventory(ctx context.Context, store blobs.Store, o CollectOptions) (*inventory, error) {
	v := &inventory{store: store, now: time.Now(), live: nameSet{}, dead: nameSet{}, pinned: math.MaxInt64}
	files, err := store.List(ctx, dataPrefix)
	if err != nil {
		return nil, err
	}
	manifests, err := listManifests(ctx, store)
	if err != nil {
		return nil, err
	}
	if err := v.readLeases(ctx); err != nil {
		return nil, err
	}
	keepFrom := v.sortManifests(manifests, o.Grace)
	if o.ReplacedOnly {
		v.expired = nil
		if len(v.superseded) == 0 {
			return v, nil
		}
	}
	kept, err := namedSince(ctx, store, keepFrom)
	if err != nil {
		return nil, err
	}
	once, err := v.namedBySuperseded(ctx)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		switch id, ours := leaseOfFile(file.Name); {
		case !ours || v.live[id] || kept[file.Name]:
		case once[file.Name]:
			v.replaced = append(v.replaced, file)
		case o.ReplacedOnly:
		case v.dead[id]:
			v.abandoned = append(v.abandoned, file)
		default:
			// A build or a gc may have removed it since the listing, and then what accounted for it.
			if _, err := store.Stat(ctx, file.Name); err == nil {
				v.unaccounted = append(v.unaccounted, file)
			} else if !errors.Is(err, fs.ErrNotExist) {
				return nil, err
			}
		}
	}
	return v, nil
}

// within reports whether an object was written less than a period ago.
func (v *inventory) within(period time.Duration, object blobs.Info) bool {
	return period > 0 && v.now.Sub(object.Modified) < period
}

func (v *inventory) readLeases(ctx context.Context) error {
	beats, err := v.store.List(ctx, leasePrefix)
	if err != nil {
		return err
	}
	present := nameSet{}
	for _, beat := range beats {
		present[beat.Name] = true
	}
	for _, beat := range beats {
		match := beatPattern().FindStringSubmatch(beat.Name)
		if match != nil && present[beatName(match[1], 0)] && v.within(leaseTime, beat) {
			v.live[match[1]], v.pinned = true, min(v.pinned, leaseStart(match[1]))
		}
	}
	for _, beat := range beats {
		if match := beatPattern().FindStringSubmatch(beat.Name); match != nil && !v.live[match[1]] {
			v.dead[match[1]], v.expired = true, append(v.expired, beat.Name)
		}
	}
	return nil
}

// sortManifests notes the oldest manifests that may go, and returns the first version to stay.
func (v *inventory) sortManifests(manifests []listed, grace time.Duration) (keepFrom int64) {
	for i, m := range manifests {
		if i == len(manifests)-1 || m.version >= v.pinned || v.within(grace, manifests[i+1].Info) {
			v.superseded, v.newest = manifests[:i], manifests[len(manifests)-1].version
			return m.version
		}
	}
	return 0
}

// namedBySuperseded passes over a manifest that is damaged or gone, so the files
// that it alone named are unaccounted.
func (v *inventory) namedBySuperseded(ctx context.Context) (nameSet, error) {
	named := nameSet{}
	for _, entry := range v.superseded {
		if m, err := readManifest(ctx, v.store, entry.version); err == nil {
			named.addFiles(m)
		} else if !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, colfile.ErrCorrupt) {
			return nil, err
		}
	}
	return named, nil
}
