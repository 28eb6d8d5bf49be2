package worker

import (
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
)

// A flush that finds the registry changed drops what was counted, as some of those records may have come after the change.
// A run of changes would then let nothing be stored. So the session after such a flush is limited: it counts only the records that
// Kafka held before its plan was made. They precede any change that the plan lacks, so no erasure or update need stop their checkpoints.
// Any other change, such as a close of days, still does.

// limitedFor is how long a limited session waits for a partition that delivers nothing.
const limitedFor = 20 * time.Second

// limit is where a lane stops. Unless its session is limited, that is nowhere.
type limit struct {
	start, end int64 // offsets
	reached    bool
}

var noLimit = limit{end: math.MaxInt64}

// limitTo takes bounds that were read before the plan. A session that has nothing to read before them stays unlimited.
func (s *session) limitTo(bounds map[ingest.Partition]ingest.Bounds) {
	s.limited = slices.ContainsFunc(s.lanes, func(l *lane) bool { return l.Next.Offset < bounds[l.At].Stable })
	if !s.limited {
		return
	}
	for _, l := range s.lanes {
		start, end := l.Next.Offset, bounds[l.At].Stable
		l.limit = limit{start: start, end: end, reached: start >= end}
	}
}

// admit returns those of some records that are before the limit.
func (l *limit) admit(records []ingest.Record) []ingest.Record {
	if len(records) == 0 || records[len(records)-1].Offset < l.end {
		return records
	}
	return records[:slices.IndexFunc(records, func(r ingest.Record) bool { return r.Offset >= l.end })]
}

// pass notes that all the records before an offset were delivered, and reports whether the lane may move there.
func (l *limit) pass(offset int64) bool {
	l.reached = l.reached || offset >= l.end
	return offset <= l.end
}

// hasMadeProgress reports whether a limited session's flushes have moved each lane that could move.
func (s *session) hasMadeProgress() bool {
	standsStill := func(l *lane) bool { return l.limit.start < l.limit.end && l.snapshotAt == l.limit.start }
	if !slices.ContainsFunc(s.lanes, standsStill) {
		return true
	}
	return time.Since(s.opened) > limitedFor && s.budget.usage().parked == 0
}
