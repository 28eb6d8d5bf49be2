package dedupe

import (
	"cmp"
	"context"
	"embed"
	"errors"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

//go:embed *.sql
var files embed.FS

var sql = sinks.NewQueries(files)

// WriteStretches takes out of the list those that are durable.
func WriteStretches(ctx context.Context, db *sinks.DB, stretches *[]Stretch) error {
	const columns = "method_id, source_id, partition, first_position, last_position, entries, packed, steps"
	return sinks.InsertMany(ctx, db, "event_ids", columns, stretches, func(row Stretch) []any {
		return []any{row.Method, row.Source, row.Partition, row.First, row.Last, uint32(row.Count), row.Hashes, row.Steps}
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
		if err := rows.Scan(&row.First, &row.Last, &row.Hashes, &row.Steps); err != nil {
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

// idsKeptFor spares the newest rows, which may be those of a revision that this worker has not heard of.
const idsKeptFor = time.Hour

// DeleteSpent deletes the stored ids that no reader needs.
// It keeps what a reader needs that starts at the first record of a log, or anywhere after it.
func DeleteSpent(ctx context.Context, db *sinks.DB, kafka *ingest.Client, cfg config.Kafka) error {
	if found, err := db.Finds(ctx, sql.Of("find an old stretch", int(idsKeptFor.Seconds()))); err != nil || !found {
		return err
	}
	seen, err := registry.Read(ctx, db)
	if err != nil {
		return err
	}
	bounds, err := kafka.Bounds(ctx)
	if err != nil {
		return err
	}
	var readers []registry.Revision
	for _, h := range seen.Histories {
		for _, r := range h.Revisions {
			if _, counted := h.Counted(r); counted {
				readers = append(readers, r)
			}
		}
	}
	return deleteStretches(ctx, db, func(t Trail) Spent {
		var needs Spent
		for _, m := range readers {
			if MethodOf(m.Definition.Input) == t.Method {
				maxIDs := maxIDsOf(m.Definition.Input, m.MaxIDs[t.Source], chosenFor(seen, t.Source))
				needs.Wanted = max(needs.Wanted, cmp.Or(maxIDs, math.MaxInt))
			}
		}
		if needs.Wanted == 0 {
			needs.Start = math.MaxInt64
			return needs
		}
		for _, topic := range cfg.Topics { // of any other, all are kept
			if source := seen.Sources[cfg.SourceName(topic)]; source.ID == t.Source {
				needs.Start = source.Position(t.Partition, bounds[ingest.Partition{Topic: topic, Index: t.Partition}].Start)
			}
		}
		return needs
	})
}

// deleteStretches deletes the old stretches that no reader needs. Needs says what the readers of a trail want.
// A deletion rewrites much of the table, so it waits until a fifth of the entries can go.
func deleteStretches(ctx context.Context, db *sinks.DB, needs func(Trail) Spent) error {
	trails, all := map[Trail]*Spent{}, 0
	var newest uint32 // of their times, as a row that is written meanwhile must stay
	err := db.Query(ctx, sql.Of("list stretches", int(idsKeptFor.Seconds())), func(rows driver.Rows) error {
		var row Stretch
		var count, written uint32
		err := rows.Scan(&row.Method, &row.Source, &row.Partition, &row.First, &row.Last, &count, &written)
		newest = max(newest, written)
		if trails[row.Trail] == nil {
			trails[row.Trail] = new(needs(row.Trail))
		}
		row.Count = int(count)
		trails[row.Trail].Add(row)
		all += row.Count
		return err
	})
	maps.DeleteFunc(trails, func(_ Trail, spent *Spent) bool { return spent.Entries == 0 })
	spent := 0
	for _, each := range trails {
		spent += each.Entries
	}
	if err != nil || spent*5 < all {
		return err
	}
	const trailsPerDeletion = 3000 // within max_query_size
	for some := range slices.Chunk(slices.Collect(maps.Keys(trails)), trailsPerDeletion) {
		var d struct {
			Methods, Sources   []uint64
			Partitions, Before []int64
			Newest             uint32
		}
		d.Newest = newest
		for _, t := range some {
			d.Methods, d.Sources = append(d.Methods, t.Method), append(d.Sources, t.Source)
			d.Partitions, d.Before = append(d.Partitions, int64(t.Partition)), append(d.Before, trails[t].Before)
		}
		if err := db.ExecEverywhere(ctx, sql.Of("delete stretches", d)); err != nil {
			return err
		}
	}
	return nil
}
