package sinks

import (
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
