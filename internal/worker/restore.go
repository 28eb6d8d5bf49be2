package worker

import (
	"cmp"
	"context"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/pipeline"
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
	of   *pipeline.State
	day  uint16
	rows int // that it may then hold
}

// Real streams are far from ordered, so there is no watermark: any day opens at any time. An event for a window that must be restored
// is parked, in about 25 bytes, and counting goes on. The windows are restored once the backlog is read, half a flush's interval has
// passed, or parked events fill their share of the budget. So days that come at random and do not fit are read back once for
// a million events.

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
	for _, state := range c.States {
		if len(wanted) == 0 || state.Stream.Metric == wanted[0].of.Stream.Metric && state.Stream.Source == wanted[0].of.Stream.Source {
			for day, events := range state.Windows.Parked() {
				wanted = append(wanted, missing{state, day, state.Windows.Missing(day) + events})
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
	var states []*pipeline.State
	for _, m := range wanted {
		if days[m.of.Stream.Partition] == nil {
			states = append(states, m.of)
		}
		days[m.of.Stream.Partition] = append(days[m.of.Stream.Partition], m.day)
	}
	for _, state := range states {
		restorations[state.Stream.Partition] = state.Windows.BeginRestore(days[state.Stream.Partition])
	}
	c.mu.Unlock() // a flush need not wait for the read
	err := c.read(ctx, states[0], days, restorations)
	c.mu.Lock()
	if err != nil {
		return err
	}
	for _, state := range states {
		err := restorations[state.Stream.Partition].Finish()
		c.budget.weigh(state)
		if err != nil { // the same rows would fail again
			return retry.Refuse("metric %q has other rows in %v than were listed: %w; start the worker again",
				state.Metric.Name, state.At, err)
		}
	}
	return nil
}

// read gives up on a window that cannot fit. Only the first was asked for whatever its size.
func (c *counter) read(ctx context.Context, first *pipeline.State, days map[int32][]uint16, into map[int32]*aggregators.Restoration) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	rows, tooLarge := 0, false
	for _, table := range first.Windows.Tables() {
		from := first.Stream
		err := c.store.ReadTotals(ctx, table, from.Metric, from.Source, days, func(partition int32, row kind.TotalRow) {
			rows++
			if rows%weighEvery == 0 && into[first.Stream.Partition].Size() > c.budget.mostPinned() {
				tooLarge = true
				giveUp(refuseTotals(first))
			}
			from.Partition = partition
			if erased := c.erased != nil && c.erased.TakesTotal(&first.Metric.Definition, from, row.Running()); !tooLarge && !erased {
				into[partition].Add(table, row)
			}
		})
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
	}
	return nil
}
