package worker

import (
	"context"
	"slices"
	"sync"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/sinks"
)

// counter is one goroutine's share of a session's lanes. They count through one pipeline, so a partition stays with its counter,
// and one snapshot covers a counter's windows and all its lanes' places.
type counter struct {
	store       store
	budget      *budget
	lanes       []*lane
	restoreStep string       // what its failures are reported as
	erased      *erasure.Set // nil unless an erasure bears on its lanes

	mu sync.Mutex // guards the rest, and all that the lanes hold; the flush takes it for a snapshot and to evict
	*pipeline.Pipeline
	checkpoints []sinks.Checkpoint // those that the next snapshot covers
	unacked     []resend.Mark      // those of the snapshot that is being written
}

// lane is one of a pipeline's, with how far its records are stored.
type lane struct {
	*pipeline.Lane
	starts []ingest.Place // where the partition's streams began, in any lane
	ahead  *lane          // the partition's next lane, or nil

	limit      limit
	drained    bool  // it has reached the end of a drain, or its limit
	gatheredAt int64 // its next offset, at the last checkpoint
	snapshotAt int64 // and at the last that a snapshot took
	trailBytes int   // as the budget knows them
}

// count takes records of one lane, and returns those that it has not come to. It fetches one thing at most,
// so that the caller can heed the budget in between.
func (c *counter) count(ctx context.Context, l *lane, records []ingest.Record) (rest []ingest.Record, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	rest, needed, err := c.countWhatIsKnown(l, records)
	switch {
	case err != nil:
	case needed.Window != nil:
		if err = c.restore(ctx, []missing{missingOf(needed.Window, needed.Day)}); err == nil {
			// At once, since a window that a record waits for cannot make room.
			var left []ingest.Record
			left, _, err = c.countWhatIsKnown(l, rest[:1])
			rest = rest[1-len(left):]
		}
	case needed.Marks:
		err = c.readMarks(ctx, l, rest)
	case needed.Schemas != nil:
		c.mu.Unlock() // a flush need not wait for the Schema Registry
		err = l.LearnSchemas(ctx, needed.Schemas)
		c.mu.Lock()
	}
	return rest, err
}

func (c *counter) countWhatIsKnown(l *lane, records []ingest.Record) (rest []ingest.Record, _ pipeline.Need, _ error) {
	before := c.Outcomes.Bytes
	rest, needed := l.Count(records)
	c.budget.addWindows(c.Outcomes.Bytes - before)
	for _, s := range l.Streams {
		c.budget.weigh(s.State)
	}
	return rest, needed, c.budget.weighTrails(l)
}

// readMarks finds the marks for all the copies in a chunk. It lets go of the counter's lock while it waits for the database.
func (c *counter) readMarks(ctx context.Context, l *lane, records []ingest.Record) error {
	originals := pipeline.OriginalsOf(records)
	// Before the read, so that a flush which ends meanwhile cannot hide a mark from both.
	unstored := slices.Concat(c.unacked, c.Outcomes.Marks)
	c.mu.Unlock()
	stored, err := c.store.Marks(ctx, l.Source.ID, l.At.Index, originals)
	c.mu.Lock()
	if err == nil {
		l.SetMarks(originals, append(unstored, stored...))
	}
	return err
}

func (c *counter) skipTo(l *lane, next ingest.Place) {
	c.mu.Lock()
	defer c.mu.Unlock()
	before := c.Outcomes.Bytes
	l.SkipTo(next)
	c.budget.addWindows(c.Outcomes.Bytes - before)
}

// addTo moves all that was counted since the last snapshot into the next.
func (c *counter) addTo(snap *snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, state := range c.States {
		for _, o := range state.Windows.Overflows() {
			snap.overflows = append(snap.overflows, overflow{state.Metric.Name, o})
		}
		if rows := state.Windows.Snapshot(); len(rows) > 0 {
			snap.pending.counts.Changes = append(snap.pending.counts.Changes, sinks.Change{Stream: state.Stream, Rows: rows})
			snap.daily = snap.daily || kinds.Named(state.Metric.Kind).Daily()
			c.budget.weigh(state)
		}
	}
	c.gatherCheckpoints()
	for _, l := range c.lanes {
		l.snapshotAt = l.gatheredAt
		l.CutTrails()
	}
	snap.checkpoints = append(snap.checkpoints, c.checkpoints...)
	snap.Add(c.Outcomes)
	c.unacked = c.Outcomes.Marks
	c.checkpoints, c.Outcomes = nil, pipeline.Outcomes{}
}

// gatherCheckpoints notes how far each lane has come. One that has parked events gets no checkpoint, as those are in no window yet.
func (c *counter) gatherCheckpoints() {
	for _, l := range c.lanes {
		if !l.HasParked() {
			c.checkpoints = append(c.checkpoints, l.Checkpoint()...)
			l.gatheredAt = l.Next.Offset
		}
	}
}

// ack says that the snapshot is stored.
func (c *counter) ack() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unacked = nil
	for _, state := range c.States {
		state.Windows.Ack()
		c.budget.weigh(state)
	}
}
