package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/examples"
	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/cli/sample"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/stack"
)

const localPartitions = 4

type devOptions struct {
	dir                             string
	sample                          bool
	kafkaPort, nativePort, httpPort int
}

func devCommand() *cobra.Command {
	var o devOptions
	cmd := &cobra.Command{
		Use:   "dev",
		Short: "Keep a local Kafka, ClickHouse and worker running",
		Long: "Run Kafka, ClickHouse and a worker on loopback, on the ports that the other commands use by default.\n" +
			"When kafka.brokers or clickhouse.dsn is set, that server is used instead of a local one.",
		Example: "  headcount dev --sample\n  headcount dev --dir trial --kafka-port 19092",
		Args:    cobra.NoArgs,
		PreRunE: o.chooseSettings,
		RunE:    action(o.run),
	}
	cmd.Flags().StringVar(&o.dir, "dir", ".headcount", "directory that keeps the data")
	cmd.Flags().BoolVar(&o.sample, "sample", false,
		"fill the local Kafka with a month of made-up traffic, and keep sending more; without --config, count it for web analytics")
	cmd.Flags().IntVar(&o.kafkaPort, "kafka-port", 9092, "port of the local Kafka; 0 is any")
	cmd.Flags().IntVar(&o.nativePort, "clickhouse-port", 9000, "native port of the local ClickHouse; 0 is any")
	cmd.Flags().IntVar(&o.httpPort, "clickhouse-http-port", 8123, "HTTP port of the local ClickHouse; 0 is any")
	return cmd
}

// chooseSettings gives a sample its own, unless others are named. They are kept with the data, to be edited and for the next start.
func (o *devOptions) chooseSettings(cmd *cobra.Command, _ []string) error {
	file := filepath.Join(o.dir, "web-analytics.yaml")
	_, err := os.Stat(file)
	kept := err == nil
	if settingsFile(cmd) != "" || !kept && !o.sample {
		return nil
	}
	if !kept {
		if err := errors.Join(os.MkdirAll(o.dir, 0o750), os.WriteFile(file, examples.WebAnalytics, 0o600)); err != nil {
			return err
		}
	}
	_, _ = fmt.Fprintf(cmd.OutOrStdout(), "Settings    %s\n", file)
	return cmd.Flags().Set("config", file)
}

func (o *devOptions) run(ctx context.Context, e *env) error {
	if o.sample && (e.cfg.Given("kafka.brokers") || e.cfg.Given("clickhouse.dsn")) {
		return errors.New("--sample would put made-up events into your own servers; unset kafka.brokers and clickhouse.dsn")
	}
	if !e.cfg.Given("rollup.schedule") {
		e.cfg.Rollup.Schedule = "@every 20s"
	}
	listener, err := listen(e)
	if err != nil {
		return err
	}
	if !e.cfg.Given("kafka.brokers") {
		kafka, err := stack.StartKafka(stack.KafkaOptions{
			Dir: filepath.Join(o.dir, "kafka"), Port: o.kafkaPort, Topics: e.cfg.Kafka.Topics, Partitions: localPartitions, Dev: true})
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
		e.printf("Dashboard   http://%s/\n", listener.Addr())
	}
	e.printf("Send events with `headcount send FILE --kafka.brokers %s`. Ctrl-C stops; the data stays in %s.\n",
		e.cfg.Kafka.Brokers[0], o.dir)
	group, ctx := errgroup.WithContext(ctx)
	if o.sample {
		group.Go(func() error { return o.sendSample(ctx, e) })
	}
	group.Go(func() error { return headcount.Run(ctx, e.cfg, headcount.Options{Log: e.log, Listener: listener}) })
	return group.Wait()
}

// sendSample sends the past month only once for a directory.
func (o *devOptions) sendSample(ctx context.Context, e *env) error {
	p, err := producer.New(ctx, e.cfg, e.cfg.Kafka.Topics[0])
	if err != nil {
		return err
	}
	const perDay = 30_000
	now := time.Now().In(e.cfg.Location)
	sent := filepath.Join(o.dir, "sampled")
	traffic := sample.New(uint64(now.Unix()))
	if _, missing := os.Stat(sent); missing != nil {
		err = errors.Join(traffic.Days(now, 30, perDay, p.Send), traffic.Today(now, perDay, p.Send))
		if err == nil {
			err = os.WriteFile(sent, nil, 0o600)
		}
	}
	for err == nil && retry.Sleep(ctx, 24*time.Hour/perDay) {
		err = p.Send(traffic.Event(time.Now()))
	}
	_, closeErr := p.Close()
	return errors.Join(err, closeErr)
}
