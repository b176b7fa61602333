package blobs

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
)

// maxOpenFiles leaves room for sources, spills and connections under a limit of
// 64 descriptors. Opening a file again takes less time than reading a block.
const maxOpenFiles = 24

var errObjectChanged = errors.New("the object changed while it was being read")

// descriptors bounds the files that all objects of the process have open.
var descriptors = struct {
	sync.Cond
	open int       // or being opened
	idle list.List // of the *fileObject that are open and unread, latest first
}{Cond: sync.Cond{L: new(sync.Mutex)}}

// fileObject reads by pread. A mapped file would turn a disk error or a
// truncation into a crash. Between reads it may lose its descriptor to another.
type fileObject struct {
	location string
	first    fs.FileInfo

	// These are under the lock of descriptors.
	file    *os.File
	readers int
	place   *list.Element // among the idle
	closed  bool
}

func openFile(location string) (Object, error) {
	o := &fileObject{location: location}
	if _, err := o.acquire(); err != nil {
		return nil, err
	}
	o.release()
	return o, nil
}

func (o *fileObject) Size() int64 { return o.first.Size() }

func (o *fileObject) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	file, err := o.acquire()
	if err != nil {
		return err
	}
	defer o.release()
	if _, err = file.ReadAt(p, offset); err == io.EOF {
		return fmt.Errorf("read %s: %w", o.location, io.ErrUnexpectedEOF)
	}
	return err
}

func (o *fileObject) Close() error {
	descriptors.L.Lock()
	defer descriptors.L.Unlock()
	o.closed = true
	if o.file != nil && o.readers == 0 {
		o.closeFile()
	}
	return nil
}

// acquire returns the file, which stays open until release.
func (o *fileObject) acquire() (*os.File, error) {
	d := &descriptors
	d.L.Lock()
	defer d.L.Unlock()
	for o.file == nil && !o.closed {
		switch {
		case d.open < maxOpenFiles:
			if err := o.openUnlocked(); err != nil {
				return nil, err
			}
		case d.idle.Len() > 0:
			d.idle.Back().Value.(*fileObject).closeFile()
		default:
			d.Wait()
		}
	}
	if o.closed {
		return nil, &fs.PathError{Op: "read", Path: o.location, Err: fs.ErrClosed}
	}
	o.readers++
	if o.place != nil {
		d.idle.Remove(o.place)
		o.place = nil
	}
	return o.file, nil
}

func (o *fileObject) release() {
	descriptors.L.Lock()
	defer descriptors.L.Unlock()
	o.readers--
	switch {
	case o.readers > 0:
	case o.closed:
		o.closeFile()
	default:
		o.place = descriptors.idle.PushFront(o)
		descriptors.Broadcast()
	}
}

// openUnlocked gives up the lock while it opens the file, so another reader may do so first.
func (o *fileObject) openUnlocked() error {
	descriptors.open++
	descriptors.L.Unlock()
	file, err := o.openSame()
	descriptors.L.Lock()
	defer descriptors.Broadcast()
	if err == nil && o.file == nil && !o.closed {
		o.file = file
		return nil
	}
	file.Close()
	descriptors.open--
	return err
}

// openSame opens the file, if it is still the one that was opened first.
func (o *fileObject) openSame() (*os.File, error) {
	file, err := os.Open(o.location)
	if err != nil {
		return nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = &fs.PathError{Op: "open", Path: o.location, Err: fs.ErrNotExist}
	case o.first == nil:
		o.first = info
	case info.Size() != o.first.Size() || !info.ModTime().Equal(o.first.ModTime()):
		err = &fs.PathError{Op: "read", Path: o.location, Err: errObjectChanged}
	}
	return file, err
}

func (o *fileObject) closeFile() {
	if o.place != nil {
		descriptors.idle.Remove(o.place)
	}
	o.file.Close() // it was only read
	o.file, o.place = nil, nil
	descriptors.open--
	descriptors.Broadcast()
}
