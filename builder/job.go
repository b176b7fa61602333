package builder

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/scratch"
	"github.com/glimpse/glimpse/builder/internal/segment"
	"github.com/glimpse/glimpse/builder/internal/source"
	"github.com/glimpse/glimpse/catalog"
)

// Each lost race means that another build committed, so this many builds of one
// table can run at once.
const maxAttempts = 100

// job is one call of Build, Compact or Delete.
type job struct {
	Options
	store      blobs.Store
	started    time.Time
	writer     *segment.Writer
	files      []*sourceFile
	first      *catalog.Table // the table as the job found it, or nil
	summary    Summary
	listing    source.Listing
	compacting bool
	retimed    bool // the proposal gives the table another time column

	// Work is remembered so that a lost race repeats as little as it can.
	batch   *batch
	made    map[string]made
	bases   map[string]catalog.Segment
	scratch *scratch.Folder // once one is needed

	dimensions dimensions
	reporting  sync.Mutex
}

// proposal returns the table that should succeed current, which may be nil and
// must not be changed.
type proposal func(ctx context.Context, current *catalog.Table) (*catalog.Table, error)

func newJob(store blobs.Store, o Options) (*job, error) {
	o, err := o.settled()
	return &job{Options: o, store: store, started: time.Now(), made: map[string]made{}, bases: map[string]catalog.Segment{}}, err
}

// run commits a proposal, and asks for another whenever the table has changed
// in the meantime.
func (j *job) run(ctx context.Context, propose proposal) (*Summary, error) {
	scratch.Clear(j.TempDir)
	lease, err := catalog.Begin(ctx, j.store)
	if err != nil {
		return nil, err
	}
	j.writer = &segment.Writer{
		Store: j.store, FileName: lease.FileName, Progress: j.report,
		MemoryBytes: j.MemoryBytes, Workers: j.Workers, BlockRows: j.BlockRows, TempDir: j.TempDir,
	}
	err = j.commit(ctx, propose)
	// The outcome is settled by now, and failing to tidy up does not change it.
	if err := errors.Join(lease.Close(context.WithoutCancel(ctx)), j.scratch.Close()); err != nil {
		j.note(fmt.Sprintf("some unused files remain, which `glimpse gc` removes from the store: %v", err))
	}
	if err != nil {
		return nil, err
	}
	summary := j.summary
	summary.Elapsed = time.Since(j.started)
	return &summary, nil
}

func (j *job) commit(ctx context.Context, propose proposal) error {
	raced := errors.New("the table changed")
	for attempt := range maxAttempts {
		manifest, err := catalog.Load(ctx, j.store)
		if err != nil {
			return err
		}
		stored := manifest.Table(j.Table)
		current := upgraded(stored)
		if attempt == 0 {
			j.first = current
		}
		j.summary, j.dimensions.manifest = Summary{}, manifest
		next, err := propose(ctx, current)
		if err != nil {
			return err
		}
		j.note(j.listing.Notes...)
		j.noteDependents(current, next)
		j.summary.Table, j.summary.Unchanged = next, sameTable(current, next)
		if j.summary.Unchanged {
			return nil
		}
		_, err = catalog.Commit(ctx, j.store, func(m *catalog.Manifest) error {
			if !sameTable(m.Table(j.Table), stored) || hasStale(m, next, "") {
				return raced
			}
			m.Put(next)
			return nil
		})
		if !errors.Is(err, raced) {
			return err
		}
	}
	return j.conflict()
}

func (j *job) conflict() error {
	return fmt.Errorf("table %s: %w while this one ran; nothing was changed, so run it again", j.Table, ErrConflict)
}

// sameTable compares tables as a manifest would hold them.
func sameTable(a, b *catalog.Table) bool {
	first, errA := json.Marshal(a)
	second, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(first, second)
}

func (j *job) note(notes ...string) {
	for _, note := range notes {
		if !slices.Contains(j.summary.Notes, note) {
			j.summary.Notes = append(j.summary.Notes, note)
		}
	}
}

func (j *job) report(stage string, done float64, rows int64) {
	if j.Progress != nil {
		j.reporting.Lock()
		defer j.reporting.Unlock()
		j.Progress(Progress{Stage: stage, Done: done, Rows: rows})
	}
}
