package scan

import (
	"sync"
	"sync/atomic"

	"github.com/glimpse/glimpse/blobs/column"
)

// residentBytes is what the cache spends on keeping track of one value.
const residentBytes = 256

// cache bounds the memory of decoded blocks, dictionaries, columns and indexes;
// it never holds results. A hit takes no lock. Eviction is first in, first out
// with a second chance.
type cache struct {
	limit int64

	mutex sync.Mutex
	bytes int64
	queue []resident
	// dicts counts the residents that hold each dictionary, which is paid for once.
	dicts map[*column.Dict]int
}

func newCache(limit int64) *cache { return &cache{limit: limit, dicts: map[*column.Dict]int{}} }

// resident is a value in the cache.
type resident struct {
	slot  evictable
	owner *lifetime
	bytes int64
	dict  *column.Dict // that the value holds besides, if any
}

type evictable interface {
	// spare reports whether the value has been used since the last call.
	spare() bool
	evict()
}

// lifetime counts the users of a file or a table, whose values leave the cache after the last.
type lifetime struct{ users atomic.Int64 }

// retain adds a user, unless the last has gone.
func (l *lifetime) retain() bool {
	for users := l.users.Load(); users > 0; users = l.users.Load() {
		if l.users.CompareAndSwap(users, users+1) {
			return true
		}
	}
	return false
}

// release removes a user, and reports whether that was the last.
func (l *lifetime) release() bool { return l.users.Add(-1) == 0 }

// cached is a place for one value.
type cached[T any] struct {
	value atomic.Pointer[T]
	used  atomic.Bool
	// missedBy is the last statement that found the place empty, or 0.
	missedBy atomic.Uint32
}

func (c *cached[T]) get() *T {
	value := c.value.Load()
	if value != nil && !c.used.Load() {
		c.used.Store(true)
	}
	return value
}

// missedBefore notes that a statement has found the place empty, and reports whether another did so before.
func (c *cached[T]) missedBefore(statement uint32) bool {
	last := c.missedBy.Swap(statement)
	return statement == 0 || last != 0 && last != statement
}

// fill reports whether the place was empty.
func (c *cached[T]) fill(value *T) bool { return c.value.CompareAndSwap(nil, value) }

func (c *cached[T]) spare() bool { return c.used.Swap(false) }
func (c *cached[T]) evict()      { c.value.Store(nil) }

// admit takes charge of a slot that has just been filled.
func (c *cache) admit(r resident) {
	r.bytes += residentBytes
	if r.bytes > c.limit || r.dict != nil && r.bytes+r.dict.Bytes() > c.limit {
		r.slot.evict()
		return
	}
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.queue = append(c.queue, r)
	c.bytes += r.bytes
	if r.dict != nil {
		c.dicts[r.dict]++
		if c.dicts[r.dict] == 1 {
			c.bytes += r.dict.Bytes()
		}
	}
	for c.bytes > c.limit {
		oldest := c.queue[0]
		c.queue[0], c.queue = resident{}, c.queue[1:]
		if oldest.slot.spare() {
			c.queue = append(c.queue, oldest)
		} else {
			c.drop(oldest)
		}
	}
}

func (c *cache) drop(r resident) {
	r.slot.evict()
	c.bytes -= r.bytes
	if r.dict != nil {
		c.dicts[r.dict]--
		if c.dicts[r.dict] == 0 {
			delete(c.dicts, r.dict)
			c.bytes -= r.dict.Bytes()
		}
	}
}

// sweep drops the values of the files and tables that have no users.
func (c *cache) sweep() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	kept := c.queue[:0]
	for _, r := range c.queue {
		if r.owner.users.Load() > 0 {
			kept = append(kept, r)
		} else {
			c.drop(r)
		}
	}
	clear(c.queue[len(kept):])
	c.queue = kept
}

// remembered is a derived value, whose key goes when it does.
type remembered[K comparable, T any] struct {
	cached[T]
	table *Table
	key   K
}

func (r *remembered[K, T]) evict() { r.table.derived.Delete(r.key) }

// Remember returns what load derives from a table's stored rows, from the cache
// where it can. The key must say everything that the value depends on.
func Remember[K comparable, T any](t *Table, key K, load func() (value *T, bytes int64, err error)) (*T, error) {
	if slot, ok := t.derived.Load(key); ok {
		return slot.(*remembered[K, T]).get(), nil
	}
	value, bytes, err := load()
	if err != nil {
		return value, err
	}
	slot := &remembered[K, T]{table: t, key: key}
	slot.fill(value)
	if _, lost := t.derived.LoadOrStore(key, slot); !lost {
		t.shelf.cache.admit(resident{slot: slot, owner: &t.lifetime, bytes: bytes})
	}
	return value, nil
}
