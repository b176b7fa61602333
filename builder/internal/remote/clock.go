package remote

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/glimpse/glimpse/blobs/clickhouse"
)

// word matches quoted text, a comment, or a name with the brackets that follow it.
var word = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?s)'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|` + "`(?:[^`\\\\]|\\\\.)*`" + `|--[^\n]*|/\*.*?\*/|[\w.]+(?:\s*\((?:\s*\))?)?`)
})

// fixClock puts one time in place of a condition's calls of the clock, so that it
// selects the same rows in every statement. It refuses random numbers.
func fixClock(condition string, now time.Time, columns []clickhouse.Column) (_ string, err error) {
	seconds := fmt.Sprintf("toDateTime(%d", now.Unix())
	micros := fmt.Sprintf("toDateTime64(toDecimal64('%d.%06d', 6)", now.Unix(), now.Nanosecond()/1000)
	fixed := word().ReplaceAllStringFunc(condition, func(text string) string {
		name, arguments, called := strings.Cut(text, "(")
		if !called && slices.ContainsFunc(columns, func(c clickhouse.Column) bool { return c.Name == name }) {
			return text
		}
		// A call's own arguments, if it has any, follow the time.
		finish := func(defaults string) string {
			if called && arguments == "" {
				return ", "
			}
			return defaults + ")"
		}
		switch name = strings.ToLower(strings.TrimSpace(name)); {
		case name == "current_timestamp", name == "localtimestamp", called && (name == "now" || name == "nowinblock"):
			return seconds + finish("")
		case name == "current_date", called && (name == "today" || name == "curdate"):
			return "toDate(" + seconds + ")" + finish("")
		case !called:
		case name == "now64", name == "nowinblock64":
			return micros + finish(", 3")
		case name == "yesterday":
			return "(toDate(" + seconds + ")) - 1" + finish("")
		case name == "utctimestamp", name == "utc_timestamp":
			return seconds + finish(", 'UTC'")
		case strings.HasPrefix(name, "rand"), strings.HasPrefix(name, "generateuuid"):
			err = fmt.Errorf("--where calls %s, so each statement would get other rows: select by a hash of a column, such as cityHash64(id) %% 10 = 0", name)
		}
		return text
	})
	return fixed, err
}
