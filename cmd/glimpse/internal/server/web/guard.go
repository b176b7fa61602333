package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"time"

	"github.com/glimpse/glimpse/cmd/glimpse/internal/server/service"
)

// Even text from data that became markup could neither run nor call out under this policy.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'"

func (s *Server) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		control := http.NewResponseController(w)
		_ = control.SetWriteDeadline(time.Now().Add(s.service.StatementTime + s.service.IdleTime))
		if r.ContentLength != 0 {
			_ = control.SetReadDeadline(time.Now().Add(service.GreetingTime))
		}
		switch {
		case r.Context().Value(pastLimit{}) == true:
			header.Set("Connection", "close")
			refuse(w, http.StatusServiceUnavailable, fmt.Sprintf("too many connections: the limit is %d", s.service.Connections))
		case s.password == "" && !isLoopback(r.Host):
			// Another site's name could be made to resolve to this address.
			refuse(w, http.StatusForbidden, "without a password this server answers only to localhost and loopback addresses")
		case fromOtherOrigin(r):
			refuse(w, http.StatusForbidden, "requests from other origins are refused")
		case s.password != "" && r.URL.Path != "/healthz" && !s.hasPassword(r):
			header.Set("WWW-Authenticate", `Basic realm="glimpse", charset="UTF-8"`)
			refuse(w, http.StatusUnauthorized, "give the password, with any user name")
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func isLoopback(host string) bool {
	name := (&url.URL{Host: host}).Hostname()
	address, err := netip.ParseAddr(name)
	return strings.EqualFold(name, "localhost") || err == nil && address.IsLoopback()
}

// fromOtherOrigin allows another site only to link to the page.
func fromOtherOrigin(r *http.Request) bool {
	if origin := r.Header.Get("Origin"); origin != "" {
		if parsed, err := url.Parse(origin); err != nil || !strings.EqualFold(parsed.Host, r.Host) {
			return true
		}
	}
	site := r.Header.Get("Sec-Fetch-Site")
	followsLink := r.Method == http.MethodGet && r.URL.Path == "/" && r.Header.Get("Sec-Fetch-Mode") == "navigate"
	return (site == "cross-site" || site == "same-site") && !followsLink
}

func (s *Server) hasPassword(r *http.Request) bool {
	_, password, _ := r.BasicAuth()
	given, wanted := sha256.Sum256([]byte(password)), sha256.Sum256([]byte(s.password))
	return subtle.ConstantTimeCompare(given[:], wanted[:]) == 1
}
