package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const wildcards = "*?["

// ErrNoFiles is for a folder, glob or Delta table that lists no file.
var ErrNoFiles = errors.New("no CSV, TSV, JSON or Parquet file is there")

// Listing is what some patterns stand for.
type Listing struct {
	Files []File
	Notes []string // name what was passed over

	tables []deltaTable
}

// List finds the files that paths, globs, folders, s3:// addresses and "-"
// stand for: in the order of the patterns, by name within one, and each once.
func List(ctx context.Context, patterns []string) (Listing, error) {
	var listing Listing
	var passed []File
	var named []namedFile
	seen := map[string]bool{}
	for _, pattern := range patterns {
		found, err := find(ctx, pattern)
		if err == nil && len(found.taken) == 0 {
			err = ErrNoFiles
			if len(found.tables) > 0 {
				err = fmt.Errorf("%w that the Delta table's newest version holds", err)
			} else if len(found.passed) > 0 {
				err = fmt.Errorf("%w; %s", err, passedOver(found.passed))
			}
		}
		if err != nil {
			return Listing{}, fmt.Errorf("source %s: %w", pattern, err)
		}
		slices.SortFunc(found.taken, func(a, b File) int { return strings.Compare(a.Location, b.Location) })
		for _, file := range found.taken {
			identity := file.Location
			if file.bucket == nil && file.pipe == nil {
				if identity, err = filepath.EvalSymlinks(identity); err != nil {
					return Listing{}, err
				}
			}
			if !seen[identity] {
				listing.Files = append(listing.Files, file)
			}
			seen[identity], seen[file.Location] = true, true
		}
		if found.namedIn != nil && isParquet(found.taken[0]) {
			named = append(named, namedFile{found.namedIn, found.taken[0].name})
		}
		passed, listing.tables = append(passed, found.passed...), append(listing.tables, found.tables...)
	}
	passed = slices.DeleteFunc(passed, func(f File) bool { return seen[f.Location] })
	if len(passed) > 0 {
		listing.Notes = []string{passedOver(passed)}
	}
	listing.Notes = append(listing.Notes, bypassedTables(ctx, named)...)
	return listing, nil
}

func passedOver(files []File) string {
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.Location
	}
	return fmt.Sprintf("passed over %s; a file is read whatever its name if you give it as a source", list(names))
}

// selection is the files that one pattern comes to.
type selection struct {
	root  string   // the folder that the glob starts in, as a volume names it
	glob  []string // none for a folder
	taken []File
	// passed are those that only their names keep out.
	passed []File
	tables []deltaTable
	// namedIn is set where the pattern is the name of one file.
	namedIn volume
}

func find(ctx context.Context, pattern string) (*selection, error) {
	if pattern == stdinLocation {
		return &selection{taken: []File{{Location: stdinLocation, pipe: new(pipe)}}}, nil
	}
	v, name, err := openVolume(ctx, pattern)
	if err != nil {
		return nil, err
	}
	s := &selection{root: name}
	switch file, err := v.file(ctx, name); {
	case err == nil:
		return &selection{taken: []File{file}, namedIn: v}, nil
	case errors.Is(err, errFolder):
	case strings.ContainsAny(name, wildcards):
		cut := strings.LastIndexByte(name[:strings.IndexAny(name, wildcards)], '/') + 1
		s.root, s.glob = name[:cut], strings.Split(strings.TrimSuffix(name[cut:], "/"), "/")
	default:
		return nil, err
	}
	for _, part := range s.glob {
		if _, err := path.Match(part, ""); err != nil {
			return nil, err
		}
	}
	files, err := v.walk(ctx, s)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		switch name := s.below(file.name); {
		case selects(s.glob, name, false, true):
			s.taken = append(s.taken, file)
		case file.Bytes > 0 && (!isMarker(path.Base(file.name)) || formatByName(file.name) != unknownFormat):
			s.passed = append(s.passed, file)
		}
	}
	return s, s.applyTables(ctx, v)
}

// below returns the parts of a name after the root, or nil if it lies elsewhere.
func (s *selection) below(name string) []string {
	if rest, ok := strings.CutPrefix(name, s.root); ok {
		return strings.Split(rest, "/")
	}
	return nil
}

// selects reports whether a glob takes a file, or may take one within a folder.
// Where the glob ends at a folder, it takes the files below: if strict, only those named as data.
func selects(glob, name []string, isFolder, strict bool) bool {
	isHidden := func(name string) bool {
		// These are dot files and Office's lock files.
		return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || strict && isMarker(name)
	}
	switch {
	case len(name) == 0:
		return isFolder || len(glob) == 0
	case len(glob) == 0:
		return !slices.ContainsFunc(name, isHidden) && (isFolder || !strict || isNamedAsData(name[len(name)-1]))
	case glob[0] == "**":
		return selects(glob[1:], name, isFolder, strict) || len(glob) > 1 && !isHidden(name[0]) && selects(glob, name[1:], isFolder, strict)
	}
	matched, _ := path.Match(glob[0], name[0]) // find has checked it
	return matched && (!isHidden(name[0]) || isHidden(glob[0])) && selects(glob[1:], name[1:], isFolder, strict)
}

// isMarker covers names such as _SUCCESS and _temporary, but not the partition _day=1.
func isMarker(name string) bool { return strings.HasPrefix(name, "_") && !strings.Contains(name, "=") }

var (
	// packedOrRotated matches what gzip, zstd and logrotate add to a name.
	packedOrRotated = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`([._-]\d[\dt]*|\.(gz|gzip|zst|zstd))+$`) })
	// hadoopPart matches the names without an extension that Hive and Hadoop write.
	hadoopPart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(\d{6}_\d+(_copy_\d+)?|part-([mr]-)?\d+)(\.gz|\.zst)?$`)
	})
)

func formatByName(name string) format {
	name = strings.ToLower(path.Base(name))
	if known := formats[strings.TrimPrefix(path.Ext(name), ".")]; known != unknownFormat {
		return known
	}
	return formats[strings.TrimPrefix(path.Ext(packedOrRotated().ReplaceAllString(name, "")), ".")]
}

func isNamedAsData(name string) bool {
	return formatByName(name) != unknownFormat || hadoopPart().MatchString(name)
}

// Find returns the one file at a location, in the partition that its digest records.
func Find(ctx context.Context, location, digest string) (File, error) {
	v, name, err := openVolume(ctx, location)
	if err != nil {
		return File{}, err
	}
	file, err := v.file(ctx, name)
	if errors.Is(err, errFolder) {
		err = fs.ErrNotExist
	}
	file.partitions = partitionsOfDigest(digest)
	return file, err
}
