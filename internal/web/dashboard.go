package web

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/internal/query"
)

//go:embed page
var page embed.FS

const (
	// However many pages are open, they must leave ClickHouse room for the flushes.
	panelsAtOnce = 4
	panelTimeout = time.Minute
)

type panel func(context.Context, query.Scope) (table.Table, error)

// AddDashboard serves the page at /, and its figures. Hosts are names that it answers to on loopback,
// and lag gives the rows of `headcount status`.
func AddDashboard(mux *http.ServeMux, db *query.DB, hosts []string, lag func(context.Context) (table.Table, error)) {
	ask := func(question, metric string, args query.Args) panel {
		return func(ctx context.Context, s query.Scope) (table.Table, error) {
			s.Metric = metric
			return db.Ask(ctx, question, s, args)
		}
	}
	panels := map[string]panel{
		"days":       ask("stored days", "", nil),
		"sites":      ask("sites", "", nil),
		"uv":         ask("uv", "", nil),
		"error":      ask("errors", "visitors", nil),
		"accuracy":   ask("accuracy", "visitors", nil),
		"pages":      ask("top", "views", query.Args{"limit": 10}),
		"likes":      ask("top", "likes", query.Args{"limit": 10}),
		"attendance": ask("attendance", "attendance", query.Args{"key": ""}),
		"letters": func(ctx context.Context, _ query.Scope) (table.Table, error) {
			return db.DeadLetters(ctx, query.LetterFilter{Summary: true, Limit: 6})
		},
		"lag": func(ctx context.Context, _ query.Scope) (table.Table, error) { return lag(ctx) },
	}
	turns := semaphore.NewWeighted(panelsAtOnce)
	for name, read := range panels {
		mux.Handle("GET /panels/"+name, guard(hosts, servePanel(turns, read)))
	}
	files, _ := fs.Sub(page, "page")
	mux.Handle("GET /", guard(hosts, http.FileServerFS(files)))
}

// foreign reports a request to loopback under a name, which any web site could have pointed there.
func foreign(r *http.Request, hosts []string) bool {
	local, _ := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr)
	name := strings.ToLower((&url.URL{Host: r.Host}).Hostname())
	return local != nil && local.IP.IsLoopback() && name != "localhost" && net.ParseIP(name) == nil && !slices.Contains(hosts, name)
}

func guard(hosts []string, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if foreign(r, hosts) {
			http.Error(w, "to serve the dashboard under this name, add it to http.hosts", http.StatusForbidden)
			return
		}
		w.Header().Set("Content-Security-Policy", "default-src 'self'; base-uri 'none'; form-action 'self'")
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-cache")
		next.ServeHTTP(w, r)
	}
}

func servePanel(turns *semaphore.Weighted, read panel) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		scope, err := scopeOf(r)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		ctx, cancel := context.WithTimeout(r.Context(), panelTimeout)
		defer cancel()
		var t table.Table
		if err = turns.Acquire(ctx, 1); err == nil {
			defer turns.Release(1)
			t, err = read(ctx, scope)
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(t) // the reader has left
	}
}

func scopeOf(r *http.Request) (s query.Scope, err error) {
	s = query.Scope{Site: r.FormValue("site"), Span: calendar.Always, Quick: true}
	for name, day := range map[string]*calendar.Day{"from": &s.From, "to": &s.To} {
		if text := r.FormValue(name); text != "" && err == nil {
			*day, err = calendar.ParseDay(text)
		}
	}
	if err == nil && s.From > s.To {
		err = errors.New("the first day is after the last")
	}
	return s, err
}
