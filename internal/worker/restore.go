package worker

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

const (
	// limitPerRow is how many bytes of memory.limit allow one more row to be restored at once.
	limitPerRow = 2048
	// maxRestored keeps a query's text under ClickHouse's max_query_size.
	maxRestored   = 5000
	weighEvery    = 8192 // rows
	leastRowBytes = 48
)

// missing is a window that must be read back.
type missing struct {
	of   *pipeline.State
	day  uint16
	way  aggregators.Way
	rows int // that it may then hold
}

func missingOf(state *pipeline.State, day uint16) missing {
	way, rows := state.Windows.WayFor(day)
	return missing{state, day, way, rows}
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

// nextToRestore chooses windows of one metric and source, which are restored in one way. It goes by day, which is how their rows lie.
func (c *counter) nextToRestore() (wanted []missing) {
	for _, state := range c.States {
		if len(wanted) == 0 || state.Stream.Metric == wanted[0].of.Stream.Metric && state.Stream.Source == wanted[0].of.Stream.Source {
			for day := range state.Windows.Parked() {
				wanted = append(wanted, missingOf(state, day))
			}
		}
	}
	slices.SortStableFunc(wanted, func(a, b missing) int { return cmp.Compare(a.day, b.day) })
	if len(wanted) == 0 {
		return nil
	}
	way := wanted[0].way
	if way == aggregators.Census {
		return wanted[:1]
	}
	wanted = slices.DeleteFunc(wanted, func(m missing) bool { return m.way != way })
	rows := 0
	for i, m := range wanted {
		rows += m.rows
		if i == maxRestored || i > 0 && rows > c.budget.limit/limitPerRow {
			return wanted[:i]
		}
	}
	return wanted
}

// errTooLarge ends the reading of a whole day.
var errTooLarge = errors.New("the day does not fit in memory")

// restore takes windows of one metric, source and way. The caller holds the lock.
// Only a window that comes alone was chosen whatever its size, and it gets a census if it does not fit.
func (c *counter) restore(ctx context.Context, wanted []missing) error {
	first := wanted[0]
	if first.way != aggregators.Whole || len(wanted) > 1 {
		return c.restoreIn(ctx, first.way, wanted)
	}
	if c.budget.hasRoomFor(leastRowBytes * first.rows) {
		if err := c.restoreIn(ctx, aggregators.Whole, wanted); !errors.Is(err, errTooLarge) {
			return err
		}
	}
	return c.restoreIn(ctx, aggregators.Census, wanted)
}

func (c *counter) restoreIn(ctx context.Context, way aggregators.Way, wanted []missing) error {
	first := wanted[0].of
	totals := sinks.Totals{Revision: first.Stream.Metric, Source: first.Stream.Source, Days: map[int32][]uint16{},
		InOrder: way == aggregators.Census}
	var states []*pipeline.State
	for _, m := range wanted {
		partition := m.of.Stream.Partition
		if totals.Days[partition] == nil {
			states = append(states, m.of)
		}
		totals.Days[partition] = append(totals.Days[partition], m.day)
	}
	restorations := map[int32]*aggregators.Restoration{}
	for _, state := range states {
		partition := state.Stream.Partition
		restorations[partition] = state.Windows.BeginRestore(way, totals.Days[partition])
		for _, k := range restorations[partition].Keys {
			totals.Keys = append(totals.Keys, sinks.TotalKey{Partition: partition, Day: k.Day, Site: k.Site, Key: k.Key})
		}
	}
	defer func() {
		for _, state := range states {
			restorations[state.Stream.Partition].Close()
			c.budget.weigh(state)
		}
	}()
	if way != aggregators.ByKey || len(totals.Keys) > 0 {
		if err := c.read(ctx, first, totals, restorations, way == aggregators.Whole && len(wanted) == 1); err != nil {
			return err
		}
	}
	for _, state := range states {
		if err := restorations[state.Stream.Partition].Finish(); err != nil { // the same rows would fail again
			return retry.Refuse("metric %q has other rows in %v than were listed: %w; start the worker again",
				state.Metric.Name, state.At, err)
		}
	}
	return nil
}

// read holds the counter's lock only while it adds a row, so that a flush need not wait for it.
func (c *counter) read(ctx context.Context, first *pipeline.State, totals sinks.Totals, into map[int32]*aggregators.Restoration,
	mayGiveUp bool) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	c.mu.Unlock()
	defer c.mu.Lock()
	from, rows, reserved := first.Stream, 0, 0
	defer func() { c.budget.addReading(-reserved) }()
	add := func(partition int32, row kind.TotalRow) {
		from.Partition = partition
		if ctx.Err() != nil || c.erased != nil && c.erased.TakesTotal(&first.Metric.Definition, from, row.Running()) {
			return
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		into[partition].Add(totals.Table, row)
		if rows++; mayGiveUp && rows%weighEvery == 0 {
			size := into[partition].Size()
			c.budget.addReading(-reserved)
			if !c.budget.hasRoomFor(size) {
				giveUp(errTooLarge)
			}
			c.budget.addReading(size)
			reserved = size
		}
	}
	for _, totals.Table = range first.Windows.Tables() {
		err := c.store.ReadTotals(ctx, totals, add)
		if err := cmp.Or(context.Cause(ctx), err); err != nil {
			return err
		}
	}
	return nil
}
