package headcount_test

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"net"
	"os"
	"os/signal"
	"syscall"

	"github.com/headcount/headcount"
	"github.com/headcount/headcount/config"
)

// This program counts until it is told to stop, and serves the dashboard meanwhile.
// The servers are those of `headcount dev`, unless HEADCOUNT_KAFKA_BROKERS and HEADCOUNT_CLICKHOUSE_DSN name others.
func ExampleRun() {
	cfg, err := config.Load("", map[string]any{"rollup.schedule": "@every 10m"})
	if err != nil {
		log.Fatal(err)
	}
	for _, warning := range cfg.Warnings {
		slog.Warn(warning)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s/\n", listener.Addr())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := headcount.Run(ctx, cfg, headcount.Options{Listener: listener}); err != nil {
		slog.Error("the worker has stopped", "error", err)
	}
}
