package scan

import (
	"context"
	"sync"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/colfile"
	"github.com/glimpse/glimpse/blobs/column"
)

// shelf is the open files of a store and their cache. A file never changes, so
// all snapshots of the store share it.
type shelf struct {
	store blobs.Store
	cache *cache

	mutex sync.Mutex
	files map[string]*storedFile
}

// storedFile is an open file. Its users are tables.
type storedFile struct {
	lifetime
	name   string
	reader *colfile.Reader

	mutex  sync.Mutex
	blocks map[typedColumn]*blockSlots
}

// typedColumn is a column of a file, or -1 for one of NULLs, as it is decoded for a table.
type typedColumn struct {
	col  int
	kind column.Type
}

// blockSlots has a place for each block of a column.
type blockSlots []cached[column.Vector]

// open returns a file with one more user. Callers that race for a file each open
// it, so that none waits on another's request or context.
func (s *shelf) open(ctx context.Context, name string) (*storedFile, error) {
	if file := s.share(name, nil); file != nil {
		return file, nil
	}
	reader, err := colfile.Open(ctx, s.store, name)
	if err != nil {
		return nil, err
	}
	opened := &storedFile{name: name, reader: reader, blocks: map[typedColumn]*blockSlots{}}
	opened.users.Store(1)
	reader.KeepWith(func(part *colfile.Part) {
		slot := new(cached[colfile.Part])
		slot.fill(part)
		s.cache.admit(resident{slot: slot, owner: &opened.lifetime, bytes: part.Bytes, dict: part.Dict})
	})
	file := s.share(name, opened)
	if file != opened {
		reader.Close()
	}
	return file, nil
}

// share returns the open file of this name with one more user, or else puts
// opened, which may be nil, in its place.
func (s *shelf) share(name string, opened *storedFile) *storedFile {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if file := s.files[name]; file != nil && file.retain() {
		return file
	}
	if opened != nil {
		s.files[name] = opened
	}
	return opened
}

// release removes a user of a file, and closes it after the last.
func (s *shelf) release(file *storedFile) error {
	if !file.release() {
		return nil
	}
	s.mutex.Lock()
	if s.files[file.name] == file {
		delete(s.files, file.name)
	}
	s.mutex.Unlock()
	return file.reader.Close()
}

func (f *storedFile) slots(of typedColumn) *blockSlots {
	f.mutex.Lock()
	defer f.mutex.Unlock()
	if f.blocks[of] == nil {
		f.blocks[of] = new(make(blockSlots, f.reader.Blocks()))
	}
	return f.blocks[of]
}
