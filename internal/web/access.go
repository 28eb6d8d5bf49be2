package web

import (
	"crypto/sha256"
	"crypto/subtle"
	_ "embed"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
)

// exposed reports whether anyone on the network could ask, though nobody has said that they may.
func (f *Figures) exposed() bool {
	return !f.Loopback && f.Config.HTTP.Token == "" && !f.Config.HTTP.Public
}

var (
	errExposed = errors.New("http.addr is not loopback; set http.token, or http.public to serve the figures to anyone")
	errForeign = errors.New("to be served under this name, add it to http.hosts")
	errToken   = errors.New("give http.token in the header Authorization: Bearer, or in a browser as the password of any user")
)

//go:embed locked.html
var lockedPage []byte

// addRefusals stands in for every route of an exposed address, so that no new one can be left open.
func addRefusals(mux *http.ServeMux) {
	mux.HandleFunc("/", func(w http.ResponseWriter, _ *http.Request) { writeError(w, errExposed) })
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(statusOf(errExposed))
		_, _ = w.Write(lockedPage) // the reader has left
	})
}

// refusal says why a request may not see the figures, or nil.
func (f *Figures) refusal(r *http.Request) error {
	switch {
	case f.exposed():
		return errExposed
	case f.foreign(r):
		return errForeign
	case !f.hasToken(r):
		return errToken
	}
	return nil
}

func (f *Figures) guardAPI(next http.HandlerFunc) http.HandlerFunc { return f.guard("Bearer", next) }

// guardPage has a browser ask for the token itself, and then send it with each request.
func (f *Figures) guardPage(next http.HandlerFunc) http.HandlerFunc {
	return f.guard(`Basic realm="headcount: the password is http.token", charset="UTF-8"`, next)
}

func (f *Figures) guard(challenge string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		err := f.refusal(r)
		if err == nil {
			next(w, r)
			return
		}
		if errors.Is(err, errToken) {
			w.Header().Set("WWW-Authenticate", challenge)
		}
		writeError(w, err)
	}
}

// foreign reports a request under a name that any web site could have pointed at a private address. Under http.public
// the address is taken for a private one, as a container's is when its port is published on loopback.
func (f *Figures) foreign(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	private := f.Config.HTTP.Public || local != nil && local.IP.IsLoopback()
	name := (&url.URL{Host: r.Host}).Hostname()
	isName := func(host string) bool { return strings.EqualFold(host, name) }
	return private && net.ParseIP(name) == nil && !isName("localhost") && !slices.ContainsFunc(f.Config.HTTP.Hosts, isName)
}

func (f *Figures) hasToken(r *http.Request) bool {
	if f.Config.HTTP.Token == "" {
		return true
	}
	_, shown, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		shown = strings.TrimSpace(token)
	}
	// Hashes have one length, so the time tells nothing of the token's.
	got, want := sha256.Sum256([]byte(shown)), sha256.Sum256([]byte(f.Config.HTTP.Token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
