package worker

import (
	"runtime"
	"time"
)

// Each counter has its own sketches, members and connections, so more of them cost more for the same events: two about a sixth more
// than one. So a worker starts with few, and with a long backlog opens a session with one for each core.
// It keeps those until that session ends, or a stream that needs them would fall behind again and again.

const (
	longBacklog = 10 * time.Second
	// leastBacklog keeps the start of a burst, of which little was counted only because it came late, from passing for a long one.
	leastBacklog = 250_000
	limitForEach = 64 << 20 // of memory.limit
)

// pace chooses how many counters a session has.
type pace struct{ usual, most int }

func paceFor(memoryLimit int) pace {
	const usualAtMost, restoresAtOnce = 4, 24 // the second leaves a flush some of the connections to ClickHouse
	most := max(1, min(runtime.GOMAXPROCS(0), memoryLimit/limitForEach, restoresAtOnce))
	return pace{usual: max(1, min(runtime.GOMAXPROCS(0)/2, usualAtMost, most)), most: most}
}

// counters takes how many records were counted in some time, and how many are left.
func (p pace) counters(counted int64, in time.Duration, left int64) int {
	if left >= leastBacklog && float64(left)*in.Seconds() > float64(counted)*longBacklog.Seconds() {
		return p.most
	}
	return p.usual
}

// milepost is how far a session's lanes had come together at a flush.
type milepost struct {
	at      time.Time
	offsets int64
}

// heedBacklog follows a flush. It chooses the next session's counters, and reports whether they are worth opening one for.
func (s *session) heedBacklog() (needsMore bool) {
	w, last := s.worker, s.milepost
	s.milepost = milepost{at: time.Now()}
	for _, l := range s.lanes {
		s.milepost.offsets += l.snapshotAt
	}
	w.counters = w.pace.counters(s.milepost.offsets-last.offsets, s.milepost.at.Sub(last.at), w.Monitor.lags.total())
	return min(w.counters, w.Monitor.lags.partitions()) > len(s.counters)
}
