package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/spf13/cobra"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/web"
)

func serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Serve the API and the dashboard, and count nothing",
		Long: "Serve the API and the dashboard at http.addr. A read-only ClickHouse user is enough.\n" +
			"Kafka is asked only for the lag, and only if kafka.brokers is set.",
		Example: "  headcount serve --clickhouse.dsn clickhouse://reader@clickhouse:9000/headcount\n" +
			"  headcount serve --http.addr 0.0.0.0:8080 --http.token_file /run/secrets/token",
		Args: cobra.NoArgs,
		RunE: action(serve),
	}
}

// readyTimeout is within a probe's usual patience.
const readyTimeout = 3 * time.Second

func serve(ctx context.Context, e *env) error {
	if e.cfg.HTTP.Addr == "" {
		return errors.New("http.addr is off, so there is nowhere to serve")
	}
	limitMemory(e)
	listener, err := listen(e)
	if err != nil {
		return err
	}
	figures, err := web.OpenFigures(e.cfg, e.log, listener.Addr())
	if err != nil {
		return err
	}
	defer figures.DB.Close()
	if e.cfg.Given("kafka.brokers") {
		if figures.Kafka, err = ingest.NewClient(e.cfg.Kafka); err != nil {
			return err
		}
		defer figures.Kafka.Close()
	}
	ready := func() error {
		ctx, cancel := context.WithTimeout(ctx, readyTimeout)
		defer cancel()
		return figures.DB.Ready(ctx)
	}
	err = ready()
	if retry.Refused(err) {
		return err
	}
	if err != nil {
		e.log.Warn("no question can be answered yet", "error", err)
	}
	metrics := prometheus.NewRegistry()
	metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	routes := figures.Probes(metrics, ready)
	figures.AddTo(routes, metrics)
	e.log.Info("serving", "url", fmt.Sprintf("http://%s/", listener.Addr()))
	return web.Serve(ctx, listener, routes)
}

// listen returns nil when HTTP is off.
func listen(e *env) (net.Listener, error) {
	if e.cfg.HTTP.Addr == "" {
		return nil, nil
	}
	listener, err := net.Listen("tcp", e.cfg.HTTP.Addr)
	if err != nil {
		return nil, fmt.Errorf("%w; set http.addr to another address, or to off", err)
	}
	return listener, nil
}
