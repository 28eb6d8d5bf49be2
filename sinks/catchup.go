package sinks

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/revision"
)

// Catchup says how far the pending revisions have got.
type Catchup struct {
	sources     map[uint64]Source
	retired     map[uint64]bool
	places      map[uint64]map[uint64]revision.Places
	checkpoints map[Stream]Checkpoint
	gapEnds     map[Stream]int64 // the position after each stream's last gap
}

// Catchup reads the gaps after the checkpoints, as a flush writes them before.
func (s *Store) Catchup(ctx context.Context, seen *Registry) (r *Catchup, err error) {
	r = &Catchup{sources: map[uint64]Source{}, retired: seen.Retired, gapEnds: map[Stream]int64{}}
	for _, source := range seen.Sources {
		r.sources[source.ID] = source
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
func (r *Catchup) Of(h *revision.History, pending revision.Revision) (progress revision.Progress) {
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
	for source, count := range partitions {
		for partition := range count {
			progress = append(progress, r.leg(Stream{pending.ID, source, partition}, current))
		}
	}
	return progress
}

func (r *Catchup) leg(stream Stream, current uint64) revision.Leg {
	source, places := r.sources[stream.Source], r.places[stream.Metric][stream.Source]
	offset := func(position int64) int64 {
		offset, _ := source.Resume(Checkpoint{Stream: stream, Position: position})
		return offset
	}
	start, end := offset(revision.At(places.Starts, stream.Partition)), revision.At(places.Ends, stream.Partition)
	leg := revision.Leg{
		Start:   start,
		Reached: max(start, offset(r.checkpoints[stream].Position)),
		Goal:    max(offset(end), offset(r.checkpoints[Stream{current, stream.Source, stream.Partition}].Position)),
	}
	// A cut takes back the goal and the checkpoints alike, so nothing tells any more whether it had read what was lost.
	cutSince := int(stream.Partition) < len(places.Ends) && source.WholeFrom(stream.Partition, 0)>>offsetBits > end>>offsetBits
	leg.Missed = cutSince || r.gapEnds[stream] > revision.At(places.Needs, stream.Partition)
	if r.retired[stream.Source] {
		return revision.Leg{Missed: leg.Missed || leg.Reached < leg.Goal}
	}
	return leg
}
