package workload

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/parallel"
)

// Each process adds one part, workload/part-RANDOM.json. The one that finds too many
// folds them into workload/sum-N.json. Only one can create the next N, and a sum
// names the parts in it, so that no query counts twice.
const (
	folder     = "workload/"
	partPrefix = folder + "part-"
	sumFormat  = folder + "sum-%012d.json"
	mostParts  = 16

	mostShapes = 1000
	// A shape that no query has had for this long is forgotten.
	lifetime = 90 * 24 * time.Hour
	// A larger object is none of the log's.
	mostBytes = 16 << 20
	// A store that hangs must not hold up the end of a process for long.
	patience = 3 * time.Second
)

// Entry is a shape and the queries that had it.
type Entry struct {
	Shape
	Count int64     `json:"count"`
	Last  time.Time `json:"last,omitzero"` // the day

	// An entry from a file of statements has the text and the number of one, and perhaps its Literals.
	SQL       string    `json:"-"`
	Statement int       `json:"-"`
	Literals  *Literals `json:"-"`

	arrival int // in a tally, which breaks ties
}

// Tally counts shapes. The zero Tally is empty. It is safe for concurrent use.
type Tally struct {
	mutex   sync.Mutex
	entries map[string]Entry
	added   int
}

// Add counts an entry's queries. A full tally first drops its rarer half.
func (t *Tally) Add(e Entry) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.entries == nil {
		t.entries = map[string]Entry{}
	}
	if len(t.entries) == 2*mostShapes {
		for _, key := range t.ranked()[mostShapes:] {
			delete(t.entries, key)
		}
	}
	key := fmt.Sprintf("%#v", e.Shape)
	old := t.entries[key]
	t.added++
	e.arrival = cmp.Or(old.arrival, t.added)
	if e.Count += old.Count; old.Last.After(e.Last) {
		e.Last = old.Last
	}
	t.entries[key] = e
}

func (t *Tally) ranked() []string {
	return slices.SortedFunc(maps.Keys(t.entries), func(a, b string) int {
		return cmp.Or(cmp.Compare(t.entries[b].Count, t.entries[a].Count), t.entries[b].Last.Compare(t.entries[a].Last), t.entries[a].arrival-t.entries[b].arrival)
	})
}

// Entries returns the most frequent entries, in that order.
func (t *Tally) Entries() (entries []Entry) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	for _, key := range t.ranked()[:min(len(t.entries), mostShapes)] {
		entries = append(entries, t.entries[key])
	}
	return entries
}

// Record counts one query, run now.
func (t *Tally) Record(s Shape) {
	t.Add(Entry{Shape: s, Count: 1, Last: time.Now().UTC().Truncate(24 * time.Hour)})
}

type object struct {
	Entries []Entry  `json:"entries"`
	Parts   []string `json:"parts,omitempty"` // that a sum holds
}

// Write adds the tally to a store's log.
func (t *Tally) Write(store blobs.Store) error {
	entries := t.Entries()
	if len(entries) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	store = blobs.Unsynced(store)
	if err := put(ctx, store, partPrefix+rand.Text()+".json", object{Entries: entries}); err != nil {
		return err
	}
	l, err := list(ctx, store)
	if err != nil || len(l.parts) <= mostParts {
		return err
	}
	return l.fold(ctx, store)
}

// Read returns a store's log, the most frequent shapes first.
func Read(ctx context.Context, store blobs.Store) ([]Entry, error) {
	for {
		l, err := list(ctx, store)
		if err != nil {
			return nil, err
		}
		if entries, err := l.read(ctx, store); !errors.Is(err, fs.ErrNotExist) { // or else it was folded meanwhile
			return entries, err
		}
	}
}

// listing is the objects of a log at one moment.
type listing struct {
	parts, sums []string
	newest      int64
}

func list(ctx context.Context, store blobs.Store) (l listing, _ error) {
	infos, err := store.List(ctx, folder)
	for _, info := range infos {
		var n int64
		if strings.HasPrefix(info.Name, partPrefix) && strings.HasSuffix(info.Name, ".json") {
			l.parts = append(l.parts, info.Name)
		} else if _, err := fmt.Sscanf(info.Name, sumFormat, &n); err == nil && info.Name == fmt.Sprintf(sumFormat, n) {
			l.sums, l.newest = append(l.sums, info.Name), n
		}
	}
	return l, err
}

func (l listing) read(ctx context.Context, store blobs.Store) ([]Entry, error) {
	names := slices.Concat(l.sums[max(len(l.sums)-1, 0):], l.parts)
	objects := make([]object, len(names))
	err := parallel.Each(ctx, mostParts, len(names), func(_, i int) (err error) {
		objects[i], err = get(ctx, store, names[i])
		return err
	})
	var all Tally
	for i, o := range objects {
		for _, e := range o.Entries {
			if !slices.Contains(objects[0].Parts, names[i]) && e.Count > 0 && time.Since(e.Last) < lifetime {
				all.Add(e)
			}
		}
	}
	return all.Entries(), err
}

func (l listing) fold(ctx context.Context, store blobs.Store) error {
	entries, err := l.read(ctx, store)
	if err == nil {
		err = put(ctx, store, fmt.Sprintf(sumFormat, l.newest+1), object{entries, l.parts})
	}
	if err != nil {
		return err
	}
	// Older sums stay a while, so that a slow rival finds its number taken.
	const keptSums = 3
	spent := slices.Concat(l.parts, l.sums[:max(len(l.sums)-keptSums, 0)])
	return parallel.Each(ctx, mostParts, len(spent), func(_, i int) error { return store.Delete(ctx, spent[i]) })
}

func put(ctx context.Context, store blobs.Store, name string, o object) error {
	return store.Put(ctx, name, func(w io.Writer) error { return json.NewEncoder(w).Encode(o) })
}

// get takes an object that does not parse as empty: the log is not synced, so a crash may tear one.
func get(ctx context.Context, store blobs.Store, name string) (o object, _ error) {
	stored, err := store.Open(ctx, name)
	if err != nil {
		return o, err
	}
	defer stored.Close()
	data := make([]byte, min(stored.Size(), mostBytes))
	if err := stored.ReadAt(ctx, data, 0); err != nil || json.Unmarshal(data, &o) != nil {
		return object{}, err
	}
	return o, nil
}
