// Package scratch makes temporary files and folders that a killed process does
// not leave for ever: Clear, in any later process, removes them. It knows nothing
// of what they hold.
//
// It is exported only because several parts of glimpse share it, and may change in any release.
package scratch

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

const prefix = "glimpse-scratch-"

// File is a temporary file. Where an open file can be unlinked it has no name,
// so that it ends with its process.
type File struct {
	*os.File
	unlinked bool
}

// NewFile creates a file in dir, or in the system's temporary folder if dir is empty.
func NewFile(dir string) (*File, error) {
	file, err := os.CreateTemp(dir, prefix)
	if err != nil {
		return nil, err
	}
	return &File{file, os.Remove(file.Name()) == nil}, nil
}

// Close closes and removes the file.
func (f *File) Close() error {
	if f.unlinked {
		return f.File.Close()
	}
	return errors.Join(f.File.Close(), os.RemoveAll(f.Name()))
}

// Folder is a temporary folder. Its process holds a lock on a file in it, which
// the system releases however the process ends.
type Folder struct {
	root string
	lock *flock.Flock
}

// folderAt returns a folder whose lock's file opens with these flags.
func folderAt(root string, flags int) *Folder {
	return &Folder{root, flock.New(filepath.Join(root, "lock"), flock.SetFlag(flags))}
}

// NewFolder creates a folder in dir, or in the system's temporary folder if dir is empty.
func NewFolder(dir string) (*Folder, error) {
	root, err := os.MkdirTemp(dir, prefix)
	if err != nil {
		return nil, err
	}
	f := folderAt(root, os.O_RDWR|os.O_CREATE)
	_, _ = f.lock.TryLock() // where a file system has no locks, Clear gets none either
	if err := os.Mkdir(f.Path(), 0o700); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Path returns where to put files.
func (f *Folder) Path() string { return filepath.Join(f.root, "files") }

// Close removes the folder with all that it holds. A nil Folder needs nothing.
func (f *Folder) Close() error {
	if f == nil {
		return nil
	}
	// The lock's own file goes last, as some systems remove no open file.
	return errors.Join(os.RemoveAll(f.Path()), f.lock.Unlock(), os.RemoveAll(f.root))
}

// Clear removes what ended processes left in dir, or in the system's temporary
// folder if dir is empty. It passes over what is in use or another user's.
func Clear(dir string) {
	dir = cmp.Or(dir, os.TempDir())
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), prefix)
		if !ours || strings.Trim(number, "0123456789") != "" {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if !entry.IsDir() {
			os.Remove(path) // either this fails on an open file, or the file works on without its name
			continue
		}
		folder := folderAt(path, os.O_RDWR)
		if _, err := os.Stat(folder.Path()); err != nil {
			continue // its process may not have locked it yet
		}
		if locked, _ := folder.lock.TryLock(); locked {
			folder.Close()
		}
	}
}
