package dedupe

import (
	"context"
	"embed"
	"errors"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// WriteStretches takes out of the list those that are durable.
func WriteStretches(ctx context.Context, db *sinks.DB, stretches *[]Stretch) error {
	const columns = "method_id, source_id, partition, first_position, last_position, entries, packed"
	return sinks.InsertMany(ctx, db, "event_ids", columns, stretches, func(row Stretch) []any {
		return []any{row.Method, row.Source, row.Partition, row.First, row.Last, uint32(row.Count), row.Packed}
	})
}

// ReadStretches passes on those of a trail that begin before a position, the last first, for as long as more are wanted.
func ReadStretches(ctx context.Context, db *sinks.DB, trail Trail, before int64,
	add func(Stretch) (more bool, err error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	errEnough := errors.New("enough")
	data := map[string]any{"Method": trail.Method, "Source": trail.Source, "Partition": trail.Partition, "Before": before}
	err := db.Query(ctx, sql.Of("read event ids", data), func(rows driver.Rows) error {
		row := Stretch{Trail: trail}
		if err := rows.Scan(&row.First, &row.Last, &row.Packed); err != nil {
			return err
		}
		more, err := add(row)
		if err == nil && !more {
			stop(errEnough) // or the rest would be read, only to be thrown away
			return errEnough
		}
		return err
	})
	if errors.Is(context.Cause(ctx), errEnough) {
		return nil
	}
	return err
}

// Shortfall says that a stream's trail has forgotten ids within its window.
type Shortfall struct {
	sinks.Stream
	Topic string
	Reach time.Duration // the age of the last of them
}

// WriteShortfalls takes out of the list those that are durable.
func WriteShortfalls(ctx context.Context, db *sinks.DB, all *[]Shortfall) error {
	return sinks.InsertMany(ctx, db, "shortfalls", "metric_id, source_id, partition, topic, reach", all, func(f Shortfall) []any {
		return []any{f.Metric, f.Source, f.Partition, f.Topic, f.Reach.Milliseconds()}
	})
}

// Outgrown returns, by revision, the sources in which it has a Shortfall.
func Outgrown(ctx context.Context, db *sinks.DB) (map[uint64][]uint64, error) {
	all := map[uint64][]uint64{}
	return all, db.Query(ctx, sql.Of("list outgrown revisions", nil), func(rows driver.Rows) error {
		var revision, source uint64
		err := rows.Scan(&revision, &source)
		all[revision] = append(all[revision], source)
		return err
	})
}

// storedIDsPerRecord returns how many ids the records of a source have had, as its stored trails tell. It is 0 if there are none.
func storedIDsPerRecord(ctx context.Context, db *sinks.DB, source uint64) (ids float64, err error) {
	err = db.Query(ctx, sql.Of("count the ids of a record", source), func(rows driver.Rows) error { return rows.Scan(&ids) })
	return ids, err
}
