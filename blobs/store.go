// Package blobs stores immutable, named objects in a folder or an S3 bucket.
// It knows nothing of what they hold.
package blobs

import (
	"context"
	"io"
	"time"
)

// Store is a set of immutable objects with slash-separated names. A missing
// object gives fs.ErrNotExist. It is safe for concurrent use.
type Store interface {
	// Open returns an object for ranged reads.
	Open(ctx context.Context, name string) (Object, error)
	// Put stores what write produces, durably and whole or not at all. Where
	// the name is taken it stores nothing and gives fs.ErrExist.
	Put(ctx context.Context, name string, write func(io.Writer) error) error
	// Stat describes one object.
	Stat(ctx context.Context, name string) (Info, error)
	// List describes the objects whose names start with prefix, in name order.
	List(ctx context.Context, prefix string) ([]Info, error)
	// Delete removes an object. A missing one is no error.
	Delete(ctx context.Context, name string) error
	// String returns the store's location, for messages.
	String() string
}

// Object is an open object. It is safe for concurrent use, and outlives the
// context that opened it.
type Object interface {
	// ReadAt fills p from the offset, or fails.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	Size() int64
	Close() error
}

// Info describes an object.
type Info struct {
	Name     string
	Size     int64
	Modified time.Time
}
