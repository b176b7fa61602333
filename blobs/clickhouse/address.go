// Package clickhouse is the one door to a ClickHouse server: its address, the
// connection, the quoting of names and values, the mapping of types, and the
// record that an export leaves. It knows nothing of samples or estimators.
package clickhouse

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	scheme = "clickhouse://"
	// A working server reports progress several times a second, so only a dead
	// one is silent for this long.
	defaultTimeout = 5 * time.Minute
)

// Address names a database or a table on a server, and how to log in.
type Address struct {
	Host     string // with the port
	Database string
	Table    string // empty where the address names a database

	user, password string
	secure         bool
	caFile         string
	timeout        time.Duration
	options        string
}

// IsAddress reports whether a location is meant as an Address.
func IsAddress(location string) bool {
	return strings.EqualFold(location[:min(len(location), len(scheme))], scheme)
}

// ParseAddress reads clickhouse://USER:PASSWORD@HOST:PORT/DATABASE/TABLE with
// the options secure, ca and timeout. CLICKHOUSE_USER and CLICKHOUSE_PASSWORD
// stand in for what is left out. Its errors never repeat the text, where a
// password may be anywhere.
func ParseAddress(text string) (Address, error) {
	u, err := url.Parse(text)
	if err != nil || !IsAddress(text) || u.Hostname() == "" || misplacedDelimiter(text) {
		return Address{}, errors.New("cannot read the ClickHouse address: write clickhouse://USER@HOST:PORT/DATABASE[/TABLE], " +
			"with @ / ? # % inside a name or password as %40 %2F %3F %23 %25")
	}
	a := Address{timeout: defaultTimeout}
	if err := errors.Join(a.readPath(cmp.Or(u.RawPath, u.EscapedPath())), a.readOptions(u.RawQuery)); err != nil {
		return Address{}, fmt.Errorf("in the ClickHouse address: %w", err)
	}
	port := "9000"
	if a.secure {
		port = "9440"
	}
	a.Host = net.JoinHostPort(u.Hostname(), cmp.Or(u.Port(), port))
	a.user = cmp.Or(u.User.Username(), os.Getenv("CLICKHOUSE_USER"), "default")
	password, _ := u.User.Password()
	a.password = cmp.Or(password, os.Getenv("CLICKHOUSE_PASSWORD"))
	return a, nil
}

// misplacedDelimiter finds a password's raw / ? or #, which would turn the rest
// of it into a name that messages show.
func misplacedDelimiter(text string) bool {
	rest := text[len(scheme):]
	return strings.Contains(rest, "#") || strings.ContainsAny(rest[:max(0, strings.LastIndex(rest, "@"))], "/?")
}

func (a *Address) readPath(escaped string) error {
	database, table, _ := strings.Cut(strings.Trim(escaped, "/"), "/")
	if database == "" || strings.Contains(table, "/") {
		return errors.New("the path must be /DATABASE or /DATABASE/TABLE")
	}
	// url.Parse has checked the escapes.
	a.Database, _ = url.PathUnescape(database)
	a.Table, _ = url.PathUnescape(table)
	return nil
}

func (a *Address) readOptions(query string) error {
	options, err := url.ParseQuery(query)
	if err != nil {
		return errors.New("the options must be NAME=VALUE, joined by &")
	}
	for name := range options {
		switch value := options.Get(name); name {
		case "secure":
			if a.secure, err = strconv.ParseBool(cmp.Or(value, "true")); err != nil {
				return errors.New("the option secure must be true or false")
			}
		case "ca":
			a.caFile = value
		case "timeout":
			if a.timeout, err = time.ParseDuration(value); err != nil || a.timeout <= 0 {
				return errors.New("the option timeout must be a time such as 30s")
			}
		default:
			return fmt.Errorf("unknown option %q: use secure, ca or timeout", name)
		}
	}
	if a.caFile != "" && !a.secure {
		return errors.New("the option ca needs secure=true")
	}
	a.options = options.Encode()
	return nil
}

// String spells the address without its password.
func (a Address) String() string {
	text := scheme + url.User(a.user).String() + "@" + a.Host + "/" + escapeName(a.Database)
	if a.Table != "" {
		text += "/" + escapeName(a.Table)
	}
	if a.options != "" {
		text += "?" + a.options
	}
	return text
}

func escapeName(name string) string { return strings.ReplaceAll(url.PathEscape(name), "@", "%40") }
