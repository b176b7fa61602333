package awslogin

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/minio/minio-go/v7/pkg/credentials"
)

// MetadataOptIn allows instance metadata, which elsewhere than on EC2 stalls for seconds.
const MetadataOptIn = "AWS_EC2_METADATA_DISABLED=false"

// login fetches keys. A nil one stands for a way to log in that is not set up.
type login func(*credentials.CredContext) (credentials.Value, error)

// settings is what logins share.
type settings struct {
	files       files
	region, sts string
}

func keysOfVariables() login {
	provider := new(credentials.EnvAWS)
	if keys, _ := provider.Retrieve(); keys.SignerType.IsAnonymous() {
		return nil
	}
	return provider.RetrieveWithCredContext
}

// firstLogin takes the first way that is set up, in the order of AWS's tools.
func (s settings) firstLogin(profileName string) (login, error) {
	if tokenFile := os.Getenv("AWS_WEB_IDENTITY_TOKEN_FILE"); tokenFile != "" {
		return s.webIdentity(tokenFile, os.Getenv("AWS_ROLE_ARN"), ""), nil
	}
	if found, err := s.ofProfile(profileName, nil); found != nil || err != nil {
		return found, err
	}
	if found := containerRole(); found != nil {
		return found, nil
	}
	return instanceRole(), nil
}

func (s settings) webIdentity(tokenFile, role, sessionName string) login {
	provider := &credentials.IAM{Endpoint: s.sts}
	provider.EKSIdentity.TokenFile, provider.EKSIdentity.RoleARN, provider.EKSIdentity.RoleSessionName = tokenFile, role, sessionName
	return provider.RetrieveWithCredContext
}

func containerRole() login {
	if os.Getenv("AWS_CONTAINER_CREDENTIALS_RELATIVE_URI") == "" && os.Getenv("AWS_CONTAINER_CREDENTIALS_FULL_URI") == "" {
		return nil
	}
	return new(credentials.IAM).RetrieveWithCredContext
}

func instanceRole() login {
	if !strings.EqualFold(os.Getenv("AWS_EC2_METADATA_DISABLED"), "false") {
		return nil
	}
	return (&credentials.IAM{Endpoint: strings.TrimSuffix(os.Getenv("AWS_EC2_METADATA_SERVICE_ENDPOINT"), "/")}).RetrieveWithCredContext
}

// ofProfile returns the login of a profile, which is the source of those in seen.
func (s settings) ofProfile(name string, seen []string) (login, error) {
	p := s.files.profile(name)
	hasKeys := p["aws_access_key_id"]+p["aws_secret_access_key"] != ""
	switch {
	case p["role_arn"] == "" || hasKeys && len(seen) > 0:
		if hasKeys || p["credential_process"]+p["sso_session"]+p["sso_start_url"] != "" {
			return (&credentials.FileAWSCredentials{Profile: name}).RetrieveWithCredContext, nil
		}
		if p["login_session"] != "" {
			return nil, unreadable(name, "login_session")
		}
		return nil, nil
	case p["mfa_serial"] != "":
		return nil, unreadable(name, "mfa_serial")
	case p["web_identity_token_file"] != "":
		return s.webIdentity(p["web_identity_token_file"], p["role_arn"], p["role_session_name"]), nil
	case slices.Contains(seen, name):
		return nil, fmt.Errorf("the AWS profile %q is its own source_profile, and has no keys", name)
	}
	source, err := s.sourceOf(p, append(seen, name))
	if err != nil {
		return nil, err
	}
	if source == nil {
		return nil, fmt.Errorf("the AWS profile %q has a role_arn, but its source_profile or credential_source has no login; an EC2 instance's role needs %s", name, MetadataOptIn)
	}
	return s.assumeRole(p, source), nil
}

func unreadable(name, key string) error {
	return fmt.Errorf("the AWS profile %q has %s, which glimpse cannot use: set the variables that `aws configure export-credentials --format env` prints", name, key)
}

func (s settings) sourceOf(p profile, seen []string) (login, error) {
	switch p["credential_source"] {
	case "EcsContainer":
		return containerRole(), nil
	case "Ec2InstanceMetadata":
		return instanceRole(), nil
	}
	return s.ofProfile(p["source_profile"], seen)
}

func (s settings) assumeRole(p profile, source login) login {
	return func(request *credentials.CredContext) (credentials.Value, error) {
		keys, err := source(request)
		if err != nil {
			return keys, err
		}
		seconds, _ := strconv.Atoi(p["duration_seconds"]) // 0 leaves it to STS
		provider := &credentials.STSAssumeRole{STSEndpoint: s.sts, Options: credentials.STSAssumeRoleOptions{
			AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken, Location: cmp.Or(s.region, "us-east-1"),
			RoleARN: p["role_arn"], RoleSessionName: cmp.Or(p["role_session_name"], "glimpse"), ExternalID: p["external_id"], DurationSeconds: seconds,
		}}
		return provider.RetrieveWithCredContext(request)
	}
}
