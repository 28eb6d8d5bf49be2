package worker

import (
	"context"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/revision"
	daytally "github.com/headcount/headcount/internal/base/tally"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/sinks"
)

// open reads the checkpoints and lays out the lanes. Bounds must have been read before.
func (w *Worker) open(ctx context.Context, p *catalog.Plan, partitions []ingest.Partition,
	bounds map[ingest.Partition]ingest.Bounds) (*session, error) {
	if err := w.store.CheckTicket(ctx, w.ticket); err != nil {
		return nil, err
	}
	checkpoints, err := w.store.Checkpoints(ctx)
	if err != nil {
		return nil, err
	}
	var restored []sinks.Stream
	for _, at := range partitions {
		for _, m := range p.Metrics {
			if c, found := checkpoints[p.Stream(m, at)]; found && !c.WrittenAt.Before(w.ticket.Last.WrittenAt) {
				w.ticket.Last = c
			}
			if kind.Named(m.Kind).Restored {
				restored = append(restored, p.Stream(m, at))
			}
		}
	}
	// Rule 6: listed after the checkpoints, so a day that is not listed has no event before them.
	days, err := w.store.StoredDays(ctx, restored)
	if err != nil {
		return nil, err
	}
	s, found := newSession(w, p), newProgress(checkpoints)
	builders := make([]*builder, min(w.counters, len(partitions)))
	for i := range builders {
		builders[i] = s.addCounter(days)
	}
	for i, at := range partitions {
		if err := builders[i%len(builders)].addLanes(at, s.resume(at, found, bounds)); err != nil {
			return nil, err
		}
	}
	if err := s.restoreTrails(ctx); err != nil {
		return nil, err
	}
	return s, s.loadErasures(ctx)
}

// progress is the checkpoints, and what they say of whole partitions and sources.
type progress struct {
	checkpoints map[sinks.Stream]sinks.Checkpoint
	read        map[sinks.Stream]bool // by source and partition
	running     map[sinks.Stream]bool // by metric and source
}

func newProgress(checkpoints map[sinks.Stream]sinks.Checkpoint) progress {
	p := progress{checkpoints: checkpoints, read: map[sinks.Stream]bool{}, running: map[sinks.Stream]bool{}}
	for c := range checkpoints {
		p.read[sinks.Stream{Source: c.Source, Partition: c.Partition}] = true
		p.running[sinks.Stream{Metric: c.Metric, Source: c.Source}] = true
	}
	return p
}

// resume returns a partition's streams, each at the place where it starts, and notes the gaps before those.
func (s *session) resume(at ingest.Partition, p progress, bounds map[ingest.Partition]ingest.Bounds) (streams []*stream) {
	from := s.plan.Sources[at.Topic]
	// What expired on an added partition is a gap, unlike what expired before the topic was first read.
	unread := int(at.Index) >= from.Partitions && !p.read[sinks.Stream{Source: from.ID, Partition: at.Index}]
	for i, m := range s.plan.Metrics {
		name := s.plan.Stream(m, at)
		checkpoint, found := p.checkpoints[name]
		if !found && unread && p.running[sinks.Stream{Metric: m.ID, Source: from.ID}] {
			checkpoint, found = sinks.Checkpoint{Stream: name, Position: from.Position(at.Index, 0), LeaderEpoch: -1}, true
		}
		// A later revision knows from where it needs the records, so what has expired since it was made is a gap.
		if places, placed := m.Places[from.ID]; m.Later && placed && !found {
			needed := sinks.Checkpoint{Stream: name, Position: revision.At(places.Needs, at.Index), LeaderEpoch: -1}
			if offset, _ := from.Resume(needed); offset < bounds[at].Start {
				checkpoint, found = needed, true
			}
		}
		if !found && bounds[at].Start > 0 && !m.Later {
			s.worker.log.Once("late start "+m.Name, "the topic's first records have expired, so the metric's first day may be partial",
				"metric", m.Name, "partition", at, "first_offset", bounds[at].Start)
		}
		if !found {
			checkpoint = sinks.Checkpoint{Stream: name, Position: -1}
		}
		resumed := &stream{metric: &s.plan.Metrics[i]}
		s.gaps = append(s.gaps, resumed.start(from, checkpoint, bounds[at].Start)...)
		if _, known := bounds[at]; !found && !known {
			// Offset 0 is a guess. Checkpointed, it would make a gap of all that expired before our time.
			resumed.stored.Position = from.Position(at.Index, 0)
		}
		streams = append(streams, resumed)
	}
	return streams
}

// start sets where the stream starts, and returns the gap before that, if any.
func (s *stream) start(from *catalog.Source, checkpoint sinks.Checkpoint, logStart int64) []sinks.Gap {
	s.stored, s.tally, s.repeats = checkpoint, checkpoint.Tally, checkpoint.Repeats
	whole := daytally.Outcomes{Counted: checkpoint.Counted, Rejected: checkpoint.Rejected, Repeats: checkpoint.Repeats}
	s.days = daytally.Unpack(checkpoint.Days, whole, checkpoint.WrittenAt)
	s.from = ingest.Place{Offset: logStart, Epoch: -1}
	if checkpoint.Position < 0 {
		return nil
	}
	offset, epoch := from.Resume(checkpoint)
	if offset >= logStart {
		s.from = ingest.Place{Offset: offset, Epoch: epoch}
		return nil
	}
	return []sinks.Gap{{Stream: checkpoint.Stream, Topic: from.Topic.Name,
		Position: from.Position(checkpoint.Partition, offset), Records: logStart - offset}}
}
