package builder

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/catalog"
)

// sync makes a table equal to the job's files.
func (j *job) sync(ctx context.Context, found *catalog.Table) (*catalog.Table, error) {
	// A file that another build has added since the listing must not pass for one that has vanished.
	if err := j.list(ctx); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(j.files, func(f *sourceFile) bool { return f.pipe }) {
		return nil, wrongOption("--sync compares the table with files, so it cannot read standard input or a pipe: use --append")
	}
	if err := j.identify(ctx, found); err != nil {
		return nil, err
	}
	held := j.match(found)
	files, stale, err := j.differences(found, held)
	if err != nil {
		return nil, err
	}
	if found != nil && (len(files) > 0 || len(stale) > 0 || renamed(found, held)) {
		found = relocated(found, held)
	}
	current, next, err := j.extended(found)
	if err != nil {
		return nil, err
	}
	return next, j.add(ctx, current, next, files, edit{stale: func(s catalog.Source) bool { return stale[s.Serial] }})
}

func isEmpty(err error) bool {
	return errors.Is(err, source.ErrNoFiles) || errors.Is(err, fs.ErrNotExist)
}

// listRemaining lists the sources that still have files, where cause says that one has none.
func (j *job) listRemaining(ctx context.Context, cause error) (source.Listing, error) {
	if !j.Force {
		return source.Listing{}, fmt.Errorf("%w; if its rows should go from table %s, add --force", cause, j.Table)
	}
	remaining := slices.DeleteFunc(slices.Clone(j.Sources), func(pattern string) bool {
		_, err := source.List(ctx, []string{pattern})
		return isEmpty(err)
	})
	if len(remaining) == 0 {
		return source.Listing{}, nil
	}
	return source.List(ctx, remaining)
}

func (j *job) refuseSync(outcome string) error {
	return fmt.Errorf("syncing table %s %s; check the sources, or add --force if that is meant", j.Table, outcome)
}

// match returns the file, if any, that has the content of each source of a table,
// by Serial: the one at its location, or else one that it was renamed to.
func (j *job) match(table *catalog.Table) map[int64]*sourceFile {
	held := map[int64]*sourceFile{}
	if table == nil {
		return held
	}
	sources := slices.Concat(liveSources(table), table.Retired)
	unmatched := map[string]*sourceFile{}
	for _, f := range j.files {
		unmatched[f.Location] = f
	}
	for _, s := range sources {
		if f := unmatched[s.Location]; f != nil && source.SameContent(f.digest, s.Digest) {
			held[s.Serial] = f
			delete(unmatched, s.Location)
		}
	}
	byDigest := map[string][]*sourceFile{}
	for _, f := range j.files {
		if unmatched[f.Location] != nil {
			byDigest[f.digest] = append(byDigest[f.digest], f)
		}
	}
	for _, s := range sources {
		if twins := byDigest[s.Digest]; held[s.Serial] == nil && len(twins) > 0 {
			held[s.Serial], byDigest[s.Digest] = twins[0], twins[1:]
		}
	}
	return held
}

// differences returns the files to read, and the Serial of each source whose rows must go.
func (j *job) differences(table *catalog.Table, held map[int64]*sourceFile) (files []*sourceFile, stale map[int64]bool, _ error) {
	if table == nil && len(j.files) == 0 {
		return nil, nil, fmt.Errorf("%s has no table %s, and its sources have no files", j.store, j.Table)
	} else if table == nil {
		return j.files, nil, nil
	}
	listed, folders := map[string]bool{}, map[string]bool{}
	for _, f := range j.files {
		listed[f.Location], folders[folderOf(f.Location)] = true, true
	}
	stale = map[int64]bool{}
	for _, s := range table.Retired {
		if held[s.Serial] == nil && listed[s.Location] {
			stale[s.Serial] = true
		}
	}
	var elsewhere int64 // rows from folders that the sources do not reach
	for _, segment := range table.Segments {
		for _, r := range runsOf(segment) {
			if !slices.ContainsFunc(r.sources, func(s catalog.Source) bool { return held[s.Serial] == nil }) {
				continue
			}
			if !folders[folderOf(r.sources[0].Location)] {
				elsewhere += r.rows
			}
			// Base rows that cannot be told apart go together, and the unchanged files among them are read again.
			for _, s := range r.sources {
				if held[s.Serial] != nil && !table.SamplesOnly && table.Deleted > 0 {
					return nil, nil, fmt.Errorf("table %s would have to read %s again, as an older glimpse stored it together with a file that has changed, and that could bring deleted rows back: build the table again, and then delete them",
						table.Name, s.Location)
				}
				stale[s.Serial] = held[s.Serial] == nil || !table.SamplesOnly
			}
		}
	}
	if 2*elsewhere > table.Rows() && !j.Force {
		return nil, nil, j.refuseSync("would remove most of its rows, which came from other folders")
	}
	current := map[*sourceFile]bool{}
	for serial, f := range held {
		current[f] = !stale[serial]
	}
	return slices.DeleteFunc(slices.Clone(j.files), func(f *sourceFile) bool { return current[f] }), stale, nil
}

func folderOf(location string) string { return path.Dir(filepath.ToSlash(location)) }

func renamed(table *catalog.Table, held map[int64]*sourceFile) bool {
	return slices.ContainsFunc(allSources(table), func(s catalog.Source) bool {
		return held[s.Serial] != nil && held[s.Serial].Location != s.Location
	})
}

// relocated returns a table whose sources have the locations and times of the files that hold them now.
func relocated(table *catalog.Table, held map[int64]*sourceFile) *catalog.Table {
	updated := func(sources []catalog.Source) []catalog.Source {
		sources = slices.Clone(sources)
		for i, s := range sources {
			if f := held[s.Serial]; f != nil {
				sources[i].Location, sources[i].Modified = f.Location, f.Modified.UTC()
			}
		}
		return sources
	}
	moved := *table
	moved.Retired, moved.Segments = updated(table.Retired), slices.Clone(table.Segments)
	for i, old := range table.Segments {
		segment := *old
		segment.Sources, moved.Segments[i] = updated(old.Sources), &segment
	}
	return &moved
}
