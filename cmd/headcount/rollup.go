package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/upkeep"
)

func rollupCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "rollup",
		Short: "Write final daily rows for the days that changed",
		Long: "Fill rollup_uv, rollup_attendance and rollup_top for each day that changed since its last rollup.\n" +
			"It may be repeated, killed, or run twice at once. Unless days are named, it also applies retention.days:\n" +
			"old days are sealed by a later rollup, once the workers have read all that Kafka holds now.\n" +
			"That rollup waits for clickhouse.delete_delay, and then deletes their state.",
		Example: "  headcount rollup\n  headcount rollup --from 2024-03-01 --to 2024-03-31",
		Args:    cobra.NoArgs,
	}
	days := addDays(cmd.Flags())
	cmd.RunE = withDatabase(func(ctx context.Context, e *env) error {
		rolled, err := upkeep.RollupJob{Config: e.cfg, DB: e.db, Log: e.log}.Run(ctx, *days)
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
