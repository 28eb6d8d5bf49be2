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
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/retry"
)

// env is what every command works with.
type env struct {
	cfg      *config.Config
	log      *slog.Logger
	in       io.Reader
	out, err io.Writer
	args     []string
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

// withCatalog is action for a command that looks at both ClickHouse and Kafka.
func withCatalog(run func(context.Context, *env, *catalog.Catalog) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, e *env) error {
		c, err := catalog.Open(e.cfg, e.log)
		if err != nil {
			return err
		}
		defer c.Close()
		return run(ctx, e, c)
	})
}

// withDatabase is action for a command that writes to ClickHouse and needs no Kafka.
func withDatabase(run func(context.Context, *env, *catalog.Catalog) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, e *env) error {
		c, err := catalog.OpenWithoutKafka(e.cfg, e.log)
		if err != nil {
			return err
		}
		defer c.Close()
		if err := retry.Within(ctx, e.cfg.Startup.Timeout, c.DB.Ping); err != nil {
			return err
		}
		return run(ctx, e, c)
	})
}
