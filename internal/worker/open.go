package worker

import (
	"context"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// open reads the checkpoints and lays out the lanes. Bounds must have been read before.
func (w *Worker) open(ctx context.Context, p *plan.Plan, partitions []ingest.Partition,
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
		for i := range p.Metrics {
			m := &p.Metrics[i]
			if c, found := checkpoints[p.Stream(m, at)]; found && !c.WrittenAt.Before(w.ticket.Last.WrittenAt) {
				w.ticket.Last = c
			}
			if kinds.Named(m.Kind).KeepsTotals() {
				restored = append(restored, p.Stream(m, at))
			}
		}
	}
	// A day that is not listed is counted from zero, with no restore. That is right only because this comes after the checkpoints:
	// such a day then has no event before them.
	days, err := w.store.StoredDays(ctx, restored)
	if err != nil {
		return nil, err
	}
	s, found := newSession(w, p), newProgress(checkpoints)
	streams := map[ingest.Partition][]*pipeline.Stream{}
	for _, at := range partitions {
		streams[at] = s.resume(at, found, bounds)
	}
	if err := s.loadErasures(ctx, streams); err != nil {
		return nil, err
	}
	for range min(w.counters, len(partitions)) {
		s.addCounter(pipeline.Setup{Plan: p, StoredDays: days, Keys: w.keys, Erased: s.erased,
			Answers: w.store, SchemaRegistry: w.servers.Schemas})
	}
	for i, at := range partitions {
		if err := s.addLanes(s.counters[i%len(s.counters)], at, streams[at]); err != nil {
			return nil, err
		}
	}
	return s, s.restoreTrails(ctx)
}

func (s *session) loadErasures(ctx context.Context, streams map[ingest.Partition][]*pipeline.Stream) error {
	if !erasure.Exist(s.plan.Registry) {
		return nil
	}
	var starts []erasure.Place
	for at, own := range streams {
		from := s.plan.Sources[at.Topic]
		for _, stream := range own {
			position := from.Position(at.Index, stream.From.Offset)
			starts = append(starts, erasure.Place{Source: from.ID, Partition: at.Index, Position: position})
		}
	}
	wanted, err := s.worker.store.Erasures(ctx, func(e *erasure.Erasure) bool { return e.BearsOn(starts) })
	if len(wanted) > 0 {
		s.erased = erasure.NewSet(s.worker.keys, wanted)
	}
	return err
}

func (s *session) restoreTrails(ctx context.Context) error {
	read := func(t dedupe.Trail, before int64, add func(dedupe.Stretch) (bool, error)) error {
		return s.worker.store.ReadStretches(ctx, t, before, add)
	}
	most := 0
	for _, l := range s.lanes {
		if err := l.RestoreTrails(read); err != nil {
			return err
		}
		if err := s.budget.weighTrails(l); err != nil {
			return err
		}
		_, full := l.TrailBytes()
		most += full
	}
	if most > s.budget.mostIDs() {
		s.worker.log.Once("ids", "once every partition has dedupe.max_ids ids, they will not fit; "+idsRemedy, "needed_mib", most>>20)
	}
	return nil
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
func (s *session) resume(at ingest.Partition, p progress, bounds map[ingest.Partition]ingest.Bounds) (streams []*pipeline.Stream) {
	from := s.plan.Sources[at.Topic]
	// What expired on an added partition is a gap, unlike what expired before the topic was first read.
	unread := int(at.Index) >= from.Partitions && !p.read[sinks.Stream{Source: from.ID, Partition: at.Index}]
	for i := range s.plan.Metrics {
		m := &s.plan.Metrics[i]
		name := s.plan.Stream(m, at)
		checkpoint, found := p.checkpoints[name]
		if !found && unread && p.running[sinks.Stream{Metric: m.ID, Source: from.ID}] {
			checkpoint, found = sinks.Checkpoint{Stream: name, Position: from.Position(at.Index, 0), LeaderEpoch: -1}, true
		}
		// A later revision knows from where it needs the records, so what has expired since it was made is a gap.
		if places, placed := m.Places[from.ID]; m.Later && placed && !found {
			needed := sinks.Checkpoint{Stream: name, Position: registry.At(places.Needs, at.Index), LeaderEpoch: -1}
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
		resumed, gaps := pipeline.Resume(m, from, checkpoint, bounds[at].Start)
		s.gaps = append(s.gaps, gaps...)
		if _, known := bounds[at]; !found && !known {
			// Offset 0 is a guess. Checkpointed, it would make a gap of all that expired before our time.
			resumed.Stored.Position = from.Position(at.Index, 0)
		}
		streams = append(streams, resumed)
	}
	return streams
}
