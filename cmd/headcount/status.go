package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/worker"
)

// ask is action for a command that only reads the views.
func ask(run func(context.Context, *env, *query.DB) error) func(*cobra.Command, []string) error {
	return action(func(ctx context.Context, e *env) error {
		db, err := query.Open(e.cfg.ClickHouse)
		if err != nil {
			return err
		}
		defer db.Close()
		if err := db.CheckVersion(); err != nil {
			return err
		}
		return run(ctx, e, db)
	})
}

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each metric's lag and outcomes, and any gaps",
		Long:    "Show progress from the checkpoints. It exits non-zero when a worker with these settings would refuse to start.",
		Example: "  headcount status\n  headcount status --partitions --format json",
		Args:    cobra.NoArgs,
	}
	f, partitions := addFormat(cmd.Flags()), cmd.Flags().Bool("partitions", false, "one row a partition")
	cmd.RunE = operate(func(ctx context.Context, e *env, w *worker.Worker) error {
		t, refusal := w.Status(ctx, *partitions)
		if len(t.Rows) == 0 {
			return refusal
		}
		return errors.Join(t.Write(e.out, f.String()), showGaps(ctx, e, e.aside(*f)), refusal)
	})
	return cmd
}

func showGaps(ctx context.Context, e *env, out io.Writer) error {
	db, err := query.Open(e.cfg.ClickHouse)
	if err != nil {
		return err
	}
	defer db.Close()
	gaps, err := db.Select(ctx, "SELECT * FROM gaps ORDER BY noticed_at DESC, topic, partition LIMIT 50")
	if err != nil || len(gaps.Rows) == 0 {
		return err
	}
	_, _ = fmt.Fprintln(out, "Gaps: records that expired before they were read")
	return gaps.Write(out, "table")
}

func deadLettersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "dead-letters",
		Short:   "List rejected records, newest first",
		Example: "  headcount dead-letters --summary\n  headcount dead-letters --reason 'page is missing' --limit 1000 --format json",
		Args:    cobra.NoArgs,
	}
	f := addFormat(cmd.Flags())
	var filter query.LetterFilter
	cmd.Flags().StringVar(&filter.Reason, "reason", "", "only those whose reason contains this")
	cmd.Flags().Uint64Var(&filter.Limit, "limit", 20, "rows at most")
	cmd.Flags().BoolVar(&filter.Summary, "summary", false, "count them by reason")
	cmd.RunE = ask(func(ctx context.Context, e *env, db *query.DB) error {
		filter.Shorten = *f == "table"
		t, err := db.DeadLetters(ctx, filter)
		if err != nil {
			return err
		}
		return t.Write(e.out, f.String())
	})
	return cmd
}
