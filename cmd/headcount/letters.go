package main

import (
	"context"
	"fmt"

	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"

	"github.com/headcount/headcount/internal/cli/letterfile"
	"github.com/headcount/headcount/internal/query"
)

func exportLettersCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "export",
		Short: "Print rejected records as a file that `send` takes back",
		Long: "Print a line of JSON for each dead letter that can still be counted. Correct the events, and `send` the file.\n" +
			"Each lands on its own day, and is counted only by the metrics that rejected it. Leave the field _dead_letter in place.",
		Example: "  headcount dead-letters export --reason 'page is missing' > letters.jsonl",
		Args:    cobra.NoArgs,
	}
	reason := cmd.Flags().String("reason", "", "only those whose reason contains this")
	cmd.RunE = action(func(ctx context.Context, e *env) error {
		db, err := query.Open(e.cfg.ClickHouse)
		if err != nil {
			return err
		}
		defer db.Close()
		exported, err := letterfile.Export(ctx, db, *reason, e.out)
		if err != nil {
			return err
		}
		if exported.Undated > 0 {
			e.log.Warn("the time of some records is not known; an event among them that has no ts will take the time of its rejection",
				"records", exported.Undated)
		}
		_, _ = fmt.Fprintf(e.err, "Exported %s. Those that are past retention, or were sent again, are left out.\n",
			english.Plural(exported.Letters, "dead letter", ""))
		return nil
	})
	return cmd
}
