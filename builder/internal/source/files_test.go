package source

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
)

var tree = []string{"a.csv", "b.CSV.gz", "notes.txt", "_SUCCESS", ".a.csv", "~$a.csv", "x/c.parquet", "x/y/d.csv", "x/_temporary/e.csv", "z/f[1].csv"}

// checkPatterns expands patterns below a root that holds the tree.
func checkPatterns(t *testing.T, root string) {
	for patterns, want := range map[string]string{
		"":                "a.csv b.CSV.gz x/c.parquet x/y/d.csv z/f[1].csv",
		"x":               "x/c.parquet x/y/d.csv",
		"*.csv":           "a.csv",
		"*/*.parquet":     "x/c.parquet",
		"**/?.csv":        "a.csv x/y/d.csv",
		"[xy]/":           "x/c.parquet x/y/d.csv",
		"notes.txt":       "notes.txt",
		"z/f[1].csv":      "z/f[1].csv",
		"x/y a.csv *.csv": "x/y/d.csv a.csv",
	} {
		var full, got []string
		for pattern := range strings.SplitSeq(patterns, " ") {
			full = append(full, root+"/"+pattern)
		}
		files, err := expand(t.Context(), full)
		must(t, err)
		for _, file := range files {
			got = append(got, filepath.ToSlash(file.Location[len(root)+1:]))
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%q gives %v, want %s", patterns, got, want)
		}
	}
	for _, pattern := range []string{"missing.csv", "*.tsv", "[.csv"} {
		_, err := expand(t.Context(), []string{root + "/a.csv", root + "/" + pattern})
		wantError(t, err, root+"/"+pattern)
	}
}

func TestList(t *testing.T) {
	root := t.TempDir()
	for _, name := range tree {
		write(t, root, name, "")
	}
	checkPatterns(t, root)
	_, err := expand(t.Context(), []string{"ftp://localhost/a.csv"})
	wantError(t, err, "a source is a file")
}

func TestLinksAreFollowedOnce(t *testing.T) {
	root := t.TempDir()
	write(t, root, "2024/a.csv", "")
	for link, target := range map[string]string{"latest": "2024", "2024/up": "..", "2024/self": "."} {
		if err := os.Symlink(target, filepath.Join(root, link)); err != nil {
			t.Skip("links cannot be made here:", err)
		}
	}
	files, err := expand(t.Context(), []string{root})
	must(t, err)
	if len(files) != 1 {
		t.Errorf("got %v", files)
	}
}

func TestS3(t *testing.T) {
	endpoint := os.Getenv("GLIMPSE_TEST_S3")
	if endpoint == "" {
		t.Skip("no S3 server: source .ci/s3.sh, which sets GLIMPSE_TEST_S3")
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", endpoint)
	root := "s3://glimpse-test/" + rand.Text()
	store, err := blobs.Open(t.Context(), root)
	must(t, err)
	const rows = 200_000 // several reads of either file
	contents := map[string]string{"a.csv": "id\n" + strings.Repeat("123\n", rows), "x/c.parquet": mixedParquet(t, rows)}
	for _, name := range tree {
		must(t, store.Put(t.Context(), name, func(w io.Writer) error {
			_, err := io.WriteString(w, contents[name])
			return err
		}))
	}
	checkPatterns(t, root)
	lake := deltaFiles(t)
	lake["hudi/.hoodie/hoodie.properties"], lake["hudi/day=1/a.parquet"], lake["hive/k=a%20b/p.csv"] = "x", oneColumn(t, 1), "n\n1\n"
	for name, content := range lake {
		must(t, store.Put(t.Context(), name, func(w io.Writer) error {
			_, err := io.WriteString(w, content)
			return err
		}))
	}
	example{want: deltaRows}.checkFiles(t, root+"/t")
	example{want: "V:int|zip:string|added:decimal(18,2) / 10|10001|∅"}.checkFiles(t, root+"/t/zip=9/")
	example{want: "n:int|k:string / 1|a b"}.checkFiles(t, root+"/hive")
	example{fails: "a Hudi table"}.checkFiles(t, root+"/hudi/day=1")
	for name, content := range contents {
		remote, err := read(t, Options{}, root+"/"+name)
		must(t, err)
		local, err := read(t, Options{}, write(t, t.TempDir(), name, content))
		must(t, err)
		if remote.rows() != rows || remote.String() != local.String() {
			t.Errorf("%s differs when read from S3", name)
		}
	}
}

func TestSeveralFiles(t *testing.T) {
	const next = "\f"
	for _, e := range []example{
		{name: "order and case", content: "a,B\n1,x\n" + next + "b;A\ny;2,5\n", want: "a:float|B:string / 1.0|x / 2.5|y"},
		{name: "a new column", content: "a\n1\n" + next + `{"a":2,"b":true}`, want: "a:int|b:bool / 1|∅ / 2|true", note: `no column "b", read as NULL`},
		{name: "an empty file", content: next + "a\n1\n", want: "a:int / 1", note: "no rows"},
		{name: "types differ", content: "a\n1\n" + next + "a\n2024-01-31\n", want: "a:string / 1 / 2024-01-31", note: "its files differ"},
		{name: "one file shows the order", content: "a\n01/02/2024\n" + next + "a\n13/02/2024\n", want: "a:date / 2024-02-01 / 2024-02-13"},
		{name: "another table", content: "a\n1\n" + next + "b\n2\n", fails: "no column in common"},
		{name: "a bad row", content: "a,b\n1,2\n" + next + "a,b\n1\n", fails: "line 2"},
		{name: "appending", content: "ZIP,x,n,new\n10001,1,NA,1\n", want: "zip:string|x:float|n:int|new:int / 10001|1.0|∅|1",
			options: Options{Prior: []column.Field{{Name: "zip", Type: column.String}, {Name: "x", Type: column.Float}, {Name: "n", Type: column.Int}}}},
		{name: "appending a wider type", content: "n\n0.5\n", want: "n:float / 0.5", options: Options{Prior: []column.Field{{Name: "n", Type: column.Int}}}},
	} {
		t.Run(e.name, func(t *testing.T) {
			var paths []string
			for content := range strings.SplitSeq(e.content, next) {
				paths = append(paths, write(t, t.TempDir(), "t.csv", content))
			}
			e.checkFiles(t, paths...)
		})
	}
}

func TestStandardInput(t *testing.T) {
	temp := t.TempDir()
	for content, want := range map[string]string{gzipped(t, cleanCSV): "Zürich|2024-01-31|1|1234.5", `{"a":1}`: "1", mixedParquet(t, 1): mixedRowText(0)} {
		in, err := open(t, Options{Stdin: strings.NewReader(content), TempDir: temp}, "-")
		must(t, err)
		got, err := drain(t, in)
		must(t, errors.Join(err, in.Close()))
		if left, _ := os.ReadDir(temp); got.row(0) != want || len(left) > 0 {
			t.Errorf("got %s, want %s; left behind: %v", got, want, left)
		}
	}
	_, err := read(t, Options{Stdin: strings.NewReader("a,b\n1\n")}, "-")
	wantError(t, err, "standard input: line 2")
}

func TestCancellingEndsAWaitForInput(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	stdin, w := io.Pipe()
	defer w.Close()
	go func() {
		fmt.Fprintln(w, "a,b")
		cancel()
	}()
	files, err := expand(ctx, []string{"-"})
	must(t, err)
	if _, err := Open(ctx, files, Options{Stdin: stdin}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestWorkersStopAtTheFirstError(t *testing.T) {
	in, err := open(t, Options{Workers: 4}, write(t, t.TempDir(), "t.csv", "a\n"+strings.Repeat("1\n", 1000)))
	must(t, err)
	in.chunkBytes = 16
	calls, full := 0, errors.New("the disk is full")
	if err := in.Read(t.Context(), func([]*column.Vector) error { calls++; return full }); !errors.Is(err, full) || calls != 1 {
		t.Errorf("got %v after %d calls", err, calls)
	}
}

func TestChangedFile(t *testing.T) {
	folder := t.TempDir()
	files, err := expand(t.Context(), []string{write(t, folder, "a.csv", "a\n1\n"), write(t, folder, "b.csv", "a\n1\n"), write(t, folder, "c.csv", "a\n2\n")})
	must(t, err)
	var digests [3]string
	for i, file := range files {
		digests[i], err = file.Digest(t.Context())
		must(t, err)
	}
	if digests[0] != digests[1] || digests[0] == digests[2] {
		t.Errorf("got the digests %v", digests)
	}
	in, err := open(t, Options{}, folder)
	must(t, err)
	write(t, folder, "b.csv", "a\n1\n2\n")
	_, err = drain(t, in)
	wantError(t, err, "b.csv: the file changed")
}
