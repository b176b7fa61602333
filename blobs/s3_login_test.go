package blobs

import (
	"context"
	"crypto/sha1"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/glimpse/glimpse/blobs/internal/awslogin"
)

// The tests' servers have loopback addresses. Looking up no name, and using no
// proxy, keeps a mistake from sending a request to AWS.
func init() {
	os.Setenv("NO_PROXY", "*")
	net.DefaultResolver = &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		return nil, errors.New("tests look up no host")
	}}
}

// loggedOut hides the user's AWS settings, points every service at one server,
// instance metadata too, and returns an empty home folder.
func loggedOut(t *testing.T, server string) (home string) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	home = t.TempDir()
	for name, value := range map[string]string{
		"HOME": home, "USERPROFILE": home, "AWS_CONFIG_FILE": filepath.Join(home, "config"), "AWS_SHARED_CREDENTIALS_FILE": filepath.Join(home, "credentials"),
		"AWS_ENDPOINT_URL": server, "AWS_EC2_METADATA_SERVICE_ENDPOINT": server,
	} {
		t.Setenv(name, value)
	}
	return home
}

// cloud is S3, STS, a container's agent and instance metadata on
// one loopback server. Each hands out a key with its own name.
type cloud struct {
	*testing.T
	url, home string
	lifetime  time.Duration // of the keys

	signer         atomic.Value // the key of the latest request to S3
	logins, probes atomic.Int64 // keys handed out, and requests for instance metadata
}

func newCloud(t *testing.T) *cloud {
	c := &cloud{T: t, lifetime: time.Hour}
	server := httptest.NewServer(c)
	t.Cleanup(server.Close)
	c.url, c.home = server.URL, loggedOut(t, server.URL)
	return c
}

func keyOf(r *http.Request) string {
	_, credential, _ := strings.Cut(r.Header.Get("Authorization"), "Credential=")
	key, _, _ := strings.Cut(credential, "/")
	return key
}

func (c *cloud) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	expiry := time.Now().Add(c.lifetime).UTC()
	login := func(format, key string) {
		c.logins.Add(1)
		fmt.Fprintf(w, format, key, "token-of-"+key, expiry.Format(time.RFC3339))
	}
	const asJSON = `{"Code": "Success", "AccessKeyId": %q, "SecretAccessKey": "s", "Token": %q, "Expiration": %q}`
	action := r.PostFormValue("Action")
	asXML := strings.ReplaceAll(`<@Response xmlns="https://sts.amazonaws.com/doc/2011-06-15/"><@Result><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>s</SecretAccessKey>
		<SessionToken>%s</SessionToken><Expiration>%s</Expiration></Credentials></@Result></@Response>`, "@", action)
	if strings.HasPrefix(r.URL.Path, "/latest/") {
		c.probes.Add(1)
	}
	switch path := r.URL.Path; {
	case action == "AssumeRole":
		login(asXML, "role-by-"+keyOf(r))
	case action == "AssumeRoleWithWebIdentity":
		login(asXML, "web-"+r.PostFormValue("WebIdentityToken"))
	case path == "/container":
		login(asJSON, "container")
	case path == "/latest/api/token":
		w.Header().Set("X-Aws-Ec2-Metadata-Token-Ttl-Seconds", "60")
		io.WriteString(w, "token")
	case path == "/latest/meta-data/iam/security-credentials/":
		io.WriteString(w, "profile")
	case strings.HasPrefix(path, "/latest/"):
		login(asJSON, "instance")
	default:
		c.serveS3(w, r)
	}
}

func (c *cloud) serveS3(w http.ResponseWriter, r *http.Request) {
	key, token := keyOf(r), r.Header.Get("X-Amz-Security-Token")
	switch c.signer.Store(key); {
	case token == "expired":
		refuse(w, http.StatusBadRequest, "ExpiredToken")
	case key != "" && !strings.HasPrefix(key, "static") && token != "token-of-"+key, key == "" && strings.HasPrefix(r.URL.Path, "/private"):
		refuse(w, http.StatusForbidden, "AccessDenied")
	default:
		serveAnything(w, r)
	}
}

// set takes variables as NAME=value, and a config file. In both, ~ stands for the
// home folder and URL for the server.
func (c *cloud) set(variables, config string) {
	expand := strings.NewReplacer("~", c.home, "URL/", c.url+"/")
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		c.Setenv(name, expand.Replace(value))
	}
	c.write("config", expand.Replace(config))
	c.write("jwt", "identity")
}

func (c *cloud) write(name, text string) {
	path := filepath.Join(c.home, name)
	must(c.T, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)))
}

// expireSignOn leaves the token of a single sign-on that has ended.
func (c *cloud) expireSignOn() {
	c.write(fmt.Sprintf(".aws/sso/cache/%x.json", sha1.Sum([]byte("start"))), `{"accessToken": "t", "expiresAt": "2020-01-01T00:00:00Z"}`)
}

func (c *cloud) open(bucket string) Store {
	store, err := Open(c.Context(), "s3://"+bucket)
	must(c.T, err)
	return store
}

func (c *cloud) list(bucket string) error {
	_, err := c.open(bucket).List(c.Context(), "")
	return err
}

const (
	staticProfile = "aws_access_key_id=static-profile\naws_secret_access_key=s\n"
	roleARN       = "arn:aws:iam::123456789012:role/reader"
	ssoProfile    = "[default]\nsso_start_url=start\nsso_region=us-east-1\nsso_account_id=1\nsso_role_name=reader\n"
	webIdentity   = "AWS_ROLE_ARN=" + roleARN + " AWS_WEB_IDENTITY_TOKEN_FILE=~/jwt"
	instanceRole  = "[default]\nrole_arn=" + roleARN + "\ncredential_source=Ec2InstanceMetadata"
)

func TestEveryKindOfLogin(t *testing.T) {
	for _, login := range []struct{ key, variables, config string }{
		{"", "", "[default]\nregion=eu-west-1"},
		{"static", "AWS_ACCESS_KEY_ID=static AWS_SECRET_ACCESS_KEY=s", "[default]\n" + staticProfile},
		{"static-profile", "AWS_PROFILE=work", "[profile work]\n" + staticProfile},
		{"role-by-static-profile", "", "[default]\nrole_arn=" + roleARN + "\nsource_profile=keys\n[profile keys]\n" + staticProfile},
		{"web-identity", webIdentity, ""},
		{"container", "AWS_CONTAINER_CREDENTIALS_FULL_URI=URL/container", ""},
		{"role-by-static-profile", "", "[default]\nrole_arn=" + roleARN + "\nsource_profile=default\n" + staticProfile},
		{"role-by-container", "AWS_CONTAINER_CREDENTIALS_FULL_URI=URL/container", "[default]\nrole_arn=" + roleARN + "\ncredential_source=EcsContainer"},
		{"instance", awslogin.MetadataOptIn, ""},
		{"role-by-instance", awslogin.MetadataOptIn, instanceRole},
	} {
		t.Run(login.key, func(t *testing.T) {
			c := newCloud(t)
			c.set(login.variables, login.config)
			must(t, c.list("public"))
			if c.signer.Load() != login.key || (c.probes.Load() > 0) != (login.variables == awslogin.MetadataOptIn) {
				t.Errorf("signed by %q, after %d requests for instance metadata", c.signer.Load(), c.probes.Load())
			}
		})
	}
}

func TestKeysAreRenewedOnlyNearTheirEnd(t *testing.T) {
	for lifetime, want := range map[time.Duration]int64{time.Hour: 1, 30 * time.Second: 3} {
		c := newCloud(t)
		c.lifetime = lifetime
		c.set(webIdentity+" AWS_REGION=eu-west-1", "")
		store := c.open("private")
		for range 3 {
			wantNames(t, store, "")
		}
		if c.logins.Load() != want {
			t.Errorf("three requests took %d keys that last %s", c.logins.Load(), lifetime)
		}
	}
}

func TestFailedLoginSaysSoAndIsNeverAnonymous(t *testing.T) {
	for _, login := range []struct{ message, variables, config string }{
		{"SSO token is expired", "", ssoProfile},
		{"login has expired or failed", webIdentity + "-missing", ""},
		{"its keys ended", webIdentity, ""},
		{"login has expired: log in again", "AWS_ACCESS_KEY_ID=k AWS_SECRET_ACCESS_KEY=s AWS_SESSION_TOKEN=expired", ""},
	} {
		c := newCloud(t)
		c.set(login.variables, login.config)
		c.expireSignOn()
		c.lifetime = -time.Hour
		err := c.list("public")
		wantMessage(t, err, login.message)
		if wantError(t, err, fs.ErrPermission); errors.Is(err, fs.ErrNotExist) || c.signer.Load() == "" || c.probes.Load() > 0 {
			t.Errorf("%v passes for a missing object, or S3 was asked anonymously, or instance metadata at all", err)
		}
	}
}

func TestRefusalWithoutALoginNamesTheWaysToOne(t *testing.T) {
	wantMessage(t, newCloud(t).list("private"), awslogin.MetadataOptIn)
}

func TestProfileEndpointServesS3AndSTS(t *testing.T) {
	c := newCloud(t)
	os.Unsetenv("AWS_ENDPOINT_URL")
	c.set("", "[default]\nendpoint_url=URL/\nrole_arn="+roleARN+"\nweb_identity_token_file=~/jwt")
	if must(t, c.list("private")); c.signer.Load() != "web-identity" {
		t.Errorf("signed by %q", c.signer.Load())
	}
}
