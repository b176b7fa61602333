package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/blobs"
)

const (
	s3Scheme  = "s3://"
	wildcards = "*?["
)

// Expand finds the files that paths, globs, folders, s3:// addresses and "-"
// stand for: in the order of the patterns, by name within one, and each once.
func Expand(ctx context.Context, patterns []string) ([]File, error) {
	var files []File
	seen := map[string]bool{}
	for _, pattern := range patterns {
		var found []File
		var err error
		switch {
		case pattern == stdinLocation:
			found = []File{{Location: stdinLocation, pipe: new(pipe)}}
		case strings.HasPrefix(pattern, s3Scheme):
			found, err = expandS3(ctx, pattern)
		case pattern == "" || strings.Contains(pattern, "://"):
			err = errors.New("a source is a file, a glob, a folder, an s3:// address or -")
		default:
			found, err = expandLocal(pattern)
		}
		if err == nil && len(found) == 0 {
			err = ErrNoFiles
		}
		if err != nil {
			return nil, fmt.Errorf("source %s: %w", pattern, err)
		}
		slices.SortFunc(found, func(a, b File) int { return strings.Compare(a.Location, b.Location) })
		for _, file := range found {
			identity := file.Location
			if file.bucket == nil && file.pipe == nil {
				if identity, err = filepath.EvalSymlinks(identity); err != nil {
					return nil, err
				}
			}
			if !seen[identity] {
				seen[identity] = true
				files = append(files, file)
			}
		}
	}
	return files, nil
}

func expandLocal(pattern string) ([]File, error) {
	info, err := os.Stat(pattern)
	if err == nil && !info.IsDir() {
		return localFile(pattern, info)
	}
	if err != nil && !strings.ContainsAny(pattern, wildcards) {
		return nil, withoutPath(err)
	}
	root, glob := pattern, []string(nil)
	if err != nil {
		root, glob = splitGlob(filepath.ToSlash(pattern))
	}
	if err := checkGlob(glob); err != nil {
		return nil, err
	}
	return walk(filepath.Clean(root), nil, glob, nil)
}

// walk returns the files that a glob takes in a folder, which is at the given
// place below where the glob starts. It follows links, but not back to a folder above.
func walk(folder string, place, glob []string, above []fs.FileInfo) (files []File, err error) {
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
		switch info, statErr := os.Stat(name); {
		case statErr != nil && selects(glob, here, false):
			err = statErr
		case statErr != nil:
		case info.IsDir() && selects(glob, here, true):
			found, err = walk(name, here, glob, append(above, self))
		case info.Mode().IsRegular() && selects(glob, here, false):
			found, err = localFile(name, info)
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

func localFile(name string, info fs.FileInfo) ([]File, error) {
	location, err := filepath.Abs(name)
	file := File{Location: location, Bytes: info.Size(), Modified: info.ModTime()}
	if !info.Mode().IsRegular() {
		file.pipe = new(pipe)
	}
	return []File{file}, err
}

func expandS3(ctx context.Context, pattern string) ([]File, error) {
	name, key, _ := strings.Cut(strings.TrimPrefix(pattern, s3Scheme), "/")
	bucket, err := blobs.Open(ctx, s3Scheme+name)
	if err != nil {
		return nil, err
	}
	fileOf := func(key string, info blobs.Info) File {
		return File{Location: s3Scheme + name + "/" + key, Bytes: info.Size, Modified: info.Modified, bucket: bucket, key: key}
	}
	isFolder := key == "" || strings.HasSuffix(key, "/")
	if !isFolder {
		if info, err := bucket.Stat(ctx, key); err == nil {
			return []File{fileOf(key, info)}, nil
		} else if !errors.Is(err, fs.ErrNotExist) && !strings.ContainsAny(key, wildcards) {
			return nil, err
		}
	}
	prefix, glob := key, []string(nil)
	if strings.ContainsAny(key, wildcards) {
		prefix, glob = splitGlob(key)
	} else if !isFolder {
		prefix += "/"
	}
	if err := checkGlob(glob); err != nil {
		return nil, err
	}
	objects, err := bucket.List(ctx, prefix)
	var files []File
	for _, object := range objects {
		if !strings.HasSuffix(object.Name, "/") && selects(glob, strings.Split(strings.TrimPrefix(object.Name, prefix), "/"), false) {
			files = append(files, fileOf(object.Name, object))
		}
	}
	return files, err
}

// splitGlob parts a pattern at the last slash before a wildcard.
func splitGlob(pattern string) (root string, glob []string) {
	cut := strings.LastIndexByte(pattern[:strings.IndexAny(pattern, wildcards)], '/') + 1
	return pattern[:cut], strings.Split(strings.TrimSuffix(pattern[cut:], "/"), "/")
}

func checkGlob(glob []string) error {
	for _, part := range glob {
		if _, err := path.Match(part, ""); err != nil {
			return err
		}
	}
	return nil
}

// selects reports whether a glob takes a file, or may take one within a folder.
// Where the glob ends at a folder, it takes the data files below.
func selects(glob, name []string, isFolder bool) bool {
	switch {
	case len(name) == 0:
		return isFolder || len(glob) == 0
	case len(glob) == 0:
		return !slices.ContainsFunc(name, isHidden) && (isFolder || formatByName(name[len(name)-1]) != unknownFormat)
	case glob[0] == "**":
		return selects(glob[1:], name, isFolder) || len(glob) > 1 && !isHidden(name[0]) && selects(glob, name[1:], isFolder)
	}
	matched, _ := path.Match(glob[0], name[0]) // checkGlob has passed it
	return matched && (!isHidden(name[0]) || isHidden(glob[0])) && selects(glob[1:], name[1:], isFolder)
}

// isHidden covers dot files, markers such as _SUCCESS and _temporary, and Office's lock files.
func isHidden(name string) bool {
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") || strings.HasPrefix(name, "~$")
}

func formatByName(name string) format {
	name = strings.ToLower(name)
	for _, compression := range []string{".gz", ".gzip", ".zst", ".zstd"} {
		name = strings.TrimSuffix(name, compression)
	}
	return formats[strings.TrimPrefix(path.Ext(name), ".")]
}

// ErrNoFiles is for a folder, glob or Delta table that lists no file.
var ErrNoFiles = errors.New("no CSV, TSV, JSON or Parquet file is there")

// Listing is what some patterns stand for.
type Listing struct {
	Files []File
	Notes []string // name what was passed over
}

// List is Expand with notes.
func List(ctx context.Context, patterns []string) (Listing, error) {
	files, err := Expand(ctx, patterns)
	return Listing{Files: files}, err
}
