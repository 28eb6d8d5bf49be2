package sinks

import (
	"context"
	"maps"
	"slices"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/kind"
)

// StoredDays returns, for each stream, the number of rows to restore of each day that has any.
func (db *DB) StoredDays(ctx context.Context, streams []Stream) (map[Stream]map[uint16]int, error) {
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
		for _, table := range kinds.Tables((*kind.Table).HasTotals) {
			if err := db.Query(ctx, shared.Of("list days", map[string]any{"Table": table.Name, "Streams": some}), add); err != nil {
				return nil, err
			}
		}
	}
	return all, nil
}

// ReadTotals passes on each stored row of some partitions' days, at most 10,000 of those. It reuses the row.
func (db *DB) ReadTotals(ctx context.Context, table *kind.Table, revision, source uint64, days map[int32][]uint16,
	each func(partition int32, row kind.TotalRow)) error {
	allDays := slices.Concat(slices.Collect(maps.Values(days))...)
	slices.Sort(allDays)
	row, columns := table.NewTotal()
	var partition int32
	fields := []any{&row.About().Day, &partition}
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	wanted := map[string]any{
		"Table": table, "Columns": columns, "Metric": revision, "Source": source, "ByPartition": days, "Days": slices.Compact(allDays),
	}
	return db.Query(ctx, shared.Of("restore totals", wanted), func(rows driver.Rows) error {
		err := rows.Scan(fields...)
		if err == nil {
			each(partition, row)
		}
		return err
	})
}
