package sinks

import (
	"context"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/metric"
)

// Stream is one metric's reading of one partition.
type Stream = metric.Stream

// A position is an offset, with the number of its log's last cut above it.
const (
	OffsetBits = 48
	OffsetMask = 1<<OffsetBits - 1
)

// Tally counts events by outcome. A record with no event that can be read counts as one.
type Tally struct{ Counted, Ignored, Rejected uint64 }

// Checkpoint says that all of a stream before Position is stored. The highest wins.
type Checkpoint struct {
	Stream
	Position    int64
	LeaderEpoch int32  // of the batch before Position, or -1
	TopicID     string // whose epoch that is
	Tally              // since the stream's start; like a score, it depends on the log alone
	WrittenAt   time.Time
	Repeats     uint64 // of the ignored events, those that dedupe took out
	Days        string // the tallies by day, as a worker packs them; it may be empty
}

var checkpointColumns = Columns{"metric_id UInt64", "source_id UInt64", "partition Int32", "position Int64",
	"leader_epoch Int32", "topic_id String", "counted UInt64", "ignored UInt64", "rejected UInt64", "repeats UInt64", "days String"}

func (c Checkpoint) values() []any {
	return []any{c.Metric, c.Source, c.Partition, c.Position, c.LeaderEpoch, c.TopicID,
		c.Counted, c.Ignored, c.Rejected, c.Repeats, c.Days}
}

// Checkpoints returns the highest of each stream.
func (db *DB) Checkpoints(ctx context.Context) (map[Stream]Checkpoint, error) {
	all := map[Stream]Checkpoint{}
	return all, db.Query(ctx, shared.Of("read the checkpoints", nil), func(rows driver.Rows) error {
		var c Checkpoint
		err := rows.Scan(&c.Metric, &c.Source, &c.Partition, &c.Position, &c.LeaderEpoch, &c.TopicID,
			&c.Counted, &c.Ignored, &c.Rejected, &c.Repeats, &c.Days, &c.WrittenAt)
		all[c.Stream] = c
		return err
	})
}

// Progress returns the checkpoints of each metric's newest live revision, with tallies that cover the days of the older ones too.
// They are to be shown: no stream can resume from them.
func (db *DB) Progress(ctx context.Context) (map[Stream]Checkpoint, error) {
	all := map[Stream]Checkpoint{}
	return all, db.Query(ctx, shared.Of("read the progress", nil), func(rows driver.Rows) error {
		var c Checkpoint
		err := rows.Scan(&c.Metric, &c.Source, &c.Partition, &c.Position, &c.Counted, &c.Ignored, &c.Rejected, &c.Repeats, &c.WrittenAt)
		all[c.Stream] = c
		return err
	})
}

// Gap is a run of offsets, from Position on, that expired before the stream read them.
type Gap struct {
	Stream
	Topic             string
	Position, Records int64
}

// WriteGaps takes out of the list those that are durable.
func (db *DB) WriteGaps(ctx context.Context, gaps *[]Gap) error {
	return InsertMany(ctx, db, "expirations", "source_id, partition, position, metric_id, topic, records",
		gaps, func(g Gap) []any { return []any{g.Source, g.Partition, g.Position, g.Metric, g.Topic, g.Records} })
}

// Milestone says that a partition has an event of Day at Position. A worker stores one whenever a partition reaches a later day.
// So the milestones before an offset tell the last day that has an event before it, and an update knows which days Kafka still holds.
type Milestone struct {
	Source    uint64
	Partition int32
	Day       uint16
	Position  int64
}

// WriteMilestones takes out of the list those that are durable.
func (db *DB) WriteMilestones(ctx context.Context, milestones *[]Milestone) error {
	return InsertMany(ctx, db, "milestones", "source_id, partition, day, position", milestones,
		func(m Milestone) []any { return []any{m.Source, m.Partition, Date(m.Day), m.Position} })
}

// Milestones passes each that is stored to each, in no order and perhaps twice.
func (db *DB) Milestones(ctx context.Context, each func(Milestone)) error {
	return db.Query(ctx, shared.Of("read milestones", nil), func(rows driver.Rows) error {
		var m Milestone
		err := rows.Scan(&m.Source, &m.Partition, &m.Day, &m.Position)
		each(m)
		return err
	})
}
