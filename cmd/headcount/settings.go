package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/headcount/headcount/config"
)

// shownSettings are the flags that help lists. Every other key is a flag too.
var shownSettings = map[string]string{
	"kafka.brokers":  "host:port of Kafka brokers, with commas",
	"kafka.topics":   "topics to count, with commas",
	"kafka.group":    "consumer group",
	"clickhouse.dsn": "ClickHouse server and database",
	"timezone":       "zone in which days begin",
}

func addSettings(flags *pflag.FlagSet) {
	flags.String("config", "", "YAML, TOML or JSON file of settings")
	for key, value := range config.Defaults() {
		flags.String(key, strings.Trim(fmt.Sprint(value), "[]"), shownSettings[key])
		flag := flags.Lookup(key)
		flag.Hidden = shownSettings[key] == ""
		if _, isBool := value.(bool); isBool {
			flag.NoOptDefVal = "true"
		}
	}
}

// env is what every command works with.
type env struct {
	cfg      *config.Config
	log      *slog.Logger
	in       io.Reader
	out, err io.Writer
	args     []string
}

func (e *env) printf(format string, args ...any) { _, _ = fmt.Fprintf(e.out, format, args...) }

// action loads the settings before a command runs.
func action(run func(context.Context, *env) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		file, _ := cmd.Flags().GetString("config")
		cfg, err := config.Load(cmp.Or(file, os.Getenv("HEADCOUNT_CONFIG")), overrides(cmd.Flags()))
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

func overrides(flags *pflag.FlagSet) map[string]any {
	set, defaults := map[string]any{}, config.Defaults()
	flags.Visit(func(flag *pflag.Flag) {
		if _, isSetting := defaults[flag.Name]; isSetting {
			set[flag.Name] = flag.Value.String()
		}
	})
	return set
}

func newLog(w io.Writer, format string, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if format == "json" {
		return slog.New(slog.NewJSONHandler(w, options))
	}
	return slog.New(slog.NewTextHandler(w, options))
}
