package sinks

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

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

// Totals names stored rows of one revision and source.
type Totals struct {
	Table            *kind.Table
	Revision, Source uint64
	// Days has those of each partition, at most 10,000 in all.
	Days map[int32][]uint16
	// Keys, unless nil, are the only ones that are wanted of those days.
	Keys []TotalKey
	// InOrder puts the copies of each row side by side.
	InOrder bool
}

// TotalKey is a key of one day and partition.
type TotalKey struct {
	Partition int32
	Day       uint16
	Site, Key string
}

// sentKeys keeps them out of the query's text, which is logged, as a key may be an id that is later erased.
func sentKeys(keys []TotalKey) Sent {
	sent := Sent{Name: "wanted_keys",
		Columns: Columns{"wanted_partition Int32", "wanted_day UInt16", "wanted_site String", "wanted_key String"}}
	for _, k := range keys {
		sent.Rows = append(sent.Rows, []any{k.Partition, k.Day, k.Site, k.Key})
	}
	return sent
}

// ReadTotals passes on each of those rows, and reuses the row. A day may be of any size, so clickhouse.timeout bounds only a pause.
func (db *DB) ReadTotals(ctx context.Context, wanted Totals, each func(partition int32, row kind.TotalRow)) error {
	table, days := wanted.Table, wanted.Days
	allDays := slices.Concat(slices.Collect(maps.Values(days))...)
	slices.Sort(allDays)
	row, columns := table.NewTotal()
	var partition int32
	fields := []any{&row.About().Day, &partition}
	for _, c := range columns {
		fields = append(fields, c.Field)
	}
	statement := shared.Of("restore totals", map[string]any{"Wanted": wanted, "Columns": columns, "Days": slices.Compact(allDays)})
	if wanted.Keys != nil {
		statement = statement.With(sentKeys(wanted.Keys))
	}
	return db.stream(ctx, statement, func(rows driver.Rows) error {
		err := rows.Scan(fields...)
		if err == nil {
			each(partition, row)
		}
		return err
	})
}

// stream is Query for an answer that may take any time, as long as its rows keep coming.
func (db *DB) stream(ctx context.Context, s Statement, scan func(driver.Rows) error) error {
	const rowsPerTimeout = 1024
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timeout := time.AfterFunc(db.timeout, func() { cancel(context.DeadlineExceeded) })
	defer timeout.Stop()
	read := 0
	err := db.query(ctx, db.conn, s, func(rows driver.Rows) error {
		if read++; read%rowsPerTimeout == 0 {
			timeout.Reset(db.timeout)
		}
		return scan(rows)
	})
	return db.explain(s.name, cmp.Or(context.Cause(ctx), err))
}
