package sinks

import (
	"context"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/erasure"
)

// DeadLetter is a record that Metrics rejected.
type DeadLetter struct {
	Source               uint64
	Topic                string
	Partition            int32
	Position             int64
	Metrics              []uint64
	Reason, Key, Payload string

	Time    int64  // the record's, in milliseconds since 1970; unknown unless above 0
	Headers string // as on the wire
	Day     uint16 // of its event; 0 if that could not be read
}

// Mentions reports whether the letter has an id that was erased after its record was sent.
func (d DeadLetter) Mentions(erased *erasure.Set) bool {
	at := erasure.Place{Source: d.Source, Partition: d.Partition, Position: d.Position}
	return slices.ContainsFunc([]string{d.Key, d.Payload, d.Headers}, func(text string) bool { return erased.Mentions([]byte(text), at) })
}

// SentAgain makes the row which says that a corrected copy of a dead letter has been read. It may be written like any letter.
func SentAgain(source uint64, partition int32, position int64) DeadLetter {
	return DeadLetter{Source: source, Partition: partition, Position: position, Reason: "sent again"}
}

// WriteDeadLetters returns once they are durable.
func (s *Store) WriteDeadLetters(ctx context.Context, letters []DeadLetter) error {
	return s.writeLetters(ctx, &letters)
}

func (s *Store) writeLetters(ctx context.Context, letters *[]DeadLetter) error {
	const columns = "source_id, partition, position, metric_ids, topic, reason, key, payload, record_time, headers, day"
	size := func(d DeadLetter) int {
		return rowOverhead + len(d.Reason) + len(d.Key) + len(d.Payload) + len(d.Headers)
	}
	return inPieces(s.sizeOf("rejections"), letters, size, func(some []DeadLetter) error {
		return insert(ctx, s, "rejections", columns, some, func(d DeadLetter) []any {
			return []any{d.Source, d.Partition, d.Position, d.Metrics, d.Topic, d.Reason, d.Key, d.Payload, d.Time, d.Headers, date(d.Day)}
		})
	})
}

// DeleteOldLetters deletes those that were rejected over so many days ago, by ClickHouse's clock.
// It goes by whole days, so that the table is rewritten once a day at most.
func (s *Store) DeleteOldLetters(ctx context.Context, days int) error {
	found := false
	err := s.query(ctx, "find old letters", days, func(driver.Rows) error {
		found = true
		return nil
	})
	if err != nil || !found {
		return err
	}
	return s.execEverywhere(ctx, "delete old letters", days)
}
