package main

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/pprof"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount"
)

func runCommand() *cobra.Command {
	var drain, noMigrate bool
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
			if drain && !e.cfg.Given("http.addr") {
				e.cfg.HTTP.Addr = "" // a one-off run must not fight a running worker for the port
			}
			listener, err := listen(e)
			if err != nil {
				return err
			}
			return headcount.Run(ctx, e.cfg, headcount.Options{Log: e.log, Listener: listener, Drain: drain})
		}),
	}
	cmd.Flags().BoolVar(&drain, "drain", false, "exit once all that the topics hold now is checkpointed")
	cmd.Flags().BoolVar(&noMigrate, "no-migrate", false, "refuse an old schema instead of upgrading it")
	cmd.Flags().StringVar(&profile, "cpu-profile", "", "write a pprof profile to this file")
	return cmd
}

func limitMemory(e *env) {
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(e.cfg.Memory.Limit) / 10 * 9) // the collector does not see the program itself
	}
}
