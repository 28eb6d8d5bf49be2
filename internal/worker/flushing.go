package worker

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
)

func (s *session) flushLoop(ctx context.Context, member ingest.Membership, stopped <-chan struct{}) error {
	ticker := time.NewTicker(s.worker.cfg.Flush.Interval)
	defer ticker.Stop()
	committed := map[ingest.Partition]int64{}
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-s.wake:
			// A counter may have asked while the last flush was already making room.
			if !s.budget.usage().full && !s.hasReachedEnd() {
				continue
			}
		case <-stopped:
			last = true
		}
		full, atEnd := s.budget.usage().full, s.hasReachedEnd()
		if err := s.flush(ctx); err != nil {
			return err
		}
		s.commit(member, committed)
		s.makeRoom(full)
		s.worker.Monitor.heldBytes.Set(float64(s.budget.usage().windows))
		if s.worker.drain != nil {
			s.worker.drain.look.send()
		}
		if !last && s.heedBacklog() || s.lanesMet() || s.limited && (atEnd || s.hasMadeProgress()) {
			return errReopen
		}
	}
	return nil
}

// hasReachedEnd reports whether every lane has counted up to the drain's end or its limit.
func (s *session) hasReachedEnd() bool {
	return (s.limited || s.worker.drain != nil) && s.short.Load() == 0
}

// commit is for lag tools alone, so a failure is left to the next flush.
func (s *session) commit(member ingest.Membership, committed map[ingest.Partition]int64) {
	offsets := map[ingest.Partition]int64{}
	for _, l := range s.lanes {
		s.worker.Monitor.lags.checkpointed(l.At, l.snapshotAt) // a partition's last lane is its slowest
		if l.ahead == nil {
			if last, ok := committed[l.At]; !ok || last != l.snapshotAt {
				offsets[l.At] = l.snapshotAt
			}
		}
	}
	if err := member.Commit(offsets); err != nil {
		s.worker.log.Debug("cannot commit the group's offsets", "error", err)
		return
	}
	maps.Copy(committed, offsets)
}

// lanesMet reports whether a metric that was filling itself in can join the others.
func (s *session) lanesMet() bool {
	return slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.ahead != nil && l.ahead.snapshotAt-l.snapshotAt <= s.worker.join/2 })
}
