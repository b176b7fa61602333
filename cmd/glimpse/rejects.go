package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// rejectsFile is made when the first bad row arrives. It never replaces a file,
// which could be a source or the only copy of earlier rejects: a taken name gets a number.
type rejectsFile struct {
	wanted string
	file   *os.File
}

func (r *rejectsFile) Write(p []byte) (int, error) {
	extension := filepath.Ext(r.wanted)
	for name, n := r.wanted, 2; r.file == nil; n++ {
		file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return 0, fmt.Errorf("cannot keep the bad rows; choose another file with --rejects: %w", err)
		}
		r.file, name = file, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(r.wanted, extension), n, extension)
	}
	return r.file.Write(p)
}

func (r *rejectsFile) close() error {
	if r.file == nil {
		return nil
	}
	return r.file.Close()
}

// discard removes the file of a build that failed, and so skipped nothing.
func (r *rejectsFile) discard() error {
	if r.file == nil {
		return nil
	}
	return errors.Join(r.file.Close(), os.Remove(r.file.Name()))
}
