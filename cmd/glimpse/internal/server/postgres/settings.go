package postgres

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/pgcatalog"
	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
	"github.com/glimpse/glimpse/query"
)

const (
	mostSettings     = 200
	mostSettingBytes = 1024
)

var ownSettings = []string{"glimpse.error", "glimpse.confidence", "glimpse.within", "glimpse.fallback", "glimpse.intervals"}

// settings are what SET changes.
type settings struct {
	bound    service.Bound
	fallback query.Fallback
	// choseFallback tells the client's own choice from the server's default.
	choseFallback bool
	intervals     bool
	timeout       time.Duration
	// values has PostgreSQL's settings, by their names in lower case. Most are only kept, to be shown.
	values map[string]string
}

func newSettings(svc *service.Service) settings {
	s := settings{bound: svc.Bound, fallback: svc.Fallback, values: map[string]string{}}
	for _, setting := range pgcatalog.Settings {
		s.values[strings.ToLower(setting.Name)] = setting.Value
	}
	return s
}

func (s settings) clone() settings {
	s.values = maps.Clone(s.values)
	return s
}

func (s *settings) takesUnmet() bool {
	return s.intervals || s.choseFallback && s.fallback == query.FallbackBest
}

func (s *settings) show(name string) (string, error) {
	switch name {
	case "glimpse.error":
		return cmp.Or(s.bound.Error, "off"), nil
	case "glimpse.confidence":
		return cmp.Or(s.bound.Confidence, "95%"), nil
	case "glimpse.within":
		return cmp.Or(strings.ToLower(s.bound.Within), "off"), nil
	case "glimpse.fallback":
		return string(s.fallback), nil
	case "glimpse.intervals":
		return map[bool]string{true: "on", false: "off"}[s.intervals], nil
	}
	if value, ok := s.values[name]; ok {
		return value, nil
	}
	return "", unknownSetting(name)
}

func unknownSetting(name string) error {
	fault := service.Faultf(noSetting, "unrecognized configuration parameter %q", name)
	if strings.HasPrefix(name, "glimpse") {
		fault.Hint = "There are " + strings.Join(ownSettings, ", ") + "."
	}
	return fault
}

func (s *settings) set(name, value string) error {
	switch name {
	case "glimpse.error", "glimpse.confidence", "glimpse.within":
		return s.bound.Set(strings.TrimPrefix(name, "glimpse."), value)
	case "glimpse.fallback":
		fallback, err := service.ParseFallback(value)
		if err == nil {
			s.fallback, s.choseFallback = fallback, true
		}
		return err
	case "glimpse.intervals":
		at := slices.Index([]string{"off", "on", "false", "true", "no", "yes", "0", "1"}, strings.ToLower(value))
		if at < 0 {
			return service.Faultf(service.BadValue, "parameter %q requires on or off", name)
		}
		s.intervals = at%2 == 1
		return nil
	case "statement_timeout":
		spelled := strings.NewReplacer(" ", "", "min", "m").Replace(value)
		if strings.Trim(spelled, "0123456789.") == "" {
			spelled += "ms"
		}
		timeout, err := time.ParseDuration(spelled)
		if err != nil || timeout < 0 {
			return service.Faultf(service.BadValue, "invalid value for parameter %q: %q", name, value)
		}
		s.timeout = timeout
	}
	if _, known := s.values[name]; !known && strings.HasPrefix(name, "glimpse") {
		return unknownSetting(name)
	} else if !known && len(s.values) >= mostSettings {
		return pastLimit("settings", mostSettings)
	}
	s.values[name] = value
	return nil
}

// Show returns a setting's value.
func (s *session) Show(name string) (string, error) { return s.settings.show(strings.ToLower(name)) }

// Set changes a setting. Drivers set some that cannot change here whenever they connect, so that is no error.
func (s *session) Set(name, value string, local bool) error {
	name = strings.ToLower(name)
	if len(name)+len(value) > mostSettingBytes {
		return pastLimit("bytes in a setting", mostSettingBytes)
	}
	at := slices.IndexFunc(pgcatalog.Settings, func(setting pgcatalog.Setting) bool { return strings.EqualFold(setting.Name, name) })
	if at < 0 || !pgcatalog.Settings[at].Fixed {
		return s.changeSettings(local, func(settings *settings) error { return settings.set(name, value) })
	}
	plain := strings.NewReplacer("'", "", "-", "", "_", "").Replace(strings.ToLower(value))
	switch {
	case name == "timezone" && !slices.Contains([]string{"utc", "etc/utc", "gmt", "etc/gmt", "z", "0", "+00", "+00:00"}, plain):
		s.notice("WARNING", "01000", "the time zone stays UTC: dates are cut and literals are read in it, not in "+value)
	case name == "client_encoding" && !slices.Contains([]string{"utf8", "unicode", "sqlascii"}, plain):
		s.notice("WARNING", "01000", "the client encoding stays UTF8, not "+value)
	}
	return nil
}

// reset returns a setting to what it was when the client had connected.
func (s *session) reset(name string, local bool) error {
	value, err := s.initial.show(name)
	if err != nil && strings.HasPrefix(name, "glimpse") {
		return err
	}
	return s.changeSettings(local, func(settings *settings) error {
		err := settings.set(name, value)
		if name == "glimpse.fallback" {
			settings.choseFallback = s.initial.choseFallback
		}
		return err
	})
}

func (s *session) resetAll() error {
	return s.changeSettings(false, func(settings *settings) error {
		*settings = s.initial.clone()
		return nil
	})
}

// reportSettings tells the client of the changes that it must know.
func (s *session) reportSettings() {
	for _, setting := range pgcatalog.Settings {
		told, wasTold := s.reported[setting.Name]
		if !setting.Reported || wasTold && setting.Fixed {
			continue
		}
		if value := s.settings.values[strings.ToLower(setting.Name)]; !wasTold || value != told {
			s.reported[setting.Name] = value
			s.wire.send(&pgproto3.ParameterStatus{Name: setting.Name, Value: value})
		}
	}
}

// spelling restores the capitals of names such as TimeZone.
func spelling(name string) string {
	for _, setting := range pgcatalog.Settings {
		if strings.EqualFold(setting.Name, name) {
			return setting.Name
		}
	}
	return name
}
