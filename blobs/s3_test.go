package blobs

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"
	"golang.org/x/sync/errgroup"

	"github.com/glimpse/glimpse/blobs/internal/pagecache"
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
	loggedOut(t, server.URL)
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
			for name, data := range map[string][]byte{"small": noise(9), "large": noise(partBytes + 9)} {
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
		if r.Method == http.MethodGet || r.Method == http.MethodHead {
			gets.Add(1)
		}
		server.ServeHTTP(w, r)
	})
	must(t, put(t.Context(), store, "x", noise(4_000_000)))
	gets.Store(0)
	object, err := store.Open(t.Context(), "x")
	must(t, err)
	for at := int64(0); at < object.Size(); at += 10_000 {
		must(t, object.ReadAt(t.Context(), make([]byte, 10_000), at))
	}
	if gets.Load() > 6 {
		t.Errorf("opening and 400 reads took %d requests", gets.Load())
	}
}

func TestOpeningAndReadingTheEndIsOneRequest(t *testing.T) {
	var requests atomic.Int64
	store := s3Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		requests.Add(1)
		server.ServeHTTP(w, r)
	})
	for _, size := range []int{0, 1, pagecache.PageBytes, pagecache.PageBytes + 1, 1_000_000} {
		name, data := fmt.Sprint(size), noise(size)
		must(t, put(t.Context(), store, name, data))
		requests.Store(0)
		object, err := store.Open(t.Context(), name)
		must(t, err)
		end := make([]byte, min(size, pagecache.PageBytes))
		must(t, object.ReadAt(t.Context(), end, int64(size-len(end))))
		if requests.Load() != 1 || !bytes.HasSuffix(data, end) {
			t.Errorf("the end of %d bytes is wrong, or took %d requests", size, requests.Load())
		}
		wantContent(t, store, name, data)
	}
}

// As at AWS, an upload that has met a conflict can never be completed.
func TestConflictRestartsAnUploadOfEqualParts(t *testing.T) {
	var mutex sync.Mutex
	var doomed string
	parts := map[string][]int64{}
	store := s3Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		id := r.URL.Query().Get("uploadId")
		mutex.Lock()
		if id != "" && r.Method == http.MethodPut {
			parts[id], doomed = append(parts[id], r.ContentLength), cmp.Or(doomed, id)
		}
		conflict := id != "" && id == doomed && r.Method == http.MethodPost
		mutex.Unlock()
		if conflict {
			refuse(w, http.StatusConflict, "ConditionalRequestConflict")
		} else {
			server.ServeHTTP(w, r)
		}
	})
	data, writes := noise(2*partBytes+5), 0
	must(t, store.Put(t.Context(), "x", func(w io.Writer) error {
		writes++
		_, err := w.Write(data)
		return err
	}))
	wantContent(t, store, "x", data)
	for _, sizes := range parts {
		if slices.Sort(sizes); !slices.Equal(sizes, []int64{5, partBytes, partBytes}) {
			t.Errorf("the parts have %v bytes", sizes)
		}
	}
	if len(parts) != 2 || writes != 1 {
		t.Errorf("%d uploads of %d writes", len(parts), writes)
	}
}

func TestConflictRepeatsASmallPut(t *testing.T) {
	var conflicts atomic.Int64
	store := s3Behind(t, func(w http.ResponseWriter, r *http.Request, server http.Handler) {
		if r.Method == http.MethodPut && strings.HasSuffix(r.URL.Path, "/x") && conflicts.Add(1) == 1 {
			refuse(w, http.StatusConflict, "ConditionalRequestConflict")
			return
		}
		server.ServeHTTP(w, r)
	})
	must(t, put(t.Context(), store, "x", []byte("text")))
	wantContent(t, store, "x", []byte("text"))
}

func TestLatePartsKeepTheirSizeUpToALimit(t *testing.T) {
	var size atomic.Int64
	store := s3Mock(t, func(_ http.ResponseWriter, r *http.Request) {
		n, _ := io.Copy(io.Discard, r.Body)
		size.Store(n)
	})
	u := &upload{store: store.(*s3Store), name: "x", id: "begun", parts: make([]*minio.CompletePart, maxParts-1), sending: new(errgroup.Group), ctx: t.Context()}
	_, err := u.Write(make([]byte, 2*partBytes))
	wantMessage(t, err, "up to 156 GiB")
	if must(t, u.sending.Wait()); size.Load() != partBytes {
		t.Errorf("the last part has %d bytes", size.Load())
	}
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Error><Code>%s</Code></Error>", code)
}

func TestBucketInAnotherRegionIsFollowed(t *testing.T) {
	for name, use := range map[string]func(Store) error{
		"stat":   func(s Store) error { _, err := s.Stat(t.Context(), "x"); return err },
		"open":   func(s Store) error { _, err := s.Open(t.Context(), "x"); return err },
		"list":   func(s Store) error { _, err := s.List(t.Context(), ""); return err },
		"delete": func(s Store) error { return s.Delete(t.Context(), "x") },
		"put":    func(s Store) error { return s.(*s3Store).put(t.Context(), "x", func(io.Writer) error { return nil }) },
	} {
		for status, code := range map[int]string{http.StatusMovedPermanently: "PermanentRedirect", http.StatusBadRequest: "AuthorizationHeaderMalformed"} {
			var refused atomic.Int64
			store := s3Mock(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("x-amz-bucket-region", "eu-north-1")
				if strings.Contains(r.Header.Get("Authorization"), "/eu-north-1/s3/") {
					serveAnything(w, r)
					return
				}
				refused.Add(1)
				refuse(w, status, code)
			})
			if err := errors.Join(use(store), use(store)); err != nil || refused.Load() != 1 {
				t.Errorf("%s after %s: %v, with %d requests to the wrong region", name, code, err, refused.Load())
			}
		}
	}
}

// serveAnything answers as a bucket that lists nothing, yet has every object.
func serveAnything(w http.ResponseWriter, r *http.Request) {
	switch {
	case r.Method == http.MethodDelete:
		w.WriteHeader(http.StatusNoContent)
	case r.Method == http.MethodPut:
	case r.URL.Query().Has("location"):
		io.WriteString(w, "<LocationConstraint/>")
	case r.URL.Query().Has("list-type"):
		io.WriteString(w, "<ListBucketResult/>")
	default:
		http.ServeContent(w, r, "x", time.Now(), strings.NewReader("x"))
	}
}

func TestReplacedObjectIsNotMixedWithTheOld(t *testing.T) {
	store := s3At(t, s3Endpoint(t))
	must(t, put(t.Context(), store, "x", noise(1<<20)))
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
