package main

import (
	"net/url"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/testdata/clickhousetest"
)

// runner runs the binary in a folder of its own.
type runner struct {
	t      *testing.T
	folder string
}

// expect checks the exit status, and that the output of both streams matches each pattern.
func (r runner) expect(status int, args []string, patterns ...string) string {
	r.t.Helper()
	command := exec.Command("glimpse", args...)
	command.Dir, command.Env = r.folder, append(os.Environ(), "HOME="+r.folder)
	output, err := command.CombinedOutput()
	if got := command.ProcessState.ExitCode(); got != status {
		r.t.Fatalf("%q: exit status %d, want %d: %v\n%s", args, got, status, err, output)
	}
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).Match(output) {
			r.t.Errorf("%q: no match for %q in\n%s", args, pattern, output)
		}
	}
	return string(output)
}

func words(args ...string) []string { return args }

// rounded cuts numbers to six decimals, past which the order of addition shows.
func rounded(text string) string {
	return regexp.MustCompile(`(\.\d{6})\d+`).ReplaceAllString(text, "$1")
}

func TestClickHouseRoundTrip(t *testing.T) {
	db, r := clickhousetest.Open(t), runner{t, t.TempDir()}
	db.Run(`CREATE TABLE $db.src ENGINE = MergeTree ORDER BY id AS
		SELECT number AS id, ['a', 'b'][1 + number % 2] AS kind, 100 + intHash32(number) % 50 AS size, [id] AS list FROM numbers(200000)`)
	source := db.URL + "/src"
	r.expect(0, words("build", "t", source, "--strata", "kind", "--keep", "samples", "--where", "id >= 1000", "--watermark", "id"),
		"199,000 rows", `left out column "list"`, `received \d+ kB`)
	r.expect(0, words("build", "t", source, "--append"), "already up to date")
	db.Run("INSERT INTO $db.src (id, kind, size) VALUES (200000, 'a', 100)")
	r.expect(0, words("build", "t", source, "--append"), "adding 1 row")
	r.expect(0, words("query", "SELECT count(*) FROM t WHERE id % 10 = 0", "--format", "csv"), "19901", "exact cells come from")
	r.expect(1, words("query", "SELECT sum(id * 9223372036854775807) FROM t"), "integer overflow")
	r.expect(1, words("query", "SELECT sum(ln(size - 100)) FROM t"), `only for a positive number \(`)

	r.expect(0, words("export", "t", "--to", db.URL, "--dry-run"), "CREATE TABLE .*`t__kind`", `ORDER BY \(_bucket, _stratum, _rank\)`)
	db.Expect("SELECT name FROM system.tables WHERE database = '$db'", "src")
	r.expect(0, words("export", "t", "--to", db.URL, "--family", "kind", "--bucket", "0"), `t__kind +1,025\n`, "exported in")
	db.Expect("SELECT toInt64(round(sum(_weight))), max(_bucket) FROM $db.t__kind", "199001 0")

	// No stored total describes an expression, so the store has no control that the engine lacks.
	const estimate = "SELECT kind, avg(2 * size) FROM t WHERE id % 3 = 0 GROUP BY kind WITH ERROR 2%"
	r.expect(0, words("export", "t", "--to", db.URL))
	local := r.expect(0, words("query", estimate, "--format", "csv"), "size._low")
	if got := r.expect(0, words("query", estimate, "--format", "csv", "--engine", db.URL)); rounded(got) != rounded(local) {
		t.Errorf("the engine gave\n%s\nand the store\n%s", got, local)
	}
	r.expect(0, words("query", "EXPLAIN "+estimate, "--engine", db.URL), "Sent to ClickHouse:", "FROM .*`t__kind`")
	r.expect(1, words("query", "SELECT avg(sin(size)) FROM t WITH ERROR ABSOLUTE 0.1", "--engine", db.URL), "sin cannot be sent to ClickHouse")
}

func TestClickHousePasswordIsNeverShown(t *testing.T) {
	db, r := clickhousetest.Open(t), runner{t, t.TempDir()}
	db.Run("CREATE TABLE $db.src ENGINE = MergeTree ORDER BY id AS SELECT number AS id FROM numbers(100000)")
	server := "clickhouse://" + url.UserPassword(clickhousetest.Reader, clickhousetest.ReaderPassword).String() + "@" + db.Host + "/" + db.Name
	shown := r.expect(0, words("build", "t", server+"/src", "--keep", "samples")) +
		r.expect(0, words("describe", "t"), "clickhouse://analyst@") +
		r.expect(1, words("build", "t", server+"/none"), "UNKNOWN_TABLE") +
		r.expect(2, words("build", "t", server), "add /TABLE") +
		r.expect(2, words("build", "t", strings.Replace(server, "%2F", "/", 1)+"/src"), "%2F") +
		r.expect(2, words("export", "t", "--to", server+"/src"), "only the database") +
		r.expect(1, words("export", "t", "--to", server), "READONLY") +
		r.expect(1, words("query", "SELECT sum(id % 2) FROM t"), "CLICKHOUSE_PASSWORD")
	t.Setenv("CLICKHOUSE_PASSWORD", clickhousetest.ReaderPassword)
	if shown += r.expect(0, words("query", "SELECT sum(id % 2) FROM t"), "50,000"); strings.Contains(shown, "s3cr") {
		t.Errorf("the password was shown:\n%s", shown)
	}
}
