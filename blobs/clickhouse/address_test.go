package clickhouse

import (
	"strings"
	"testing"
)

func TestAddressRoundTripsWithoutItsPassword(t *testing.T) {
	t.Setenv("CLICKHOUSE_USER", "")
	t.Setenv("CLICKHOUSE_PASSWORD", "")
	for _, c := range []struct{ text, shown, password, table string }{
		{"clickhouse://h/db", "clickhouse://default@h:9000/db", "", ""},
		{"ClickHouse://ann:p%2Fw@d@h:1/db/t/", "clickhouse://ann@h:1/db/t", "p/w@d", "t"},
		{"clickhouse://[::1]/d/a%2Fb%40%C3%A9 c?secure", "clickhouse://default@[::1]:9440/d/a%2Fb%40%C3%A9%20c?secure=", "", "a/b@é c"},
		{"clickhouse://u@h/d?timeout=3s&secure=1&ca=/x.pem", "clickhouse://u@h:9440/d?ca=%2Fx.pem&secure=1&timeout=3s", "", ""},
	} {
		a, err := ParseAddress(c.text)
		if err != nil || a.String() != c.shown || a.password != c.password || a.Table != c.table {
			t.Errorf("%s: got %#v, %v", c.text, a, err)
		}
		a.password = ""
		if again, err := ParseAddress(a.String()); err != nil || again != a {
			t.Errorf("%s read back as %#v, %v", a, again, err)
		}
	}
}

func TestEnvironmentFillsWhatTheAddressLacks(t *testing.T) {
	t.Setenv("CLICKHOUSE_USER", "bob")
	t.Setenv("CLICKHOUSE_PASSWORD", "env")
	for text, want := range map[string]string{"h/d": "bob env", "ann@h/d": "ann env", "ann:own@h/d": "ann own"} {
		if a, err := ParseAddress(scheme + text); err != nil || a.user+" "+a.password != want {
			t.Errorf("%s: got %#v, %v", text, a, err)
		}
	}
}

func TestBadAddressIsRefusedWithoutItsPassword(t *testing.T) {
	for _, text := range []string{
		"", "http://u:hunter2@h/d", "clickhouse://u:hunter2@/d", "clickhouse://u:hunter2@h", "clickhouse://u:hunter2@h/a/b/c",
		"clickhouse://u:hunter2@h:x/d", "clickhouse://u:hunter2%zz@h/d", "clickhouse://u:1/hunter2@h/d", "clickhouse://u:1?hunter2@h/d",
		"clickhouse://u:1#hunter2@h/d", "clickhouse://u:hunter2/d", "clickhouse://h/d?password=hunter2", "clickhouse://h/d?secure=hunter2",
		"clickhouse://h/d?timeout=0s", "clickhouse://h/d?ca=x", "clickhouse://h/d?a;hunter2",
	} {
		if _, err := ParseAddress(text); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: %v", text, err)
		}
	}
}
