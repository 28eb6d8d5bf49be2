package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/sources"
)

const (
	partitionBytes   = 1 << 20 // asked of a partition at once
	mostRequestBytes = 4 << 20
	reopenPause      = 100 * time.Millisecond
)

func fetchStep(at ingest.Partition) string { return "fetch " + at.String() }

// fetchLoop delivers the records of a counter's lanes.
func (s *session) fetchLoop(ctx context.Context, c *counter, out chan<- *ingest.Delivery) error {
	monitor := s.worker.Monitor
	r := ingest.Reader{
		// A counter has one response in hand and one waiting, and each may take twice its size.
		Bytes:     max(partitionBytes, min(mostRequestBytes, s.responses.share/len(s.counters)/4)),
		Memory:    s.responses,
		Failed:    s.fetchFailed,
		Recovered: func(at ingest.Partition) { monitor.recovered(fetchStep(at)) },
	}
	for _, l := range c.lanes {
		r.Cursors = append(r.Cursors, s.worker.servers.Kafka.Cursor(l.Source.Topic, l.At.Index, l.Next, partitionBytes, l.starts...))
		defer monitor.forget(fetchStep(l.At))
	}
	err := r.Run(ctx, out)
	if errors.Is(err, errReopen) {
		retry.Sleep(ctx, reopenPause)
	}
	return err
}

// fetchFailed returns nil if the fetch is worth trying again.
func (s *session) fetchFailed(at ingest.Partition, err error) error {
	var truncation ingest.Truncation
	switch {
	case errors.As(err, &truncation):
		return sources.RefuseTruncation(at, truncation)
	case errors.Is(err, ingest.ErrMoved):
		// A rival may have counted the missing records, and then our totals are stale. Only a new session restores them.
		return errReopen
	case retry.Refused(err):
		return err
	}
	s.worker.Monitor.failed(fetchStep(at), err)
	return nil
}

// countLoop is a counter's goroutine. Only it writes the lanes' places and what is parked, so it may read them without the lock.
// Parked events wait while there is a backlog, but only for half a flush's interval, so that each flush has checkpoints.
func (s *session) countLoop(ctx context.Context, c *counter, deliveries <-chan *ingest.Delivery) (err error) {
	patience := s.worker.cfg.Flush.Interval / 2
	overdue := time.NewTicker(patience)
	defer overdue.Stop()
	for err == nil {
		if !slices.ContainsFunc(c.lanes, s.isBehind) && slices.ContainsFunc(c.lanes, s.cannotWait) {
			if err := s.restoreParked(ctx, c); err != nil {
				return err
			}
		}
		s.heedDrain(c)
		select {
		case d := <-deliveries:
			err = s.countDelivery(ctx, c, d)
			d.Release()
		case <-overdue.C:
			err = s.restoreParked(ctx, c)
			overdue.Reset(patience)
		case <-ctx.Done():
			return nil
		}
	}
	return err
}

func (s *session) isBehind(l *lane) bool { return l.Next.Offset < l.End && !s.reachedEnd(l) }

// cannotWait is false for a lane that only lacks shed keys. It may do so after every fetch,
// and a query for each would keep ClickHouse busy.
func (s *session) cannotWait(l *lane) bool {
	return l.HasParked() && (s.reachedEnd(l) || l.LacksDays())
}

func (s *session) countDelivery(ctx context.Context, c *counter, d *ingest.Delivery) error {
	for _, part := range d.Parts {
		l := c.lanes[part.Cursor]
		l.End = part.End()
		s.worker.Monitor.lags.sawEnd(l.At, l.End)
	}
	for i := range d.Parts {
		part, l := &d.Parts[i], c.lanes[d.Parts[i].Cursor]
		l.Fetch = &part.Fetch
		err := part.InChunks(ctx, l.Next.Offset, s.unpacking, func(records []ingest.Record) error {
			return s.countChunk(ctx, c, l, l.limit.admit(records))
		})
		if err != nil {
			return fmt.Errorf("read %v: %w", l.At, err)
		}
		if l.limit.pass(part.Next().Offset) {
			c.skipTo(l, part.Next())
		}
		l.Fetch = nil // so that the response can be freed
	}
	return nil
}

func (s *session) countChunk(ctx context.Context, c *counter, l *lane, records []ingest.Record) error {
	err := s.inSteps(ctx, c, func() (done bool, err error) {
		records, err = c.count(ctx, l, records)
		return len(records) == 0, err
	})
	if err != nil || s.budget.usage().parked < s.budget.mostParked() {
		return err
	}
	return s.restoreParked(ctx, c)
}

func (s *session) restoreParked(ctx context.Context, c *counter) error {
	if !slices.ContainsFunc(c.lanes, (*lane).HasParked) {
		return nil
	}
	return s.inSteps(ctx, c, func() (bool, error) { return c.restoreSome(ctx) })
}

// inSteps repeats a step until it is done. It heeds the budget before each, and tries again one whose restore fails.
func (s *session) inSteps(ctx context.Context, c *counter, step func() (done bool, err error)) error {
	for done := false; !done; {
		if err := s.budget.wait(ctx); err != nil {
			return err
		}
		err := s.worker.keepTrying(ctx, c.restoreStep, func() (err error) {
			done, err = step()
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *session) reachedEnd(l *lane) bool {
	d := s.worker.drain
	return l.limit.reached || d != nil && l.Next.Offset >= d.ends[l.At].Stable
}

// heedDrain asks for a flush when the last lane has reached the drain's end.
func (s *session) heedDrain(c *counter) {
	for _, l := range c.lanes {
		if l.drained || !s.reachedEnd(l) || l.HasParked() {
			continue
		}
		l.drained = true
		if s.short.Add(-1) == 0 {
			s.wake.send()
		}
	}
}
