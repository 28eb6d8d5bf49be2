package catalog

import (
	"context"
	"errors"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/table"
	"github.com/headcount/headcount/sinks"
)

type progress struct {
	sinks.Tally
	repeats uint64
	lag     int64
	written time.Time
}

func (p *progress) add(checkpoint sinks.Checkpoint, lag int64) {
	p.Counted += checkpoint.Counted
	p.Ignored += checkpoint.Ignored
	p.Rejected += checkpoint.Rejected
	p.repeats += checkpoint.Repeats
	p.lag += lag
	if checkpoint.WrittenAt.After(p.written) {
		p.written = checkpoint.WrittenAt
	}
}

func (p *progress) cells(withRepeats bool) []any {
	written := ""
	if !p.written.IsZero() {
		written = p.written.UTC().Format(time.RFC3339)
	}
	cells := []any{p.lag, p.Counted + p.Ignored + p.Rejected, p.Counted, p.Ignored, p.Rejected, written}
	if withRepeats {
		cells = append(cells, p.repeats)
	}
	return cells
}

// Status gives each configured metric's progress by topic, or by partition. It changes nothing.
// The refusals that a worker would make come back as the error, beside the table.
func (c *Catalog) Status(ctx context.Context, byPartition bool) (table.Table, error) {
	t := table.Table{Columns: []string{"metric", "topic", "partitions", "lag", "read", "counted", "ignored", "rejected", "checkpointed_at"}}
	dedupes := c.cfg.Metrics[0].Dedupe != nil // a script that was written without it gets the columns that it knows
	if dedupes {
		t.Columns = append(t.Columns, "repeats")
	}
	topics, err := c.Kafka.Topics(ctx)
	if err != nil {
		return t, err
	}
	registry, err := c.registry(ctx)
	if err != nil {
		return t, err
	}
	bounds, err := c.Kafka.Bounds(ctx) // first, or what is read and deleted meanwhile would seem lost
	if err != nil {
		return t, err
	}
	checkpoints, err := c.DB.Progress(ctx)
	if err != nil {
		return t, err
	}
	for _, m := range c.cfg.Metrics {
		stored, known := registry.Metrics[m.Name]
		if known && stored.Definition == "" {
			c.log.Once("dropped "+m.Name, "a configured metric was dropped", "metric", m.Name)
			continue
		}
		for _, topic := range topics {
			source, sum := registry.Sources[c.SourceName(topic.Name)], progress{}
			for index := range int32(topic.Partitions) {
				checkpoint, found := checkpoints[sinks.Stream{Metric: stored.ID, Source: source.ID, Partition: index}]
				b := bounds[ingest.Partition{Topic: topic.Name, Index: index}]
				offset := b.Start
				if found {
					offset, _ = source.Resume(checkpoint)
				}
				sum.add(checkpoint, health.Log{Start: b.Start, End: b.Stable}.Lag(offset))
				if byPartition {
					t.Rows = append(t.Rows, append([]any{m.Name, topic.Name, index}, sum.cells(dedupes)...))
					sum = progress{}
				}
			}
			if !byPartition {
				t.Rows = append(t.Rows, append([]any{m.Name, topic.Name, topic.Partitions}, sum.cells(dedupes)...))
			}
		}
	}
	c.warnOfOthers(registry)
	if len(t.Rows) == 0 {
		return t, errNoMetric
	}
	if byPartition {
		t.Columns[2] = "partition"
	}
	p, err := c.match(registry, topics)
	if err := errors.Join(c.checkDefinitions(registry), err); err != nil {
		return t, err
	}
	return t, c.Verify(ctx, p)
}
