package worker

import (
	"context"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/table"
	"github.com/headcount/headcount/sinks"
)

type progress struct {
	sinks.Tally
	lag     int64
	written time.Time
}

func (p *progress) add(c sinks.Checkpoint, lag int64) {
	addTally(&p.Tally, c.Tally)
	p.lag += lag
	if c.WrittenAt.After(p.written) {
		p.written = c.WrittenAt
	}
}

func (p *progress) cells() []any {
	written := ""
	if !p.written.IsZero() {
		written = p.written.UTC().Format(time.RFC3339)
	}
	return []any{p.lag, recordsIn(p.Tally), p.Counted, p.Ignored, p.Rejected, written}
}

// Status gives each configured metric's progress by topic, or by partition. It changes nothing.
// The refusals that a worker would make come back as the error, beside the table.
func (w *Worker) Status(ctx context.Context, byPartition bool) (table.Table, error) {
	t := table.Table{Columns: []string{"metric", "topic", "partitions", "lag", "read", "counted", "ignored", "rejected", "checkpointed_at"}}
	topics, err := w.kafka.Topics(ctx)
	if err != nil {
		return t, err
	}
	registry, err := w.registry(ctx)
	if err != nil {
		return t, err
	}
	checkpoints, err := w.db.Checkpoints(ctx)
	if err != nil {
		return t, err
	}
	bounds, err := w.kafka.Bounds(ctx)
	if err != nil {
		return t, err
	}
	for _, m := range w.cfg.Metrics {
		stored, known := registry.Metrics[m.Name]
		if known && stored.Definition == "" {
			w.warnOnce("dropped "+m.Name, "a configured metric was dropped", "metric", m.Name)
			continue
		}
		for _, topic := range topics {
			source, sum := registry.Sources[w.sourceName(topic.Name)], progress{}
			for index := range int32(topic.Partitions) {
				c := checkpoints[sinks.Stream{Metric: stored.ID, Source: source.ID, Partition: index}]
				offset, _ := source.Resume(c)
				b := bounds[ingest.Partition{Topic: topic.Name, Index: index}]
				if sum.add(c, max(0, b.Stable-max(offset, b.Start))); byPartition {
					t.Rows, sum = append(t.Rows, append([]any{m.Name, topic.Name, index}, sum.cells()...)), progress{}
				}
			}
			if !byPartition {
				t.Rows = append(t.Rows, append([]any{m.Name, topic.Name, topic.Partitions}, sum.cells()...))
			}
		}
	}
	w.warnOfOthers(registry)
	if len(t.Rows) == 0 {
		return t, errNoMetric
	}
	if byPartition {
		t.Columns[2] = "partition"
	}
	p, err := w.match(registry, topics, true)
	if err == nil {
		err = w.verify(ctx, p)
	}
	return t, err
}
