package blobs

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	"github.com/gofrs/flock"
)

const (
	// TempPrefix and TempSuffix enclose the name that an object has in a folder
	// while it is written, which starts with the last part of its final name.
	// A killed process leaves such objects behind.
	TempPrefix = "tmp/"
	TempSuffix = ".glimpse-tmp"

	renameLock       = TempPrefix + "rename.lock"
	writeBufferBytes = 64 << 10
)

// folder keeps each object in a file.
type folder struct {
	location string // as given
	root     string // absolute, and ending in a separator
	unsynced bool
}

// Unsynced returns a view of a store for objects that a crash may lose or tear.
// In a folder, its Put and Delete do not wait for the disk.
func Unsynced(store Store) Store {
	if f, ok := store.(*folder); ok {
		return &folder{location: f.location, root: f.root, unsynced: true}
	}
	return store
}

func openFolder(location string) (Store, error) {
	root, err := filepath.Abs(location)
	if err != nil {
		return nil, fmt.Errorf("open store %s: %w", location, err)
	}
	if info, err := os.Stat(root); err == nil && !info.IsDir() {
		return nil, fmt.Errorf("open store %s: it is a file; give a folder", location)
	}
	const separator = string(filepath.Separator)
	return &folder{location: location, root: strings.TrimSuffix(root, separator) + separator}, nil
}

func (f *folder) String() string { return f.location }

// locate returns an object's file, unless the context has ended.
func (f *folder) locate(ctx context.Context, name string) (string, error) {
	if err := CheckName(name); err != nil {
		return "", err
	}
	return f.root + filepath.FromSlash(name), ctx.Err()
}

func (f *folder) Open(ctx context.Context, name string) (Object, error) {
	location, err := f.locate(ctx, name)
	if err != nil {
		return nil, err
	}
	return openFile(location)
}

func (f *folder) Stat(ctx context.Context, name string) (Info, error) {
	location, err := f.locate(ctx, name)
	if err != nil {
		return Info{}, err
	}
	info, err := os.Stat(location)
	if err != nil {
		return Info{}, err
	}
	if info.IsDir() {
		return Info{}, &fs.PathError{Op: "stat", Path: location, Err: fs.ErrNotExist}
	}
	return Info{Name: name, Size: info.Size(), Modified: info.ModTime()}, nil
}

// Put links a finished file into place: unlike a rename, a link never replaces.
func (f *folder) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	location, err := f.locate(ctx, name)
	if err != nil {
		return err
	}
	temp := f.root + filepath.FromSlash(TempPrefix+path.Base(name)+"."+rand.Text()+TempSuffix)
	if err := errors.Join(makeFolder(filepath.Dir(temp)), makeFolder(filepath.Dir(location))); err != nil {
		return fmt.Errorf("write %s: %w", name, err)
	}
	defer os.Remove(temp)
	if err := f.writeFile(ctx, temp, write); err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if err = errors.Unwrap(link(temp, location)); unsupported(err) {
		err = f.renameIfFree(ctx, temp, location)
	}
	if err != nil {
		return fmt.Errorf("write %s: %w", location, err)
	}
	if f.unsynced {
		return nil
	}
	return syncFolder(filepath.Dir(location))
}

// link is a variable, as a test cannot mount a file system that lacks it.
var link = os.Link

// unsupported reports whether an error is one by which file systems refuse a
// call that they lack. Number 1 is EPERM, and on Windows ERROR_INVALID_FUNCTION.
func unsupported(err error) bool {
	return errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.Errno(1)) || errors.Is(err, syscall.EINVAL)
}

// renameIfFree stands in for a link. A lock keeps two writers from both finding the name free.
func (f *folder) renameIfFree(ctx context.Context, temp, location string) error {
	lock := flock.New(f.root+filepath.FromSlash(renameLock), flock.SetFlag(os.O_RDWR|os.O_CREATE), flock.SetPermissions(0o666))
	if _, err := lock.TryLockContext(ctx, time.Millisecond); err != nil {
		return cmp.Or(ctx.Err(), fmt.Errorf("a store needs hard links or file locks, and this file system has neither (%v): choose another folder, or S3", err))
	}
	defer lock.Unlock()
	if _, err := os.Lstat(location); !errors.Is(err, fs.ErrNotExist) {
		return cmp.Or(err, fs.ErrExist)
	}
	return os.Rename(temp, location)
}

func (f *folder) writeFile(ctx context.Context, location string, write func(io.Writer) error) error {
	file, err := os.OpenFile(location, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	defer file.Close()
	buffered := bufio.NewWriterSize(cancellable{ctx, file}, writeBufferBytes)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	if !f.unsynced {
		if err := file.Sync(); err != nil {
			return err
		}
	}
	return file.Close()
}

// makeFolder is os.MkdirAll, with each new entry made durable.
func makeFolder(location string) error {
	_, err := os.Stat(location)
	parent := filepath.Dir(location)
	if !errors.Is(err, fs.ErrNotExist) || parent == location {
		return err
	}
	if err := makeFolder(parent); err != nil {
		return err
	}
	if err := os.Mkdir(location, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(parent)
}

// syncFolder makes the entries of a folder durable, where the file system can.
func syncFolder(location string) error {
	if runtime.GOOS == "windows" {
		return nil // it cannot flush a folder opened for reading
	}
	dir, err := os.Open(location)
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := dir.Sync(); !unsupported(err) {
		return err
	}
	return nil
}

func (f *folder) Delete(ctx context.Context, name string) error {
	location, err := f.locate(ctx, name)
	if err != nil {
		return err
	}
	if err = os.Remove(location); err == nil && !f.unsynced {
		// A crash must not undo this deletion and keep a later one.
		err = syncFolder(filepath.Dir(location))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func (f *folder) List(ctx context.Context, prefix string) ([]Info, error) {
	dir, start := path.Split(prefix)
	if dir != "" {
		if err := CheckName(strings.TrimSuffix(dir, "/")); err != nil {
			return nil, err
		}
	}
	infos, err := f.walk(ctx, nil, dir, start)
	sortByName(infos)
	return infos, err
}

// walk appends the objects under those entries of dir whose names have this
// start. An entry that vanishes meanwhile may have given way to a newer one, so
// dir is then read again: a listing never misses both.
func (f *folder) walk(ctx context.Context, infos []Info, dir, start string) ([]Info, error) {
	seen := map[string]bool{}
	for again := true; again; {
		again = false
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		entries, err := os.ReadDir(f.root + filepath.FromSlash(dir))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			name := dir + entry.Name()
			if seen[name] || !strings.HasPrefix(entry.Name(), start) {
				continue
			}
			seen[name] = true
			if entry.IsDir() {
				if infos, err = f.walk(ctx, infos, name+"/", ""); err != nil {
					return nil, err
				}
				continue
			}
			switch info, err := os.Stat(f.root + filepath.FromSlash(name)); {
			case errors.Is(err, fs.ErrNotExist):
				again = true
			case err != nil:
				return nil, err
			case info.Mode().IsRegular():
				infos = append(infos, Info{Name: name, Size: info.Size(), Modified: info.ModTime()})
			}
		}
	}
	return infos, nil
}

// cancellable is a writer that fails once its context has ended.
type cancellable struct {
	ctx context.Context
	to  io.Writer
}

func (c cancellable) Write(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.to.Write(p)
}
