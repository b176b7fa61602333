package blobs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
	"github.com/minio/minio-go/v7/pkg/s3utils"

	"github.com/glimpse/glimpse/blobs/internal/pagecache"
)

const (
	// s3Attempts at one request take about two seconds of pauses.
	s3Attempts     = 6
	pageCacheBytes = 64 << 20
)

// s3Store keeps objects under a prefix of an S3 bucket.
type s3Store struct {
	client *minio.Core
	bucket string
	prefix string // empty, or ending in a slash
	pages  *pagecache.Cache

	probing sync.Mutex
	trusted bool // the server has been seen to refuse an overwrite
}

func openS3(location string) (Store, error) {
	bucket, prefix, _ := strings.Cut(strings.TrimPrefix(location, "s3://"), "/")
	if err := s3utils.CheckValidBucketName(bucket); err != nil || strings.Contains(bucket, ":") {
		// The location is not repeated, as it may hold a secret key.
		return nil, errors.New("the S3 location has no valid bucket name: write s3://bucket/prefix, with keys in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
	}
	if prefix = strings.Trim(prefix, "/"); prefix != "" {
		prefix += "/"
	}
	endpoint, err := url.Parse(cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), "https://s3.amazonaws.com"))
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || endpoint.Host == "" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL_S3 or AWS_ENDPOINT_URL must have the form https://host:port or http://host:port")
	}
	client, err := minio.NewCore(endpoint.Host, &minio.Options{
		Creds:      credentials.NewChainCredentials([]credentials.Provider{&credentials.EnvAWS{}, &credentials.FileAWSCredentials{}}),
		Secure:     endpoint.Scheme == "https",
		Region:     cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION")),
		MaxRetries: s3Attempts,
	})
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", location, err)
	}
	return &s3Store{client: client, bucket: bucket, prefix: prefix, pages: pagecache.New(pageCacheBytes)}, nil
}

func (s *s3Store) String() string { return strings.TrimSuffix(s.url(""), "/") }

func (s *s3Store) url(name string) string { return "s3://" + s.bucket + "/" + s.prefix + name }

// failure names the object, and gives a missing one or a refusal its usual error.
func (s *s3Store) failure(op, name string, err error) error {
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchBucket:
		err = fmt.Errorf("there is no bucket %q at %s: create it first", s.bucket, s.client.EndpointURL().Host)
	case response.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%w (%s): check AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and the bucket's policy", fs.ErrPermission, response.Code)
	}
	return &fs.PathError{Op: op, Path: s.url(name), Err: err}
}

func (s *s3Store) head(ctx context.Context, name string) (minio.ObjectInfo, error) {
	if err := CheckName(name); err != nil {
		return minio.ObjectInfo{}, err
	}
	info, err := s.client.StatObject(ctx, s.bucket, s.prefix+name, minio.StatObjectOptions{})
	if err != nil {
		return info, s.failure("stat", name, err)
	}
	return info, nil
}

func (s *s3Store) Stat(ctx context.Context, name string) (Info, error) {
	info, err := s.head(ctx, name)
	if err != nil {
		return Info{}, err
	}
	return Info{Name: name, Size: info.Size, Modified: info.LastModified}, nil
}

func (s *s3Store) List(ctx context.Context, prefix string) ([]Info, error) {
	var infos []Info
	for object := range s.client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.prefix + prefix, Recursive: true}) {
		if object.Err != nil {
			return nil, s.failure("list", prefix, object.Err)
		}
		// A key that ends in a slash is how consoles draw a folder.
		if name, ok := strings.CutPrefix(object.Key, s.prefix); ok && !strings.HasSuffix(object.Key, "/") {
			infos = append(infos, Info{Name: name, Size: object.Size, Modified: object.LastModified})
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err // the listing may have stopped short without saying so
	}
	sortByName(infos)
	return infos, nil
}

func sortByName(infos []Info) {
	slices.SortFunc(infos, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
}

func (s *s3Store) Delete(ctx context.Context, name string) error {
	if err := CheckName(name); err != nil {
		return err
	}
	err := s.client.RemoveObject(ctx, s.bucket, s.prefix+name, minio.RemoveObjectOptions{})
	if err != nil && minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		return s.failure("delete", name, err)
	}
	return nil
}
