package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/stack"
	"github.com/headcount/headcount/internal/worker"
)

const localPartitions = 4

type devOptions struct {
	dir                             string
	kafkaPort, nativePort, httpPort int
}

func devCommand() *cobra.Command {
	var o devOptions
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Keep a local Kafka, ClickHouse and worker running",
		Long: "Run Kafka, ClickHouse and a worker on loopback, on the ports that the other commands use by default.\n" +
			"When kafka.brokers or clickhouse.dsn is set, that server is used instead of a local one.",
		Example: "  headcount dev\n  headcount dev --dir /tmp/trial --kafka-port 19092",
		Args:    cobra.NoArgs,
		RunE:    action(o.run),
	}
	cmd.Flags().StringVar(&o.dir, "dir", ".headcount", "directory that keeps the data")
	cmd.Flags().IntVar(&o.kafkaPort, "kafka-port", 9092, "port of the local Kafka; 0 is any")
	cmd.Flags().IntVar(&o.nativePort, "clickhouse-port", 9000, "native port of the local ClickHouse; 0 is any")
	cmd.Flags().IntVar(&o.httpPort, "clickhouse-http-port", 8123, "HTTP port of the local ClickHouse; 0 is any")
	return cmd
}

func (o *devOptions) run(ctx context.Context, e *env) error {
	listener, err := listen(e)
	if err != nil {
		return err
	}
	if !e.cfg.Given("kafka.brokers") {
		kafka, err := stack.StartKafka(stack.KafkaOptions{
			Dir: filepath.Join(o.dir, "kafka"), Port: o.kafkaPort, Topics: e.cfg.Kafka.Topics, Partitions: localPartitions})
		if err != nil {
			return fmt.Errorf("%w (see --kafka-port and --dir, or name a running Kafka in kafka.brokers)", err)
		}
		defer kafka.Close()
		e.cfg.Kafka.Brokers = kafka.Brokers
		if !e.cfg.Given("kafka.session_timeout") {
			e.cfg.Kafka.SessionTimeout = 3 * time.Second // the group remembers a killed worker this long
		}
	}
	e.printf("Kafka       %s (topics: %s)\n", strings.Join(e.cfg.Kafka.Brokers, ","), strings.Join(e.cfg.Kafka.Topics, ","))
	if !e.cfg.Given("clickhouse.dsn") {
		server, err := stack.StartClickHouse(ctx, stack.ClickHouseOptions{
			Dir: filepath.Join(o.dir, "clickhouse"), NativePort: o.nativePort, HTTPPort: o.httpPort, Log: e.log})
		if err != nil {
			return err
		}
		defer server.Close()
		e.cfg.ClickHouse.DSN = config.Secret(server.DSN("headcount"))
		e.printf("ClickHouse  %s and http://%s\n", server.DSN("headcount"), server.HTTP)
	}
	if listener != nil {
		e.printf("Worker      http://%s/metrics\n", listener.Addr())
	}
	e.printf("Send events with `headcount send FILE`. Ctrl-C stops; the data stays in %s.\n", o.dir)
	return runWorker(ctx, e, listener, worker.Options{})
}
