package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
)

// env is what every command works with.
type env struct {
	cfg      *config.Config
	log      *slog.Logger
	in       io.Reader
	out, err io.Writer
	args     []string

	// These are nil until connect.
	db    *sinks.DB
	kafka *ingest.Client
}

func (e *env) printf(format string, args ...any) { _, _ = fmt.Fprintf(e.out, format, args...) }

// done prints a message about the command's argument unless err is set.
func (e *env) done(err error, format string) error {
	if err == nil {
		e.printf(format+"\n", e.args[0])
	}
	return err
}

// action loads the settings before a command runs.
func action(run func(context.Context, *env) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		cfg, err := config.Load(settingsFile(cmd), overrides(cmd.Flags()))
		if err != nil {
			return err
		}
		e := &env{cfg: cfg, log: newLog(cmd.ErrOrStderr(), cfg.Log.Format, cfg.Log.Level),
			in: cmd.InOrStdin(), out: cmd.OutOrStdout(), err: cmd.ErrOrStderr(), args: args}
		for _, warning := range cfg.Warnings {
			e.log.Warn(warning)
		}
		return run(cmd.Context(), e)
	}
}

func settingsFile(cmd *cobra.Command) string {
	file, _ := cmd.Flags().GetString("config")
	return cmp.Or(file, os.Getenv("HEADCOUNT_CONFIG"))
}

func newLog(w io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}

// connect opens ClickHouse, and Kafka too if that is wanted. Neither is dialled before its first use.
func (e *env) connect(withKafka bool) (disconnect func(), err error) {
	// No definition is stored that a worker could not count by.
	if _, err := ingest.NewDecoder(e.cfg.Metrics); err != nil {
		return nil, err
	}
	if withKafka {
		if e.kafka, err = ingest.NewClient(e.cfg.Kafka); err != nil {
			return nil, err
		}
	}
	if e.db, err = sinks.Connect(e.cfg.ClickHouse); err != nil {
		return nil, err
	}
	return func() {
		if withKafka {
			e.kafka.Close()
		}
		e.db.Close()
	}, nil
}

// withServers is action for a command that looks at both ClickHouse and Kafka.
func withServers(run func(context.Context, *env) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, e *env) error {
		disconnect, err := e.connect(true)
		if err != nil {
			return err
		}
		defer disconnect()
		return run(ctx, e)
	})
}

// withDatabase is action for a command that writes to ClickHouse, and needs none of Kafka's settings or files.
func withDatabase(run func(context.Context, *env) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, e *env) error {
		disconnect, err := e.connect(false)
		if err != nil {
			return err
		}
		defer disconnect()
		if err := retry.Within(ctx, e.cfg.Startup.Timeout, e.db.Ping); err != nil {
			return err
		}
		return run(ctx, e)
	})
}

func (e *env) planner() plan.Planner {
	return plan.Planner{Config: e.cfg, DB: e.db, Kafka: e.kafka, Log: warn.New(e.log)}
}
