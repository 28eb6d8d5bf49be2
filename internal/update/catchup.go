package update

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// catchup says how far the pending revisions have got.
type catchup struct {
	sources     map[uint64]registry.Source
	retired     map[uint64]bool
	places      map[uint64]map[uint64]registry.Places
	checkpoints map[sinks.Stream]sinks.Checkpoint
	gapEnds     map[sinks.Stream]int64 // the position after each stream's last gap
}

// readCatchup reads the gaps after the checkpoints, as a flush writes them before.
func readCatchup(ctx context.Context, db *sinks.DB, seen *registry.Registry) (r *catchup, err error) {
	r = &catchup{sources: map[uint64]registry.Source{}, retired: seen.Retired, gapEnds: map[sinks.Stream]int64{}}
	for _, source := range seen.Sources {
		r.sources[source.ID] = source
	}
	if r.places, err = registry.ReadPlaces(ctx, db, seen); err != nil {
		return nil, err
	}
	if r.checkpoints, err = db.Checkpoints(ctx); err != nil {
		return nil, err
	}
	return r, db.Query(ctx, sql.Of("read the gaps' ends", nil), func(rows driver.Rows) error {
		var stream sinks.Stream
		var end int64
		err := rows.Scan(&stream.Metric, &stream.Source, &stream.Partition, &end)
		r.gapEnds[stream] = end
		return err
	})
}

// Of returns a pending revision's progress. It covers the sources that were read when it was made, and any that it has begun since.
func (r *catchup) Of(h *registry.History, pending registry.Revision) (progress Progress) {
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
			progress = append(progress, r.leg(sinks.Stream{Metric: pending.ID, Source: source, Partition: partition}, current))
		}
	}
	return progress
}

func (r *catchup) leg(stream sinks.Stream, current uint64) Leg {
	source, places := r.sources[stream.Source], r.places[stream.Metric][stream.Source]
	offset := func(position int64) int64 {
		offset, _ := source.Resume(sinks.Checkpoint{Stream: stream, Position: position})
		return offset
	}
	start, end := offset(registry.At(places.Starts, stream.Partition)), registry.At(places.Ends, stream.Partition)
	ofCurrent := sinks.Stream{Metric: current, Source: stream.Source, Partition: stream.Partition}
	leg := Leg{
		Start:   start,
		Reached: max(start, offset(r.checkpoints[stream].Position)),
		Goal:    max(offset(end), offset(r.checkpoints[ofCurrent].Position)),
	}
	// A cut takes back the goal and the checkpoints alike, so nothing tells any more whether it had read what was lost.
	cutSince := int(stream.Partition) < len(places.Ends) && source.WholeFrom(stream.Partition, 0)>>sinks.OffsetBits > end>>sinks.OffsetBits
	leg.Missed = cutSince || r.gapEnds[stream] > registry.At(places.Needs, stream.Partition)
	if r.retired[stream.Source] {
		return Leg{Missed: leg.Missed || leg.Reached < leg.Goal}
	}
	return leg
}
