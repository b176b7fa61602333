package awslogin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// load reads these settings alone. Loading makes no request; package blobs tests the logins themselves.
func load(t *testing.T, variables, config string) (*Account, error) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("AWS_CONFIG_FILE", path)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", path+"-missing")
	for variable := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	return Load()
}

func TestEndpointAndRegion(t *testing.T) {
	const services = "services=own\n[services own]\ns3 =\n  endpoint_url = http://127.0.0.1:3\n"
	for _, c := range []struct{ want, variables, config string }{
		{"127.0.0.1:2 eu-west-1", "", "[default]\nregion=eu-west-1\nendpoint_url=http://127.0.0.1:2\ns3 =\n  addressing_style = path\n"},
		{"127.0.0.1:3 ", "AWS_PROFILE=work", "[profile work]\nendpoint_url=http://127.0.0.1:2\n" + services},
		{"127.0.0.1:4 us-west-2", "AWS_ENDPOINT_URL=http://127.0.0.1:4 AWS_REGION=us-west-2", "[default]\nregion=eu-west-1\n" + services},
		{"127.0.0.1:5 ", "AWS_ENDPOINT_URL_S3=http://127.0.0.1:5 AWS_ENDPOINT_URL=http://127.0.0.1:4", ""},
	} {
		if a, err := load(t, c.variables, c.config); err != nil || a.Endpoint.Host+" "+a.Region != c.want {
			t.Errorf("%q: got %v, %v", c, a, err)
		}
	}
}

func TestBadProfileIsNamedUnlessTheVariablesHaveKeys(t *testing.T) {
	for _, c := range []struct{ message, variables, config string }{
		{`names "typo"`, "AWS_PROFILE=typo", "[default]\n"},
		{"its syntax", "", "[default]\naws_secret_access_key hunter2\n"},
		{"mfa_serial", "", "[default]\nrole_arn=r\nmfa_serial=m\n"},
		{"login_session", "", "[default]\nlogin_session=s\n"},
		{"its own source_profile", "", "[default]\nrole_arn=r\nsource_profile=b\n[profile b]\nrole_arn=r\nsource_profile=default\n"},
		{"has no login", "", "[default]\nrole_arn=r\ncredential_source=EcsContainer\n"},
		{MetadataOptIn, "", "[default]\nrole_arn=r\ncredential_source=Ec2InstanceMetadata\n"},
	} {
		if _, err := load(t, c.variables, c.config); err == nil || !strings.Contains(err.Error(), c.message) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %q", err, c.message)
		}
		if a, err := load(t, c.variables+" AWS_ACCESS_KEY_ID=k AWS_SECRET_ACCESS_KEY=s", c.config); err != nil || a.Keys == nil {
			t.Errorf("%q stops keys in the variables: %v", c.config, err)
		}
	}
}
