package source

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/blobs/scratch"
)

const (
	stdinLocation = "-"
	// A stream's reads start at readBytes, and grow to remoteReadBytes for S3.
	readBytes       = 256 << 10
	remoteReadBytes = 8 << 20
)

// File is one source file, as List found it.
type File struct {
	Location string // an absolute path, an s3:// address, or "-"
	Bytes    int64
	Modified time.Time

	name       string      // on its volume
	bucket     blobs.Store // for S3
	partitions []partition
	schema     []column.Field // of the Delta table that it is in
	pipe       *pipe          // for what can be read only once
}

// pipe is shared by the copies of a File, so that all see what Open spooled.
type pipe struct{ spool *scratch.File }

// IsPipe reports whether the file can be read only once, as standard input can.
func (f File) IsPipe() bool { return f.pipe != nil }

func (f File) String() string {
	if f.Location == stdinLocation {
		return "standard input"
	}
	return f.Location
}

// Digest returns a hash of the content of a file that is not a pipe, and its partition.
func (f File) Digest(ctx context.Context) (string, error) {
	content, err := f.open(ctx)
	if err != nil {
		return "", fmt.Errorf("%s: %w", f, err)
	}
	defer content.close()
	hash := xxh3.New()
	if _, err := io.CopyBuffer(hash, content.stream(), make([]byte, readBytes)); err != nil {
		return "", fmt.Errorf("%s: %w", f, err)
	}
	return fmt.Sprintf("xxh3:%x%s", hash.Sum128().Bytes(), digestSuffix(f.partitions)), nil
}

// spool copies a pipe to a temporary file, as a late value may call for a second pass.
func (f *File) spool(ctx context.Context, stdin io.Reader, tempDir string) (err error) {
	from := stdin
	if f.Location != stdinLocation {
		named, err := os.Open(f.Location)
		if err != nil {
			return withoutPath(err)
		}
		defer named.Close()
		from = named
	} else if from == nil {
		from = os.Stdin
	}
	if f.pipe.spool, err = scratch.NewFile(tempDir); err != nil {
		return err
	}
	// A read from a pipe cannot be interrupted, so it is left behind on cancellation.
	var size int64
	done, spool := make(chan error, 1), f.pipe.spool
	go func() {
		var err error
		size, err = io.Copy(spool, from)
		done <- err
	}()
	select {
	case err = <-done:
		f.Bytes = size
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// content is an open file.
type content struct {
	ctx    context.Context
	read   func(ctx context.Context, p []byte, offset int64) error
	close  func() error
	size   int64
	remote bool
}

var errChanged = errors.New("the file changed while it was being read; build again once it is complete")

func (f File) open(ctx context.Context) (*content, error) {
	c := &content{ctx: ctx}
	switch {
	case f.pipe != nil:
		c.read, c.close, c.size = readerOf(f.pipe.spool), func() error { return nil }, f.Bytes
		return c, nil
	case f.bucket != nil:
		object, err := f.bucket.Open(ctx, f.name)
		if err != nil {
			return nil, err
		}
		c.read, c.close, c.size, c.remote = object.ReadAt, object.Close, object.Size(), true
	default:
		file, err := os.Open(f.Location)
		if err != nil {
			return nil, withoutPath(err)
		}
		c.read, c.close = readerOf(file), file.Close
		if c.size, err = file.Seek(0, io.SeekEnd); err != nil {
			return nil, errors.Join(err, c.close())
		}
	}
	if c.size != f.Bytes {
		return nil, errors.Join(errChanged, c.close())
	}
	return c, nil
}

// withoutPath drops the path from an error that the caller will name the file in.
func withoutPath(err error) error {
	if pathError, ok := errors.AsType[*os.PathError](err); ok {
		return pathError.Err
	}
	return err
}

func readerOf(file io.ReaderAt) func(context.Context, []byte, int64) error {
	return func(ctx context.Context, p []byte, offset int64) error {
		if _, err := file.ReadAt(p, offset); err == io.EOF {
			return errChanged
		} else if err != nil {
			return err
		}
		return ctx.Err()
	}
}

func (c *content) Size() int64  { return c.size }
func (c *content) Close() error { return c.close() }

// ReadAt implements io.ReaderAt.
func (c *content) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset >= c.size {
		return 0, io.EOF
	}
	n := int(min(int64(len(p)), c.size-offset))
	if err := c.read(c.ctx, p[:n], offset); err != nil {
		return 0, err
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

// stream reads the content from its start.
func (c *content) stream() *stream { return &stream{content: c} }

// stream reads ahead by more each time, so that a look at the start is cheap
// and a pass over an S3 object takes few requests.
type stream struct {
	content *content
	buffer  []byte
	unread  []byte
	offset  int64 // of the end of unread
}

func (s *stream) Read(p []byte) (int, error) {
	if len(s.unread) == 0 {
		if s.offset == s.content.size {
			return 0, io.EOF
		}
		limit := int64(readBytes)
		if s.content.remote {
			limit = remoteReadBytes
		}
		size := int(min(max(s.offset, readBytes), limit, s.content.size-s.offset))
		if size > len(s.buffer) {
			s.buffer = make([]byte, size)
		}
		if _, err := s.content.ReadAt(s.buffer[:size], s.offset); err != nil {
			return 0, err
		}
		s.unread, s.offset = s.buffer[:size], s.offset+int64(size)
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// consumed returns how many bytes have been read.
func (s *stream) consumed() int64 { return s.offset - int64(len(s.unread)) }

// SameContent reports whether two digests are of the same bytes, in whatever partition.
func SameContent(digest, other string) bool {
	digest, _, _ = strings.Cut(digest, " ")
	other, _, _ = strings.Cut(other, " ")
	return digest == other
}
