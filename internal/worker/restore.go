package worker

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
)

const (
	// limitPerRow is how many bytes of memory.limit allow one more row to be restored at once.
	limitPerRow = 2048
	weighEvery  = 8192 // rows
)

// restore loads the windows that the records need, in one query for each metric. One query for each window
// would make a backfill over thousands of days crawl, and so it would a start on thousands of partitions.
func (c *counter) restore(ctx context.Context, l *lane, records []ingest.Record, next []*lane) error {
	wanted, rowsLeft := l.missingDays(records, c.budget.limit/limitPerRow)
	for i, s := range l.streams {
		if len(wanted[i]) == 0 {
			continue
		}
		days, streams := slices.Sorted(maps.Keys(wanted[i])), []*stream{s}
		// Lanes that are fetched together are likely to be at the same day.
		for _, other := range next {
			alike := other.streamLike(s)
			if len(days) > 1 || rowsLeft <= 0 || alike == nil {
				continue
			}
			if rows := alike.windows.Missing(days[0]); rows > 0 && rows <= rowsLeft {
				streams = append(streams, alike)
				rowsLeft -= rows
			}
		}
		if err := c.restoreDays(ctx, streams, days); err != nil {
			return err
		}
	}
	return nil
}

// restoreDays takes streams of one metric and source.
func (c *counter) restoreDays(ctx context.Context, streams []*stream, days []uint16) error {
	wanted, restorations := map[int32][]uint16{}, map[int32]*aggregators.Restoration{}
	for _, s := range streams {
		wanted[s.stored.Partition], restorations[s.stored.Partition] = days, s.windows.BeginRestore(days)
	}
	first := streams[0].stored.Stream
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	rows := 0
	c.mu.Unlock() // a flush need not wait for the read
	err := c.store.ReadStreams(ctx, first.Metric, first.Source, wanted, func(partition int32, row *aggregators.Row) {
		// Only the first stream may have been asked for whatever its size.
		rows++
		if rows%weighEvery == 0 && restorations[first.Partition].Size() > c.budget.mostPinned() {
			giveUp(streams[0].holding.refuse())
		}
		if ctx.Err() == nil {
			restorations[partition].Add(row)
		}
	})
	c.mu.Lock()
	if err := cmp.Or(context.Cause(ctx), err); err != nil {
		return err
	}
	for _, s := range streams {
		if err := restorations[s.stored.Partition].Finish(); err != nil {
			return err
		}
		c.budget.addWindows(s.holding.measure())
	}
	return nil
}

// missingDays looks ahead for the days that each stream lacks, until they have about so many rows.
func (l *lane) missingDays(records []ingest.Record, rows int) (wanted []map[uint16]bool, rowsLeft int) {
	wanted = make([]map[uint16]bool, len(l.streams))
	for i := 0; i < len(records) && rows > 0; i++ {
		readings := l.decoder.Decode(&records[i])
		for j := range readings {
			m, day := readings[j].Metric, readings[j].Event.Day
			if n := l.missing(&records[i], &readings[j]); n > 0 && !wanted[m][day] {
				if wanted[m] == nil {
					wanted[m] = map[uint16]bool{}
				}
				wanted[m][day] = true
				rows -= n
			}
		}
	}
	return wanted, rows
}

// streamLike returns the lane's stream of the same metric and source as another, or nil.
func (l *lane) streamLike(other *stream) *stream {
	for _, s := range l.streams {
		if s.stored.Metric == other.stored.Metric && s.stored.Source == other.stored.Source {
			return s
		}
	}
	return nil
}
