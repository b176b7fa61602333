package source

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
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

// applyTables finds the table formats that the selection lies in or holds. Their
// folders keep files whose rows were deleted, and only their logs tell which.
func (s *selection) applyTables(ctx context.Context, v volume) error {
	hasParquet := slices.ContainsFunc(s.taken, isParquet)
	asked := map[string]bool{}
	for _, file := range slices.Concat([]File{{name: s.root}}, s.taken, s.passed) {
		for folder := range foldersAbove(file.name) {
			isAbove := len(folder) < len(s.root)
			if asked[folder] || !hasParquet && (isAbove || s.glob != nil) || !isAbove && !selects(s.glob, s.below(folder + "x")[:strings.Count(folder[len(s.root):], "/")], true, true) {
				continue
			}
			asked[folder] = true
			log, isDelta, err := v.entries(ctx, folder+deltaLogFolder)
			switch {
			case isDelta && err == nil:
				err = s.applyDelta(ctx, v, folder, log)
			case err == nil:
				err = refuseOtherTables(ctx, v, folder)
			case isAbove && !isDelta: // the user may not be allowed to look there
				err = nil
			}
			if err = errors.Join(err, ctx.Err()); err != nil {
				return err
			}
		}
	}
	return nil
}

func isParquet(f File) bool { return formatByName(f.name) == parquetFormat }

// foldersAbove yields the folders on the way to a name, from the top.
func foldersAbove(name string) func(func(string) bool) {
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

func refuseOtherTables(ctx context.Context, v volume, folder string) error {
	kind := ""
	if _, isHudi, _ := v.entries(ctx, folder+".hoodie/"); isHudi {
		kind = "a Hudi"
	} else if names, _, _ := v.entries(ctx, folder+"metadata/"); slices.ContainsFunc(names, icebergMetadata().MatchString) {
		kind = "an Iceberg"
	} else {
		return nil
	}
	return fmt.Errorf("%s is %s table, which cannot be read: its files include rows that were deleted; export it to Parquet first", path.Clean(folder), kind)
}

// applyDelta puts the live files of a Delta table in the place of those in its folder.
func (s *selection) applyDelta(ctx context.Context, v volume, folder string, log []string) error {
	open := func(name string) (deltalog.Content, error) {
		file, err := v.file(ctx, folder+deltaLogFolder+name)
		if err != nil {
			return nil, err
		}
		return file.open(ctx)
	}
	table, err := deltalog.Read(ctx, log, open, func(uri *url.URL) (string, bool) { return nameInTable(v, folder, uri) })
	if err != nil {
		return fmt.Errorf("the Delta table %s: %w", path.Clean(folder), err)
	}
	isAbove := len(folder) < len(s.root)
	isInside := func(f File) bool { return strings.HasPrefix(f.name, folder) }
	s.passed, s.hasTable = slices.DeleteFunc(s.passed, isInside), true
	s.taken = slices.DeleteFunc(s.taken, func(f File) bool {
		if isInside(f) && !isParquet(f) && !isAbove {
			s.passed = append(s.passed, f)
		}
		return isInside(f) && (isParquet(f) || !isAbove)
	})
	for _, live := range table.Files {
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
