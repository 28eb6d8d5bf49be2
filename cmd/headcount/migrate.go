package main

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/retry"
)

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "migrate",
		Short:   "Create or upgrade the schema in ClickHouse",
		Example: "  headcount migrate --clickhouse.dsn clickhouse://127.0.0.1:9000/headcount",
		Args:    cobra.NoArgs,
	}
	force := cmd.Flags().Bool("force", false, "make any table that is missing again, empty")
	repartition := cmd.Flags().Bool("repartition", false,
		"copy the tables of release 0.2.0 into today's partitions, while workers wait and questions fail")
	cmd.RunE = withDatabase(func(ctx context.Context, e *env) error {
		if *force {
			remade, err := e.db.ForceMigrate(ctx)
			if len(remade) > 0 {
				e.printf("Made again, empty: %s. "+
					"The figures that rested on them are wrong until you run `headcount metric rebuild NAME`,\n"+
					"or for rollups, rankings and rolled, `headcount rollup`. Neither brings back a day past retention.\n",
					strings.Join(remade, ", "))
			}
			if err != nil {
				return err
			}
		}
		if *repartition {
			if err := e.db.Repartition(ctx, e.log); err != nil {
				return err
			}
		}
		if err := retry.Within(ctx, e.cfg.ClickHouse.Timeout, e.db.Migrate); err != nil {
			return err
		}
		e.printf("The schema is up to date.\n")
		return nil
	})
	return cmd
}
