package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/query"
	"github.com/headcount/headcount/internal/table"
)

func statusCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show each metric's lag and outcomes, and any problems",
		Long: "Show progress from the checkpoints, and why figures may be wrong. It exits non-zero when a worker with these settings\n" +
			"would refuse to start, or a problem needs someone to act, as when records wait and no worker has counted for five minutes.",
		Example: "  headcount status\n  headcount status --partitions --format json",
		Args:    cobra.NoArgs,
	}
	f := addFormat(cmd.Flags())
	partitions := cmd.Flags().Bool("partitions", false, "one row a partition")
	cmd.RunE = action(func(ctx context.Context, e *env) error {
		disconnect, err := e.connect(true)
		if err != nil {
			return errors.Join(err, showHealthWithoutKafka(ctx, e, e.aside(*f)))
		}
		defer disconnect()
		progress, refusal := e.planner().Status(ctx)
		if len(progress) == 0 {
			return errors.Join(refusal, showHealthWithoutKafka(ctx, e, e.aside(*f)))
		}
		t := progressTable(progress, *partitions, e.cfg.Input.Dedupe != nil)
		if err := t.Write(e.out, f.String()); err != nil {
			return errors.Join(err, refusal)
		}
		report, err := readHealth(ctx, e, e.kafka)
		return errors.Join(err, showHealth(e, report, e.aside(*f)), refusal)
	})
	return cmd
}

// progressTable has a column of repeats only under dedupe, so that a script that was written without it gets the columns that it knows.
func progressTable(all [][]plan.Progress, byPartition, withRepeats bool) table.Table {
	t := table.Table{Columns: []string{"metric", "topic", "partitions", "lag", "read", "counted", "ignored", "rejected", "checkpointed_at"}}
	if byPartition {
		t.Columns[2] = "partition"
	}
	if withRepeats {
		t.Columns = append(t.Columns, "repeats")
	}
	add := func(p plan.Progress, partition int) {
		written := ""
		if !p.CheckpointedAt.IsZero() {
			written = p.CheckpointedAt.UTC().Format(time.RFC3339)
		}
		read := p.Counted + p.Ignored + p.Rejected
		row := []any{p.Metric, p.Topic, partition, p.Lag, read, p.Counted, p.Ignored, p.Rejected, written, p.Repeats}
		t.Rows = append(t.Rows, row[:len(t.Columns)])
	}
	for _, partitions := range all {
		sum := plan.Progress{Metric: partitions[0].Metric, Topic: partitions[0].Topic}
		for index, p := range partitions {
			sum.Add(p)
			if byPartition {
				add(p, index)
			}
		}
		if !byPartition {
			add(sum, len(partitions))
		}
	}
	return t
}

// showHealthWithoutKafka is for a status that has already failed. If ClickHouse is the cause, that need not be said twice.
func showHealthWithoutKafka(ctx context.Context, e *env, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, health.Hanging)
	defer cancel()
	report, _ := readHealth(ctx, e, nil)
	return showHealth(e, report, out)
}

func readHealth(ctx context.Context, e *env, kafka *ingest.Client) (health.Report, error) {
	db, err := query.Open(e.cfg.ClickHouse)
	if err != nil {
		return health.Report{}, err
	}
	defer db.Close()
	watch := query.NewWatch(db, 0)
	watch.Kafka, watch.SourceName, watch.Patient = kafka, e.cfg.Kafka.SourceName, true
	return watch.Review(ctx)
}

// showHealth prints the problems and the gaps. It fails only for the metrics of the settings, as others may have workers of their own.
func showHealth(e *env, report health.Report, out io.Writer) error {
	var failures []error
	for _, p := range report.Problems {
		concerned := func(m metric.Definition) bool { return p.Concerns(m.Name, calendar.Always) }
		if p.Fails && slices.ContainsFunc(e.cfg.Metrics, concerned) {
			failures = append(failures, errors.New(p.Text))
		} else {
			_, _ = fmt.Fprintln(out, "Warning:", p.Text)
		}
	}
	return errors.Join(showGaps(report.Gaps, out), errors.Join(failures...))
}

func showGaps(gaps []health.Gap, out io.Writer) error {
	if len(gaps) == 0 {
		return nil
	}
	t := table.Table{Columns: []string{"topic", "partition", "first_offset", "records", "metrics", "noticed_at"}}
	for _, gap := range gaps {
		noticed := "just now"
		if !gap.NoticedAt.IsZero() {
			noticed = gap.NoticedAt.UTC().Format(time.RFC3339)
		}
		t.Rows = append(t.Rows, []any{gap.Topic, gap.Partition, gap.FirstOffset, gap.Records, gap.Metrics, noticed})
	}
	_, _ = fmt.Fprintln(out, "Gaps: records that expired, or were compacted, before they were read")
	return t.Write(out, "table")
}
