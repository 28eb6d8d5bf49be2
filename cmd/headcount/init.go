package main

import (
	"context"
	"fmt"
	"maps"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/cli/propose"
)

func initCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Propose settings for the events that a topic has",
		Long: "Read the newest records of kafka.topics, and print commented settings that count them.\n" +
			"Each guess is marked, and a key that cannot be told is commented out. The settings that you give are kept, except secrets.\n" +
			"It joins no consumer group, and needs no ClickHouse.",
		Example: "  headcount init --kafka.brokers kafka:9092 --kafka.topics clicks > headcount.yaml\n" +
			"  headcount init --fields.user account.number",
		Args: cobra.NoArgs,
	}
	records := cmd.Flags().Int("records", 2000, "how many records to read")
	cmd.RunE = action(func(ctx context.Context, e *env) error {
		if *records < 1 || *records > propose.MostEvents {
			return fmt.Errorf("--records: want 1 to %d, got %d", propose.MostEvents, *records)
		}
		sample, err := propose.Newest(ctx, e.cfg, *records)
		if err != nil {
			return err
		}
		load := func(proposed map[string]any) (*config.Config, error) {
			all := overrides(cmd.Flags())
			maps.Copy(all, proposed)
			return config.Load(settingsFile(cmd), all)
		}
		proposal, err := propose.For(ctx, sample, load)
		if err != nil {
			return err
		}
		if _, err := fmt.Fprint(e.out, proposal.YAML); err != nil {
			return err
		}
		_, err = fmt.Fprint(e.err, proposal.Summary)
		return err
	})
	return cmd
}
