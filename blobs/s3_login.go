package blobs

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

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials/ec2rolecreds"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go/logging"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

const (
	// noRegion stands in where none is set. STS takes it, and S3 is asked for the bucket's.
	noRegion = "aws-global"
	// renewAhead keeps a key from expiring while its request is on the way.
	renewAhead = time.Minute

	metadataOptIn = "AWS_EC2_METADATA_DISABLED=false"
)

// account is where and as whom the AWS_* variables and the profile reach S3.
type account struct {
	endpoint *url.URL
	region   string                  // empty if none is set
	keys     aws.CredentialsProvider // nil if nobody is logged in
}

// loadAccount makes no request. Instance metadata needs metadataOptIn, as
// asking it elsewhere than on EC2 stalls for seconds.
func loadAccount(ctx context.Context) (*account, error) {
	metadata := imds.ClientDisabled
	if strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false") {
		metadata = imds.ClientEnabled
	}
	options := []func(*config.LoadOptions) error{
		config.WithEC2IMDSClientEnableState(metadata), config.WithDefaultRegion(noRegion), config.WithLogger(logging.Nop{}),
		config.WithDefaultsMode(aws.DefaultsModeLegacy), // the mode auto asks instance metadata
		config.WithCredentialsCacheOptions(func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = renewAhead }),
	}
	settings, err := config.LoadDefaultConfig(ctx, options...)
	if err == nil && settings.BaseEndpoint != nil {
		settings, err = config.LoadDefaultConfig(ctx, append(options, rolesAt(settings.BaseEndpoint)...)...)
	}
	if err != nil {
		return nil, fmt.Errorf("read the AWS settings: %v", err)
	}
	a := &account{region: strings.TrimPrefix(settings.Region, noRegion), keys: settings.Credentials}
	// The chain ends with the instance's role where it finds nothing else.
	if metadata == imds.ClientDisabled && aws.IsCredentialsProvider(a.keys, (*ec2rolecreds.Provider)(nil)) {
		a.keys = nil
	}
	a.endpoint, err = url.Parse(endpointOf(ctx, settings))
	if err != nil || a.endpoint.Scheme != "http" && a.endpoint.Scheme != "https" || a.endpoint.Host == "" || strings.Trim(a.endpoint.Path, "/") != "" {
		return nil, errors.New("AWS_ENDPOINT_URL_S3, AWS_ENDPOINT_URL or the profile's endpoint_url must have the form https://host:port or http://host:port")
	}
	return a, nil
}

// rolesAt assumes roles at the general endpoint unless STS has its own. The
// library would send another provider's tokens to AWS.
func rolesAt(endpoint *string) []func(*config.LoadOptions) error {
	moved := func(client *sts.Client) *sts.Client {
		return sts.New(client.Options(), func(o *sts.Options) { o.BaseEndpoint = cmp.Or(o.BaseEndpoint, endpoint) })
	}
	return []func(*config.LoadOptions) error{
		config.WithAssumeRoleCredentialOptions(func(o *stscreds.AssumeRoleOptions) {
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = moved(client)
			}
		}),
		config.WithWebIdentityRoleCredentialOptions(func(o *stscreds.WebIdentityRoleOptions) {
			if client, ok := o.Client.(*sts.Client); ok {
				o.Client = moved(client)
			}
		}),
	}
}

// endpointOf prefers the variables to the profile, and in each S3's own endpoint to the general one.
func endpointOf(ctx context.Context, settings aws.Config) string {
	var ofProfile string
	for _, source := range settings.ConfigSources {
		if profile, ok := source.(config.SharedConfig); ok {
			ofProfile, _, _ = profile.GetServiceBaseEndpoint(ctx, "S3")
		}
	}
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_S3"), os.Getenv("AWS_ENDPOINT_URL"), ofProfile, aws.ToString(settings.BaseEndpoint), "https://s3.amazonaws.com")
}

// RetrieveWithCredContext gives the S3 client the keys for a request.
func (a *account) RetrieveWithCredContext(request *credentials.CredContext) (credentials.Value, error) {
	if a.keys == nil {
		return credentials.Value{SignerType: credentials.SignatureAnonymous}, nil
	}
	keys, err := a.keys.Retrieve(cmp.Or(request.Context, context.Background()))
	if err != nil {
		// Not wrapped: a missing token file would pass for a missing object.
		return credentials.Value{}, fmt.Errorf("%w: the AWS login has expired or failed (%v): log in again, as with aws sso login", fs.ErrPermission, err)
	}
	return credentials.Value{AccessKeyID: keys.AccessKeyID, SecretAccessKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, SignerType: credentials.SignatureV4}, nil
}

func (a *account) Retrieve() (credentials.Value, error) {
	return a.RetrieveWithCredContext(new(credentials.CredContext))
}

// IsExpired has each request ask for keys, which the AWS library caches and renews.
func (a *account) IsExpired() bool { return true }
