package scan

import (
	"sync"
	"sync/atomic"
)

// cache bounds the memory of decoded blocks, columns and indexes; it never holds
// results. A hit takes no lock. Eviction is first in, first out with a second chance.
type cache struct {
	limit int64

	mutex sync.Mutex
	bytes int64
	queue []resident
}

type resident struct {
	slot  evictable
	bytes int64
}

type evictable interface{ evict() bool }

// cached is a place for one value.
type cached[T any] struct {
	value atomic.Pointer[T]
	used  atomic.Bool
}

func (c *cached[T]) get() *T {
	value := c.value.Load()
	if value != nil && !c.used.Load() {
		c.used.Store(true)
	}
	return value
}

func (c *cached[T]) evict() bool {
	if c.used.Swap(false) {
		return false
	}
	c.value.Store(nil)
	return true
}

func (c *cached[T]) put(in *cache, value *T, bytes int64) {
	if bytes > in.limit || !c.value.CompareAndSwap(nil, value) {
		return
	}
	in.mutex.Lock()
	defer in.mutex.Unlock()
	in.queue = append(in.queue, resident{c, bytes})
	for in.bytes += bytes; in.bytes > in.limit; {
		oldest := in.queue[0]
		if in.queue = in.queue[1:]; oldest.slot.evict() {
			in.bytes -= oldest.bytes
		} else {
			in.queue = append(in.queue, oldest)
		}
	}
}

// Remember returns what load derives from a table's stored rows, from the cache
// where it can. The key must say everything that the value depends on.
func Remember[K comparable, T any](t *Table, key K, load func() (value *T, bytes int64, err error)) (*T, error) {
	place, ok := t.derived.Load(key)
	if !ok {
		place, _ = t.derived.LoadOrStore(key, new(cached[T]))
	}
	slot := place.(*cached[T])
	if value := slot.get(); value != nil {
		return value, nil
	}
	value, bytes, err := load()
	if err == nil {
		slot.put(t.snapshot.cache, value, bytes)
	}
	return value, err
}
