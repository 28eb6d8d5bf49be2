package main

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

func rollupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollup",
		Short: "Write final daily rows for the days that changed",
		Long: "Fill rollup_uv, rollup_attendance and rollup_top for each day that changed since its last rollup.\n" +
			"It may be repeated, killed, or run twice at once. Unless days are named, it also applies retention.days:\n" +
			"old days are sealed by a later rollup, once the workers have read all that Kafka holds now.",
		Example: "  headcount rollup\n  headcount rollup --from 2024-03-01 --to 2024-03-31",
		Args:    cobra.NoArgs,
	}
	days := addDays(cmd.Flags())
	cmd.RunE = withStore(func(ctx context.Context, e *env, store *sinks.Store) error {
		if err := store.CheckSchema(ctx); err != nil {
			return err
		}
		registry, err := store.Registry(ctx)
		if err != nil {
			return err
		}
		for _, name := range slices.Sorted(maps.Keys(registry.Metrics)) {
			var stored config.Metric
			_ = json.Unmarshal([]byte(registry.Metrics[name].Definition), &stored) // a dropped one has none
			e.useZone(stored.Timezone)
		}
		span, err := days.span(e, calendar.Always)
		if err != nil {
			return err
		}
		rolled, err := rollUp(ctx, e, store, span, !days.given())
		switch n := len(rolled); {
		case n == 1:
			e.printf("Rolled up 1 day: %v.\n", calendar.Day(rolled[0]))
		case n > 1:
			e.printf("Rolled up %d days, from %v to %v.\n", n, calendar.Day(rolled[0]), calendar.Day(rolled[n-1]))
		case err == nil:
			e.printf("No day has changed.\n")
		}
		return err
	})
	return cmd
}

// withStore is action for a command that writes to ClickHouse and needs no Kafka.
func withStore(run func(context.Context, *env, *sinks.Store) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, e *env) error {
		store, err := sinks.Open(e.cfg.ClickHouse)
		if err != nil {
			return err
		}
		defer store.Close()
		if err := retry.Within(ctx, e.cfg.Startup.Timeout, store.Ping); err != nil {
			return err
		}
		return run(ctx, e, store)
	})
}

func rollUp(ctx context.Context, e *env, store *sinks.Store, span calendar.Span, expire bool) ([]uint16, error) {
	o := sinks.RollupOptions{From: uint16(span.From), To: uint16(span.To), Today: uint16(e.today()), Top: uint32(e.cfg.Rollup.Top),
		ExpectWorkers: true, Log: e.log}
	if expire && e.cfg.Retention.Days > 0 {
		o.KeepFrom = uint16(e.today().Plus(-e.cfg.Retention.Days))
	}
	return store.Rollup(ctx, o)
}

// rollUpOnSchedule leaves a failure to the next turn.
func rollUpOnSchedule(ctx context.Context, e *env) error {
	schedule, err := calendar.Schedule(e.cfg.Rollup.Schedule)
	if err != nil {
		return err
	}
	store, err := sinks.Open(e.cfg.ClickHouse)
	if err != nil {
		return err
	}
	defer store.Close()
	for retry.Sleep(ctx, time.Until(schedule.Next(time.Now().In(e.cfg.Location)))) {
		days, err := rollUp(ctx, e, store, calendar.Always, true)
		if err != nil && ctx.Err() == nil {
			e.log.Warn("the rollup failed", "error", err)
		} else if len(days) > 0 {
			e.log.Info("rolled up", "days", len(days))
		}
	}
	return nil
}
