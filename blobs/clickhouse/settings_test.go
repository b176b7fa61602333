package clickhouse

import (
	"os"
	"slices"
	"testing"
)

// The server ignores a setting that it does not know, and refuses a read-only user one that is not its default.
func TestPinnedSettingsAreTheServersDefaults(t *testing.T) {
	address, err := ParseAddress(os.Getenv("GLIMPSE_TEST_CLICKHOUSE") + "/default")
	if err != nil {
		t.Skip("GLIMPSE_TEST_CLICKHOUSE is not set: source .ci/clickhouse.sh to start ClickHouse")
	}
	client := NewClient(address)
	defer client.Close()
	rows, err := client.QueryAll(t.Context(), "SELECT name, `default` FROM system.settings")
	if err != nil {
		t.Fatal(err)
	}
	defaults := map[string]string{}
	for row := range rows[0].Len() {
		defaults[rows[0].Value(row).Text] = rows[1].Value(row).Text
	}
	for _, s := range slices.Concat(essentialSettings, meaningSettings, helpfulSettings) {
		if value, known := defaults[s.Key]; !known || value != s.Value {
			t.Errorf("%s is set to %q; known: %t, with the default %q", s.Key, s.Value, known, value)
		}
	}
}
