package catalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"time"

	"github.com/glimpse/glimpse/blobs"
)

const (
	// Every lost race is another committer's success, so only a crowd needs many.
	maxCommitAttempts = 100
	maxCommitPause    = 50 * time.Millisecond
	// rememberedCommits is how many commits may follow one before it is confirmed.
	rememberedCommits = 64
	// settleTime bounds the work that must go on after a context has ended.
	settleTime = time.Minute
)

var errLostRace = errors.New("other commits came first")

// Commit applies a change to a private copy of the newest manifest and stores
// the result as the next. Where another commit comes first, change runs again.
// The files that it adds must be in the store, and their Lease still open.
func Commit(ctx context.Context, store blobs.Store, change func(*Manifest) error) (*Manifest, error) {
	for attempt := 1; ; attempt++ {
		m, err := tryCommit(ctx, store, change)
		if err != errLostRace {
			return m, err
		}
		if attempt == maxCommitAttempts {
			return nil, fmt.Errorf("commit to %s: %w %d times; try again", store, err, attempt)
		}
		time.Sleep(rand.N(min(time.Duration(attempt)*time.Millisecond, maxCommitPause)))
	}
}

func tryCommit(ctx context.Context, store blobs.Store, change func(*Manifest) error) (*Manifest, error) {
	m, err := Load(ctx, store)
	if err != nil {
		return nil, err
	}
	version, earlier, known := m.Version+1, m.commits, nameSet{}
	known.addFiles(m)
	if err := change(m); err != nil {
		return nil, err
	}
	m.Version = version
	m.commits = append([]string{randomID()}, earlier[:min(len(earlier), rememberedCommits-1)]...)
	data, err := encode(m)
	if err != nil {
		return nil, fmt.Errorf("commit to %s: invalid manifest: %w", store, err)
	}
	leases, err := checkNewFiles(ctx, store, m, known)
	if err != nil {
		return nil, fmt.Errorf("commit to %s: %w", store, err)
	}
	putErr := store.Put(ctx, manifestName(version), func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
	if errors.Is(putErr, blobs.ErrUnconfirmed) {
		for id := range leases {
			unconfirmed.Store(id, true)
		}
	}
	if putErr != nil && !errors.Is(putErr, fs.ErrExist) {
		return nil, fmt.Errorf("commit to %s: %w", store, putErr)
	}
	if err := confirm(ctx, store, m, putErr == nil); err != nil {
		return nil, err
	}
	return decode(data, version)
}

// checkNewFiles makes sure that gc has not taken, and is not about to take, the
// files that m adds, and returns the IDs of their leases. Collect ends a lease
// and then commits before it deletes the files, so a check that passes too
// early belongs to a commit that loses its race.
func checkNewFiles(ctx context.Context, store blobs.Store, m *Manifest, known nameSet) (nameSet, error) {
	leases := nameSet{}
	for _, file := range m.files() {
		if known[file.Name] {
			continue
		}
		if id, ok := leaseOfFile(file.Name); ok && !leases[id] {
			leases[id] = true
			if _, err := store.Stat(ctx, beatName(id, 0)); errors.Is(err, fs.ErrNotExist) {
				return nil, fmt.Errorf("the lease on %s has ended, so gc may have removed it: build again", file.Name)
			} else if err != nil {
				return nil, err
			}
		}
		if _, err := store.Stat(ctx, file.Name); err != nil {
			return nil, err
		}
	}
	return leases, nil
}

// confirm asks the newest manifest whether it descends from m. The outcome of
// the Put does not tell: a number is free again once gc has collected it, and a
// repeated request may find the name taken by its own first try.
func confirm(ctx context.Context, store blobs.Store, m *Manifest, created bool) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	newest, err := Load(ctx, store)
	if err != nil {
		return fmt.Errorf("cannot tell whether version %d of %s was committed: %w", m.Version, store, err)
	}
	age := newest.Version - m.Version
	remembered := age >= 0 && age < int64(len(newest.commits))
	switch {
	case remembered && newest.commits[age] == m.commits[0]:
		return nil
	case !created:
		return errLostRace
	case !remembered:
		return fmt.Errorf("cannot tell whether version %d of %s was committed, as it is now at version %d: look at its tables", m.Version, store, newest.Version)
	case age > 0:
		if err := store.Delete(ctx, manifestName(m.Version)); err != nil {
			return fmt.Errorf("commit to %s: %w", store, err)
		}
	}
	return errLostRace
}
