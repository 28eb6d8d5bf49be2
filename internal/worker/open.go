package worker

import (
	"cmp"
	"context"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/sinks"
)

// joinDistance is how far apart, in offsets, metrics may be and still share a lane.
// One that is further behind fills itself in on a lane of its own, so that the rest need not wait.
const joinDistance = 100_000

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
	var streams []sinks.Stream
	for _, at := range partitions {
		for _, m := range p.Metrics {
			streams = append(streams, p.Stream(m, at))
		}
	}
	for _, stream := range streams {
		if c, found := checkpoints[stream]; found && !c.WrittenAt.Before(w.ticket.Last.WrittenAt) {
			w.ticket.Last = c
		}
	}
	// Rule 6: listed after the checkpoints, so a day that is not listed has no event before them.
	days, err := w.store.StoredDays(ctx, streams)
	if err != nil {
		return nil, err
	}
	read, running := map[sinks.Stream]bool{}, map[[2]uint64]bool{}
	for c := range checkpoints {
		read[sinks.Stream{Source: c.Source, Partition: c.Partition}], running[[2]uint64{c.Metric, c.Source}] = true, true
	}
	s := newSession(w, p)
	for _, at := range partitions {
		var readers []*reader
		from := p.Sources[at.Topic]
		// What expired on an added partition is a gap, unlike what expired before the topic was first read.
		unread := int(at.Index) >= from.Partitions && !read[sinks.Stream{Source: from.ID, Partition: at.Index}]
		for _, m := range p.Metrics {
			stream := p.Stream(m, at)
			r := &reader{Metric: m, windows: aggregators.NewWindows(&m.Metric, m.WindowKeys, days[stream])}
			r.windows.Close(p.Closed)
			checkpoint, found := checkpoints[stream]
			if !found && unread && running[[2]uint64{m.ID, stream.Source}] {
				checkpoint, found = sinks.Checkpoint{Stream: stream, Position: from.Position(at.Index, 0), LeaderEpoch: -1}, true
			}
			if !found && bounds[at].Start > 0 {
				w.log.Once("late start "+m.Name, "the topic's first records have expired, so the metric's first day may be partial",
					"metric", m.Name, "partition", at, "first_offset", bounds[at].Start)
			}
			if !found {
				checkpoint = sinks.Checkpoint{Stream: stream, Position: -1}
			}
			s.gaps = append(s.gaps, r.resume(from, checkpoint, bounds[at].Start)...)
			if _, known := bounds[at]; !found && !known {
				// Offset 0 is a guess. Checkpointed, it would make a gap of all that expired before our time.
				r.stored.Position = from.Position(at.Index, 0)
			}
			readers = append(readers, r)
		}
		if err := s.addLanes(at, readers); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// resume sets where the reader starts, and returns the gap before that, if any.
func (r *reader) resume(from *catalog.Source, checkpoint sinks.Checkpoint, logStart int64) []sinks.Gap {
	r.stored, r.tally, r.from = checkpoint, checkpoint.Tally, ingest.Place{Offset: logStart, Epoch: -1}
	if checkpoint.Position < 0 {
		return nil
	}
	offset, epoch := from.Resume(checkpoint)
	if offset >= logStart {
		r.from = ingest.Place{Offset: offset, Epoch: epoch}
		return nil
	}
	return []sinks.Gap{{Stream: checkpoint.Stream, Topic: from.Topic.Name,
		Position: from.Position(checkpoint.Partition, offset), Records: logStart - offset}}
}

func (s *session) addLanes(at ingest.Partition, readers []*reader) error {
	slices.SortStableFunc(readers, func(a, b *reader) int { return cmp.Compare(b.from.Offset, a.from.Offset) })
	refillBelow := s.Monitor.firstOffset(at, readers[0].from.Offset)
	for lead := true; len(readers) > 0; lead = false {
		n := 1
		for n < len(readers) && readers[0].from.Offset-readers[n].from.Offset <= s.join {
			n++
		}
		l := &lane{at: at, source: s.plan.Sources[at.Topic], store: s.store, lead: lead,
			readers: readers[:n], next: readers[n-1].from, together: readers[0].from.Offset,
			refillBelow: refillBelow, restoreRows: s.budget / 1024}
		refillBelow = min(refillBelow, l.next.Offset)
		var definitions []config.Metric
		for _, r := range l.readers {
			definitions = append(definitions, r.Metric.Metric)
		}
		var err error
		if l.decoder, err = ingest.NewDecoder(definitions); err != nil {
			return err
		}
		s.lanes = append(s.lanes, l)
		readers = readers[n:]
	}
	return nil
}
