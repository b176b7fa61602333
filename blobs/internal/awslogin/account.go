// Package awslogin finds where and as whom to reach S3, from the variables and
// profiles of AWS's own tools. It knows nothing of buckets or objects.
//
// The S3 client's providers fetch the keys. Its own chain of them is not used, as
// that passes over a failed login and goes on anonymously. Nor is AWS's library,
// whose tables would slow the start of every command, on S3 or not.
package awslogin

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// renewAhead keeps a key from expiring while its request is on the way.
	renewAhead = time.Minute
	loginTime  = time.Minute
)

// Account is where and as whom to reach S3.
type Account struct {
	Endpoint *url.URL
	Region   string                   // empty if none is set
	Keys     *credentials.Credentials // nil if nobody is logged in
}

// Load reads the settings, and makes no request.
func Load() (*Account, error) {
	files, err := loadFiles()
	name := os.Getenv("AWS_PROFILE")
	chosen := files.profile(cmp.Or(name, "default"))
	s := settings{files: files, region: cmp.Or(os.Getenv("AWS_REGION"), os.Getenv("AWS_DEFAULT_REGION"), chosen["region"])}
	s.sts = cmp.Or(files.endpoint(chosen, "sts"), regionalSTS(s.region))
	// Keys in the variables need no profile, so a bad one does not stop them.
	login := keysOfVariables()
	switch {
	case login != nil:
	case err != nil:
		return nil, err
	case name != "" && chosen == nil:
		return nil, fmt.Errorf("AWS_PROFILE names %q, which is not in the AWS config or credentials file", name)
	default:
		if login, err = s.firstLogin(cmp.Or(name, "default")); err != nil {
			return nil, err
		}
	}
	a := &Account{Region: s.region}
	if login != nil {
		a.Keys = credentials.New(&session{login: login})
	}
	a.Endpoint, err = url.Parse(cmp.Or(files.endpoint(chosen, "s3"), "https://s3.amazonaws.com"))
	if err != nil || a.Endpoint.Scheme != "http" && a.Endpoint.Scheme != "https" || a.Endpoint.Host == "" || strings.Trim(a.Endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or the profile's endpoint_url must have the form https://host:port or http://host:port")
	}
	return a, nil
}

func regionalSTS(region string) string {
	switch {
	case region == "":
		return credentials.DefaultSTSRoleEndpoint
	case strings.HasPrefix(region, "cn-"):
		return "https://sts." + region + ".amazonaws.com.cn"
	}
	return "https://sts." + region + ".amazonaws.com"
}

// session is a provider that logs in again when its keys near their end.
type session struct {
	login login
	ends  time.Time // zero for keys that last
}

func (s *session) IsExpired() bool { return !s.ends.IsZero() && time.Until(s.ends) < renewAhead }

func (s *session) Retrieve() (credentials.Value, error) {
	return s.RetrieveWithCredContext(new(credentials.CredContext))
}

func (s *session) RetrieveWithCredContext(caller *credentials.CredContext) (credentials.Value, error) {
	ctx, cancel := context.WithTimeout(cmp.Or(caller.Context, context.Background()), loginTime)
	defer cancel()
	keys, err := s.login(&credentials.CredContext{Client: caller.Client, Context: ctx})
	switch {
	case err != nil:
	case keys.AccessKeyID == "" || keys.SecretAccessKey == "":
		err = errors.New("it gave no keys")
	case !keys.Expiration.IsZero() && time.Now().After(keys.Expiration):
		err = fmt.Errorf("its keys ended at %s", keys.Expiration.Format(time.RFC3339))
	default:
		s.ends = keys.Expiration
		return keys, nil
	}
	// Not wrapped: a missing token file would pass for a missing object.
	return credentials.Value{}, fmt.Errorf("%w: the AWS login has expired or failed (%v): log in again", fs.ErrPermission, err)
}
