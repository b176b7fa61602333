package blobs

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
)

// manyObjects returns ten times as many open objects as may have descriptors. Each holds its number.
func manyObjects(t *testing.T) (Store, []Object) {
	store, err := Open(t.Context(), t.TempDir())
	must(t, err)
	objects := make([]Object, 10*maxOpenFiles)
	for i := range objects {
		must(t, put(t.Context(), Unsynced(store), fmt.Sprint(i), []byte{byte(i)}))
		objects[i], err = store.Open(t.Context(), fmt.Sprint(i))
		must(t, err)
		t.Cleanup(func() { objects[i].Close() })
	}
	return store, objects
}

func TestConcurrentObjectsShareFewDescriptors(t *testing.T) {
	count := func() int {
		entries, err := os.ReadDir("/proc/self/fd")
		if err != nil {
			t.Skip("this system does not list a process's descriptors")
		}
		return len(entries)
	}
	before := count()
	_, objects := manyObjects(t)
	var readers sync.WaitGroup
	for reader := range 2 * maxOpenFiles {
		readers.Go(func() {
			for n := range objects {
				i, got := (n*7+reader/2)%len(objects), []byte{0}
				if err := objects[i].ReadAt(t.Context(), got, 0); err != nil || got[0] != byte(i) {
					t.Errorf("object %d gave %v, %v", i, got, err)
				}
			}
		})
	}
	readers.Wait()
	const runtimeOwn = 2
	if opened := count() - before; opened > maxOpenFiles+runtimeOwn {
		t.Errorf("%d objects hold %d descriptors", len(objects), opened)
	}
	for _, object := range objects {
		must(t, object.Close())
	}
	if left := count() - before; left > runtimeOwn {
		t.Errorf("%d descriptors outlive their objects", left)
	}
	wantError(t, objects[0].ReadAt(t.Context(), []byte{0}, 0), fs.ErrClosed)
}

func TestFileOpenedAgainMustBeTheSame(t *testing.T) {
	store, objects := manyObjects(t)
	must(t, store.Delete(t.Context(), "0"))
	wantError(t, objects[0].ReadAt(t.Context(), []byte{0}, 0), fs.ErrNotExist)
	must(t, put(t.Context(), store, "0", []byte("other")))
	wantError(t, objects[0].ReadAt(t.Context(), []byte{0}, 0), errObjectChanged)
}

// withoutLinks returns a folder that refuses hard links as FAT does.
func withoutLinks(t *testing.T) Store {
	link = func(old, new string) error {
		return &os.LinkError{Op: "link", Old: old, New: new, Err: syscall.Errno(1)}
	}
	t.Cleanup(func() { link = os.Link })
	store, err := Open(t.Context(), t.TempDir())
	must(t, err)
	return Unsynced(store)
}

func TestFolderWithoutLinksOrLocksSaysSo(t *testing.T) {
	store := withoutLinks(t)
	must(t, os.MkdirAll(filepath.Join(store.String(), renameLock), 0o777)) // which cannot be locked
	wantMessage(t, put(t.Context(), store, "x", nil), "needs hard links or file locks")
	wantNames(t, store, "")
}

func TestFolderThatCannotBeSyncedIsNoError(t *testing.T) {
	proc, err := os.Open("/proc")
	if err != nil || proc.Sync() == nil {
		t.Skip("this system has no /proc that refuses fsync")
	}
	defer proc.Close()
	must(t, syncFolder("/proc"))
}
