package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// snapshot is all that the counters counted since the last one. They go on while it is written.
type snapshot struct {
	pipeline.Outcomes
	pending     pending
	checkpoints []sinks.Checkpoint
	days        []uint16 // of its rows, with repeats
	daily       bool     // some of its rows are of a kind that is rolled up
	empty       bool
	overflows   []overflow
	returns     []erasure.Return // not written yet
	unconfirmed bool             // its rows were sent, and the registry was not found unchanged afterwards
}

func (s *session) takeSnapshot() *snapshot {
	snap := new(snapshot)
	snap.Gaps = s.gaps
	for _, c := range s.counters {
		c.addTo(snap)
	}
	snap.pending.Rows = snap.Rows
	for _, change := range snap.pending.counts.Changes {
		for _, rows := range change.Rows {
			snap.days = append(snap.days, rows.Day)
		}
	}
	snap.empty = len(snap.days)+snap.Len()+len(snap.checkpoints) == 0
	return snap
}

// markReturns keeps sweeps from taking what erased users have done since.
func (s *session) markReturns(snap *snapshot) {
	if s.erased == nil {
		return
	}
	returns := map[erasure.Return]bool{}
	for _, change := range snap.pending.counts.Changes {
		i := slices.IndexFunc(s.plan.Metrics, func(m registry.Counted) bool { return m.ID == change.Metric })
		s.erased.MarkReturns(&s.plan.Metrics[i].Definition, change, returns)
	}
	snap.returns = slices.Collect(maps.Keys(returns))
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
	s.budget.addWindows(-snap.Bytes)
	s.worker.Monitor.flushed(snap, started)
	s.gaps = nil
	return nil
}

// overflow is a limit that a metric's day has reached.
type overflow struct {
	metric string
	aggregators.Overflow
}

func (s *session) warnOfOverflows(snap *snapshot) {
	const message = "a day has too many cells, so breakdowns show the rest as " + cell.Other + ", and totals stay right; " +
		"take the dimension out of by, or raise the limit, and run `headcount metric update`"
	const ofKeys = "a day has too many keys, so the events of further ones count under " + cell.Other + ", and totals stay right; " +
		"make the keys fewer, or raise the limit, and run `headcount metric update`"
	for _, o := range snap.overflows {
		if o.Limit == aggregators.KeyLimit {
			s.worker.log.Sometimes(o.Limit+o.metric, ofKeys, "metric", o.metric, "day", calendar.Day(o.Day).String(), "limit", o.Limit)
			continue
		}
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
	// Last, as a checkpoint says that all before it is stored. A crash until here only makes those records be read again.
	if err := w.store.WriteCheckpoints(ctx, w.ticket, snap.checkpoints); err != nil {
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
	seen, err := s.worker.store.Stamp(ctx)
	switch {
	case err != nil:
		return false, err
	case seen.Version == s.plan.Registry.Version:
		return true, nil
	case s.limited && seen.Barrier == s.plan.Registry.Barrier:
		return false, nil
	}
	return false, errReopen
}

// renewTicket checks the ticket, and makes sure that no backup taken so far will pass the next check. A checkpoint vouches for rows
// that were written earlier, so it must not land in a database that has lost them. Such a one lacks the ticket, or has a lower sequence.
func (w *Worker) renewTicket(ctx context.Context) error {
	w.renewals++
	if err := w.store.RenewTicket(ctx, w.ticket, w.renewals); err != nil {
		return err
	}
	w.ticket.Sequence = w.renewals
	return nil
}
