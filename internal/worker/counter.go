package worker

import (
	"context"
	"sync"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/sinks"
)

// counter is one goroutine's share of a session's lanes. They use the same windows wherever a metric's kind allows it,
// so a partition stays with its counter, and one snapshot covers a counter's windows and all its lanes' places.
type counter struct {
	store       store
	budget      *budget
	lanes       []*lane
	restoreStep string       // what its failures are reported as
	erased      *erasure.Set // nil unless an erasure bears on its lanes

	mu          sync.Mutex // guards the rest, and all that the lanes hold; the flush takes it for a snapshot and to evict
	holdings    []*holding
	outcomes    outcomes
	checkpoints []sinks.Checkpoint // those that the next snapshot covers
	unacked     []resend.Mark      // those of the snapshot that is being written
}

// holding is a metric's windows in a counter: those of one partition, or of all if the kind is pooled.
type holding struct {
	windows      *aggregators.Windows
	stream       sinks.Stream // what its rows are written under
	metric       *catalog.Metric
	at           ingest.Partition
	size, parked int // bytes, as the budget knows them
}

// weigh tells the budget how a holding has changed.
func (b *budget) weigh(h *holding) {
	size, parked := h.windows.Size(), h.windows.ParkedSize()
	if size != h.size {
		b.addWindows(size - h.size)
		h.size = size
	}
	if parked != h.parked { // never so in a flush, so the counter may read it without the lock
		b.addParked(parked - h.parked)
		h.parked = parked
	}
}

// count takes records of one lane, and returns those that it has not come to. It reads from a server once at most,
// so that the caller can heed the budget in between.
func (c *counter) count(ctx context.Context, l *lane, records []ingest.Record) (rest []ingest.Record, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.outcomes.bytes
	rest, needed := l.count(records, &c.outcomes)
	c.budget.addWindows(c.outcomes.bytes - before)
	for _, s := range l.streams {
		c.budget.weigh(s.holding)
	}
	for _, t := range l.trails {
		if err := c.budget.weighTrail(t); err != nil {
			return rest, err
		}
	}
	switch {
	case needed.window.of != nil:
		err = c.restore(ctx, []missing{needed.window})
	case needed.marks:
		err = c.readMarks(ctx, l, rest)
	case needed.schemas != nil:
		c.mu.Unlock() // a flush need not wait for the Schema Registry
		err = l.learnSchemas(ctx, needed.schemas)
		c.mu.Lock()
	}
	return rest, err
}

// skipTo moves a lane past what follows the last record of a fetch: aborted records, transaction markers and holes.
func (c *counter) skipTo(l *lane, next ingest.Place) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.outcomes.bytes
	l.noteHoles(next.Offset, &c.outcomes)
	c.budget.addWindows(c.outcomes.bytes - before)
	l.next = next
}

// addTo moves all that was counted since the last snapshot into the next.
func (c *counter) addTo(snap *snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, h := range c.holdings {
		for _, o := range h.windows.Overflows() {
			snap.overflows = append(snap.overflows, overflow{h.metric.Name, o})
		}
		if rows := h.windows.Snapshot(); len(rows) > 0 {
			snap.pending.Changes = append(snap.pending.Changes, sinks.Change{Stream: h.stream, Rows: rows})
			snap.daily = snap.daily || kind.Named(h.metric.Kind).Daily
			c.budget.weigh(h)
		}
	}
	c.gatherCheckpoints()
	for _, l := range c.lanes {
		l.snapshotAt = l.gatheredAt
		for _, t := range l.trails {
			t.cut(&c.outcomes)
			snap.pending.Shortfalls = append(snap.pending.Shortfalls, l.shortfalls(t, &c.outcomes)...)
		}
	}
	snap.checkpoints = append(snap.checkpoints, c.checkpoints...)
	snap.gaps = append(snap.gaps, c.outcomes.holes...)
	snap.pending.Marks = append(snap.pending.Marks, c.outcomes.marks...)
	c.unacked = c.outcomes.marks
	snap.add(c.outcomes)
	c.checkpoints, c.outcomes = nil, outcomes{}
}

// gatherCheckpoints notes how far each lane has come, unless some of its events are parked, and so in no window yet (rule 7).
func (c *counter) gatherCheckpoints() {
	for _, l := range c.lanes {
		if !l.hasParked() {
			c.checkpoints = append(c.checkpoints, l.checkpoint(&c.outcomes)...)
		}
	}
}

// ack says that the snapshot is stored.
func (c *counter) ack() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unacked = nil
	for _, h := range c.holdings {
		h.windows.Ack()
		c.budget.weigh(h)
	}
}
