package health

import "time"

// docs/monitoring.md states these.
const (
	// BeatEvery is the time between a worker's heartbeats.
	BeatEvery = 10 * time.Second
	// Hanging is how long ClickHouse may leave a trivial statement unanswered.
	Hanging = 10 * time.Second
	// beatLasts lets a worker miss a heartbeat, and be slow with the next.
	beatLasts = 3 * BeatEvery
	// longAbsence is more than a restart takes.
	longAbsence = 5 * time.Minute
)

// UnknownEnd stands for the end of a partition that did not answer.
const UnknownEnd = -1

// Heartbeat is what a worker says of itself.
type Heartbeat struct {
	Worker   uint64
	Metrics  []string
	Held     []string // those of the metrics that must not read their next record
	Sources  []SourceEnds
	Patience time.Duration
	Trouble  string // what keeps it from counting, if that has lasted, in words that follow "it"
	Stopped  bool
}

// SourceEnds has the position at which each partition of a source ends, or none if Kafka was not asked.
type SourceEnds struct {
	ID   uint64
	Ends []int64
}

// Patience is how long a record may wait for a sound worker.
func Patience(flushInterval time.Duration) time.Duration { return max(time.Minute, 3*flushInterval) }
