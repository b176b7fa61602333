package pagecache

import (
	"context"
	"errors"
	"io"
	"slices"
	"testing"
	"testing/synctest"
)

func TestLeastRecentPageGoes(t *testing.T) {
	var fetched []int64
	cache := New(2 * PageBytes)
	file := cache.Open(100*PageBytes, func(_ context.Context, p []byte, offset int64) error {
		p[0] = byte(offset / PageBytes)
		fetched = append(fetched, offset/PageBytes)
		return nil
	})
	for _, page := range []int64{10, 20, 10, 30, 10, 20} {
		var p [1]byte
		if err := file.ReadAt(t.Context(), p[:], page*PageBytes); err != nil || int64(p[0]) != page {
			t.Fatalf("page %d gave %d, %v", page, p[0], err)
		}
	}
	if file.Close(); !slices.Equal(fetched, []int64{10, 20, 30, 20}) || cache.held != 0 {
		t.Errorf("fetched %v, and %d bytes are held after Close", fetched, cache.held)
	}
}

func TestConcurrentReadersShareAFetchButNotItsFailure(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		outcomes, results := make(chan error), make(chan error)
		file := New(PageBytes).Open(10, func(context.Context, []byte, int64) error { return <-outcomes })
		for range 3 {
			go func() { results <- file.ReadAt(t.Context(), make([]byte, 1), 0) }()
		}
		synctest.Wait()
		outcomes <- io.ErrNoProgress
		if err := <-results; err != io.ErrNoProgress {
			t.Errorf("the first reader got %v", err)
		}
		outcomes <- nil
		if err := errors.Join(<-results, <-results); err != nil {
			t.Errorf("the others got %v", err)
		}
	})
}
