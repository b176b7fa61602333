package builder

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/glimpse/glimpse/blobs/parallel"
	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/catalog"
)

const stdinLocation = "-"

// sourceFile is a file and, once it is known, the digest of its content.
// A pipe has none: it gives new rows each time, and only once.
type sourceFile struct {
	source.File
	pipe   bool
	digest string
}

func newSourceFile(file source.File) *sourceFile {
	return &sourceFile{File: file, pipe: file.IsPipe()}
}

func (f *sourceFile) record() catalog.Source {
	if f.pipe {
		return catalog.Source{Location: stdinLocation}
	}
	return catalog.Source{Location: f.Location, Bytes: f.Bytes, Modified: f.Modified.UTC(), Digest: f.digest}
}

// identify finds the digest, trusting that of a source with the same location,
// size and time.
func (f *sourceFile) identify(ctx context.Context, known catalog.Source) (err error) {
	switch {
	case f.digest != "" || f.pipe:
	case known.Location == f.Location && known.Bytes == f.Bytes && known.Modified.Equal(f.Modified):
		f.digest = known.Digest
	default:
		f.digest, err = f.Digest(ctx)
	}
	return err
}

// list finds the job's files. Those that it had found before stay the same objects.
func (j *job) list(ctx context.Context) error {
	listing, err := source.List(ctx, j.Sources)
	if j.Sync && isEmpty(err) {
		listing, err = j.listRemaining(ctx, err)
	}
	if err != nil {
		return err
	}
	found := map[string]*sourceFile{}
	for _, f := range j.files {
		found[f.Location] = f
	}
	j.files, j.listing = nil, listing
	for _, file := range listing.Files {
		f := found[file.Location]
		if f == nil || f.Bytes != file.Bytes || !f.Modified.Equal(file.Modified) {
			f = newSourceFile(file)
		}
		j.files = append(j.files, f)
	}
	return nil
}

// upgraded returns a table, which may be nil, with what format 1 did not record of
// its sources. The first source of a segment counts the rows of all.
func upgraded(stored *catalog.Table) *catalog.Table {
	if stored == nil || !slices.ContainsFunc(allSources(stored), func(s catalog.Source) bool { return s.Serial == 0 }) {
		return stored
	}
	var serial int64
	numbered := func(sources []catalog.Source) []catalog.Source {
		sources = slices.Clone(sources)
		for i := range sources {
			serial++
			sources[i].Serial = serial
		}
		return sources
	}
	table := *stored
	table.Retired, table.Segments = numbered(stored.Retired), slices.Clone(stored.Segments)
	for i, old := range stored.Segments {
		segment := *old
		segment.Sources, table.Segments[i] = numbered(old.Sources), &segment
		if len(segment.Sources) > 0 {
			segment.Sources[0].Rows = segment.Rows
		}
	}
	return &table
}

// liveSources returns each source that has rows in a table once, in their order and without their Rows.
func liveSources(table *catalog.Table) (sources []catalog.Source) {
	for _, segment := range table.Segments {
		for _, s := range segment.Sources {
			s.Rows = 0
			sources = append(sources, s)
		}
	}
	slices.SortStableFunc(sources, func(a, b catalog.Source) int { return cmp.Compare(a.Serial, b.Serial) })
	return slices.CompactFunc(sources, func(a, b catalog.Source) bool { return a.Serial == b.Serial })
}

// allSources returns the retired sources of a table and then the live ones.
func allSources(table *catalog.Table) []catalog.Source {
	return slices.Concat(table.Retired, liveSources(table))
}

// numberSources gives new sources their Serial. A changed file keeps its own, and so its place.
func numberSources(table *catalog.Table, fresh []catalog.Source, e edit) {
	var last int64
	replaced := map[string]int64{}
	for _, s := range allSources(table) {
		if last = max(last, s.Serial); e.isStale(s) && s.Slice == nil {
			replaced[s.Location] = s.Serial
		}
	}
	for i, s := range fresh {
		if fresh[i].Serial = replaced[s.Location]; fresh[i].Serial == 0 {
			last++
			fresh[i].Serial = last
		}
	}
}

// retired returns the sources that next, which succeeds current by an edit, has
// taken in and has no rows of.
func retired(current, next *catalog.Table, e edit) []catalog.Source {
	known := slices.DeleteFunc(allSources(current), e.isStale)
	if e.batch != nil {
		known = append(known, e.batch.segment.Sources...)
	}
	live := map[int64]bool{}
	for _, s := range liveSources(next) {
		live[s.Serial] = true
	}
	return slices.DeleteFunc(known, func(s catalog.Source) bool { return live[s.Serial] || s.Location == stdinLocation })
}

func byLocation(sources []catalog.Source) map[string]catalog.Source {
	index := make(map[string]catalog.Source, len(sources))
	for _, s := range sources {
		index[s.Location] = s
	}
	return index
}

// identify finds the digests of the job's files. table may be nil.
func (j *job) identify(ctx context.Context, table *catalog.Table) error {
	var known map[string]catalog.Source
	if table != nil {
		known = byLocation(allSources(table))
	}
	return parallel.Each(ctx, j.Workers, len(j.files), func(_, i int) error {
		return j.files[i].identify(ctx, known[j.files[i].Location])
	})
}

// unseen returns the job's files whose content the table has never had.
func (j *job) unseen(ctx context.Context, table *catalog.Table) ([]*sourceFile, error) {
	if err := j.identify(ctx, table); err != nil {
		return nil, err
	}
	live := liveSources(table)
	for _, s := range live {
		if j.listing.IsRemoved(s.Location) {
			return nil, fmt.Errorf("%s was removed from its Delta table, and --append would keep its rows; use --sync", s.Location)
		}
	}
	added, spent, seenAs := byLocation(live), byLocation(table.Retired), map[string]string{}
	for _, s := range slices.Concat(table.Retired, live) {
		seenAs[s.Digest] = s.Location
	}
	var files []*sourceFile
	for _, f := range j.files {
		earlier, wasAdded := added[f.Location]
		twin, seen := seenAs[f.digest]
		switch {
		case f.pipe:
			files = append(files, f)
		case wasAdded && !source.SameContent(earlier.Digest, f.digest):
			return nil, fmt.Errorf("%s has changed since it was added to table %s; use --sync to replace its rows, put new rows in a new file, or build the table again without --append", f.Location, table.Name)
		case !seen && !wasAdded && !source.SameContent(spent[f.Location].Digest, f.digest):
			files, seenAs[f.digest] = append(files, f), f.Location
		case seen && !wasAdded && twin != f.Location:
			j.note(fmt.Sprintf("passed over %s, which has the same content as %s", f.Location, twin))
		}
	}
	return files, nil
}

// holdsSources reports whether current has just the rows that building next from
// the job's files would give.
func (j *job) holdsSources(current, next *catalog.Table) bool {
	if current == nil || current.SamplesOnly != next.SamplesOnly || !sameReading(current.Reading, next.Reading) {
		return false
	}
	same := func(f *sourceFile, s catalog.Source) bool {
		return !f.pipe && f.Location == s.Location && source.SameContent(f.digest, s.Digest)
	}
	// Under another retention, rows that have expired might be wanted again.
	if current.Retention != next.Retention && current.Retention > 0 && (current.Time != "" || len(current.Retired) > 0) {
		return false
	}
	spent := byLocation(current.Retired)
	files := slices.DeleteFunc(slices.Clone(j.files), func(f *sourceFile) bool { return same(f, spent[f.Location]) })
	return slices.EqualFunc(files, liveSources(current), same)
}
