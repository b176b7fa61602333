package main

import (
	"context"
	"encoding/xml"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/glimpse/glimpse/blobs"
)

// firstRequests counts the requests of a new process that runs one query on a store,
// which is served on loopback by as much of S3 as a query uses.
func (b *bench) firstRequests(ctx context.Context, folder, sql string) (int64, error) {
	store, err := blobs.Open(ctx, folder)
	if err != nil {
		return 0, err
	}
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if r.URL.Query().Has("list-type") {
			listObjects(w, r, store)
			return
		}
		w.Header().Set("ETag", `"unchanging"`)
		http.ServeFile(w, r, filepath.Join(folder, strings.TrimPrefix(r.URL.Path, "/bucket/")))
	}))
	defer server.Close()
	command := exec.CommandContext(ctx, b.binary, "query", "--store", "s3://bucket", "--log-workload=false", sql)
	command.Env = append(os.Environ(), "AWS_ENDPOINT_URL_S3="+server.URL, "AWS_ACCESS_KEY_ID=bench", "AWS_SECRET_ACCESS_KEY=bench", "AWS_SESSION_TOKEN=", "AWS_REGION=us-east-1")
	if output, err := command.CombinedOutput(); err != nil {
		return 0, fmt.Errorf("%s: %w\n%s", sql, err, output)
	}
	return requests.Load(), nil
}

// listObjects answers in one page, as S3 does for up to 1,000 objects.
func listObjects(w http.ResponseWriter, r *http.Request, store blobs.Store) {
	type object struct {
		Key          string
		Size         int64
		LastModified time.Time
	}
	var page struct {
		XMLName  xml.Name `xml:"ListBucketResult"`
		Contents []object
	}
	infos, err := store.List(r.Context(), r.URL.Query().Get("prefix"))
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	for _, info := range infos {
		page.Contents = append(page.Contents, object{info.Name, info.Size, info.Modified.UTC()})
	}
	_ = xml.NewEncoder(w).Encode(page) // the query reports a broken answer
}
