package sinks

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/revision"
)

// Readings says how far the pending revisions have got.
type Readings struct {
	sources     map[uint64]Source // those that are not retired
	places      map[uint64]map[uint64]revision.Places
	checkpoints map[Stream]Checkpoint
	gapEnds     map[Stream]int64 // the position after each stream's last gap
}

// Readings reads the gaps after the checkpoints, as a flush writes them before.
func (s *Store) Readings(ctx context.Context, seen *Registry) (r *Readings, err error) {
	r = &Readings{sources: map[uint64]Source{}, gapEnds: map[Stream]int64{}}
	for _, source := range seen.Sources {
		if !seen.Retired[source.ID] {
			r.sources[source.ID] = source
		}
	}
	if r.places, err = s.Places(ctx, seen); err != nil {
		return nil, err
	}
	if r.checkpoints, err = s.Checkpoints(ctx); err != nil {
		return nil, err
	}
	return r, s.query(ctx, "read the gaps' ends", nil, func(rows driver.Rows) error {
		var stream Stream
		var end int64
		err := rows.Scan(&stream.Metric, &stream.Source, &stream.Partition, &end)
		r.gapEnds[stream] = end
		return err
	})
}

// Of returns a pending revision's progress. It covers the sources that were read when it was made, and any that it has begun since.
func (r *Readings) Of(h *revision.History, pending revision.Revision) (progress revision.Progress) {
	current, places := h.Current().ID, r.places[pending.ID]
	partitions := map[uint64]int32{} // how many, by source
	for source, p := range places {
		partitions[source] = int32(len(p.Ends))
	}
	for _, metric := range []uint64{pending.ID, current} {
		for c := range r.checkpoints {
			if c.Metric == metric && (metric == pending.ID || partitions[c.Source] > 0) {
				partitions[c.Source] = max(partitions[c.Source], c.Partition+1)
			}
		}
	}
	for id, source := range r.sources {
		for partition := range partitions[id] {
			stream, p := Stream{pending.ID, id, partition}, places[id]
			offset := func(position int64) int64 {
				offset, _ := source.Resume(Checkpoint{Stream: stream, Position: position})
				return offset
			}
			start := offset(revision.At(p.Starts, partition))
			progress = append(progress, revision.Reading{
				Start:   start,
				Reached: max(start, offset(r.checkpoints[stream].Position)),
				Goal:    max(offset(revision.At(p.Ends, partition)), offset(r.checkpoints[Stream{current, id, partition}].Position)),
				Missed:  r.gapEnds[stream] > revision.At(p.Needs, partition),
			})
		}
	}
	return progress
}
