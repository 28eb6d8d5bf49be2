package worker

import (
	"context"
	"errors"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/retry"
)

func refuseCut(at ingest.Partition, cut ingest.Truncation) error {
	return retry.Refuse("kafka lost records of %v that were counted: %w; run `headcount source resume %s` to keep them and count what replaces them",
		at, cut, at.Topic)
}

// verify holds every checkpoint against its log, and calls truncated for each partition that was cut below one.
func (w *Worker) verify(ctx context.Context, p *plan, truncated func(ingest.Partition, ingest.Truncation) error) error {
	checkpoints, err := w.store.Checkpoints(ctx)
	if err != nil {
		return err
	}
	for name, from := range p.sources {
		for index := range int32(from.topic.Partitions) {
			at, furthest := ingest.Partition{Topic: name, Index: index}, ingest.Place{Epoch: -1}
			for _, m := range p.metrics {
				if offset, epoch := from.Resume(checkpoints[p.stream(m, at)]); offset > furthest.Offset {
					furthest = ingest.Place{Offset: offset, Epoch: epoch}
				}
			}
			var cut ingest.Truncation
			err := w.kafka.Cursor(from.topic, index, furthest, 0).Verify(ctx)
			if errors.As(err, &cut) {
				err = truncated(at, cut)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
