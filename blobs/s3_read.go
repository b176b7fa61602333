package blobs

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/glimpse/glimpse/blobs/internal/pagecache"
)

// A response slower than this has stalled.
const (
	responseTime      = 2 * time.Minute
	minBytesPerSecond = 64 << 10
)

var errNoRanges = errors.New("the server does not support ranged reads")

// s3Object reads one version of an object through the store's page cache.
type s3Object struct {
	store *s3Store
	name  string
	etag  string
	size  int64
	pages *pagecache.File
}

// Open asks for the object's last page, whose answer also tells its size. That
// page is all of a small object, and the footer and indexes of most others.
func (s *s3Store) Open(ctx context.Context, name string) (Object, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	o := &s3Object{store: s, name: name}
	tail, err := o.describe(ctx)
	if err != nil {
		return nil, s.failure("open", name, err)
	}
	o.pages = s.pages.Open(o.size, o.fetch)
	o.pages.KeepLastPage(tail)
	return o, nil
}

// describe finds the object's size and version, and returns its last page if that arrives.
func (o *s3Object) describe(ctx context.Context) (tail []byte, err error) {
	ctx, cancel := context.WithTimeout(ctx, responseTime)
	defer cancel()
	body, info, header, err := o.request(ctx, fmt.Sprint("-", pagecache.PageBytes))
	if minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable {
		return nil, nil // only an empty object has no last byte
	}
	if err != nil {
		return nil, err
	}
	defer body.Close()
	o.etag, o.size = info.ETag, info.Size
	if _, size, ranged := strings.Cut(header.Get("Content-Range"), "/"); ranged {
		if o.size, err = strconv.ParseInt(size, 10, 64); err != nil {
			return nil, errNoRanges
		}
	}
	if o.size < 0 {
		return nil, errNoRanges
	}
	tail = make([]byte, min(o.size, pagecache.PageBytes))
	if _, err := io.ReadFull(body, tail); err != nil || info.Size != int64(len(tail)) {
		return nil, nil
	}
	return tail, nil
}

func (o *s3Object) request(ctx context.Context, span string) (body io.ReadCloser, info minio.ObjectInfo, header http.Header, err error) {
	var options minio.GetObjectOptions
	options.Set("Range", "bytes="+span)
	err = o.store.call(func(client *minio.Core) (err error) {
		body, info, header, err = client.GetObject(ctx, o.store.bucket, o.store.prefix+o.name, options)
		return err
	})
	return body, info, header, err
}

func (o *s3Object) Size() int64 { return o.size }

func (o *s3Object) Close() error {
	o.pages.Close()
	return nil
}

func (o *s3Object) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := o.pages.ReadAt(ctx, p, offset); err != nil {
		return o.store.failure("read", o.name, err)
	}
	return nil
}

// fetch fills p. The client repeats a request that fails, but not one whose body
// breaks off, so that is resumed here.
func (o *s3Object) fetch(ctx context.Context, p []byte, offset int64) error {
	for breaks := 1; ; breaks++ {
		n, broke, err := o.get(ctx, p, offset)
		switch {
		case !broke:
			return err
		case ctx.Err() != nil:
			return ctx.Err()
		case breaks == s3Attempts:
			// Not wrapped: an early end would pass for a truncated object.
			return fmt.Errorf("the response broke off %d times: %v", breaks, err)
		}
		p, offset = p[n:], offset+int64(n)
	}
}

func (o *s3Object) get(ctx context.Context, p []byte, offset int64) (n int, broke bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, responseTime+time.Duration(len(p)/minBytesPerSecond)*time.Second)
	defer cancel()
	span := fmt.Sprintf("%d-%d", offset, offset+int64(len(p))-1)
	body, info, header, err := o.request(ctx, span)
	if err == nil {
		defer body.Close()
	}
	switch {
	case err == nil && info.ETag != o.etag, minio.ToErrorResponse(err).StatusCode == http.StatusRequestedRangeNotSatisfiable:
		return 0, false, errObjectChanged
	case errors.Is(err, io.ErrUnexpectedEOF):
		return 0, true, err
	case err != nil:
		return 0, false, err
	case int64(len(p)) < o.size && !strings.HasPrefix(header.Get("Content-Range"), "bytes "+span+"/"):
		return 0, false, errNoRanges
	}
	n, err = io.ReadFull(body, p)
	return n, err != nil, err
}
