package main

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/query"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Short:   "Show each metric's lag and outcomes, and any gaps",
		Long:    "Show progress from the checkpoints. It exits non-zero when a worker with these settings would refuse to start.",
		Example: "  headcount status\n  headcount status --partitions --format json",
		Args:    cobra.NoArgs,
	}
	f := addFormat(cmd.Flags())
	partitions := cmd.Flags().Bool("partitions", false, "one row a partition")
	cmd.RunE = withCatalog(func(ctx context.Context, e *env, c *catalog.Catalog) error {
		t, refusal := c.Status(ctx, *partitions)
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
	gaps, err := db.Gaps(ctx)
	if err != nil || len(gaps.Rows) == 0 {
		return err
	}
	_, _ = fmt.Fprintln(out, "Gaps: records that expired before they were read")
	return gaps.Write(out, "table")
}
