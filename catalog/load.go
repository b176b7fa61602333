package catalog

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
)

const manifestPrefix = "manifests/"

// manifestName pads the version, so that name order is version order.
func manifestName(version int64) string {
	const zeros = "000000000000"
	digits := strconv.FormatInt(version, 10)
	return manifestPrefix + zeros[min(len(digits), len(zeros)):] + digits + ".json"
}

// listed is a manifest that has not been read.
type listed struct {
	blobs.Info
	version int64
}

// listManifests returns the store's manifests, oldest first.
func listManifests(ctx context.Context, store blobs.Store) ([]listed, error) {
	infos, err := store.List(ctx, manifestPrefix)
	if err != nil {
		return nil, fmt.Errorf("list the manifests of %s: %w", store, err)
	}
	var manifests []listed
	for _, info := range infos {
		version, err := strconv.ParseInt(strings.TrimSuffix(info.Name[len(manifestPrefix):], ".json"), 10, 64)
		if err == nil && version > 0 && info.Name == manifestName(version) {
			manifests = append(manifests, listed{info, version})
		}
	}
	return manifests, nil
}

func newestVersion(ctx context.Context, store blobs.Store) (int64, error) {
	manifests, err := listManifests(ctx, store)
	if len(manifests) == 0 {
		return 0, err
	}
	return manifests[len(manifests)-1].version, nil
}

// Load returns the newest manifest, and an empty one for an empty or missing
// store. If the newest is damaged, the error is a colfile.ErrCorrupt: an older
// one would silently lack rows.
func Load(ctx context.Context, store blobs.Store) (*Manifest, error) {
	var missing error
	for tried := int64(0); ; {
		version, err := newestVersion(ctx, store)
		switch {
		case err != nil:
			return nil, err
		case version <= tried && missing != nil:
			return nil, missing
		case version == 0:
			return new(Manifest), nil
		}
		m, err := readManifest(ctx, store, version)
		if !errors.Is(err, fs.ErrNotExist) {
			return m, err
		}
		tried, missing = version, err // superseded and collected since the listing
	}
}

func readManifest(ctx context.Context, store blobs.Store, version int64) (*Manifest, error) {
	name := manifestName(version)
	info, data, err := readObject(ctx, store, name)
	if err != nil {
		return nil, fmt.Errorf("read %s in %s: %w", name, store, err)
	}
	m, err := decode(data, version)
	if errors.Is(err, errNewer) {
		return nil, fmt.Errorf("%s in %s %w", name, store, err)
	}
	if err != nil {
		return nil, fmt.Errorf("%w %s in %s: %v; restore it, or remove it to go back to the manifest before", colfile.ErrCorrupt, name, store, err)
	}
	m.stored = info
	return m, nil
}

func readObject(ctx context.Context, store blobs.Store, name string) (blobs.Info, []byte, error) {
	info, err := store.Stat(ctx, name)
	if err != nil {
		return info, nil, err
	}
	object, err := store.Open(ctx, name)
	if err != nil {
		return info, nil, err
	}
	defer object.Close()
	if object.Size() > maxManifestBytes {
		return info, nil, fmt.Errorf("%w: no manifest has %d bytes", colfile.ErrCorrupt, object.Size())
	}
	data := make([]byte, object.Size())
	return info, data, object.ReadAt(ctx, data, 0)
}

// Refresh returns the newest manifest. While that is known, which may be nil,
// it returns known itself and reads nothing.
func Refresh(ctx context.Context, store blobs.Store, known *Manifest) (*Manifest, error) {
	if known == nil || known.Version == 0 {
		return Load(ctx, store)
	}
	// Manifests are collected oldest first. If known is still there after its
	// successor was found missing, that successor has never existed.
	if _, err := store.Stat(ctx, manifestName(known.Version+1)); errors.Is(err, fs.ErrNotExist) {
		info, err := store.Stat(ctx, known.stored.Name)
		if err == nil && info.Size == known.stored.Size && info.Modified.Equal(known.stored.Modified) {
			return known, nil
		}
	}
	return Load(ctx, store)
}

// namedSince returns the files that the manifests from a version on name.
func namedSince(ctx context.Context, store blobs.Store, version int64) (nameSet, error) {
	newest, err := Load(ctx, store)
	if err != nil {
		return nil, err
	}
	manifests, err := listManifests(ctx, store)
	if err != nil {
		return nil, err
	}
	named := nameSet{}
	named.addFiles(newest)
	for _, entry := range manifests {
		if entry.version < version || entry.version == newest.Version {
			continue
		}
		if m, err := readManifest(ctx, store, entry.version); err == nil {
			named.addFiles(m)
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	return named, nil
}
