package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"errors"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/query"
)

// exposed reports whether anyone on the network could ask, though nobody has said that they may.
// The API is then refused, and the dashboard shows nothing that could name a user.
func (f *Figures) exposed() bool {
	return !f.Loopback && f.Config.HTTPToken == "" && !f.Config.HTTPPublic
}

var (
	errExposed = errors.New("this may name users, and http.addr is not loopback; set http.token, or http.public to serve it to anyone")
	errForeign = errors.New("to be served under this name, add it to http.hosts")
	errToken   = errors.New("give http.token in the header Authorization: Bearer, or in a browser as the password of any user")
)

func (f *Figures) guardAPI(next http.HandlerFunc) http.HandlerFunc {
	return f.guard("Bearer", func(w http.ResponseWriter, r *http.Request) {
		if f.exposed() {
			writeError(w, errExposed)
			return
		}
		next(w, r)
	})
}

// guardPage has a browser ask for the token itself, and then send it with each request.
func (f *Figures) guardPage(next http.HandlerFunc) http.HandlerFunc {
	return f.guard(`Basic realm="headcount: the password is http.token", charset="UTF-8"`, next)
}

func (f *Figures) guard(challenge string, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		switch {
		case f.foreign(r):
			writeError(w, errForeign)
		case !f.hasToken(r):
			w.Header().Set("WWW-Authenticate", challenge)
			writeError(w, errToken)
		default:
			next(w, r)
		}
	}
}

// foreign reports a request under a name that any web site could have pointed at a private address. Under http.public
// the address is taken for a private one, as a container's is when its port is published on loopback.
func (f *Figures) foreign(r *http.Request) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	private := f.Config.HTTPPublic || local != nil && local.IP.IsLoopback()
	name := (&url.URL{Host: r.Host}).Hostname()
	isName := func(host string) bool { return strings.EqualFold(host, name) }
	return private && net.ParseIP(name) == nil && !isName("localhost") && !slices.ContainsFunc(f.Config.HTTP.Hosts, isName)
}

func (f *Figures) hasToken(r *http.Request) bool {
	if f.Config.HTTPToken == "" {
		return true
	}
	_, shown, _ := r.BasicAuth()
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		shown = strings.TrimSpace(token)
	}
	// Hashes have one length, so the time tells nothing of the token's.
	got, want := sha256.Sum256([]byte(shown)), sha256.Sum256([]byte(f.Config.HTTPToken))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

// A key or a dimension's value may be a user's id. The released panels already list the first keys of two metrics.
var (
	ofTotals = []string{"outline", "busiest-sites", "stored-days", "gaps", "reasons", "size",
		"breakdown", "quantiles", "active", "error", "error-of-totals"}
	withOpenKeys = []string{"views", "likes"}
)

// openKeys is those ten, and the one that tells the page whether there are more.
const openKeys = 11

// namesNobody reports whether an answer can have only totals over time, or else keys that the released panels show.
func namesNobody(q *query.Question, given query.Values) bool {
	groups, _ := given["by"].(query.List)
	ofParts := slices.ContainsFunc(groups, func(name string) bool { return !slices.Contains(query.TimeWords, name) })
	if ofParts || given["filter"] != nil || given["alarms"] != nil {
		return false
	}
	if q.Name != "scores" {
		return slices.Contains(ofTotals, q.Name)
	}
	metric, _ := given["metric"].(string)
	limit, _ := given["limit"].(query.Limit)
	return slices.Contains(withOpenKeys, metric) && given["max"] == nil && limit > 0 && limit <= openKeys
}
