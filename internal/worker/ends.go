package worker

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

// Retention has no access to Kafka, so it asks the workers where the logs end. See the package retention.

// slowestLook bounds the cost of a request that waits for long, as for a metric that nobody counts.
const slowestLook = time.Minute

// serveRetention works beside the lanes, so that a partition with no leader holds up only retention.
// A grant changes the registry, which ends the session and so this loop.
func (s *session) serveRetention(ctx context.Context) {
	for pause := s.cfg.Flush.Interval; s.plan.closing != 0 && ctx.Err() == nil; pause = min(pause*3/2, slowestLook) {
		err := s.reportEnds(ctx, s.plan)
		if err == nil {
			err = s.db.CloseIfRead(ctx)
		}
		if err != nil && ctx.Err() == nil {
			s.warn("retention", "cannot serve retention, so it waits", "error", err)
		}
		retry.Sleep(ctx, pause)
	}
}

// reportEnds answers the plan's request, if it has one, for every partition. It does so once, as later ends are further off.
func (w *Worker) reportEnds(ctx context.Context, p *plan) error {
	if p.closing == 0 || w.reportedVersion == p.version {
		return nil
	}
	bounds, err := w.kafka.Bounds(ctx)
	if err != nil {
		return err
	}
	// The ends of a log that was cut or made again say nothing about its checkpoints.
	if err := w.verify(ctx, p); err != nil {
		return err
	}
	topics, err := w.kafka.Topics(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(topics, p.topics) {
		return errors.New("a topic has just changed")
	}
	if err := w.store.WriteLogEnds(ctx, p.closing, p.logEnds(bounds)); err != nil {
		return err
	}
	w.reportedVersion = p.version
	return nil
}

func (p *plan) logEnds(bounds map[ingest.Partition]ingest.Bounds) (all []sinks.LogEnds) {
	for _, topic := range p.topics {
		from := p.sources[topic.Name]
		positions := make([]int64, topic.Partitions)
		for index := range int32(topic.Partitions) {
			// The end lies past any open transaction, whose records are in Kafka too.
			if b := bounds[ingest.Partition{Topic: topic.Name, Index: index}]; b.End > b.Start {
				positions[index] = from.Position(index, b.End)
			}
		}
		for _, m := range p.metrics {
			all = append(all, sinks.LogEnds{Metric: m.id, Source: from.ID, Positions: positions})
		}
	}
	return all
}
