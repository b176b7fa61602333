package awslogin

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"gopkg.in/ini.v1"
)

// files is the config and credentials files.
type files struct{ config, credentials *ini.File }

// profile is the settings of one profile, by key.
type profile map[string]string

// loadFiles takes a file that is missing, or that it reports, as empty.
func loadFiles() (f files, err error) {
	load := func(variable, name string) *ini.File {
		path := os.Getenv(variable)
		if home, noHome := os.UserHomeDir(); path == "" && noHome == nil {
			path = filepath.Join(home, ".aws", name)
		}
		file, failed := ini.LoadSources(ini.LoadOptions{Loose: true, AllowNestedValues: true, SpaceBeforeInlineComment: true}, path)
		if failed == nil {
			return file
		}
		// The parser's message is left out, as it quotes a line that may hold a secret key.
		err = fmt.Errorf("cannot read the AWS %s file %s: check its permissions and its syntax", name, path)
		return ini.Empty()
	}
	f = files{load("AWS_CONFIG_FILE", "config"), load("AWS_SHARED_CREDENTIALS_FILE", "credentials")}
	return f, err
}

// profile returns nil if neither file has the name.
func (f files) profile(name string) (p profile) {
	add := func(file *ini.File, heading string) {
		section, err := file.GetSection(heading)
		if err != nil {
			return
		}
		if p == nil {
			p = profile{}
		}
		for _, key := range section.Keys() {
			p[key.Name()] = key.Value()
		}
	}
	if name == "default" {
		add(f.config, name)
	}
	add(f.config, "profile "+name)
	add(f.credentials, name)
	return p
}

// endpoint prefers the variables to the profile, and in each a service's own
// endpoint to the general one. It is empty if none is set.
func (f files) endpoint(p profile, service string) string {
	var own string
	for _, line := range f.config.Section("services " + p["services"]).Key(service).NestedValues() {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "endpoint_url" {
			own = strings.TrimSpace(value)
		}
	}
	return cmp.Or(os.Getenv("AWS_ENDPOINT_URL_"+strings.ToUpper(service)), os.Getenv("AWS_ENDPOINT_URL"), own, p["endpoint_url"])
}
