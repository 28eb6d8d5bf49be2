package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/internal/catalog"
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
		ahead := slices.Clone(l.starts)
		r.Cursors = append(r.Cursors, s.worker.Catalog.Kafka.Cursor(l.source.Topic, l.at.Index, l.next, partitionBytes, ahead...))
		defer monitor.forget(fetchStep(l.at))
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
		return catalog.RefuseTruncation(at, truncation)
	case errors.Is(err, ingest.ErrMoved):
		return errReopen // rule 5: a rival may have counted the missing records, and then our windows are stale
	case retry.Refused(err):
		return err
	}
	s.worker.Monitor.failed(fetchStep(at), err)
	return nil
}

// countLoop is a counter's goroutine. Only it writes the lanes' places, so it may read them without the lock.
func (s *session) countLoop(ctx context.Context, c *counter, deliveries <-chan *ingest.Delivery) error {
	for _, l := range c.lanes {
		s.heedDrain(l)
	}
	for {
		select {
		case d := <-deliveries:
			err := s.countDelivery(ctx, c, d)
			d.Release()
			if err != nil {
				return err
			}
		case <-ctx.Done():
			return nil
		}
	}
}

func (s *session) countDelivery(ctx context.Context, c *counter, d *ingest.Delivery) error {
	var lanes []*lane
	var parts []*ingest.Part // those that move their lanes
	for i, part := range d.Parts {
		l := c.lanes[part.Cursor]
		s.worker.Monitor.sawEnd(l.at, part.End())
		if part.Next() != l.next {
			lanes, parts = append(lanes, l), append(parts, &d.Parts[i])
		}
	}
	for i, l := range lanes {
		err := parts[i].InChunks(ctx, l.next.Offset, s.unpacking, func(records []ingest.Record) error {
			return s.countChunk(ctx, c, l, records, lanes[i+1:])
		})
		if err != nil {
			return fmt.Errorf("read %v: %w", l.at, err)
		}
		c.skipTo(l, parts[i].Next())
		s.heedDrain(l)
	}
	return nil
}

func (s *session) countChunk(ctx context.Context, c *counter, l *lane, records []ingest.Record, next []*lane) error {
	for len(records) > 0 {
		if err := s.budget.wait(ctx); err != nil {
			return err
		}
		err := s.worker.keepTrying(ctx, "restore "+l.at.String(), func() (err error) {
			records, err = c.count(ctx, l, records, next)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// heedDrain asks for a flush when the last lane has reached the drain's end.
func (s *session) heedDrain(l *lane) {
	if d := s.worker.drain; d == nil || l.drained || l.next.Offset < d.ends[l.at].Stable {
		return
	}
	l.drained = true
	if s.short.Add(-1) == 0 {
		s.flushSoon()
	}
}
