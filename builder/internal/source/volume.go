package source

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
)

const s3Scheme = "s3://"

var errFolder = errors.New("this is a folder, or nothing")

// volume is the local file system or a bucket. Its names have slashes, and a folder's ends in one.
type volume interface {
	// location returns a name as File.Location has it.
	location(name string) string
	// file describes one file, or gives errFolder.
	file(ctx context.Context, name string) (File, error)
	// walk returns the files that a selection may take, and puts its root in the form of their names.
	walk(ctx context.Context, s *selection) ([]File, error)
	// entries returns the names in a folder, and whether there is one.
	entries(ctx context.Context, folder string) ([]string, bool, error)
}

// openVolume returns the volume that a pattern is on, and the pattern within it.
func openVolume(ctx context.Context, pattern string) (volume, string, error) {
	if rest, isS3 := strings.CutPrefix(pattern, s3Scheme); isS3 {
		name, key, _ := strings.Cut(rest, "/")
		store, err := blobs.Open(ctx, s3Scheme+name)
		return &bucket{store: store, address: s3Scheme + name + "/"}, key, err
	}
	if pattern == "" || strings.Contains(pattern, "://") {
		return nil, "", errors.New("a source is a file, a glob, a folder, an s3:// address or -")
	}
	return local{}, filepath.ToSlash(pattern), nil
}

type local struct{}

func (local) location(name string) string { return filepath.FromSlash(name) }

func (local) file(_ context.Context, name string) (File, error) {
	info, err := os.Stat(name)
	if err != nil {
		return File{}, withoutPath(err)
	}
	if info.IsDir() {
		return File{}, errFolder
	}
	location, err := filepath.Abs(name)
	return localFile(location, info), err
}

func localFile(location string, info fs.FileInfo) File {
	file := File{Location: location, Bytes: info.Size(), Modified: info.ModTime(), name: filepath.ToSlash(location)}
	if info.Mode().IsRegular() {
		file.partitions = partitionsOfPath(file.name)
	} else {
		file.pipe = new(pipe)
	}
	return file
}

func (local) walk(ctx context.Context, s *selection) ([]File, error) {
	root, err := filepath.Abs(s.root)
	if err != nil {
		return nil, err
	}
	s.root = strings.TrimSuffix(filepath.ToSlash(root), "/") + "/"
	return walk(ctx, root, nil, s.glob, nil)
}

// walk returns the files that a glob may take in a folder, which is at the given
// place below where the glob starts. It follows links, but not back to a folder above.
func walk(ctx context.Context, folder string, place, glob []string, above []fs.FileInfo) (files []File, err error) {
	self, err := os.Stat(folder)
	if err != nil || slices.ContainsFunc(above, func(other fs.FileInfo) bool { return os.SameFile(self, other) }) {
		return nil, err
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, here := filepath.Join(folder, entry.Name()), append(slices.Clip(place), entry.Name())
		var found []File
		info, err := os.Stat(name)
		isFolder := err == nil && info.IsDir()
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case err != nil || !selects(glob, here, isFolder, false):
		case isFolder:
			found, err = walk(ctx, name, here, glob, append(above, self))
		case info.Mode().IsRegular():
			found = []File{localFile(name, info)}
		}
		if err != nil && selects(glob, here, isFolder, true) {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, ctx.Err()
}

func (local) entries(_ context.Context, folder string) (names []string, exists bool, err error) {
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		return nil, false, nil
	}
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, true, err
}

type bucket struct {
	store   blobs.Store
	address string
	// What walk listed answers the later questions about that prefix.
	walked  bool
	prefix  string
	objects []blobs.Info
}

func (b *bucket) location(key string) string { return b.address + key }

func (b *bucket) fileOf(key string, info blobs.Info) File {
	return File{Location: b.location(key), Bytes: info.Size, Modified: info.Modified, bucket: b.store, name: key, partitions: partitionsOfPath(key)}
}

func (b *bucket) file(ctx context.Context, key string) (File, error) {
	if listed, _ := b.listed(key); len(listed) > 0 && listed[0].Name == key {
		return b.fileOf(key, listed[0]), nil
	}
	info, err := blobs.Info{}, fs.ErrNotExist
	if key != "" && !strings.HasSuffix(key, "/") {
		info, err = b.store.Stat(ctx, key)
	}
	if errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(key, wildcards) {
		err = errFolder
	}
	return b.fileOf(key, info), err
}

func (b *bucket) walk(ctx context.Context, s *selection) (files []File, err error) {
	if s.root != "" && !strings.HasSuffix(s.root, "/") {
		s.root += "/"
	}
	b.objects, err = b.store.List(ctx, s.root)
	b.walked, b.prefix = true, s.root
	for _, object := range b.objects {
		if !strings.HasSuffix(object.Name, "/") && selects(s.glob, s.below(object.Name), false, false) {
			files = append(files, b.fileOf(object.Name, object))
		}
	}
	return files, err
}

// listed returns the objects with a prefix, if walk has covered it.
func (b *bucket) listed(prefix string) (_ []blobs.Info, covered bool) {
	from, _ := slices.BinarySearchFunc(b.objects, prefix, func(object blobs.Info, name string) int { return strings.Compare(object.Name, name) })
	to := from
	for to < len(b.objects) && strings.HasPrefix(b.objects[to].Name, prefix) {
		to++
	}
	return b.objects[from:to], b.walked && strings.HasPrefix(prefix, b.prefix)
}

func (b *bucket) entries(ctx context.Context, folder string) (names []string, exists bool, err error) {
	objects, covered := b.listed(folder)
	if !covered {
		objects, err = b.store.List(ctx, folder)
	}
	for _, object := range objects {
		names = append(names, strings.TrimPrefix(object.Name, folder))
	}
	return names, len(names) > 0, err
}
