package builder

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/glimpse/glimpse/builder/internal/parallel"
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

func liveSources(table *catalog.Table) (sources []catalog.Source) {
	for _, segment := range table.Segments {
		sources = append(sources, segment.Sources...)
	}
	return sources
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
		known = byLocation(slices.Concat(table.Retired, liveSources(table)))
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
	added, seenAs := byLocation(live), map[string]string{}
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
		case wasAdded && earlier.Digest != f.digest:
			return nil, fmt.Errorf("%s has changed since it was added to table %s; put new rows in a new file, or build the table again without --append", f.Location, table.Name)
		case !seen:
			files, seenAs[f.digest] = append(files, f), f.Location
		case !wasAdded && twin != f.Location:
			j.note(fmt.Sprintf("passed over %s, which has the same content as %s", f.Location, twin))
		}
	}
	return files, nil
}

// holdsSources reports whether current has just the rows that building next from
// the job's files would give.
func (j *job) holdsSources(current, next *catalog.Table) bool {
	if current == nil || current.SamplesOnly != next.SamplesOnly || !reflect.DeepEqual(current.Reading, next.Reading) {
		return false
	}
	sources := liveSources(current)
	if current.Batches == 0 {
		sources = current.Retired
	}
	return slices.EqualFunc(j.files, sources, func(f *sourceFile, s catalog.Source) bool {
		return !f.pipe && f.Location == s.Location && f.digest == s.Digest
	})
}

// expire drops the segments that have outlived the table's retention.
func (j *job) expire(table *catalog.Table) {
	if table.Retention == 0 {
		return
	}
	var segments, rows int
	table.Segments = slices.DeleteFunc(table.Segments, func(segment *catalog.Segment) bool {
		if j.started.Sub(segment.Created) <= table.Retention {
			return false
		}
		segments, rows = segments+1, rows+int(segment.Rows)
		table.Retired = retire(table.Retired, segment.Sources)
		return true
	})
	if segments > 0 {
		j.note(fmt.Sprintf("dropped %s %s in %s past the retention", humanize.Comma(int64(rows)), english.PluralWord(rows, "row", ""), english.Plural(segments, "segment", "")))
	}
}

func retire(retired, sources []catalog.Source) []catalog.Source {
	retired = slices.Clip(retired)
	for _, s := range sources {
		if s.Location != stdinLocation {
			retired = append(retired, s)
		}
	}
	return retired
}
