package worker

import (
	"context"
	"time"

	"github.com/headcount/headcount/sinks"
)

// snapshot is all that the lanes counted since the last one. They go on while it is written.
type snapshot struct {
	changes     []sinks.Change
	letters     []sinks.DeadLetter
	letterBytes []int // by lane
	checkpoints []sinks.Checkpoint
	records     uint64
	outcomes    sinks.Tally
}

// flush makes what is counted durable. It retries until ctx ends, and after an error the session is over.
func (s *session) flush(ctx context.Context) error {
	started := time.Now()
	var snap snapshot
	for _, l := range s.lanes {
		l.cut(&snap)
	}
	changed := false
	for _, write := range []func() error{
		func() error { return s.store.WriteRows(ctx, snap.changes) },
		func() error { return s.store.WriteDeadLetters(ctx, snap.letters) },
		func() error { return s.store.WriteGaps(ctx, s.gaps) },
		func() error {
			registry, err := s.store.Registry(ctx)
			changed = err == nil && registry.Version != s.plan.version
			return err
		},
		func() error {
			if changed {
				return nil // the records were judged by a state that is gone
			}
			return s.store.WriteCheckpoints(ctx, snap.checkpoints) // rule 7: last
		},
	} {
		err := s.persist(ctx, "flush", func() error {
			err := write()
			s.gate.stall(err != nil)
			return err
		})
		if err != nil {
			return err
		}
	}
	if changed {
		return errReopen
	}
	for i, l := range s.lanes {
		l.ack(snap.letterBytes[i])
	}
	s.flushed(&snap, s.gaps, time.Since(started))
	s.gaps = nil
	return nil
}

func (l *lane) cut(snap *snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.readers {
		if rows := r.windows.Cut(); len(rows) > 0 {
			snap.changes = append(snap.changes, sinks.Change{Stream: r.stored.Stream, Rows: rows})
		}
		r.tally.Ignored += l.records - r.taken
		r.taken = 0
		place := l.next
		if place.Offset <= r.from.Offset {
			place = r.from
		}
		if position := l.source.Position(l.at.Index, place.Offset); position > r.stored.Position {
			r.stored = sinks.Checkpoint{Stream: r.stored.Stream, Position: position,
				LeaderEpoch: place.Epoch, TopicID: l.source.TopicID, Tally: r.tally}
			snap.checkpoints = append(snap.checkpoints, r.stored)
		}
	}
	if l.lead {
		snap.records += l.fresh
		snap.outcomes.Counted += l.outcomes.Counted
		snap.outcomes.Ignored += l.outcomes.Ignored
		snap.outcomes.Rejected += l.outcomes.Rejected
	}
	snap.letters, snap.letterBytes = append(snap.letters, l.letters...), append(snap.letterBytes, l.letterBytes)
	l.letters, l.records, l.fresh, l.outcomes, l.cutAt = nil, 0, 0, sinks.Tally{}, l.next.Offset
}

func (l *lane) ack(letterBytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.readers {
		r.windows.Ack()
	}
	l.letterBytes -= letterBytes
}
