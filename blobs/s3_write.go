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
)

const (
	// Parts double in size after every partsPerSize, so that S3's 10,000 parts
	// hold 8 TB while an ordinary upload needs little memory.
	firstPartBytes = 8 << 20
	partsPerSize   = 1000
	partsInFlight  = 3

	// writerKey is metadata by which a Put knows its own object.
	writerKey     = "Glimpse-Writer"
	conflictPause = 100 * time.Millisecond
	cleanUpTime   = 15 * time.Second
)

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

func (s *s3Store) put(ctx context.Context, name string, write func(io.Writer) error) error {
	u := &upload{store: s, name: name, writer: rand.Text()}
	u.sending, u.ctx = errgroup.WithContext(ctx)
	u.sending.SetLimit(partsInFlight)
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
	if err != nil && u.id != "" {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), cleanUpTime)
		defer cancel()
		_ = s.client.AbortMultipartUpload(ctx, s.bucket, s.prefix+name, u.id) // parts are never visible
	}
	return err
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
	sending *errgroup.Group
	ctx     context.Context // ends when a part fails
}

func (u *upload) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		if err := context.Cause(u.ctx); err != nil {
			return len(p) - len(rest), err
		}
		size := firstPartBytes << (len(u.parts) / partsPerSize)
		if u.buffer == nil && u.id != "" {
			u.buffer = make([]byte, 0, size)
		}
		n := min(len(rest), size-len(u.buffer))
		if u.buffer, rest = append(u.buffer, rest[:n]...), rest[n:]; len(u.buffer) == size {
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
		if u.id, err = s.client.NewMultipartUpload(u.ctx, s.bucket, s.prefix+u.name, u.options()); err != nil {
			return s.failure("write", u.name, err)
		}
	}
	data, part := u.buffer, &minio.CompletePart{PartNumber: len(u.parts) + 1}
	u.buffer, u.parts = nil, append(u.parts, part)
	u.sending.Go(func() error {
		sent, err := s.client.PutObjectPart(u.ctx, s.bucket, s.prefix+u.name, u.id, part.PartNumber, bytes.NewReader(data), int64(len(data)),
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
		_, err = s.client.PutObject(ctx, s.bucket, s.prefix+u.name, bytes.NewReader(u.buffer), int64(len(u.buffer)), contentMD5(u.buffer), "", options)
		return err
	}
	parts := make([]minio.CompletePart, len(u.parts))
	for i, part := range u.parts {
		parts[i] = *part
	}
	var options minio.PutObjectOptions
	options.SetMatchETagExcept("*")
	_, err = s.client.CompleteMultipartUpload(ctx, s.bucket, s.prefix+u.name, u.id, parts, options)
	return err
}

func (u *upload) finish(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s, err := u.store, u.publish(ctx)
	// A conflict means that another write of the name was under way.
	for attempt := 1; attempt < s3Attempts && minio.ToErrorResponse(err).StatusCode == http.StatusConflict; attempt++ {
		time.Sleep(time.Duration(attempt) * conflictPause)
		err = u.publish(ctx)
	}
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
	case status == http.StatusNotImplemented:
		return s.untrusted()
	case status >= http.StatusBadRequest && status < http.StatusInternalServerError:
		return s.failure("write", u.name, err)
	}
	return s.failure("write", u.name, fmt.Errorf("%w: %w", ErrUnconfirmed, err))
}
