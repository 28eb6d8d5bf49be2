package sinks

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/aggregators"
)

// StoredDays returns, for each stream, the number of rows to restore of each day that has any.
func (s *Store) StoredDays(ctx context.Context, streams []Stream) (map[Stream]map[uint16]int, error) {
	all := map[Stream]map[uint16]int{}
	add := func(rows driver.Rows) error {
		var stream Stream
		var day uint16
		var count uint64
		err := rows.Scan(&stream.Metric, &stream.Source, &stream.Partition, &day, &count)
		if all[stream] == nil {
			all[stream] = map[uint16]int{}
		}
		all[stream][day] += int(count)
		return err
	}
	// A query names its streams once, for one table, so that its text stays under max_query_size however many tables there are.
	const perQuery = 2000
	for some := range slices.Chunk(streams, perQuery) {
		for _, table := range restoredTables() {
			if err := s.query(ctx, "list days", map[string]any{"Table": table, "Streams": some}, add); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// ReadScores passes each stored row of the days, at most 10,000 of them, to each.
func (s *Store) ReadScores(ctx context.Context, stream Stream, days []uint16, each func(*aggregators.Row)) error {
	shapes := []aggregators.Shape{aggregators.Scores}
	return s.ReadStreams(ctx, stream.Metric, stream.Source, shapes, map[int32][]uint16{stream.Partition: days},
		func(_ int32, row *aggregators.Row) { each(row) })
}

// ReadStreams is ReadScores for several partitions, in one query for each of some shapes.
func (s *Store) ReadStreams(ctx context.Context, metric, source uint64, shapes []aggregators.Shape, days map[int32][]uint16,
	each func(partition int32, row *aggregators.Row)) error {
	allDays := slices.Concat(slices.Collect(maps.Values(days))...)
	slices.Sort(allDays)
	wanted := map[string]any{
		"Metric": metric, "Source": source, "ByPartition": days, "Days": slices.Compact(allDays),
	}
	for _, shape := range shapes {
		table, err := tableOf(shape)
		if err != nil {
			return err
		}
		err = s.readRows(ctx, own("restore", table.name), wanted, func(row *storedRow) error {
			each(row.partition, &row.Row)
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ReadMerged passes to each a metric's rows of some days, as the views would merge them. Scores come
// in order of site and day, and Bitmaps in order of site, key, member and word.
func (s *Store) ReadMerged(ctx context.Context, metric uint64, shape aggregators.Shape, from, to uint16,
	each func(*aggregators.Row) error) error {
	table, err := tableOf(shape)
	if err != nil || !table.daily {
		return err
	}
	read := own("read merged", table.name)
	if !s.defines(read) {
		return fmt.Errorf("the rows of %s are read only through their views", table.name)
	}
	registry, err := s.Registry(ctx)
	if err != nil {
		return err
	}
	return s.readRows(ctx, read, map[string]any{"Revisions": registry.liveWith(metric), "From": from, "To": to},
		func(row *storedRow) error { return each(&row.Row) })
}

// liveWith returns the last day of each live revision of the metric that has an id. Any other id stands alone.
func (r *Registry) liveWith(id uint64) map[uint64]uint16 {
	lastDays := map[uint64]uint16{id: math.MaxUint16}
	for other, o := range r.outlines {
		if o.Live && r.outlines[id].Live && o.History == r.outlines[id].History {
			lastDays[other] = uint16(o.days.To)
		}
	}
	return lastDays
}

// storedRow is a row that was read back.
type storedRow struct {
	aggregators.Row
	partition int32
}

// destinations says where the values of a query go, by the names of its columns.
func (r *storedRow) destinations() map[string]any {
	return map[string]any{
		"day_number": &r.Day, "site": &r.Site, "key": &r.Key, "score": &r.Score, "position": &r.Position,
		"codes": &r.Codes, "member": &r.Member, "word": &r.Word, "bits": &r.Bits, "partition": &r.partition,
		"period": &r.Cell.Period, "combination": &r.Cell.Combination, "piece": &r.Interval, "sum": &r.Sum, "since": &r.Since,
	}
}

// readRows runs a query whose columns are named as destinations has them.
func (s *Store) readRows(ctx context.Context, name string, data any, each func(*storedRow) error) error {
	var row storedRow
	var fields []any
	var refused error // not ClickHouse's fault
	err := s.query(ctx, name, data, func(rows driver.Rows) error {
		if fields == nil {
			for _, column := range rows.Columns() {
				fields = append(fields, row.destinations()[column])
			}
		}
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		refused = each(&row)
		return refused
	})
	return cmp.Or(refused, err)
}
