// Package web serves the HTTP routes: the probes, the API and the dashboard.
//
// The dashboard has no state but its address, which is all that a control changes. The script scope.js reads it, and each view_ script
// returns cards for it. A card asks its questions and returns elements. When the site, the days or the filters change, every figure
// is blanked before anything is asked, and late answers are dropped. The scripts are plain modules with types in JSDoc, so there is
// nothing to build.
package web

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/headcount/headcount/internal/warn"
)

// Probes returns the routes that anyone may ask. Ready says why the process cannot do its job, or nil.
func (f *Figures) Probes(metrics prometheus.Gatherer, ready func() error) *http.ServeMux {
	mux, log := http.NewServeMux(), warn.New(f.Log)
	mux.Handle("GET /metrics", promhttp.HandlerFor(metrics, promhttp.HandlerOpts{}))
	// A restart cures no outage of Kafka or ClickHouse, so only readiness reflects one.
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { _, _ = fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) {
		switch err := ready(); {
		case err == nil:
			_, _ = fmt.Fprintln(w, "ok")
		case f.refusal(r) == nil:
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
		default: // a server's error may quote a record, or name a login
			log.Sometimes("not ready", "not ready", "cause", err)
			http.Error(w, "not ready; the log says why", http.StatusServiceUnavailable)
		}
	})
	return mux
}

// lastWords is how long the requests under way may take once the server is to stop.
const lastWords = 2 * time.Second

// Serve answers on the listener until ctx ends.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	server := &http.Server{Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastWords)
	defer cancel()
	_ = server.Shutdown(ctx) // those that take longer are cut off
	return nil
}
