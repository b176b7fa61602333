package blobs

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
)

func init() { minio.DefaultRetryUnit = time.Millisecond }

func s3Endpoint(t *testing.T) string {
	endpoint := os.Getenv("GLIMPSE_TEST_S3")
	if endpoint == "" {
		t.Skip("no S3 server: source .ci/s3.sh, which sets GLIMPSE_TEST_S3")
	}
	return endpoint
}

func s3At(t *testing.T, endpoint string) Store {
	t.Setenv("AWS_ENDPOINT_URL_S3", endpoint)
	store, err := Open(t.Context(), "s3://glimpse-test/"+rand.Text())
	must(t, err)
	return store
}

// s3Behind returns a store whose requests go to handle, which may pass them on
// to the real server.
func s3Behind(t *testing.T, handle func(w http.ResponseWriter, r *http.Request, server http.Handler)) Store {
	target, err := url.Parse(s3Endpoint(t))
	must(t, err)
	server := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.Out.Host = r.In.Host // it is signed
	}}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handle(w, r, server) }))
	t.Cleanup(proxy.Close)
	return s3At(t, proxy.URL)
}

// s3Mock returns a store on a server that is only handle.
func s3Mock(t *testing.T, handle http.HandlerFunc) Store {
	server := httptest.NewServer(handle)
	t.Cleanup(server.Close)
	t.Setenv("AWS_ACCESS_KEY_ID", "mock")
	t.Setenv("AWS_SECRET_ACCESS_KEY", "mock")
	t.Setenv("AWS_REGION", "us-east-1")
	return s3At(t, server.URL)
}

func TestServerWithoutConditionsIsRefused(t *testing.T) {
	for _, status := range []int{http.StatusOK, http.StatusNotImplemented} {
		store := s3Mock(t, func(w http.ResponseWriter, r *http.Request) {
			switch {
			case !strings.HasSuffix(r.URL.Path, TempSuffix):
				t.Errorf("%s %s reached the server", r.Method, r.URL.Path)
			case r.Method == http.MethodPut:
				w.WriteHeader(status)
			default:
				w.WriteHeader(http.StatusNotFound)
			}
		})
		for range 2 {
			wantMessage(t, put(t.Context(), store, "x", nil), "does not honour If-None-Match")
		}
	}
}

func TestServerWithoutRangesIsRefused(t *testing.T) {
	store := s3Mock(t, func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		http.ServeContent(w, r, "x", time.Now(), strings.NewReader(strings.Repeat("x", 1<<20)))
	})
	object, err := store.Open(t.Context(), "x")
	must(t, err)
	wantMessage(t, object.ReadAt(t.Context(), make([]byte, 1), 1<<19), "ranged reads")
}

func TestEveryRequestMayFailOnce(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter, *http.Request, http.Handler){
		"refused": func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			io.Copy(io.Discard, r.Body)
			w.WriteHeader(http.StatusServiceUnavailable)
		},
		"answer lost": func(w http.ResponseWriter, r *http.Request, server http.Handler) {
			server.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusBadGateway)
		},
	} {
		t.Run(name, func(t *testing.T) {
			var failed sync.Map
			store := s3Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
				request := r.Method + r.URL.String()
				if _, before := failed.LoadAndDelete(request); before {
					server.ServeHTTP(w, r)
					return
				}
				failed.Store(request, true)
				fail(w, r, server)
			})
			for name, data := range map[string][]byte{"small": noise(9), "large": noise(firstPartBytes + 9)} {
				must(t, put(t.Context(), store, name, data))
				wantError(t, put(t.Context(), store, name, nil), fs.ErrExist)
				wantContent(t, store, name, data)
			}
			must(t, store.Delete(t.Context(), "large"))
			wantNames(t, store, "", "small")
		})
	}
}

func TestBrokenBodyIsResumed(t *testing.T) {
	store := s3Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		whole := httptest.NewRecorder()
		server.ServeHTTP(whole, r)
		for key, values := range whole.Header() {
			w.Header()[key] = values
		}
		w.WriteHeader(whole.Code)
		w.Write(whole.Body.Next(10_000))
	})
	must(t, put(t.Context(), store, "short", noise(35_000)))
	wantContent(t, store, "short", noise(35_000))

	must(t, put(t.Context(), store, "long", noise(200_000)))
	object, err := store.Open(t.Context(), "long")
	must(t, err)
	err = object.ReadAt(t.Context(), make([]byte, 1), 0)
	if wantMessage(t, err, "broke off"); errors.Is(err, io.ErrUnexpectedEOF) {
		t.Error("a bad connection passes for a truncated object")
	}
}

func TestUnansweredPutIsUnconfirmed(t *testing.T) {
	store := s3Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/x") && r.Method == http.MethodPut {
			w.WriteHeader(http.StatusGatewayTimeout)
			return
		}
		server.ServeHTTP(w, r)
	})
	wantError(t, put(t.Context(), store, "x", nil), ErrUnconfirmed)
}

func TestBlockSizedReadsShareRequests(t *testing.T) {
	var gets atomic.Int64
	store := s3Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodGet {
			gets.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	must(t, put(t.Context(), store, "x", noise(4_000_000)))
	object, err := store.Open(t.Context(), "x")
	must(t, err)
	for at := int64(0); at < object.Size(); at += 10_000 {
		must(t, object.ReadAt(t.Context(), make([]byte, 10_000), at))
	}
	if gets.Load() > 5 {
		t.Errorf("400 reads took %d requests", gets.Load())
	}
}

func TestReplacedObjectIsNotMixedWithTheOld(t *testing.T) {
	store := s3At(t, s3Endpoint(t))
	must(t, put(t.Context(), store, "x", []byte("old")))
	object, err := store.Open(t.Context(), "x")
	must(t, err)
	must(t, store.Delete(t.Context(), "x"))
	must(t, put(t.Context(), store, "x", []byte("new")))
	wantMessage(t, object.ReadAt(t.Context(), make([]byte, 3), 0), "changed")
}

func TestWrongBucketAndKeyAreExplained(t *testing.T) {
	t.Setenv("AWS_ENDPOINT_URL_S3", s3Endpoint(t))
	store, err := Open(t.Context(), "s3://glimpse-absent")
	must(t, err)
	_, err = store.List(t.Context(), "")
	wantMessage(t, err, `no bucket "glimpse-absent"`)

	t.Setenv("AWS_SECRET_ACCESS_KEY", "mistyped")
	err = put(t.Context(), s3At(t, s3Endpoint(t)), "x", nil)
	wantError(t, err, fs.ErrPermission)
	wantMessage(t, err, "AWS_SECRET_ACCESS_KEY")
}
