package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/sources"
)

func sourceCommand() *cobra.Command {
	var as string
	same := &cobra.Command{
		Use:     "same TOPIC",
		Short:   "The topic holds the events already counted, at the same offsets",
		Example: "  headcount source same events\n  headcount source same primary.events --as events",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			return e.done(e.logs().Same(ctx, e.args[0], as), "Workers will read %s from the checkpoints on.")
		}),
	}
	same.Flags().StringVar(&as, "as", "", "name under which the events were counted, if it was another")
	retire := &cobra.Command{
		Use:     "retire TOPIC",
		Short:   "Nobody reads the topic any more, so retention need not wait for it",
		Example: "  headcount source retire old-events",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			return e.done(e.logs().Retire(ctx, e.args[0]), "Retired %s. A worker that has it in kafka.topics takes it up again.")
		}),
	}
	const short = "Say what became of a re-created, mirrored, truncated or abandoned topic"
	return parent("source", short, "  headcount source new events", same, retire, &cobra.Command{
		Use:     "new TOPIC",
		Short:   "The re-created topic holds new events, to be added to the figures",
		Example: "  headcount source new events",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			return e.done(e.logs().New(ctx, e.args[0]), "Workers will read %s from its start, and add to the figures.")
		}),
	}, &cobra.Command{
		Use:     "resume TOPIC",
		Short:   "Keep what was counted from a truncated topic, and count what replaces it",
		Example: "  headcount source resume events",
		Args:    cobra.ExactArgs(1),
		RunE: withServers(func(ctx context.Context, e *env) error {
			cuts, err := e.logs().Resume(ctx, e.args[0])
			if len(cuts) == 0 || err != nil {
				return e.done(err, "No checkpoint of %s is past a truncation, so the worker can simply be started.")
			}
			for _, cut := range cuts {
				e.printf("Workers will read %s/%d from offset %d.\n", e.args[0], cut.Partition, cut.At)
			}
			return nil
		}),
	})
}

func (e *env) logs() sources.Logs { return sources.Logs(e.planner()) }
