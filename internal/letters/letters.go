// Package letters stores dead letters, and the marks by which their corrected copies are judged.
//
// A copy goes to its original's partition and carries that original, so one lane can judge it by the log alone.
// The table of letters has no say, as letters are deleted. The package resend has the copy's headers, and the package pipeline judges.
package letters

import (
	"context"
	"embed"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"
	"github.com/dchest/siphash"

	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// Letter is a record, or one event of it, that Metrics rejected.
type Letter struct {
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
func SentAgain(copied *resend.Header) Letter {
	original := copied.Letter
	d := Letter{Source: original.Source, Partition: original.Partition, Position: original.Position, Event: original.Event}
	for _, name := range copied.Metrics {
		d.Metrics = append(d.Metrics, hashOfName(name))
	}
	return d
}

// hashOfName is the same as sipHash64 in SQL.
func hashOfName(name string) uint64 { return siphash.Hash(0, 0, []byte(name)) }

// Write takes out of the list those that are durable.
func Write(ctx context.Context, db *sinks.DB, all *[]Letter) error {
	const columns = "source_id, partition, position, metric_ids, topic, reason, key, payload, record_time, headers, day, event, frame, " +
		"transcribed"
	return sinks.InsertMany(ctx, db, "rejections", columns, all, func(d Letter) []any {
		return []any{d.Source, d.Partition, d.Position, d.Metrics, d.Topic, d.Reason, d.Key, d.Payload, d.Time, d.Headers,
			sinks.Date(d.Day), d.Event, d.Frame, d.Transcribed}
	})
}

// DeleteOld deletes those that were rejected over so many days ago, by ClickHouse's clock. With 0 days it keeps all.
// It goes by whole days, so that the table is rewritten once a day at most.
func DeleteOld(ctx context.Context, db *sinks.DB, days int) error {
	if days == 0 {
		return nil
	}
	if found, err := db.Finds(ctx, sql.Of("find old letters", days)); err != nil || !found {
		return err
	}
	return db.ExecEverywhere(ctx, sql.Of("delete old letters", days))
}

// HasResent reports whether a metric has had a corrected copy of a record that is at or after the start of its partition.
// With onlyBare, it passes over those that carried their originals.
func HasResent(ctx context.Context, db *sinks.DB, name string, places map[uint64]registry.Places, onlyBare bool) (found bool, err error) {
	asked := map[string]any{"Metric": hashOfName(name), "OnlyBare": onlyBare}
	err = db.Query(ctx, sql.Of("list the last letters that were resent", asked), func(rows driver.Rows) error {
		var d Letter
		err := rows.Scan(&d.Source, &d.Partition, &d.Position)
		p, read := places[d.Source]
		found = found || read && d.Position >= registry.At(p.Starts, d.Partition)
		return err
	})
	return found, err
}

// WriteMarks takes out of the list those that are durable.
func WriteMarks(ctx context.Context, db *sinks.DB, marks *[]resend.Mark) error {
	const columns = "source_id, partition, letter, part, metric_id, position"
	return sinks.InsertMany(ctx, db, "copy_marks", columns, marks, func(m resend.Mark) []any {
		return []any{m.Source, m.Partition, m.Letter.Name(), m.Part, m.Metric, m.Position}
	})
}

// Marks returns the earliest marks that a partition has for some originals.
func Marks(ctx context.Context, db *sinks.DB, source uint64, partition int32, originals []resend.Letter) (marks []resend.Mark, _ error) {
	const lettersPerQuery = 2000 // within max_query_size
	for some := range slices.Chunk(originals, lettersPerQuery) {
		var names []string
		for _, letter := range some {
			names = append(names, letter.Name())
		}
		data := map[string]any{"Source": source, "Partition": partition, "Letters": names}
		err := db.Query(ctx, sql.Of("read the marks of copies", data), func(rows driver.Rows) error {
			m, name := resend.Mark{Source: source, Partition: partition}, ""
			if err := rows.Scan(&m.Metric, &name, &m.Part, &m.Position); err != nil {
				return err
			}
			err := m.Letter.UnmarshalText([]byte(name))
			marks = append(marks, m)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return marks, nil
}
