package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/cli/demo"
)

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo",
		Short: "Count sample events on a throwaway Kafka and ClickHouse",
		Long: "Start a local Kafka and ClickHouse, count a week of sample events, print the results, and count them\n" +
			"again to show that nothing doubles. The ClickHouse engine is fetched through npm on first use.\n" +
			"When clickhouse.dsn is set, a temporary database on that server is used instead.",
		Example: "  headcount demo\n  headcount demo --hll.precision 18",
		Args:    cobra.NoArgs,
		RunE:    action(func(ctx context.Context, e *env) error { return demo.Run(ctx, e.cfg, e.log, e.out) }),
	}
}
