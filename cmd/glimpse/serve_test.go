package main

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"github.com/spf13/pflag"
)

func TestServeFlags(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, content := range map[string]string{"notepad": "\uFEFFopen sesame\r\n\r\n", "blank": " \n", "two": "a\nb\n", "spaced": "a \n", "wide": "\xff\xfea\x00"} {
		if err := os.WriteFile(name, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for args, want := range map[string]string{
		"":                     "127.0.0.1:5433 127.0.0.1:8080 ",
		"--http 127.0.0.1:90":  "<nil> 127.0.0.1:90 ",
		"--postgres [::1]:90":  "[::1]:90 <nil> ",
		"--postgres :5433":     "needs a password",
		"--http 0.0.0.0:80":    "needs a password",
		"--http 8080":          "takes an address such as 127.0.0.1:8080",
		"--http=":              "nothing to serve",
		"--clause 5%":          "--clause: ",
		"--tls-cert cert.pem":  "go together",
		"--max-connections 0":  "must be above 0",
		"--password-file=":     "--password-file: ",
		"--password-file two":  "more than one line",
		"--password-file wide": "not UTF-8",

		"--password-file blank":              "is empty",
		"--password-file spaced":             "ends with a space",
		"--password-file notepad --http :80": "<nil> :80 open sesame",
	} {
		flags := new(pflag.FlagSet)
		serving := addServeFlags(flags)
		if err := flags.Parse(strings.Fields(args)); err != nil {
			t.Fatal(err)
		}
		o, err := serving.options()
		got := o.Postgres.String() + " " + o.HTTP.String() + " " + o.Password
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", args, got, want)
		}
	}
}

func TestDemoServesUntilSIGTERM(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no SIGTERM")
	}
	command := exec.CommandContext(t.Context(), "glimpse", "demo", "--serve", "--rows", "10000", "--http", "127.0.0.1:0", "--store", filepath.Join(t.TempDir(), "store"))
	out, err := command.StdoutPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := command.Start(); err != nil {
		t.Fatal(err)
	}
	address, found := "", false
	for lines := bufio.NewScanner(out); !found && lines.Scan(); {
		_, address, found = strings.Cut(lines.Text(), "http://")
	}
	response, err := http.Post("http://"+address+"/query?format=csv", "", strings.NewReader(`{"sql": "SELECT count(*) AS n FROM demo"}`))
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); string(body) != "n\n10000\n" {
		t.Errorf("the answer is %q", body)
	}
	if err := command.Process.Signal(syscall.SIGTERM); err != nil {
		t.Fatal(err)
	}
	if err := command.Wait(); err != nil {
		t.Error(err)
	}
}
