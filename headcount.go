// Package headcount runs the whole worker inside another Go program, just as `headcount run` does.
//
// The packages ingest, aggregators and sinks are its parts. They are of use on their own, but only this loop
// puts them together so that no record is counted twice.
package headcount

import (
	"cmp"
	"context"
	"log/slog"
	"net"
	"net/http"

	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/upkeep"
	"github.com/headcount/headcount/internal/web"
	"github.com/headcount/headcount/internal/worker"
	"github.com/headcount/headcount/sinks"
)

// Options are what a program decides, beside the settings. The zero value runs a worker with no HTTP.
type Options struct {
	// Log is slog.Default() if it is nil.
	Log *slog.Logger
	// Listener, if set, serves the probes, /metrics, the API and the dashboard. Run closes it. The setting http.addr is not read.
	Listener net.Listener
	// Drain makes Run return once all that the topics held at its start is stored.
	Drain bool

	_ struct{} // so that callers name the fields, and more can be added
}

// Run counts events until ctx ends. It then stores what it has counted, which may take up to 20 seconds, and returns nil.
// Get cfg from config.Load, and do not change it while Run uses it.
//
// Run tries the servers for startup.timeout at its start, and waits for one that goes away later. An error names its cause and its remedy.
// After any error, nothing is lost and Run may be called again. A drain that ctx cuts short returns an error that wraps context.Canceled.
//
// Run changes nothing in the process as a whole: it handles no signal, and leaves Go's memory limit to the caller.
func Run(ctx context.Context, cfg *config.Config, options Options) error {
	log := cmp.Or(options.Log, slog.Default())
	if options.Listener != nil {
		defer options.Listener.Close()
	}
	servers, err := worker.Connect(cfg)
	if err != nil {
		return err
	}
	defer servers.Close()
	w := worker.New(cfg, log, servers, worker.Options{Drain: options.Drain})
	// The probes keep answering through the last flush.
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	defer stopServing()
	group, ctx := errgroup.WithContext(ctx)
	if options.Listener != nil {
		figures, err := web.OpenFigures(cfg, log, options.Listener.Addr())
		if err != nil {
			return err
		}
		defer figures.DB.Close()
		figures.Kafka, figures.HasWorker = servers.Kafka, true
		routes := routesOf(w, figures)
		group.Go(func() error { return web.Serve(serving, options.Listener, routes) })
	}
	if cfg.Rollup.Schedule != "" && !options.Drain {
		group.Go(func() error { return rollUpOnSchedule(ctx, cfg, log, w.RollsUp) })
	}
	group.Go(func() error {
		defer stopServing()
		return w.Run(ctx)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	total := w.Monitor.Total()
	log.Info("stopped", "counted", total.Counted, "ignored", total.Ignored, "rejected", total.Rejected)
	return nil
}

func routesOf(w *worker.Worker, figures *web.Figures) *http.ServeMux {
	w.Monitor.Metrics.MustRegister(query.NewGauges(figures.DB, figures.Log))
	routes := figures.Probes(w.Monitor.Metrics, w.Monitor.Ready)
	if figures.Config.HTTP.Dashboard {
		figures.AddTo(routes, w.Monitor.Metrics)
	}
	return routes
}

// rollUpOnSchedule has connections of its own, so that no flush waits for one.
func rollUpOnSchedule(ctx context.Context, cfg *config.Config, log *slog.Logger, chosen func() bool) error {
	db, err := sinks.Connect(cfg.ClickHouse)
	if err != nil {
		return err
	}
	defer db.Close()
	return upkeep.RollupJob{Config: cfg, DB: db, Log: log}.FollowSchedule(ctx, chosen)
}
