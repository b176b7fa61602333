package postgres

import (
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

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
