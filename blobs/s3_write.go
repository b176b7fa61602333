package blobs

import (
	"bytes"
	"context"
	"crypto/md5"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/glimpse/glimpse/blobs/scratch"
)

const (
	// All parts but the last have one size, as Cloudflare R2 requires.
	partBytes     = 16 << 20
	maxParts      = 10_000
	partsInFlight = 2
	// An upload can start over only from a copy, which is kept up to this size.
	maxCopyBytes = 1 << 30

	// writerKey is metadata by which a Put knows its own object.
	writerKey     = "Glimpse-Writer"
	conflictPause = 100 * time.Millisecond
	cleanUpTime   = 15 * time.Second
)

var errConflict = errors.New("the server reported a conflict with another write; run this again")

func (s *s3Store) Put(ctx context.Context, name string, write func(io.Writer) error) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if err := s.probe(ctx); err != nil {
		return err
	}
	return s.put(ctx, name, write)
}

// probe writes one name twice. A server that ignores If-None-Match would let two
// commits overwrite each other without a word.
func (s *s3Store) probe(ctx context.Context) error {
	s.probing.Lock()
	defer s.probing.Unlock()
	if s.trusted {
		return nil
	}
	name := TempPrefix + "probe." + rand.Text() + TempSuffix
	write := func(w io.Writer) error {
		_, err := io.WriteString(w, "probe")
		return err
	}
	if err := s.put(ctx, name, write); err != nil {
		return err
	}
	defer s.Delete(ctx, name) // or else gc does
	err := s.put(ctx, name, write)
	if err == nil {
		return s.untrusted()
	}
	if s.trusted = errors.Is(err, fs.ErrExist); s.trusted {
		return nil
	}
	return err
}

func (s *s3Store) untrusted() error {
	return fmt.Errorf("will not write to %s: the server does not honour If-None-Match, so one commit could overwrite another; upgrade it or use a folder", s)
}

// put starts over after a conflict, which means that another write of the name
// was under way: S3 completes no upload that has met one.
func (s *s3Store) put(ctx context.Context, name string, write func(io.Writer) error) error {
	writer := rand.Text()
	first := &upload{store: s, name: name, writer: writer, copy: new(partsCopy)}
	defer first.copy.drop()
	err := first.send(ctx, write)
	for attempt := 1; errors.Is(err, errConflict) && attempt < s3Attempts && !first.copy.dropped; attempt++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(attempt) * conflictPause):
		}
		err = (&upload{store: s, name: name, writer: writer}).send(ctx, first.replay)
	}
	return err
}

// partsCopy keeps the parts of an upload in a temporary file, as long as it can.
type partsCopy struct {
	file    *scratch.File
	bytes   int64
	dropped bool
}

func (c *partsCopy) add(part []byte) {
	if c == nil || c.dropped {
		return
	}
	var err error
	if c.file == nil {
		c.file, err = scratch.NewFile("")
	}
	if err == nil {
		_, err = c.file.Write(part)
	}
	c.bytes += int64(len(part))
	if err != nil || c.bytes > maxCopyBytes {
		c.drop()
	}
}

func (c *partsCopy) drop() {
	if c.file != nil {
		c.file.Close()
	}
	c.file, c.dropped = nil, true
}

// upload sends a small object in one request, and a large one in parts while it
// is being written.
type upload struct {
	store   *s3Store
	name    string
	writer  string
	buffer  []byte
	id      string // of the multipart upload, if there is one
	parts   []*minio.CompletePart
	copy    *partsCopy // nil where the upload is a repeat
	sending *errgroup.Group
	ctx     context.Context // ends when a part fails
}

func (u *upload) send(ctx context.Context, write func(io.Writer) error) error {
	u.sending, u.ctx = errgroup.WithContext(ctx)
	err := write(u)
	if err == nil && u.id != "" && len(u.buffer) > 0 {
		err = u.sendPart()
	}
	if failed := u.sending.Wait(); failed != nil && (err == nil || errors.Is(err, context.Canceled)) {
		err = failed
	}
	if err == nil {
		err = u.finish(ctx)
	}
	if s := u.store; err != nil && u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		defer cancel()
		_ = s.current.Load().AbortMultipartUpload(ctx, s.bucket, s.prefix+u.name, u.id) // parts are never visible
	}
	return err
}

// replay writes again what was sent.
func (u *upload) replay(w io.Writer) (err error) {
	if u.id == "" {
		_, err = w.Write(u.buffer)
	} else {
		_, err = io.Copy(w, io.NewSectionReader(u.copy.file, 0, u.copy.bytes))
	}
	return err
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if err := context.Cause(u.ctx); err != nil {
			return len(p) - len(rest), err
		}
		if u.buffer == nil && u.id != "" {
			u.buffer = make([]byte, 0, partBytes)
		}
		n := min(len(rest), partBytes-len(u.buffer))
		u.buffer, rest = append(u.buffer, rest[:n]...), rest[n:]
		if len(u.buffer) == partBytes {
			if err := u.sendPart(); err != nil {
				return len(p) - len(rest), err
			}
		}
	}
	return len(p), nil
}

func (u *upload) options() minio.PutObjectOptions {
	return minio.PutObjectOptions{UserMetadata: map[string]string{writerKey: u.writer}, DisableContentSha256: true}
}

// contentMD5 lets the server refuse bytes that changed on the way.
func contentMD5(data []byte) string {
	sum := md5.Sum(data)
	return base64.StdEncoding.EncodeToString(sum[:])
}

func (u *upload) sendPart() (err error) {
	s := u.store
	if u.id == "" {
		if _, err := s.head(u.ctx, u.name); err == nil {
			return s.failure("write", u.name, fs.ErrExist)
		}
		if u.id, err = s.current.Load().NewMultipartUpload(u.ctx, s.bucket, s.prefix+u.name, u.options()); err != nil {
			return s.failure("write", u.name, err)
		}
	}
	if len(u.parts) == maxParts {
		return s.failure("write", u.name, fmt.Errorf("a file on S3 can have up to %d GiB: add the sources in several appends", maxParts*partBytes>>30))
	}
	u.copy.add(u.buffer)
	if err := s.sending.Acquire(u.ctx, 1); err != nil {
		return err
	}
	data, part := u.buffer, &minio.CompletePart{PartNumber: len(u.parts) + 1}
	u.buffer, u.parts = nil, append(u.parts, part)
	u.sending.Go(func() error {
		defer s.sending.Release(1)
		sent, err := s.current.Load().PutObjectPart(u.ctx, s.bucket, s.prefix+u.name, u.id, part.PartNumber, bytes.NewReader(data), int64(len(data)),
			minio.PutObjectPartOptions{Md5Base64: contentMD5(data), DisableContentSha256: true})
		if err != nil {
			return s.failure("write", u.name, err)
		}
		part.ETag = sent.ETag
		return nil
	})
	return nil
}

// publish makes the one request that lets the object appear.
func (u *upload) publish(ctx context.Context) (err error) {
	s := u.store
	if u.id == "" {
		options := u.options()
		options.SetMatchETagExcept("*")
		return s.call(func(client *minio.Core) error {
			_, err := client.PutObject(ctx, s.bucket, s.prefix+u.name, bytes.NewReader(u.buffer), int64(len(u.buffer)), contentMD5(u.buffer), "", options)
			return err
		})
	}
	parts := make([]minio.CompletePart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	var options minio.PutObjectOptions
	options.SetMatchETagExcept("*")
	_, err = s.current.Load().CompleteMultipartUpload(ctx, s.bucket, s.prefix+u.name, u.id, parts, options)
	return err
}

func (u *upload) finish(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s, err := u.store, u.publish(ctx)
	if err == nil {
		return nil
	}
	// A repeated request fails where its first try succeeded and the answer was lost.
	info, headErr := s.head(ctx, u.name)
	switch status := minio.ToErrorResponse(err).StatusCode; {
	case headErr == nil && info.UserMetadata[writerKey] == u.writer:
		return nil
	case headErr == nil || status == http.StatusPreconditionFailed:
		return s.failure("write", u.name, fs.ErrExist)
	case status == http.StatusConflict:
		return s.failure("write", u.name, errConflict)
	case status == http.StatusNotImplemented:
		return s.untrusted()
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return s.failure("write", u.name, err)
	}
	return s.failure("write", u.name, fmt.Errorf("%w: %w", ErrUnconfirmed, err))
}
