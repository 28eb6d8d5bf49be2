package main

import (
	"context"
	"slices"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/internal/update"
)

func metricCommand() *cobra.Command {
	var force bool
	rebuild := &cobra.Command{
		Use:     "rebuild NAME",
		Short:   "Count a metric again with the present settings, and then discard all its old figures",
		Example: "  headcount metric rebuild visitors --hll.precision 18",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			return e.done(e.updater().Rebuild(ctx, e.args[0], force),
				"Workers now count %s from the earliest record. `headcount metric list` shows how far they have got.")
		}),
	}
	rebuild.Flags().BoolVar(&force, "force", false, "go on even though Kafka cannot give back all of the figures")
	retire := &cobra.Command{
		Use:     "retire NAME",
		Short:   "Keep the figures of a metric that nobody counts any more, and let retention go on without it",
		Example: "  headcount metric retire searches",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			return e.done(e.updater().Retire(ctx, e.args[0]), "Retired %s. A worker that has it in its settings takes it up again.")
		}),
	}
	drop := &cobra.Command{
		Use:     "drop NAME",
		Short:   "Delete a metric's figures for good, and stop counting it",
		Long:    "Take a metric out of the views at once. Then wait for clickhouse.delete_delay, and delete its figures for good.",
		Example: "  headcount metric drop searches",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			return e.done(e.updater().Drop(ctx, e.args[0]), "Dropped %s. Take it out of the settings, or set its `enabled` to false.")
		}),
	}
	const short = "List, update, rebuild, retire or drop metrics while workers run"
	return parent("metric", short, "  headcount metric update", listCommand(), updateCommand(), rebuild, retire, acceptLossCommand(), drop)
}

func acceptLossCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "accept-loss NAME",
		Short: "Go on without the rows that ClickHouse has lost of a metric",
		Long: "For days that neither Kafka nor a backup can give back. `headcount status` then no longer fails for them.\n" +
			"Their figures stay too low, and questions about them still warn. A loss on another day is reported as before.",
		Example: "  headcount metric accept-loss visitors",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			return e.done(e.updater().AcceptLoss(ctx, e.args[0]), "Accepted what %s has lost. The view losses still lists those days.")
		}),
	}
}

func updateCommand() *cobra.Command {
	var o update.Options
	cmd := &cobra.Command{
		Use:   "update [NAME...]",
		Short: "Adopt the settings' definitions from a day on, and keep the days before it",
		Long: "With no name, update every metric whose definition or ignore rules have changed. A metric that is named with --from\n" +
			"is counted again even if unchanged. It returns at once. Workers, or a `run --drain`, finish it, and until then\n" +
			"the views show the old figures.",
		Example: "  headcount metric update --config new.yaml --dry-run\n  headcount metric update views visitors --from 2024-03-07",
		RunE: withServers(func(ctx context.Context, e *env) error {
			o.Names = e.args
			changes, err := e.updater().Update(ctx, o)
			for _, change := range changes {
				e.printf("%s\n", change.Summary())
				for _, loss := range change.Losses {
					e.printf("  Needs --force: %s.\n", loss)
				}
				for _, note := range change.Notes {
					e.printf("  Note: %s.\n", note)
				}
			}
			if slices.ContainsFunc(changes, func(change update.Change) bool { return change.NewReading }) {
				e.printf("%s\n", update.ReadingNews)
			}
			switch {
			case err != nil:
			case len(changes) == 0:
				e.printf("No metric has changed. To count one again even so, name it and give --from.\n")
			case o.DryRun:
				e.printf("This was a dry run, so nothing was changed.\n")
			default:
				e.printf("Workers now count this. `headcount metric list` shows how far they have got.\n")
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&o.From, "from", "", "first day to count again (default: the earliest that Kafka wholly holds)")
	cmd.Flags().BoolVar(&o.Force, "force", false, "go on even though figures would be lost or wrong")
	cmd.Flags().BoolVar(&o.DryRun, "dry-run", false, "only print what would be done")
	return cmd
}

func listCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "Show each metric's revisions, and how far a pending one has got",
		Example: "  headcount metric list",
		Args:    cobra.NoArgs,
	}
	f := addFormat(cmd.Flags())
	cmd.RunE = withDatabase(func(ctx context.Context, e *env) error {
		all, err := update.List(ctx, e.db)
		if err != nil {
			return err
		}
		t := table.Table{Columns: []string{"metric", "kind", "revision", "state", "from", "to", "progress", "changes"}}
		for _, r := range all {
			from, to := dayUnless(r.Days.From, 0), dayUnless(r.Days.To, calendar.Last)
			t.Rows = append(t.Rows, []any{r.Metric, r.Kind, r.Number, r.State, from, to, r.Progress, r.Changes})
		}
		return t.Write(e.out, f.String())
	})
	return cmd
}

func dayUnless(day, none calendar.Day) string {
	if day == none {
		return ""
	}
	return day.String()
}

func (e *env) updater() update.Updater { return update.Updater(e.planner()) }
