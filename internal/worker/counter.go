package worker

import (
	"context"
	"sync"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/sinks"
)

// counter is one goroutine's share of a session's lanes. They use the same windows wherever a metric's kind allows it,
// so a partition stays with its counter, and one snapshot covers a counter's windows and all its lanes' places.
type counter struct {
	store  store
	budget *budget
	lanes  []*lane

	mu       sync.Mutex // guards the rest, and all that the lanes hold; the flush takes it for a snapshot and to evict
	holdings []*holding
	outcomes outcomes
}

// holding is a metric's windows in a counter: those of one partition, or of all if the kind is pooled.
type holding struct {
	windows *aggregators.Windows
	stream  sinks.Stream // what its rows are written under
	metric  *catalog.Metric
	at      ingest.Partition
	size    int // as the budget knows it
}

// measure returns how much the windows have grown since it was last called.
func (h *holding) measure() (growth int) {
	growth = h.windows.Size() - h.size
	h.size += growth
	return growth
}

// count takes records of one lane, and returns those that it has not come to. It restores once at most, so that the caller can
// heed the budget in between. Next are the lanes that are about to count too.
func (c *counter) count(ctx context.Context, l *lane, records []ingest.Record, next []*lane) (rest []ingest.Record, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if rest = c.countPresent(l, records); len(rest) == 0 {
		return nil, nil
	}
	if err := c.restore(ctx, l, rest, next); err != nil {
		return rest, err
	}
	return c.countPresent(l, rest), nil
}

// countPresent stops at the first record that needs a window to be restored.
func (c *counter) countPresent(l *lane, records []ingest.Record) (rest []ingest.Record) {
	before := c.outcomes.letterBytes
	rest = l.count(records, &c.outcomes)
	growth := c.outcomes.letterBytes - before
	for _, s := range l.streams {
		growth += s.holding.measure()
	}
	c.budget.addWindows(growth)
	return rest
}

// skipTo moves a lane past what follows the last record of a fetch: aborted records and transaction markers.
func (c *counter) skipTo(l *lane, next ingest.Place) {
	c.mu.Lock()
	defer c.mu.Unlock()
	l.next = next
}

// addTo moves all that was counted since the last snapshot into the next.
func (c *counter) addTo(snap *snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	growth := 0
	for _, h := range c.holdings {
		if rows := h.windows.Snapshot(); len(rows) > 0 {
			snap.pending.Changes = append(snap.pending.Changes, sinks.Change{Stream: h.stream, Rows: rows})
			growth += h.measure()
		}
	}
	c.budget.addWindows(growth)
	for _, l := range c.lanes {
		snap.checkpoints = append(snap.checkpoints, l.checkpoint()...)
	}
	snap.add(c.outcomes)
	c.outcomes = outcomes{}
}

// ack says that the snapshot is stored.
func (c *counter) ack() {
	c.mu.Lock()
	defer c.mu.Unlock()
	growth := 0
	for _, h := range c.holdings {
		h.windows.Ack()
		growth += h.measure()
	}
	c.budget.addWindows(growth)
}
