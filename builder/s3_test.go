package builder

import (
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"testing"

	"github.com/glimpse/glimpse/blobs"
	"github.com/glimpse/glimpse/blobs/column"
	"github.com/glimpse/glimpse/catalog"
)

func s3Store(t *testing.T) blobs.Store {
	if os.Getenv("GLIMPSE_TEST_S3") == "" {
		t.Skip("no S3 server: source .ci/s3.sh, which sets GLIMPSE_TEST_S3")
	}
	t.Setenv("AWS_ENDPOINT_URL_S3", os.Getenv("GLIMPSE_TEST_S3"))
	return must(blobs.Open(t.Context(), "s3://glimpse-test/"+rand.Text()))(t)
}

func upload(t *testing.T, store blobs.Store, name string, rows []row) {
	t.Helper()
	err := store.Put(t.Context(), name, func(w io.Writer) error {
		_, err := io.WriteString(w, asCSV(rows))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestS3GivesTheSamplesOfAFolder(t *testing.T) {
	store, sources, local := s3Store(t), s3Store(t), newStore()
	first, second := events(0, 3000), events(3000, 2000)
	o := Options{Sources: []string{sources.String() + "/*.csv"}, ColumnSets: allSets, Seed: seed, Budget: "100KB", Append: true}
	upload(t, sources, "1.csv", first)
	build(t, store, o)
	upload(t, sources, "2.csv", second)
	if s := build(t, store, o); s.Rows != 2000 || !build(t, store, o).Unchanged {
		t.Errorf("appending added %d rows, or added them twice", s.Rows)
	}
	compact(t, store)
	must(catalog.Collect(t.Context(), store, catalog.CollectOptions{}))(t)
	table := check(t, store, first, second)
	if left := must(store.List(t.Context(), ""))(t); len(left) != len(table.Segments[0].Files())+1 {
		t.Errorf("gc left %v", left)
	}

	o.Sources = slices.Concat(sourceOf(t, first), sourceOf(t, second))
	if build(t, local, o); !slices.Equal(contents(t, store), contents(t, local)) {
		t.Error("S3 has other samples than local files give")
	}
}

func TestS3SourceIsRereadUnlessItChanged(t *testing.T) {
	sources, rows := s3Store(t), 0
	upload(t, sources, "1.csv", events(0, 100))
	o := Options{Sources: []string{sources.String() + "/1.csv"}, SamplesOnly: true, Append: true}
	store := newStore()
	table := build(t, store, o).Table
	scan := func() error {
		return Scan(t.Context(), table, table.Segments[0], func(columns []*column.Vector) error {
			rows += columns[0].Len()
			return nil
		})
	}
	if err := scan(); err != nil || rows != 100 {
		t.Fatalf("read %d rows again: %v", rows, err)
	}
	if err := sources.Delete(t.Context(), "1.csv"); err != nil {
		t.Fatal(err)
	}
	upload(t, sources, "1.csv", events(0, 101))
	wantError(t, scan(), "1.csv", "has changed")
	refuse(t, store, o, "1.csv", "has changed")
}

func TestS3ConcurrentAppends(t *testing.T) { appendAtOnce(t, s3Store(t), 3) }

func TestS3WithoutConditionsIsRefused(t *testing.T) {
	direct := s3Store(t)
	target := must(url.Parse(os.Getenv("GLIMPSE_TEST_S3")))(t)
	server := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host // it is signed
	}}
	// This server calls every write a success, as one that overwrites would.
	server.ModifyResponse = func(r *http.Response) error {
		if r.StatusCode == http.StatusPreconditionFailed {
			r.StatusCode = http.StatusOK
		}
		return nil
	}
	proxy := httptest.NewServer(server)
	defer proxy.Close()
	t.Setenv("AWS_ENDPOINT_URL_S3", proxy.URL)
	store := must(blobs.Open(t.Context(), direct.String()))(t)
	_, err := Build(t.Context(), store, Options{Table: "t", Sources: sourceOf(t, events(0, 10))})
	wantError(t, err, "does not honour If-None-Match")
	if left := must(direct.List(t.Context(), ""))(t); len(left) > 0 {
		t.Errorf("the refused build left %v", left)
	}
}
