package worker

import (
	"cmp"
	"context"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/retry"
)

const (
	// limitPerRow is how many bytes of memory.limit allow one more row to be restored at once.
	limitPerRow = 2048
	// maxRestored keeps a query's text under ClickHouse's max_query_size.
	maxRestored = 5000
	weighEvery  = 8192 // rows
)

// missing is a window that must be read back.
type missing struct {
	of   *holding
	day  uint16
	rows int // that it may then hold
}

// restoreSome restores some of the windows that have parked events, in one query, and reports whether none is left.
// One query for each window would make a backfill over thousands of days crawl, and so it would a start on thousands of partitions.
func (c *counter) restoreSome(ctx context.Context) (done bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if wanted := c.nextToRestore(); len(wanted) > 0 {
		return false, c.restore(ctx, wanted)
	}
	// Now, as more may be parked before the next snapshot.
	c.gatherCheckpoints()
	return true, nil
}

// nextToRestore chooses windows of one metric and source. It goes by day, which is how their rows lie.
func (c *counter) nextToRestore() (wanted []missing) {
	for _, h := range c.holdings {
		if len(wanted) == 0 || h.stream.Metric == wanted[0].of.stream.Metric && h.stream.Source == wanted[0].of.stream.Source {
			for day, events := range h.windows.Parked() {
				wanted = append(wanted, missing{h, day, h.windows.Missing(day) + events})
			}
		}
	}
	slices.SortStableFunc(wanted, func(a, b missing) int { return cmp.Compare(a.day, b.day) })
	rows := 0
	for i, m := range wanted {
		rows += m.rows
		if i == maxRestored || i > 0 && rows > c.budget.limit/limitPerRow {
			return wanted[:i]
		}
	}
	return wanted
}

// restore takes windows of one metric and source. The caller holds the lock.
func (c *counter) restore(ctx context.Context, wanted []missing) error {
	days, restorations := map[int32][]uint16{}, map[int32]*aggregators.Restoration{}
	var holdings []*holding
	for _, m := range wanted {
		if days[m.of.stream.Partition] == nil {
			holdings = append(holdings, m.of)
		}
		days[m.of.stream.Partition] = append(days[m.of.stream.Partition], m.day)
	}
	for _, h := range holdings {
		restorations[h.stream.Partition] = h.windows.BeginRestore(days[h.stream.Partition])
	}
	c.mu.Unlock() // a flush need not wait for the read
	err := c.read(ctx, holdings[0], days, restorations)
	c.mu.Lock()
	if err != nil {
		return err
	}
	for _, h := range holdings {
		err := restorations[h.stream.Partition].Finish()
		c.budget.weigh(h)
		if err != nil { // the same rows would fail again
			return retry.Refuse("metric %q has other rows in %v than were listed: %w; start the worker again", h.metric.Name, h.at, err)
		}
	}
	return nil
}

// read gives up on a window that cannot fit. Only the first was asked for whatever its size.
func (c *counter) read(ctx context.Context, first *holding, days map[int32][]uint16, into map[int32]*aggregators.Restoration) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	rows, tooLarge := 0, false
	from, shapes := first.stream, first.windows.Shapes()
	err := c.store.ReadStreams(ctx, from.Metric, from.Source, shapes, days, func(partition int32, row *aggregators.Row) {
		rows++
		if rows%weighEvery == 0 && into[first.stream.Partition].Size() > c.budget.mostPinned() {
			tooLarge = true
			giveUp(first.refuse())
		}
		if !tooLarge && !c.isErased(row, first, partition) {
			into[partition].Add(row)
		}
	})
	return cmp.Or(context.Cause(ctx), err)
}
