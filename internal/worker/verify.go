package worker

import (
	"context"
	"errors"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
)

func refuseCut(at ingest.Partition, cut ingest.Truncation) error {
	return retry.Refuse("kafka lost records of %v that were counted: %w; run `headcount source resume %s` to keep them and count what replaces them",
		at, cut, at.Topic)
}

// held is a checkpoint, and how much of the log before it is still what was counted.
type held struct {
	metric         string
	offset, intact int64
}

// hold compares the checkpoints of the metrics, given by id, with a log.
func (w *Worker) hold(ctx context.Context, from *source, metrics map[uint64]string) (map[ingest.Partition][]held, error) {
	checkpoints, err := w.store.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	type spot struct {
		partition int32
		place     ingest.Place
	}
	all, intact := map[ingest.Partition][]held{}, map[spot]int64{}
	for _, c := range checkpoints {
		offset, epoch := from.Resume(c)
		if c.Source != from.ID || metrics[c.Metric] == "" || offset == 0 {
			continue
		}
		s := spot{c.Partition, ingest.Place{Offset: offset, Epoch: epoch}}
		if _, asked := intact[s]; !asked && int(c.Partition) < from.topic.Partitions {
			cut := ingest.Truncation{At: offset}
			if err := w.kafka.Cursor(from.topic, c.Partition, s.place, 0).Verify(ctx); err != nil && !errors.As(err, &cut) {
				return nil, err
			}
			intact[s] = cut.At
		}
		at := ingest.Partition{Topic: from.topic.Name, Index: c.Partition}
		all[at] = append(all[at], held{metrics[c.Metric], offset, intact[s]})
	}
	return all, nil
}

// verify refuses a log that was cut below a checkpoint of the plan.
func (w *Worker) verify(ctx context.Context, p *plan) error {
	metrics := map[uint64]string{}
	for _, m := range p.metrics {
		metrics[m.id] = m.Name
	}
	for _, from := range p.sources {
		all, err := w.hold(ctx, from, metrics)
		if err != nil {
			return err
		}
		if at, h, found := findTruncated(all); found {
			return refuseCut(at, ingest.Truncation{At: h.intact})
		}
	}
	return nil
}

func (h held) truncated() bool { return h.intact < h.offset }

// findTruncated returns one of the checkpoints that their log no longer leads up to.
func findTruncated(all map[ingest.Partition][]held) (at ingest.Partition, h held, found bool) {
	for at, checkpoints := range all {
		if i := slices.IndexFunc(checkpoints, held.truncated); i >= 0 {
			return at, checkpoints[i], true
		}
	}
	return ingest.Partition{}, held{}, false
}
