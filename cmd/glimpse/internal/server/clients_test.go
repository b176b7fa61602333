package server_test

import (
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// needs returns a variable that .ci/clients.sh sets.
func needs(t *testing.T, variable string) string {
	value := os.Getenv(variable)
	if value == "" {
		t.Skipf("%s is not set: source .ci/clients.sh", variable)
	}
	return value
}

// runClient runs a program against a server with a password and TLS, which it finds by libpq's variables.
func runClient(t *testing.T, program string, args ...string) string {
	t.Helper()
	r := start(t, secured(t))
	host, port, _ := net.SplitHostPort(r.address())
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = append(os.Environ(), "PGHOST="+host, "PGPORT="+port, "PGUSER=ada", "PGPASSWORD="+password, "PGDATABASE=glimpse",
		"PGSSLMODE=require", "LC_ALL=C.UTF-8", "TZ=Asia/Kolkata", "NODE_PATH="+os.Getenv("GLIMPSE_TEST_NODE_MODULES"),
		"PAGE="+r.HTTPURL, "ESTIMATED="+estimated, "ENDLESS="+endless)
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return string(output)
}

func TestPsql(t *testing.T) {
	psql := needs(t, "GLIMPSE_TEST_PSQL")
	for command, want := range map[string]string{
		`\dt`:             "public|events|table|glimpse\npublic|kinds|table|glimpse\n",
		`\dt+ public.ev*`: "public|events|table|glimpse|permanent|heap|",
		`\d`:              "public|kinds|table|glimpse\n",
		`\d kinds`:        "id|bigint|||\nname|text|||\nscore|double precision|||\nprice|numeric(18,2)|||\nok|boolean|||\nday|date|||\nat|timestamp with time zone|||\n",
		`\d+ events`:      "city|text||||plain|",
		`\dn`:             "public|glimpse\n",
		`\l`:              "glimpse|glimpse|UTF8|",
		`\du`:             "glimpse|",
		`\df`:             "",
		`\di`:             "",
		`SELECT 6 * 7`:    "42\n",
		`\copy (SELECT id, price FROM kinds) TO STDOUT CSV HEADER`: "id,price\n1,19.99\n2,-0.05\n3,\n",
	} {
		if got := runClient(t, psql, "-XAt", "-v", "ON_ERROR_STOP=1", "-c", command); !strings.Contains(got, want) || strings.Contains(got, "ERROR") {
			t.Errorf("%s\ngot  %q\nwant %q", command, got, want)
		}
	}
}

func TestPythonClients(t *testing.T) {
	runClient(t, needs(t, "GLIMPSE_TEST_PYTHON"), "-B", "testdata/clients.py")
}

func TestNodeClient(t *testing.T) {
	needs(t, "GLIMPSE_TEST_NODE_MODULES")
	runClient(t, "node", "testdata/client.cjs")
}

func TestJDBCClient(t *testing.T) {
	runClient(t, "java", "-cp", needs(t, "GLIMPSE_TEST_JDBC"), "testdata/Client.java")
}

// With GLIMPSE_TEST_SCREENSHOTS set to a folder, this leaves pictures there.
func TestPageInChromium(t *testing.T) {
	needs(t, "GLIMPSE_TEST_NODE_MODULES")
	runClient(t, "node", "testdata/page.cjs", needs(t, "GLIMPSE_TEST_CHROMIUM"))
}
