package health

import (
	"cmp"
	"time"
)

// Facts are all that the counting is judged by. Every time is by ClickHouse's clock.
type Facts struct {
	Now     time.Time
	Metrics []string // those that are to be counted, sorted
	Days    int      // about how many have events
	Sources []Source
	// Gaps are the latest that workers have recorded. Missed adds up all of them, by metric.
	Gaps   []Gap
	Missed map[string]Missed
	// KafkaError says why Kafka did not answer, if it was asked.
	KafkaError error
}

// Source is a log that is to be counted.
type Source struct {
	Topic string
	// FirstPartitions is how many it had when it was first read.
	FirstPartitions int
	// Logs is by partition, and nil unless Kafka was asked.
	Logs    map[int32]Log
	Streams map[string]map[int32]Stream // by metric and partition
	Workers []Worker
}

// Log is the offsets that Kafka holds of a partition.
type Log struct{ Start, End int64 }

// Lag is how many records are left to read from an offset. If Kafka has deleted all of those, they are the lag until
// a worker has recorded the gap. So a lag of 0 never hides one.
func (l Log) Lag(offset int64) int64 { return cmp.Or(l.held(offset), l.lost(offset)) }

func (l Log) held(offset int64) int64 { return max(0, l.End-max(offset, l.Start)) }
func (l Log) lost(offset int64) int64 { return max(0, l.Start-offset) }

// Stream is how far a metric has read a partition.
type Stream struct {
	Offset   int64
	Events   uint64
	StoredAt time.Time
}

// Worker is the last heartbeat of one, on one source.
type Worker struct {
	Metrics   []string
	Held      []string // as in Heartbeat
	BeatAt    time.Time
	CountedAt time.Time // of its last heartbeat with no trouble
	Trouble   string
	Stopped   bool
	Patience  time.Duration
	// Ends are the offsets at which it last saw the partitions end. OldEnds are from at least Patience ago.
	Ends, OldEnds map[int32]int64
}

func (w Worker) alive(now time.Time) bool { return !w.Stopped && now.Sub(w.BeatAt) <= beatLasts }

// Gap is a run of records that Kafka deleted before some metrics had read them.
type Gap struct {
	Topic                string
	Partition            int32
	FirstOffset, Records int64
	Metrics              []string
	NoticedAt            time.Time // zero until a worker has recorded it
}

// Missed is the sum of a metric's gaps, with the time of the last.
type Missed struct {
	Records   int64
	NoticedAt time.Time
}
