package catalog

import (
	"context"
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/glimpse/glimpse/blobs"
)

// A lease is empty objects named leases/ID.N, and its files are data/ID-N-LABEL.col.
// The ID starts with the version that was newest when it began. Object 0 is
// written once, and the lease ends when it is removed; the others are heartbeats.
const (
	leasePrefix = "leases/"
	dataPrefix  = "data/"
	idPattern   = `\d{1,18}-[0-9a-f]{16}`

	beatInterval = 30 * time.Second
	// leaseTime allows for several missed heartbeats and for clocks that differ.
	leaseTime = 5 * time.Minute
)

// The patterns are compiled on first use, which a query never makes.
var (
	beatPattern = pattern(`^` + leasePrefix + `(` + idPattern + `)\.\d+$`)
	filePattern = pattern(`^` + dataPrefix + `(` + idPattern + `)-\d+-[a-z0-9-]*\.col$`)
	tempPattern = pattern(`^` + blobs.TempPrefix + `(` + idPattern + `)?[^/]*` + regexp.QuoteMeta(blobs.TempSuffix) + `$`)
)

func pattern(text string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(text) })
}

// unconfirmed holds the IDs of leases whose files are named by a manifest that
// may still be on its way to the store.
var unconfirmed sync.Map

func randomID() string {
	var id [8]byte
	rand.Read(id[:])
	return hex.EncodeToString(id[:])
}

func beatName(id string, beat int) string { return fmt.Sprintf("%s%s.%d", leasePrefix, id, beat) }

func leaseOfFile(name string) (id string, ok bool) {
	if match := filePattern().FindStringSubmatch(name); match != nil {
		return match[1], true
	}
	return "", false
}

// leaseStart returns the version that was newest when a lease began.
func leaseStart(id string) int64 {
	digits, _, _ := strings.Cut(id, "-")
	version, _ := strconv.ParseInt(digits, 10, 64) // 18 digits always fit
	return version
}

// Lease protects a running build from gc. It is safe for concurrent use.
type Lease struct {
	store blobs.Store
	id    string
	from  int64
	files atomic.Int64

	stopBeating context.CancelFunc
	beating     sync.WaitGroup
}

// Begin takes a lease. Until Close, gc keeps the files that it names and all
// that any manifest loaded after Begin names. It expires if its process dies.
func Begin(ctx context.Context, store blobs.Store) (*Lease, error) {
	return begin(ctx, store, beatInterval)
}

func begin(ctx context.Context, store blobs.Store, interval time.Duration) (*Lease, error) {
	from, err := newestVersion(ctx, store)
	if err != nil {
		return nil, err
	}
	l := &Lease{store: store, id: fmt.Sprintf("%d-%s", from, randomID()), from: from}
	if err := l.beat(ctx, 0); err != nil {
		return nil, fmt.Errorf("cannot write to %s: %w", store, err)
	}
	ctx, l.stopBeating = context.WithCancel(context.WithoutCancel(ctx))
	l.beating.Go(func() { l.keepAlive(ctx, interval) })
	return l, nil
}

func (l *Lease) beat(ctx context.Context, n int) error {
	return l.store.Put(ctx, beatName(l.id, n), func(io.Writer) error { return nil })
}

// keepAlive outlasts failures: if too many let the lease expire, Commit says so.
func (l *Lease) keepAlive(ctx context.Context, interval time.Duration) {
	for n, last := 1, 0; ; n++ {
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
		if l.beat(ctx, n) != nil {
			continue
		}
		if last > 0 {
			_ = l.store.Delete(ctx, beatName(l.id, last)) // or else Close does
		}
		last = n
	}
}

// FileName returns a name that no object has had. The label is for people; of
// its characters only a-z, 0-9 and the hyphen are kept.
func (l *Lease) FileName(label string) string {
	const maxLabelBytes = 64
	label = strings.Map(func(r rune) rune {
		if r >= 'a' && r <= 'z' || r >= '0' && r <= '9' {
			return r
		}
		return '-'
	}, label)
	return fmt.Sprintf("%s%s-%d-%s.col", dataPrefix, l.id, l.files.Add(1), label[:min(len(label), maxLabelBytes)])
}

// Close ends the lease and removes those of its files that no manifest names,
// even if the context has ended. What it cannot remove is left to gc, under a
// lease that expires, so that it does not pass for the rows of a lost manifest.
func (l *Lease) Close(ctx context.Context) error {
	l.stopBeating()
	l.beating.Wait()
	if _, inDoubt := unconfirmed.Load(l.id); inDoubt {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleTime)
	defer cancel()
	err := l.removeUnnamed(ctx)
	if err == nil {
		err = l.removeAll(ctx, leasePrefix+l.id+".", nil)
	}
	if err != nil {
		return fmt.Errorf("clean up in %s: %w", l.store, err)
	}
	return nil
}

func (l *Lease) removeUnnamed(ctx context.Context) error {
	if l.files.Load() == 0 {
		return nil
	}
	named, err := namedSince(ctx, l.store, l.from+1)
	if err != nil {
		return err
	}
	return l.removeAll(ctx, dataPrefix+l.id+"-", named)
}

func (l *Lease) removeAll(ctx context.Context, prefix string, except nameSet) error {
	infos, err := l.store.List(ctx, prefix)
	for _, info := range infos {
		if err == nil && !except[info.Name] {
			err = l.store.Delete(ctx, info.Name)
		}
	}
	return err
}
