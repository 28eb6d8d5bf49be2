package sinks

import (
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/letters/resend"
)

// DeadLetter is a record, or one event of it, that Metrics rejected.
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

	Event uint16 // its place in a record that has several, or 0
	Frame string // by which the record named its schema, if Payload is the event as JSON
	// Transcribed says that Payload is the JSON which a schema made of the record.
	Transcribed bool
}

// WithOriginal is the Reason of a row of SentAgain whose copy carried its original.
const WithOriginal = "with its original"

// SentAgain makes the row which says that a corrected copy of a dead letter has been read. It is written like a letter with no topic.
// In place of ids it has hashes of the names of the metrics that the copy is for, as those outlast revisions.
func SentAgain(copied *resend.Header) DeadLetter {
	original := copied.Letter
	d := DeadLetter{Source: original.Source, Partition: original.Partition, Position: original.Position, Event: original.Event}
	for _, name := range copied.Metrics {
		d.Metrics = append(d.Metrics, erasure.Key{}.Hash([]byte(name)))
	}
	return d
}

// WriteDeadLetters returns once they are durable.
func (s *Store) WriteDeadLetters(ctx context.Context, letters []DeadLetter) error {
	return s.writeLetters(ctx, &letters)
}

func (s *Store) writeLetters(ctx context.Context, letters *[]DeadLetter) error {
	const columns = "source_id, partition, position, metric_ids, topic, reason, key, payload, record_time, headers, day, event, frame, " +
		"transcribed"
	size := func(d DeadLetter) int {
		return rowOverhead + len(d.Reason) + len(d.Key) + len(d.Payload) + len(d.Headers)
	}
	return inPieces(s.sizeOf("rejections"), letters, size, func(some []DeadLetter) error {
		return insert(ctx, s, "rejections", columns, some, func(d DeadLetter) []any {
			return []any{d.Source, d.Partition, d.Position, d.Metrics, d.Topic, d.Reason, d.Key, d.Payload, d.Time, d.Headers, date(d.Day),
				d.Event, d.Frame, d.Transcribed}
		})
	})
}

// DeleteOldLetters deletes those that were rejected over so many days ago, by ClickHouse's clock.
// It goes by whole days, so that the table is rewritten once a day at most.
func (s *Store) DeleteOldLetters(ctx context.Context, days int) error {
	return s.deleteIfAny(ctx, "old letters", days)
}

// HasResent reports whether a metric has had a corrected copy of a record that is at or after the start of its partition.
// With onlyBare, it passes over those that carried their originals.
func (s *Store) HasResent(ctx context.Context, metric string, places map[uint64]revision.Places, onlyBare bool) (found bool, err error) {
	asked := map[string]any{"Metric": erasure.Key{}.Hash([]byte(metric)), "OnlyBare": onlyBare}
	err = s.query(ctx, "list the last letters that were resent", asked, func(rows driver.Rows) error {
		var d DeadLetter
		err := rows.Scan(&d.Source, &d.Partition, &d.Position)
		p, read := places[d.Source]
		found = found || read && d.Position >= revision.At(p.Starts, d.Partition)
		return err
	})
	return found, err
}
