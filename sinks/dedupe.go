package sinks

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/dedupe"
)

func (s *Store) writeStretches(ctx context.Context, stretches *[]dedupe.Stretch) error {
	const columns = "method_id, source_id, partition, first_position, last_position, entries, packed"
	size := func(row dedupe.Stretch) int { return rowOverhead + len(row.Packed) }
	return inPieces(s.sizeOf("event_ids"), stretches, size, func(some []dedupe.Stretch) error {
		return s.withBatch(ctx, "event_ids", columns, func(batch driver.Batch) error {
			held := 0
			for _, row := range some {
				err := batch.Append(row.Method, row.Source, row.Partition, row.First, row.Last, uint32(row.Count), row.Packed)
				held += size(row)
				if err == nil && held >= blockBytes {
					held, err = 0, batch.Flush()
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	})
}

// ReadStretches passes on those of a trail that begin before a position, the last first, for as long as more are wanted.
func (s *Store) ReadStretches(ctx context.Context, trail dedupe.Trail, before int64,
	add func(dedupe.Stretch) (more bool, err error)) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	errEnough := errors.New("enough")
	data := map[string]any{"Method": trail.Method, "Source": trail.Source, "Partition": trail.Partition, "Before": before}
	err := s.query(ctx, "read event ids", data, func(rows driver.Rows) error {
		row := dedupe.Stretch{Trail: trail}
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

// HasOldIDs reports whether any stretch is over some age.
func (s *Store) HasOldIDs(ctx context.Context, age time.Duration) (found bool, err error) {
	err = s.query(ctx, "find an old stretch", int(age.Seconds()), func(driver.Rows) error {
		found = true
		return nil
	})
	return found, err
}

// DeleteSpentIDs deletes the stretches of over some age that no reader needs. Needs says what the readers of a trail want.
// A deletion rewrites much of the table, so it waits until a fifth of the entries can go.
func (s *Store) DeleteSpentIDs(ctx context.Context, age time.Duration, needs func(dedupe.Trail) dedupe.Spent) error {
	trails, all := map[dedupe.Trail]*dedupe.Spent{}, 0
	var newest uint32 // of their times, as a row that is written meanwhile must stay
	err := s.query(ctx, "list stretches", int(age.Seconds()), func(rows driver.Rows) error {
		var row dedupe.Stretch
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
	maps.DeleteFunc(trails, func(_ dedupe.Trail, spent *dedupe.Spent) bool { return spent.Entries == 0 })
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
		if err := s.execEverywhere(ctx, "delete stretches", d); err != nil {
			return err
		}
	}
	return nil
}

// Shortfall says that a stream's trail has forgotten ids within its window.
type Shortfall struct {
	Stream
	Topic string
	Reach time.Duration // the age of the last of them
}

func (s *Store) writeShortfalls(ctx context.Context, all []Shortfall) error {
	return insert(ctx, s, "shortfalls", "metric_id, source_id, partition, topic, reach", all, func(f Shortfall) []any {
		return []any{f.Metric, f.Source, f.Partition, f.Topic, f.Reach.Milliseconds()}
	})
}

// Outgrown returns, by revision, the sources in which it has a Shortfall.
func (s *Store) Outgrown(ctx context.Context) (map[uint64][]uint64, error) {
	all := map[uint64][]uint64{}
	return all, s.query(ctx, "list outgrown revisions", nil, func(rows driver.Rows) error {
		var revision, source uint64
		err := rows.Scan(&revision, &source)
		all[revision] = append(all[revision], source)
		return err
	})
}

// IDsPerRecord returns how many ids the records of a source have had, as its stored trails tell. It is 0 if there are none.
func (s *Store) IDsPerRecord(ctx context.Context, source uint64) (ids float64, err error) {
	err = s.query(ctx, "count the ids of a record", source, func(rows driver.Rows) error { return rows.Scan(&ids) })
	return ids, err
}

// ChooseMaxIDs stores what dedupe.max_ids is for a source, where the settings leave it open, unless that is stored already.
// Rivals measure at other moments. The server looks and writes in one statement, so a late one cannot replace a number that is in use.
func (s *Store) ChooseMaxIDs(ctx context.Context, seen *Registry, source uint64, maxIDs int) error {
	choice := seen.next("max ids", fmt.Sprint(source), fmt.Sprint(maxIDs))
	ctx, err := sending(ctx, sentTable{"sent_rows", registryColumns, [][]any{choice.values()}})
	if err != nil {
		return err
	}
	return s.exec(ctx, "store the first max_ids", map[string]any{"Columns": registryColumns.names(), "Name": choice.name})
}

// MaxIDs returns what ChooseMaxIDs stored, or 0.
func (r *Registry) MaxIDs(source uint64) (maxIDs int) {
	_, _ = fmt.Sscan(r.entry("max ids", fmt.Sprint(source)).body, &maxIDs)
	return maxIDs
}
