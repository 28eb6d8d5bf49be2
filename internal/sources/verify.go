package sources

import (
	"context"
	"errors"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
)

// RefuseTruncation stops a worker whose log has lost records that were counted.
func RefuseTruncation(at ingest.Partition, cut ingest.Truncation) error {
	return retry.Refuse("kafka lost records of %v that were counted: %w; "+
		"run `headcount source resume %s` to keep them and count what replaces them", at, cut, at.Topic)
}

// comparison is a checkpoint, and how much of the log before it is still what was counted.
type comparison struct {
	metric         string
	offset, intact int64
}

// compare holds the checkpoints of the metrics, given by id, against a log.
func (l Logs) compare(ctx context.Context, from *Source, metrics map[uint64]string) (map[ingest.Partition][]comparison, error) {
	checkpoints, err := l.DB.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	type spot struct {
		partition int32
		place     ingest.Place
	}
	all, intact := map[ingest.Partition][]comparison{}, map[spot]int64{}
	for _, checkpoint := range checkpoints {
		offset, epoch := from.Resume(checkpoint)
		if checkpoint.Source != from.ID || metrics[checkpoint.Metric] == "" || offset == 0 {
			continue
		}
		s := spot{checkpoint.Partition, ingest.Place{Offset: offset, Epoch: epoch}}
		if _, asked := intact[s]; !asked && int(checkpoint.Partition) < from.Topic.Partitions {
			cut := ingest.Truncation{At: offset}
			if err := l.Kafka.Cursor(from.Topic, checkpoint.Partition, s.place, 0).Verify(ctx); err != nil && !errors.As(err, &cut) {
				return nil, err
			}
			intact[s] = cut.At
		}
		at := ingest.Partition{Topic: from.Topic.Name, Index: checkpoint.Partition}
		all[at] = append(all[at], comparison{metrics[checkpoint.Metric], offset, intact[s]})
	}
	return all, nil
}

// Verify refuses a log that was cut below a checkpoint of some revisions.
func (l Logs) Verify(ctx context.Context, read map[string]*Source, revisions []registry.Counted) error {
	names := map[uint64]string{}
	for _, m := range revisions {
		names[m.ID] = m.Name
	}
	for _, from := range read {
		all, err := l.compare(ctx, from, names)
		if err != nil {
			return err
		}
		if at, found, truncated := findTruncated(all); truncated {
			return RefuseTruncation(at, ingest.Truncation{At: found.intact})
		}
	}
	return nil
}

// IsCut reports whether a log no longer leads up to a checkpoint of some revisions, whose metrics' names are given by their ids.
func (l Logs) IsCut(ctx context.Context, from *Source, revisions map[uint64]string) (bool, error) {
	all, err := l.compare(ctx, from, revisions)
	_, _, truncated := findTruncated(all)
	return truncated, err
}

func (c comparison) truncated() bool { return c.intact < c.offset }

// findTruncated returns one of the checkpoints that their log no longer leads up to.
func findTruncated(all map[ingest.Partition][]comparison) (at ingest.Partition, found comparison, ok bool) {
	for at, checkpoints := range all {
		if i := slices.IndexFunc(checkpoints, comparison.truncated); i >= 0 {
			return at, checkpoints[i], true
		}
	}
	return ingest.Partition{}, comparison{}, false
}
