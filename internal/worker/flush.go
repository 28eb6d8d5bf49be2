package worker

import (
	"context"
	"errors"
	"time"

	"github.com/headcount/headcount/sinks"
)

// snapshot is all that the lanes counted since the last one. They go on while it is written.
type snapshot struct {
	changes     []sinks.Change
	letters     []sinks.DeadLetter
	letterBytes []int // by lane
	gaps        []sinks.Gap
	checkpoints []sinks.Checkpoint
	fresh       sinks.Tally
	refilled    sinks.Tally
	newest      int64 // the latest Kafka time, in milliseconds

	rowsStored, lettersStored, gapsStored bool // so that a second attempt need not send them again
}

func (snap *snapshot) empty() bool {
	return len(snap.changes)+len(snap.letters)+len(snap.gaps)+len(snap.checkpoints) == 0
}

// flush makes what is counted durable. It retries until ctx ends, and after an error the session is over.
func (s *session) flush(ctx context.Context) error {
	started := time.Now()
	snap := &snapshot{gaps: s.gaps}
	for _, l := range s.lanes {
		l.addTo(snap)
	}
	outdated := false
	err := s.keepTrying(ctx, "flush", func() error {
		err := s.write(ctx, snap)
		// The records were judged by a state that is gone, or rest on rows that are.
		outdated = errors.Is(err, errReopen) || errors.Is(err, sinks.ErrLost)
		if outdated {
			err = nil
		}
		s.gate.stall(err != nil)
		return err
	})
	if err != nil {
		return err
	}
	if outdated {
		return errReopen
	}
	for i, l := range s.lanes {
		l.ack(snap.letterBytes[i])
	}
	s.Monitor.flushed(snap, time.Since(started))
	s.gaps = nil
	return nil
}

// write is one attempt at a flush.
func (s *session) write(ctx context.Context, snap *snapshot) error {
	if snap.empty() {
		if err := s.store.CheckTicket(ctx, s.ticket); err != nil {
			return err
		}
		return s.checkRegistry(ctx)
	}
	// Both come before the rows, as a window that was restored after a loss or a seal has wrong scores.
	if err := s.renewTicket(ctx); err != nil {
		return err
	}
	if err := s.checkRegistry(ctx); err != nil {
		return err
	}
	if err := s.writeFacts(ctx, snap); err != nil {
		return err
	}
	// Again, so that all that is checkpointed as counted was stored before retention closed its day.
	if err := s.checkRegistry(ctx); err != nil {
		return err
	}
	if err := s.store.WriteCheckpointsUnder(ctx, s.ticket, snap.checkpoints); err != nil { // rule 7: last
		return err
	}
	for _, c := range snap.checkpoints {
		if c.Position > 0 {
			s.ticket.Last = c
		}
	}
	return nil
}

// writeFacts stores all that the checkpoints will vouch for.
func (s *session) writeFacts(ctx context.Context, snap *snapshot) error {
	if !snap.rowsStored {
		if err := s.store.WriteRows(ctx, snap.changes); err != nil {
			return err
		}
		snap.rowsStored = true
	}
	if !snap.lettersStored {
		if err := s.store.WriteDeadLetters(ctx, snap.letters); err != nil {
			return err
		}
		snap.lettersStored = true
	}
	if !snap.gapsStored {
		if err := s.store.WriteGaps(ctx, snap.gaps); err != nil {
			return err
		}
		snap.gapsStored = true
	}
	return nil
}

func (s *session) checkRegistry(ctx context.Context) error {
	registry, err := s.store.Registry(ctx)
	if err == nil && registry.Version != s.plan.Version {
		return errReopen
	}
	return err
}

// renewTicket checks the ticket, and makes sure that no backup taken so far will pass the next check.
func (w *Worker) renewTicket(ctx context.Context) error {
	w.renewals++
	if err := w.store.RenewTicket(ctx, w.ticket, w.renewals); err != nil {
		return err
	}
	w.ticket.Sequence = w.renewals
	return nil
}

func (l *lane) addTo(snap *snapshot) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.readers {
		if rows := r.windows.Snapshot(); len(rows) > 0 {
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
	addTally(&snap.fresh, l.fresh)
	addTally(&snap.refilled, l.refilled)
	snap.newest = max(snap.newest, l.newest)
	snap.letters = append(snap.letters, l.letters...)
	snap.letterBytes = append(snap.letterBytes, l.letterBytes)
	l.letters, l.records, l.newest, l.snapshotAt = nil, 0, 0, l.next.Offset
	l.fresh, l.refilled = sinks.Tally{}, sinks.Tally{}
}

func (l *lane) ack(letterBytes int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, r := range l.readers {
		r.windows.Ack()
	}
	l.letterBytes -= letterBytes
}
