package postgres

import (
	"cmp"
	"maps"
	"math"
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

// settingName reads a name such as glimpse.error, or one of those that SQL spells in words.
func (p *parser) settingName() string {
	switch {
	case p.accept("time", "zone"):
		return "timezone"
	case p.accept("transaction", "isolation", "level"):
		return "transaction_isolation"
	case p.accept("session", "authorization"):
		return "session_authorization"
	case p.accept("names"):
		return "client_encoding"
	case p.accept("schema"):
		return "search_path"
	}
	name := p.name()
	for p.accept(".") {
		name += "." + p.name()
	}
	return strings.ToLower(name)
}

// settingValue reads the rest of the statement: one string without its quotes, or else the text as it stands.
func (p *parser) settingValue() string {
	if len(p.tokens) <= 1 {
		return p.next().Text
	}
	text := p.text[p.tokens[0].Start:p.tokens[len(p.tokens)-1].End]
	p.tokens = nil
	return text
}

func (p *parser) set() *statement {
	if p.accept("session", "characteristics", "as", "transaction") {
		isolation := p.transactionModes()
		return command("SET", func(s *session) error { return s.setIsolation("transaction_isolation", isolation, false) })
	}
	local := p.accept("local")
	if !startsWith(p.tokens, "session", "authorization") {
		p.accept("session")
	}
	if p.accept("transaction") {
		isolation := p.transactionModes()
		return command("SET", func(s *session) error { return s.setIsolation("transaction_isolation", isolation, true) })
	}
	name := p.settingName()
	p.acceptAny("=", "to")
	if name == "error" || name == "within" {
		return p.setClause(name, local)
	}
	if p.accept("default") {
		return command("SET", func(s *session) error { return s.reset(name, local) })
	}
	value := p.settingValue()
	return command("SET", func(s *session) error { return s.Set(name, value, local) })
}

// setClause reads the shell's SET ERROR 5% CONFIDENCE 99% and SET WITHIN 50 MILLISECONDS.
func (p *parser) setClause(keyword string, local bool) *statement {
	var bound service.Bound
	if !p.accept("off") {
		var err error
		if bound, err = service.ParseBound(keyword + " " + p.settingValue()); err != nil {
			p.refuse(err)
		}
	}
	return command("SET", func(s *session) error {
		return s.changeSettings(local, func(settings *settings) error {
			settings.bound = bound
			return nil
		})
	})
}

func (p *parser) reset() *statement {
	if p.accept("all") {
		return command("RESET", (*session).resetAll)
	}
	name := p.settingName()
	return command("RESET", func(s *session) error { return s.reset(name, false) })
}

func (p *parser) show() *statement {
	name := p.settingName()
	return &statement{tag: "SHOW", count: math.MaxInt64, rows: func(s *session) (*cursor, error) {
		if name != "all" {
			value, err := s.Show(name)
			return textCursor([]string{spelling(name)}, []string{value}), err
		}
		var rows [][]string
		for _, name := range slices.Concat(ownSettings, slices.Sorted(maps.Keys(s.settings.values))) {
			value, _ := s.Show(name)
			rows = append(rows, []string{spelling(name), value, ""})
		}
		return textCursor([]string{"name", "setting", "description"}, rows...), nil
	}}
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
