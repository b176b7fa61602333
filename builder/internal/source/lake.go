package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/glimpse/glimpse/builder/internal/source/deltalog"
)

const deltaLogFolder = "_delta_log/"

var icebergMetadata = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^v?\d+([-.].*)?\.metadata\.json(\.gz)?$`) })

// deltaTable is the locations of a table's folder and of its live files.
type deltaTable struct {
	folder string
	live   map[string]bool
}

// IsRemoved reports whether a Parquet file lies in a listed Delta table that no longer holds it.
func (l Listing) IsRemoved(location string) bool {
	return slices.ContainsFunc(l.tables, func(t deltaTable) bool {
		return strings.HasPrefix(location, t.folder) && !t.live[location] && formatByName(location) == parquetFormat
	})
}

// applyTables finds the table formats that the selection lies in or holds. Their
// folders keep files whose rows were deleted, and only their logs tell which.
func (s *selection) applyTables(ctx context.Context, v volume) error {
	// These formats have Parquet files, so only a whole folder is looked into without any.
	hasParquet := slices.ContainsFunc(s.taken, isParquet)
	if !hasParquet && s.glob != nil {
		return nil
	}
	asked := map[string]bool{}
	for _, file := range slices.Concat([]File{{name: s.root}}, s.taken, s.passed) {
		for folder := range foldersAbove(file.name) {
			if !asked[folder] && (hasParquet && s.isAbove(folder) || s.enters(folder)) {
				if err := errors.Join(s.applyTable(ctx, v, folder), ctx.Err()); err != nil {
					return err
				}
			}
			asked[folder] = true
		}
	}
	return nil
}

func (s *selection) isAbove(folder string) bool { return len(folder) < len(s.root) }

// enters reports whether files may be taken from a folder at or below the root.
func (s *selection) enters(folder string) bool {
	name := s.below(folder)
	return name != nil && selects(s.glob, name[:len(name)-1], true, true)
}

func (s *selection) applyTable(ctx context.Context, v volume, folder string) error {
	switch log, isDelta, err := v.entries(ctx, folder+deltaLogFolder); {
	case err != nil && (isDelta || !s.isAbove(folder)): // the user need not be allowed to look above the root
		return err
	case isDelta:
		return s.applyDelta(ctx, v, folder, log)
	}
	// Iceberg keeps its rows in data/, and another metadata/ above the root could be vast.
	if kind := unreadTable(ctx, v, folder, !s.isAbove(folder) || strings.HasPrefix(s.root, folder+"data/")); kind != "" {
		return fmt.Errorf("%s is %s table, which cannot be read: its files include rows that were deleted; export it to Parquet first", path.Clean(folder), kind)
	}
	return nil
}

// unreadTable returns "a Hudi" or "an Iceberg" for the folder of such a table, and else "".
func unreadTable(ctx context.Context, v volume, folder string, mayBeIceberg bool) string {
	if _, isHudi, _ := v.entries(ctx, folder+".hoodie/"); isHudi {
		return "a Hudi"
	}
	if mayBeIceberg {
		if names, _, _ := v.entries(ctx, folder+"metadata/"); slices.ContainsFunc(names, icebergMetadata().MatchString) {
			return "an Iceberg"
		}
	}
	return ""
}

// namedFile is a Parquet file that a source names on its own.
type namedFile struct {
	volume volume
	name   string
}

// bypassedTables gives a note for each table that several named files lie in.
// A shell that expands *.parquet names the files of deleted rows too.
func bypassedTables(ctx context.Context, files []namedFile) (notes []string) {
	within := map[string]int{}
	for _, file := range files {
		for folder := range foldersAbove(file.name) {
			location := file.volume.location(folder)
			if within[location]++; within[location] != 2 {
				continue
			}
			if _, isDelta, _ := file.volume.entries(ctx, folder+deltaLogFolder); isDelta {
				notes = append(notes, fmt.Sprintf("files of the Delta table %s are read without its log, so deleted rows may count; give its folder, or put the glob in quotes", path.Clean(folder)))
			} else if kind := unreadTable(ctx, file.volume, folder, strings.HasPrefix(file.name, folder+"data/")); kind != "" {
				notes = append(notes, fmt.Sprintf("%s is %s table, whose files include rows that were deleted; export it to Parquet first", path.Clean(folder), kind))
			}
		}
	}
	return notes
}

func isParquet(f File) bool { return formatByName(f.name) == parquetFormat }

// foldersAbove yields the folders on the way to a name, from the top.
func foldersAbove(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !strings.HasPrefix(name, "/") && !yield("") {
			return
		}
		for at := range len(name) {
			if name[at] == '/' && !yield(name[:at+1]) {
				return
			}
		}
	}
}

// applyDelta puts the live files of a Delta table in the place of those in its folder.
func (s *selection) applyDelta(ctx context.Context, v volume, folder string, logFiles []string) error {
	open := func(name string) (deltalog.Content, error) {
		file, err := v.file(ctx, folder+deltaLogFolder+name)
		if err != nil {
			return nil, err
		}
		return file.open(ctx)
	}
	table, err := deltalog.Read(ctx, logFiles, open, func(uri *url.URL) (string, bool) { return nameInTable(v, folder, uri) })
	if err != nil {
		return fmt.Errorf("the Delta table %s: %w", path.Clean(folder), err)
	}
	isAbove, log := s.isAbove(folder), deltaTable{v.location(folder), map[string]bool{}}
	s.tables = append(s.tables, log)
	isInside := func(f File) bool { return strings.HasPrefix(f.name, folder) }
	s.passed = slices.DeleteFunc(s.passed, isInside)
	s.taken = slices.DeleteFunc(s.taken, func(f File) bool {
		if isInside(f) && !isParquet(f) && !isAbove {
			s.passed = append(s.passed, f)
		}
		return isInside(f) && (isParquet(f) || !isAbove)
	})
	for _, live := range table.Files {
		log.live[v.location(folder+live.Name)] = true
		name := s.below(folder + live.Name)
		if name == nil || s.glob != nil && !selects(s.glob, name, false, false) {
			continue
		}
		file, err := v.file(ctx, folder+live.Name)
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errFolder) {
			return fmt.Errorf("the Delta table %s lacks its file %s", path.Clean(folder), live.Name)
		} else if err = errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		file.schema, file.partitions = table.Columns, nil
		for i, name := range table.PartitionColumns {
			file.partitions = append(file.partitions, partition{name, live.Partition[i]})
		}
		s.taken = append(s.taken, file)
	}
	return nil
}

// nameInTable returns the name within a table's folder of a path in its log.
func nameInTable(v volume, folder string, uri *url.URL) (string, bool) {
	name := path.Clean(uri.Path)
	if b, isS3 := v.(*bucket); isS3 && strings.HasPrefix(uri.Scheme, "s3") && s3Scheme+uri.Host+"/" == b.address {
		return strings.CutPrefix(name, "/"+folder)
	}
	if path.IsAbs(name) && uri.Host == "" {
		return strings.CutPrefix(name, folder)
	}
	return name, uri.Scheme == "" && fs.ValidPath(name)
}
