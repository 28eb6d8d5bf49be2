package main

import (
	"context"
	"net"
	"os"
	"runtime/debug"
	"runtime/pprof"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/web"
	"github.com/headcount/headcount/internal/worker"
)

func runCommand() *cobra.Command {
	var options worker.Options
	var noMigrate bool
	var profile string
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Count events from Kafka into ClickHouse",
		Long:  "Run the worker. It creates or upgrades the schema first, and flushes before it exits on SIGTERM.",
		Example: "  headcount run --kafka.brokers kafka:9092 --clickhouse.dsn clickhouse://clickhouse:9000/headcount\n" +
			"  headcount run --drain --config headcount.yaml",
		Args: cobra.NoArgs,
		RunE: action(func(ctx context.Context, e *env) error {
			e.cfg.ClickHouse.Migrate = e.cfg.ClickHouse.Migrate && !noMigrate
			limitMemory(e)
			if profile != "" {
				file, err := os.Create(profile)
				if err != nil {
					return err
				}
				defer file.Close()
				if err := pprof.StartCPUProfile(file); err != nil {
					return err
				}
				defer pprof.StopCPUProfile()
			}
			if options.Drain && !e.cfg.Given("http.addr") {
				e.cfg.HTTP.Addr = "" // a one-off run must not fight a running worker for the port
			}
			listener, err := listen(e)
			if err != nil {
				return err
			}
			return runWorker(ctx, e, listener, options)
		}),
	}
	cmd.Flags().BoolVar(&options.Drain, "drain", false, "exit once all that the topics hold now is checkpointed")
	cmd.Flags().BoolVar(&noMigrate, "no-migrate", false, "refuse an old schema instead of upgrading it")
	cmd.Flags().StringVar(&profile, "cpu-profile", "", "write a pprof profile to this file")
	return cmd
}

func limitMemory(e *env) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(e.cfg.Memory.Limit) / 10 * 9) // the collector does not see the program itself
	}
}

// runWorker runs a worker with all that goes with it. The listener may be nil.
func runWorker(ctx context.Context, e *env, listener net.Listener, options worker.Options) error {
	w, err := worker.New(e.cfg, e.log, options)
	if err != nil {
		return err
	}
	defer w.Close()
	// The probes keep answering through the last flush.
	serving, stop := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	if listener != nil {
		figures, err := openFigures(e, listener)
		if err != nil {
			stop()
			return err
		}
		defer figures.DB.Close()
		w.Monitor.Metrics.MustRegister(&query.Gauges{DB: figures.DB, Log: e.log})
		routes := web.Routes(w.Monitor.Metrics, w.Monitor.Ready)
		if e.cfg.HTTP.Dashboard {
			figures.Kafka, figures.Worker = w.Catalog.Kafka, &web.Worker{Catalog: w.Catalog, Ready: w.Monitor.Ready}
			figures.AddTo(routes, w.Monitor.Metrics)
		}
		group.Go(func() error { return web.Serve(serving, listener, routes) })
	}
	if e.cfg.Rollup.Schedule != "" && !options.Drain {
		group.Go(func() error { return rollUpOnSchedule(ctx, e) })
	}
	group.Go(func() error {
		defer stop()
		return w.Run(ctx)
	})
	if err := group.Wait(); err != nil {
		return err
	}
	total := w.Monitor.Total()
	e.log.Info("stopped", "counted", total.Counted, "ignored", total.Ignored, "rejected", total.Rejected)
	return nil
}

// rollUpOnSchedule has connections of its own, so that no flush waits for one.
func rollUpOnSchedule(ctx context.Context, e *env) error {
	c, err := catalog.OpenWithoutKafka(e.cfg, e.log)
	if err != nil {
		return err
	}
	defer c.Close()
	return c.RollUpOnSchedule(ctx)
}
