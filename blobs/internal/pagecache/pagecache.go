// Package pagecache turns many small reads of remote files into few large ones.
// It knows nothing of where the bytes come from.
package pagecache

import (
	"container/list"
	"context"
	"io"
	"sync"
)

const (
	// PageBytes take about as long to arrive as a request takes to start.
	PageBytes = 256 << 10
	// A miss just after a held page fetches aheadPages at once. Reads as long as
	// that gain nothing from the cache, and go past it.
	aheadPages = 4
)

// Cache holds the most recently used pages of its files. It is safe for
// concurrent use.
type Cache struct {
	mu       sync.Mutex
	capacity int
	held     int
	recent   list.List // of *page, latest first
}

// New returns a cache that holds about this many bytes.
func New(capacity int) *Cache { return &Cache{capacity: capacity} }

// File is one immutable file, read through a cache. Its pages are cut from its
// end, so that the last one can be asked for before its size is known.
type File struct {
	cache *Cache
	size  int64
	lead  int64 // what the first page is short of a whole one
	fetch func(ctx context.Context, p []byte, offset int64) error
	pages map[int64]*page // under cache.mu
}

type page struct {
	file   *File
	number int64
	bytes  int
	place  *list.Element
	ready  chan struct{}
	data   []byte // once ready; nil if the fetch failed
}

// Open returns a file of this size, whose bytes come from fetch.
func (c *Cache) Open(size int64, fetch func(ctx context.Context, p []byte, offset int64) error) *File {
	return &File{cache: c, size: size, lead: -size & (PageBytes - 1), fetch: fetch, pages: map[int64]*page{}}
}

// KeepLastPage caches the last PageBytes of a file that has just been opened, or
// all of a shorter one. It ignores an empty page.
func (f *File) KeepLastPage(data []byte) {
	if len(data) > 0 {
		last := f.pageOf(f.size - 1)
		p, _ := f.claim(last, last)
		p.data = data
		close(p.ready)
	}
}

func (f *File) pageOf(offset int64) int64 { return (offset + f.lead) / PageBytes }

func (f *File) startOf(page int64) int64 { return max(0, page*PageBytes-f.lead) }

// Close drops the file's pages.
func (f *File) Close() {
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	for _, p := range f.pages {
		f.cache.drop(p)
	}
}

// ReadAt fills p from the offset, or fails.
func (f *File) ReadAt(ctx context.Context, p []byte, offset int64) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case offset < 0 || int64(len(p)) > f.size-offset:
		return io.ErrUnexpectedEOF
	case len(p) >= aheadPages*PageBytes:
		return f.fetch(ctx, p, offset)
	}
	for last := f.pageOf(offset + int64(len(p)) - 1); len(p) > 0; {
		number := f.pageOf(offset)
		data, err := f.page(ctx, number, last)
		if err != nil {
			return err
		}
		n := copy(p, data[offset-f.startOf(number):])
		p, offset = p[n:], offset+int64(n)
	}
	return nil
}

// page returns one page of a read that goes on to the page last. Readers of one
// page share a fetch; if that fails, perhaps by its own context, each tries itself.
func (f *File) page(ctx context.Context, number, last int64) ([]byte, error) {
	for {
		p, claimed := f.claim(number, last)
		if len(claimed) > 0 {
			err := f.load(ctx, claimed)
			return p.data, err
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-p.ready:
		}
		if p.data != nil {
			return p.data, nil
		}
	}
}

// claim returns a page, and the run of pages from it that the caller must load.
func (f *File) claim(number, last int64) (wanted *page, claimed []*page) {
	c := f.cache
	c.mu.Lock()
	defer c.mu.Unlock()
	if p := f.pages[number]; p != nil {
		c.recent.MoveToFront(p.place)
		return p, nil
	}
	if f.pages[number-1] != nil {
		last = max(last, number+aheadPages-1)
	}
	for n := number; n <= last && f.startOf(n) < f.size && f.pages[n] == nil; n++ {
		p := &page{file: f, number: n, bytes: int(f.startOf(n+1) - f.startOf(n)), ready: make(chan struct{})}
		p.place, f.pages[n] = c.recent.PushFront(p), p
		c.held += p.bytes
		claimed = append(claimed, p)
	}
	for c.held > c.capacity {
		c.drop(c.recent.Back().Value.(*page))
	}
	return claimed[0], claimed
}

func (f *File) load(ctx context.Context, run []*page) error {
	data := make([]byte, run[0].bytes+(len(run)-1)*PageBytes)
	err := f.fetch(ctx, data, f.startOf(run[0].number))
	f.cache.mu.Lock()
	defer f.cache.mu.Unlock()
	for _, p := range run {
		if err == nil {
			p.data, data = data[:p.bytes], data[p.bytes:]
		} else {
			f.cache.drop(p)
		}
		close(p.ready)
	}
	return err
}

func (c *Cache) drop(p *page) {
	if p.file.pages[p.number] == p {
		delete(p.file.pages, p.number)
		c.recent.Remove(p.place)
		c.held -= p.bytes
	}
}
