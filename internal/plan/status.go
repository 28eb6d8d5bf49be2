package plan

import (
	"context"
	"errors"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// Progress is how far a metric has got in one partition, or in several.
type Progress struct {
	Metric, Topic string
	sinks.Tally
	Repeats        uint64
	Lag            int64
	CheckpointedAt time.Time // zero if it has no checkpoint
}

// Add takes in another partition's.
func (p *Progress) Add(other Progress) {
	p.Counted += other.Counted
	p.Ignored += other.Ignored
	p.Rejected += other.Rejected
	p.Repeats += other.Repeats
	p.Lag += other.Lag
	if other.CheckpointedAt.After(p.CheckpointedAt) {
		p.CheckpointedAt = other.CheckpointedAt
	}
}

// Status lists, for each configured metric and topic, the progress in each partition. It changes nothing.
// The refusals that a worker would make come back as the error, beside the list.
func (pl Planner) Status(ctx context.Context) (all [][]Progress, _ error) {
	topics, err := pl.Kafka.Topics(ctx)
	if err != nil {
		return nil, err
	}
	seen, err := registry.Open(ctx, pl.DB)
	if err != nil {
		return nil, err
	}
	bounds, err := pl.Kafka.Bounds(ctx) // first, or what is read and deleted meanwhile would seem lost
	if err != nil {
		return nil, err
	}
	checkpoints, err := pl.DB.Progress(ctx)
	if err != nil {
		return nil, err
	}
	for _, m := range pl.Config.Metrics {
		if seen.Dropped[m.Name] {
			pl.Log.Once("dropped "+m.Name, "a configured metric was dropped", "metric", m.Name)
			continue
		}
		var current uint64
		if h := seen.Histories[m.Name]; h != nil {
			current = h.Current().ID
		}
		for _, topic := range topics {
			source, partitions := seen.Sources[pl.Config.Kafka.SourceName(topic.Name)], []Progress{}
			for index := range int32(topic.Partitions) {
				checkpoint, found := checkpoints[sinks.Stream{Metric: current, Source: source.ID, Partition: index}]
				b := bounds[ingest.Partition{Topic: topic.Name, Index: index}]
				offset := b.Start
				if found {
					offset, _ = source.Resume(checkpoint)
				}
				lag := health.Log{Start: b.Start, End: b.Stable}.Lag(offset)
				partitions = append(partitions,
					Progress{m.Name, topic.Name, checkpoint.Tally, checkpoint.Repeats, lag, checkpoint.WrittenAt})
			}
			all = append(all, partitions)
		}
	}
	pl.warnOfOthers(seen)
	if len(all) == 0 {
		return nil, errNoMetric
	}
	p, err := Match(pl.Config, seen, topics)
	if err := errors.Join(pl.checkDefinitions(seen), err); err != nil {
		return all, err
	}
	return all, pl.Verify(ctx, p)
}
