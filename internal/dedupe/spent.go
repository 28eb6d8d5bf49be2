package dedupe

import (
	"cmp"
	"context"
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
				needs.Wanted = max(needs.Wanted, cmp.Or(maxIDsOf(m.Definition.Input, m.MaxIDs[t.Source], chosenFor(seen, t.Source)), math.MaxInt))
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
