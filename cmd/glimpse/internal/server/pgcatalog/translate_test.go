package pgcatalog

import (
	"errors"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/catalog"
	"github.com/glimpse/glimpse/query"
)

// settingsOnly is a session that has settings and nothing else.
type settingsOnly map[string]string

func (s settingsOnly) Show(name string) (string, error) {
	if value, ok := s[name]; ok {
		return value, nil
	}
	return "", errors.New("no such setting")
}

func (s settingsOnly) Set(name, value string, _ bool) error { s[name] = value; return nil }
func (settingsOnly) ProcessID() uint32                      { return 7 }
func (settingsOnly) Signal(uint32, bool) bool               { return false }

var translations = map[string]string{
	"select pg_catalog.version();":                       `select 'PostgreSQL 16.0 (glimpse)' AS "version"`,
	"SELECT current_user U, t.current_user FROM t":       `SELECT 'o''neil' AS "u", t.current_user FROM t`,
	"SELECT user, 1 AS user":                             `SELECT 'o''neil' AS "user", 1 AS "user"`,
	"SELECT user, version() FROM t":                      `SELECT user, 'PostgreSQL 16.0 (glimpse)' AS "version" FROM t`,
	"SELECT x FROM t WHERE x ~ 'a' AND pg_backend_pid()": `SELECT x FROM t WHERE x ~ 'a' AND 7`,

	"SELECT 1 FROM pg_class WHERE relname OPERATOR(pg_catalog.~) '^a' COLLATE pg_catalog.default": `SELECT 1 FROM pg_class WHERE relname ~ '(?s).*(?:^a).*'`,
	"SELECT f(x) AS a, i.b, g(c), 1 FROM pg_class c, pg_index i ORDER BY f(x)":                    `SELECT NULL AS "a", NULL AS "b", NULL AS "g", NULL AS "?column?" WHERE false`,
	"SELECT count(*) FROM pg_index":                                                "SELECT count(*) FROM pg_index",
	"SELECT a FROM pg_class LEFT JOIN pg_index ON f(x) JOIN pg_am ON y":            "SELECT a FROM pg_class LEFT JOIN pg_index ON false JOIN pg_am ON y",
	"SELECT a FROM pg_index RIGHT JOIN pg_class ON y":                              "SELECT a FROM pg_index RIGHT JOIN pg_class ON y",
	"SELECT 1 WHERE (SELECT f(x) FROM pg_index) OR EXISTS (SELECT 1 FROM pg_enum)": "SELECT 1 WHERE NULL OR false",
	"SELECT 1 WHERE x NOT IN (SELECT y FROM pg_index)":                             `SELECT 1 WHERE x NOT IN (SELECT NULL AS "y" WHERE false)`,
	"SELECT a FROM pg_index UNION SELECT 2":                                        `SELECT NULL AS "a" WHERE false UNION SELECT 2`,
	`SELECT 1 WHERE (parse_ident('A."B c"'))[2] = 'bigint'::regtype::oid`:          "SELECT 1 WHERE (CASE (2) WHEN 1 THEN 'a' WHEN 2 THEN 'B c' END) = 20::bigint",
}

func withoutSpaces(sql string) string { return strings.ReplaceAll(sql, " ", "") }

func TestTranslate(t *testing.T) {
	for sql, want := range translations {
		got, err := new(Catalog).Translate(sql, new(catalog.Manifest), settingsOnly{"session_authorization": "o'neil"}, true)
		if err != nil || withoutSpaces(got) != withoutSpaces(want) || len(query.Tokens(got)) != len(query.Tokens(want)) || !NeedsTranslation(query.Tokens(sql)) {
			t.Errorf("%s\ngot  %s (%v)\nwant %s", sql, got, err, want)
		}
	}
}

func TestDescribingHasNoEffect(t *testing.T) {
	session := settingsOnly{}
	if _, err := new(Catalog).Translate("SELECT set_config('a', 'b', false)", new(catalog.Manifest), session, false); err != nil || len(session) > 0 {
		t.Errorf("%v, %v", session, err)
	}
}

func FuzzTranslate(f *testing.F) {
	for sql := range translations {
		f.Add(sql)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		if got, _ := new(Catalog).Translate(sql, new(catalog.Manifest), settingsOnly{}, true); len(got) > 1000*(1+len(sql)) {
			t.Errorf("%d bytes grow to %d", len(sql), len(got))
		}
	})
}
