package sinks

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
)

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
