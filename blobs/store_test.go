package blobs

import (
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err, want error) {
	t.Helper()
	if !errors.Is(err, want) {
		t.Errorf("got %v, want %v", err, want)
	}
}

func wantMessage(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want %q", err, want)
	}
}

func put(ctx context.Context, store Store, name string, data []byte) error {
	return store.Put(ctx, name, func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	})
}

func wantContent(t *testing.T, store Store, name string, want []byte) {
	t.Helper()
	object, err := store.Open(t.Context(), name)
	must(t, err)
	defer object.Close()
	got := make([]byte, object.Size())
	must(t, object.ReadAt(t.Context(), got, 0))
	if !bytes.Equal(got, want) {
		t.Errorf("%s holds %.20q in %d bytes, want %.20q in %d", name, got, len(got), want, len(want))
	}
}

func wantNames(t *testing.T, store Store, prefix string, want ...string) {
	t.Helper()
	infos, err := store.List(t.Context(), prefix)
	must(t, err)
	var names []string
	for _, info := range infos {
		if info.Name != renameLock {
			names = append(names, info.Name)
		}
	}
	if !slices.Equal(names, want) {
		t.Errorf("under %q are %q, want %q", prefix, names, want)
	}
}

func noise(n int) []byte {
	data := make([]byte, n)
	rand.NewChaCha8([32]byte{}).Read(data)
	return data
}

// eachStore holds a folder and a real S3 server to the same behaviour.
func eachStore(t *testing.T, test func(*testing.T, Store)) {
	t.Run("folder", func(t *testing.T) {
		store, err := Open(t.Context(), filepath.Join(t.TempDir(), "new", "store"))
		must(t, err)
		test(t, store)
	})
	t.Run("folder without links", func(t *testing.T) { test(t, withoutLinks(t)) })
	t.Run("s3", func(t *testing.T) { test(t, s3At(t, s3Endpoint(t))) })
}

func TestObjectsAreWrittenOnce(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store) {
		for name, data := range map[string][]byte{"empty": {}, "a/ü +%?#.txt": []byte("text"), "large": noise(2*partBytes + 5)} {
			must(t, put(t.Context(), store, name, data))
			wantError(t, put(t.Context(), store, name, append([]byte("other"), data...)), fs.ErrExist)
			wantContent(t, store, name, data)
			info, err := store.Stat(t.Context(), name)
			must(t, err)
			if info.Name != name || info.Size != int64(len(data)) || time.Since(info.Modified).Abs() > time.Hour {
				t.Errorf("Stat gave %v", info)
			}
		}
		wantNames(t, store, "", "a/ü +%?#.txt", "empty", "large")
	})
}

func TestListAndDelete(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store) {
		wantNames(t, store, "")
		for _, name := range []string{"b", "a/2", "a/10", "a/x/y", "a-b", "ab/c"} {
			must(t, put(t.Context(), store, name, nil))
		}
		wantNames(t, store, "a", "a-b", "a/10", "a/2", "a/x/y", "ab/c")
		wantNames(t, store, "a/", "a/10", "a/2", "a/x/y")
		wantNames(t, store, "a/1", "a/10")
		wantNames(t, store, "none/")
		must(t, store.Delete(t.Context(), "b"))
		must(t, store.Delete(t.Context(), "b"))
		for _, name := range []string{"b", "none/b"} {
			_, err := store.Stat(t.Context(), name)
			wantError(t, err, fs.ErrNotExist)
			_, err = store.Open(t.Context(), name)
			wantError(t, err, fs.ErrNotExist)
			wantMessage(t, err, "b")
		}
	})
}

func TestFailedPutLeavesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store) {
		for _, size := range []int{10, partBytes + 10} {
			wantError(t, store.Put(t.Context(), "x", func(w io.Writer) error {
				w.Write(make([]byte, size))
				return io.ErrNoProgress
			}), io.ErrNoProgress)
			ctx, cancel := context.WithCancel(t.Context())
			wantError(t, store.Put(ctx, "x", func(w io.Writer) error {
				defer cancel()
				_, err := w.Write(make([]byte, size))
				return err
			}), context.Canceled)
		}
		wantNames(t, store, "")
	})
}

func TestNamesStayInsideTheStore(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store) {
		for _, name := range []string{"", ".", "../x", "a/../x", "a//x", `a\x`} {
			wantError(t, put(t.Context(), store, name, nil), fs.ErrInvalid)
			wantError(t, store.Delete(t.Context(), name), fs.ErrInvalid)
			_, err := store.Open(t.Context(), name)
			wantError(t, err, fs.ErrInvalid)
		}
	})
}

func TestConcurrentPutsHaveOneWinner(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store) {
		// SeaweedFS pauses ever longer for each loser of a race, so the races are many and small.
		races := map[string][]error{}
		var writers sync.WaitGroup
		for _, name := range strings.Split("abcdefghijklmnop", "") {
			results := make([]error, 3)
			races[name] = results
			for i := range results {
				writers.Go(func() { results[i] = put(t.Context(), store, name, []byte{byte(i)}) })
			}
		}
		writers.Wait()
		for name, results := range races {
			winner := slices.Index(results, nil)
			for i, err := range results {
				if i != winner {
					wantError(t, err, fs.ErrExist)
				}
			}
			wantContent(t, store, name, []byte{byte(winner)})
		}
	})
}

func TestConcurrentRangedReads(t *testing.T) {
	eachStore(t, func(t *testing.T, store Store) {
		data := noise(3 << 20)
		must(t, put(t.Context(), store, "x", data))
		opening, cancel := context.WithCancel(t.Context())
		object, err := store.Open(opening, "x")
		cancel()
		must(t, err)
		defer object.Close()
		var readers sync.WaitGroup
		for seed := range uint64(4) {
			readers.Go(func() {
				r := rand.New(rand.NewPCG(seed, 0))
				for range 40 {
					p := make([]byte, r.IntN(1<<r.IntN(22)))
					at := r.IntN(len(data) - len(p))
					if err := object.ReadAt(t.Context(), p, int64(at)); err != nil || !bytes.Equal(p, data[at:at+len(p)]) {
						t.Errorf("%d bytes at %d are wrong: %v", len(p), at, err)
					}
				}
			})
		}
		readers.Wait()
		wantError(t, object.ReadAt(t.Context(), make([]byte, 2), object.Size()-1), io.ErrUnexpectedEOF)
		wantError(t, object.ReadAt(opening, make([]byte, 2), 0), context.Canceled)
	})
}

func TestReadingCreatesNoFolder(t *testing.T) {
	location := filepath.Join(t.TempDir(), "store")
	store, err := Open(t.Context(), location)
	must(t, err)
	wantNames(t, store, "")
	must(t, store.Delete(t.Context(), "a/b"))
	_, err = os.Stat(location)
	wantError(t, err, fs.ErrNotExist)
}

func TestBadLocations(t *testing.T) {
	loggedOut(t, "127.0.0.1:9")
	for location, want := range map[string]string{
		"": "empty", "store.go": "is a file", "gs://bucket": "give a folder", "s3://": "bucket name",
		"s3://key:hunter2@bucket/x": "bucket name", "s3://bucket": "must have the form",
	} {
		_, err := Open(t.Context(), location)
		if wantMessage(t, err, want); err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%v shows the secret", err)
		}
	}
}
