package worker

import (
	"context"
	"errors"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/sinks"
)

// snapshot is all that the counters counted since the last one. They go on while it is written.
type snapshot struct {
	outcomes
	gaps        []sinks.Gap
	pending     sinks.Pending
	checkpoints []sinks.Checkpoint
	days        []uint16 // of its rows, with repeats
	daily       bool     // some of its rows are of a kind that is rolled up
	empty       bool
	overflows   []overflow
	returns     []erasure.Return // not written yet
	unconfirmed bool             // its rows were sent, and the registry was not found unchanged afterwards
}

func (s *session) takeSnapshot() *snapshot {
	snap := &snapshot{gaps: s.gaps}
	for _, c := range s.counters {
		c.addTo(snap)
	}
	snap.pending.Letters, snap.pending.Gaps, snap.pending.Milestones = snap.letters, snap.gaps, snap.milestones
	snap.pending.Stretches = snap.stretches
	for _, change := range snap.pending.Changes {
		for _, rows := range change.Rows {
			snap.days = append(snap.days, rows.Day)
		}
	}
	rows := len(snap.pending.Changes) + len(snap.letters) + len(snap.gaps) + len(snap.milestones) + len(snap.stretches)
	rows += len(snap.pending.Marks) + len(snap.pending.Shortfalls)
	snap.empty = rows+len(snap.checkpoints) == 0
	return snap
}

// flush makes what is counted durable. It retries until ctx ends, and after an error the session is over.
func (s *session) flush(ctx context.Context) error {
	started, snap := time.Now(), s.takeSnapshot()
	s.warnOfOverflows(snap)
	s.markReturns(snap)
	defer s.sweepIfUnconfirmed(snap)
	outdated := false
	err := s.worker.keepTrying(ctx, "flush", func() error {
		err := s.write(ctx, snap)
		// The records were judged by a state that is gone, or rest on rows that are.
		outdated = errors.Is(err, errReopen) || errors.Is(err, sinks.ErrLost)
		if outdated {
			err = nil
		}
		s.budget.stall(err != nil)
		return err
	})
	if err != nil {
		return err
	}
	if outdated {
		s.worker.outdated = true
		return errReopen
	}
	for _, c := range s.counters {
		c.ack()
	}
	s.budget.addWindows(-snap.bytes)
	s.worker.Monitor.flushed(snap, started)
	s.gaps = nil
	return nil
}

// overflow is a limit that a metric's cells have reached.
type overflow struct {
	metric string
	aggregators.Overflow
}

func (s *session) warnOfOverflows(snap *snapshot) {
	const message = "a day has too many cells, so breakdowns show the rest as " + cell.Other + ", and totals stay right; " +
		"take the dimension out of by, or raise the limit, and run `headcount metric update`"
	for _, o := range snap.overflows {
		s.worker.log.Sometimes(o.Limit+o.metric, message,
			"metric", o.metric, "day", calendar.Day(o.Day).String(), "limit", o.Limit, "dimension", o.Dimension)
	}
}

// write is one attempt at a flush.
func (s *session) write(ctx context.Context, snap *snapshot) error {
	w := s.worker
	if snap.empty {
		if err := w.store.CheckTicket(ctx, w.ticket); err != nil {
			return err
		}
		_, err := s.checkRegistry(ctx)
		return err
	}
	// Both come before the rows, as a window that was restored after a loss or a seal has wrong scores.
	if err := w.renewTicket(ctx); err != nil {
		return err
	}
	if _, err := s.checkRegistry(ctx); err != nil {
		return err
	}
	if err := w.store.WriteReturns(ctx, snap.returns); err != nil {
		return err
	}
	snap.returns, snap.unconfirmed = nil, true
	if err := w.store.WritePending(ctx, &snap.pending); err != nil {
		return err
	}
	// Again, so that all that is checkpointed as counted was stored before retention closed its day, or an id was erased.
	unchanged, err := s.checkRegistry(ctx)
	if err != nil {
		return err
	}
	snap.unconfirmed = !unchanged
	if err := w.store.WriteCheckpointsUnder(ctx, w.ticket, snap.checkpoints); err != nil { // rule 7: last
		return err
	}
	for _, c := range snap.checkpoints {
		if c.Position > 0 {
			w.ticket.Last = c
		}
	}
	return nil
}

// checkRegistry returns errReopen if the registry has changed in a way that stops the session's checkpoints.
func (s *session) checkRegistry(ctx context.Context) (unchanged bool, _ error) {
	registry, err := s.worker.store.Registry(ctx)
	switch {
	case err != nil:
		return false, err
	case registry.Version == s.plan.Version:
		return true, nil
	case s.limited && registry.Barrier == s.plan.Barrier:
		return false, nil
	}
	return false, errReopen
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
