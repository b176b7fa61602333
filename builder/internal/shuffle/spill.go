package shuffle

import (
	"fmt"
	"os"
	"slices"
	"sync"
)

// partition is the records of a range of an output's rows, in no order.
type partition struct {
	held    [][]byte
	spilled []extent
}

type extent struct {
	offset int64
	size   int
}

// pages keeps partitions' pages in memory while there is room, and in a
// temporary file after that.
type pages struct {
	dir string

	mu   sync.Mutex
	room int64
	file *os.File
	end  int64
}

// add gives a page to a partition, and returns it emptied if it can be reused.
func (p *pages) add(to *partition, page []byte) ([]byte, error) {
	file, offset, err := p.reserve(to, page)
	if file == nil && err == nil {
		return nil, nil
	}
	if err == nil {
		_, err = file.WriteAt(page, offset)
	}
	if err != nil {
		return nil, fmt.Errorf("spilling sampled rows: %w; free some space there, or give more memory or another temporary folder", err)
	}
	return page[:0], nil
}

// reserve either holds the page or says where to write it.
func (p *pages) reserve(to *partition, page []byte) (file *os.File, offset int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.room >= int64(cap(page)) {
		p.room -= int64(cap(page))
		to.held = append(to.held, page)
		return nil, 0, nil
	}
	if p.file == nil {
		if p.file, err = os.CreateTemp(p.dir, "glimpse-spill-"); err != nil {
			return nil, 0, err
		}
		// Where an open file can be unlinked, even a kill leaves nothing behind.
		os.Remove(p.file.Name())
	}
	offset = p.end
	p.end += int64(len(page))
	to.spilled = append(to.spilled, extent{offset, len(page)})
	return p.file, offset, nil
}

// take empties a partition into data.
func (p *pages) take(from *partition, data []byte) ([]byte, error) {
	size := 0
	for _, page := range from.held {
		size += len(page)
	}
	for _, e := range from.spilled {
		size += e.size
	}
	data = slices.Grow(data[:0], size+slack)
	for _, page := range from.held {
		data = append(data, page...)
	}
	for _, e := range from.spilled {
		if _, err := p.file.ReadAt(data[len(data):][:e.size], e.offset); err != nil {
			return nil, fmt.Errorf("reading spilled rows: %w", err)
		}
		data = data[:len(data)+e.size]
	}
	*from = partition{}
	return data, nil
}

func (p *pages) close() {
	if p.file != nil {
		p.file.Close()
		os.Remove(p.file.Name())
	}
}
