package blobs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/s3utils"
	"golang.org/x/sync/semaphore"

	"github.com/glimpse/glimpse/blobs/internal/awslogin"
	"github.com/glimpse/glimpse/blobs/internal/pagecache"
)

const (
	// s3Attempts at one request take about two seconds of pauses.
	s3Attempts     = 6
	pageCacheBytes = 32 << 20
)

// s3Store keeps objects under a prefix of an S3 bucket.
type s3Store struct {
	account *awslogin.Account
	current atomic.Pointer[regionClient]
	bucket  string
	prefix  string // empty, or ending in a slash
	pages   *pagecache.Cache
	sending *semaphore.Weighted // parts of all uploads

	probing sync.Mutex
	trusted bool // the server has been seen to refuse an overwrite
}

// regionClient signs for one region, or asks for the bucket's if that is empty.
type regionClient struct {
	*minio.Core
	region string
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
	account, err := awslogin.Load()
	if err != nil {
		return nil, err
	}
	s := &s3Store{account: account, bucket: bucket, prefix: prefix, pages: pagecache.New(pageCacheBytes), sending: semaphore.NewWeighted(partsInFlight)}
	if err := s.connect(account.Region); err != nil {
		return nil, fmt.Errorf("open %s: %w", location, err)
	}
	return s, nil
}

func (s *s3Store) connect(region string) error {
	client, err := minio.NewCore(s.account.Endpoint.Host, &minio.Options{
		Creds: s.account.Keys, Secure: s.account.Endpoint.Scheme == "https", Region: region, MaxRetries: s3Attempts,
	})
	if err == nil {
		s.current.Store(&regionClient{client, region})
	}
	return err
}

// call makes a request. If the server says that the bucket is in another region,
// this request and all later ones go there.
func (s *s3Store) call(request func(*minio.Core) error) error {
	client := s.current.Load()
	err := request(client.Core)
	answer := minio.ToErrorResponse(err)
	refused := answer.StatusCode >= http.StatusMovedPermanently && answer.StatusCode <= http.StatusForbidden
	if refused && answer.Region != "" && answer.Region != client.region && s.connect(answer.Region) == nil {
		return request(s.current.Load().Core)
	}
	return err
}

func (s *s3Store) String() string { return strings.TrimSuffix(s.url(""), "/") }

func (s *s3Store) url(name string) string { return "s3://" + s.bucket + "/" + s.prefix + name }

// failure names the object, and gives a missing one or a refusal its usual error.
func (s *s3Store) failure(op, name string, err error) error {
	switch response := minio.ToErrorResponse(err); {
	case response.Code == minio.NoSuchBucket:
		err = fmt.Errorf("there is no bucket %q at %s: create it first", s.bucket, s.account.Endpoint.Host)
	case response.Code == minio.NoSuchKey:
		err = fs.ErrNotExist
	case response.Code == "ExpiredToken" || response.Code == "TokenRefreshRequired":
		err = fmt.Errorf("%w: the AWS login has expired: log in again, or renew AWS_SESSION_TOKEN and its keys", fs.ErrPermission)
	case op == "stat" && response.StatusCode == http.StatusBadRequest: // the answer to a HEAD gives no reason
		err = fmt.Errorf("%w: the AWS login may have expired", err)
	case response.StatusCode == http.StatusForbidden && s.account.Keys == nil:
		err = fmt.Errorf("%w (%s), and no AWS login was found: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, or for an EC2 instance's role %s", fs.ErrPermission, response.Code, awslogin.MetadataOptIn)
	case response.StatusCode == http.StatusForbidden:
		err = fmt.Errorf("%w (%s): check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or the profile or role, and the bucket's policy", fs.ErrPermission, response.Code)
	}
	return &fs.PathError{Op: op, Path: s.url(name), Err: err}
}

func (s *s3Store) head(ctx context.Context, name string) (minio.ObjectInfo, error) {
	if err := CheckName(name); err != nil {
		return minio.ObjectInfo{}, err
	}
	var info minio.ObjectInfo
	err := s.call(func(client *minio.Core) (err error) {
		info, err = client.StatObject(ctx, s.bucket, s.prefix+name, minio.StatObjectOptions{})
		return err
	})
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
	err := s.call(func(client *minio.Core) error {
		infos = nil
		for object := range client.ListObjectsIter(ctx, s.bucket, minio.ListObjectsOptions{Prefix: s.prefix + prefix, Recursive: true}) {
			if object.Err != nil {
				return object.Err
			}
			// A key that ends in a slash is how consoles draw a folder.
			if name, ok := strings.CutPrefix(object.Key, s.prefix); ok && !strings.HasSuffix(object.Key, "/") {
				infos = append(infos, Info{Name: name, Size: object.Size, Modified: object.LastModified})
			}
		}
		return nil
	})
	if err != nil {
		return nil, s.failure("list", prefix, err)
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
	err := s.call(func(client *minio.Core) error {
		return client.RemoveObject(ctx, s.bucket, s.prefix+name, minio.RemoveObjectOptions{})
	})
	if err != nil && minio.ToErrorResponse(err).Code != minio.NoSuchKey {
		return s.failure("delete", name, err)
	}
	return nil
}
