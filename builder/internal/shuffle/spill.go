package shuffle

import (
	"fmt"
	"slices"
	"sync"

	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/scratch"
)

// partition is the records of a range of an output's rows, in no order.
type partition struct {
	pages []span
	bytes int
}

// span is whole records: in memory, or at an offset of the temporary file.
type span struct {
	held   []byte
	offset int64
	size   int
}

func (s span) part(from, size int) span {
	if s.held != nil {
		return span{held: s.held[from:][:size], size: size}
	}
	return span{offset: s.offset + int64(from), size: size}
}

// pages keeps partitions' pages in memory while there is room, and in a
// temporary file after that.
type pages struct {
	dir string

	mu   sync.Mutex
	room int64
	file *scratch.File
	end  int64
}

// ownership says whether a page can be held as it is, or only a copy of it.
type ownership bool

const given, borrowed ownership = true, false

// add gives a page to a partition, and returns it emptied if it can be reused.
func (p *pages) add(to *partition, page []byte, own ownership) ([]byte, error) {
	file, offset, err := p.reserve(to, page, own)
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
func (p *pages) reserve(to *partition, page []byte, own ownership) (file *scratch.File, offset int64, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	to.bytes += len(page)
	if p.room >= int64(cap(page)) {
		if own == borrowed {
			page = slices.Clone(page)
		}
		p.room -= int64(cap(page))
		to.pages = append(to.pages, span{held: page, size: len(page)})
		return nil, 0, nil
	}
	if p.file == nil {
		if p.file, err = scratch.NewFile(p.dir); err != nil {
			return nil, 0, err
		}
	}
	offset = p.end
	p.end += int64(len(page))
	to.pages = append(to.pages, span{offset: offset, size: len(page)})
	return p.file, offset, nil
}

// read puts the records of some spans into data, end to end.
func (p *pages) read(data []byte, spans ...span) ([]byte, error) {
	size := 0
	for _, s := range spans {
		size += s.size
	}
	data = column.Resize(data, size+slack)[:0]
	for _, s := range spans {
		into := data[len(data):][:s.size]
		data = data[:len(data)+s.size]
		if s.held != nil {
			copy(into, s.held)
		} else if _, err := p.file.ReadAt(into, s.offset); err != nil {
			return nil, fmt.Errorf("reading spilled rows: %w", err)
		}
	}
	return data, nil
}

func (p *pages) close() {
	if p.file != nil {
		p.file.Close()
	}
}
