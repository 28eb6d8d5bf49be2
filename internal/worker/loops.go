package worker

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/internal/catalog"
)

func (s *session) fetchLoop(ctx context.Context, l *lane, cursor *ingest.Cursor,
	empty <-chan *ingest.Fetch, filled chan<- *ingest.Fetch) error {
	step := "fetch " + l.at.String()
	for {
		var f *ingest.Fetch
		select {
		case f = <-empty:
		case <-ctx.Done():
			return nil
		}
		moved := false
		err := s.keepTrying(ctx, step, func() error {
			var truncation ingest.Truncation
			err := cursor.Fetch(ctx, f)
			if errors.As(err, &truncation) {
				return catalog.RefuseTruncation(l.at, truncation)
			}
			moved = errors.Is(err, ingest.ErrMoved)
			if moved {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
		if moved {
			// Rule 5: a rival may have counted the missing records, and then our windows are stale.
			retry.Sleep(ctx, caughtUpPause)
			return errReopen
		}
		caughtUp := f.Next().Offset >= f.End()
		s.Monitor.sawEnd(l.at, f.End())
		filled <- f
		if caughtUp {
			retry.Sleep(ctx, caughtUpPause)
		}
	}
}

func (s *session) countLoop(ctx context.Context, l *lane, filled <-chan *ingest.Fetch, empty chan<- *ingest.Fetch) error {
	step, reached := "restore "+l.at.String(), s.drain == nil
	for {
		// Only this goroutine writes l.next.
		if !reached && l.next.Offset >= s.drain.ends[l.at].Stable {
			reached = true
			if s.short.Add(-1) == 0 {
				s.flushSoon()
			}
		}
		var f *ingest.Fetch
		select {
		case f = <-filled:
		case <-ctx.Done():
			return nil
		}
		for done := false; !done; {
			if !s.gate.pass(ctx, s.flushSoon) {
				return nil
			}
			err := s.keepTrying(ctx, step, func() (err error) {
				done, err = l.count(ctx, f)
				return err
			})
			if err != nil {
				return err
			}
			l.mu.Lock()
			s.gate.weigh(l)
			l.mu.Unlock()
		}
		empty <- f
	}
}

func (s *session) flushLoop(ctx context.Context, a ingest.Assignment, stopped <-chan struct{}) error {
	ticker := time.NewTicker(s.cfg.Flush.Interval)
	defer ticker.Stop()
	committed := map[ingest.Partition]int64{}
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-s.wake:
			// A lane may have asked while the last flush was already making room.
			if !s.gate.full() && (s.drain == nil || s.short.Load() > 0) {
				continue
			}
		case <-stopped:
			last = true
		}
		full := s.gate.full()
		if err := s.flush(ctx); err != nil {
			return err
		}
		s.makeRoom(full)
		s.commit(a, committed)
		if s.drain != nil {
			s.drain.lookSoon()
		}
		if s.lanesMet() {
			return errReopen
		}
	}
	return nil
}

// commit is for lag tools alone, so a failure is left to the next flush.
func (s *session) commit(a ingest.Assignment, committed map[ingest.Partition]int64) {
	offsets := map[ingest.Partition]int64{}
	for _, l := range s.lanes {
		s.Monitor.checkpointed(l.at, l.snapshotAt) // a partition's last lane is its slowest
		if l.lead {
			if last, ok := committed[l.at]; !ok || last != l.snapshotAt {
				offsets[l.at] = l.snapshotAt
			}
		}
	}
	if err := a.Commit(offsets); err != nil {
		s.log.Debug("cannot commit the group's offsets", "error", err)
		return
	}
	maps.Copy(committed, offsets)
}

// lanesMet reports whether a metric that was filling itself in can join the others.
func (s *session) lanesMet() bool {
	for i, l := range s.lanes {
		if !l.lead && s.lanes[i-1].snapshotAt-l.snapshotAt <= s.join/2 {
			return true
		}
	}
	return false
}

// watchTopics notices what a fetch does not: added partitions, and compaction being turned on.
func (s *session) watchTopics(ctx context.Context) error {
	for retry.Sleep(ctx, topicCheck) {
		topics, err := s.Catalog.Kafka.Topics(ctx)
		if retry.Refused(err) {
			return err
		}
		if err == nil && !slices.Equal(topics, s.plan.Topics) {
			return errReopen
		}
	}
	return nil
}
