package sinks

import (
	"cmp"
	"context"

	"github.com/ClickHouse/clickhouse-go/v2/lib/driver"

	"github.com/headcount/headcount/aggregators"
)

// StoredDays returns, for each stream, the number of score rows of each day that has any.
func (s *Store) StoredDays(ctx context.Context, streams []Stream) (map[Stream]map[uint16]int, error) {
	all := map[Stream]map[uint16]int{}
	const perQuery = 2000 // keeps the text under max_query_size
	for ; len(streams) > 0; streams = streams[min(perQuery, len(streams)):] {
		err := s.query(ctx, "list days", streams[:min(perQuery, len(streams))], func(rows driver.Rows) error {
			var stream Stream
			var day uint16
			var count uint64
			err := rows.Scan(&stream.Metric, &stream.Source, &stream.Partition, &day, &count)
			if all[stream] == nil {
				all[stream] = map[uint16]int{}
			}
			all[stream][day] = int(count)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// ReadScores passes each stored row of the days, at most 10,000 of them, to each.
func (s *Store) ReadScores(ctx context.Context, stream Stream, days []uint16, each func(*aggregators.Row)) error {
	var row aggregators.Row
	return s.query(ctx, "restore scores", struct {
		Stream
		Days []uint16
	}{stream, days}, func(rows driver.Rows) error {
		err := rows.Scan(&row.Day, &row.Site, &row.Key, &row.Score, &row.Position)
		if err == nil {
			each(&row)
		}
		return err
	})
}

// ReadMerged passes to each a metric's rows of some days, as the views would merge them. Scores come
// in order of site and day, and Bitmaps in order of site, key, member and word.
func (s *Store) ReadMerged(ctx context.Context, metric uint64, shape aggregators.Shape, from, to uint16, each func(*aggregators.Row) error) error {
	var row aggregators.Row
	name, fields := "read merged scores", []any{&row.Score}
	switch shape {
	case aggregators.Sketches:
		name, fields = "read merged sketches", []any{&row.Codes}
	case aggregators.Bitmaps:
		name, fields = "read merged bitmaps", []any{&row.Member, &row.Word, &row.Bits}
	}
	fields = append([]any{&row.Day, &row.Site, &row.Key}, fields...)
	var refused error // not ClickHouse's fault
	err := s.query(ctx, name, map[string]any{"Metric": metric, "From": from, "To": to}, func(rows driver.Rows) error {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		refused = each(&row)
		return refused
	})
	return cmp.Or(refused, err)
}
