package worker

import (
	"context"
	"runtime/debug"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/retry"
)

// budget shares out memory.limit. Half is for windows, their snapshots, parked events, dead letters and the ids of dedupe.
// An eighth is for responses, and another for decompression, which seldom needs it. A huge buffer takes its excess
// from the windows. The rest is left to the flush, the garbage collector and the program itself.
//
// It also stops the counters, while ClickHouse is failing or the windows are too large. The worker then flushes, and drops the windows
// that are cheapest to lose.
// A record's outcome must not depend on the limit. So what cannot fit is never a dead letter: the worker refuses to go on.
type budget struct {
	limit     int
	large     int // the size from which a day is too dear to read back whole for a few events
	flushSoon func()

	mu      sync.Mutex
	changed *sync.Cond
	windows int
	pinned  int // of those, the bytes that stay after a flush has made room
	reading int // of whole days that are being restored
	parked  int // events that wait for a restore
	ids     int // that dedupe remembers
	buffers int
	stalled bool
}

func newBudget(limit int, flushSoon func()) *budget {
	b := &budget{limit: limit, large: limit / 32, flushSoon: flushSoon}
	b.changed = sync.NewCond(&b.mu)
	return b
}

func (b *budget) update(change func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	b.changed.Broadcast()
}

// hasRoomFor reports whether a day of running totals may be restored whole.
func (b *budget) hasRoomFor(bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return bytes <= max(b.large, b.lockedUsage().room-b.windows-b.reading)
}

// mostPinned is the most that days may keep of the keys that they have shed.
func (b *budget) mostPinned() int { return max(b.limit/16, b.limit*3/8-b.usage().ids) }

// mostIDs leaves the windows their least room.
func (b *budget) mostIDs() int { return dedupe.MostBytes(b.limit) }

// mostParked is how much is parked before the windows are restored. The more, the fewer times each is read back.
func (b *budget) mostParked() int { return b.limit / 5 }

func (b *budget) addWindows(bytes int) { b.update(func() { b.windows += bytes }) }
func (b *budget) addParked(bytes int)  { b.update(func() { b.parked += bytes }) }
func (b *budget) addReading(bytes int) { b.update(func() { b.reading += bytes }) }
func (b *budget) addIDs(bytes int)     { b.update(func() { b.ids += bytes }) }
func (b *budget) addBuffers(bytes int) { b.update(func() { b.buffers += bytes }) }
func (b *budget) pin(bytes int)        { b.update(func() { b.pinned = bytes }) }
func (b *budget) stall(stalled bool)   { b.update(func() { b.stalled = stalled }) }

// weigh tells the budget how a metric's windows have changed.
func (b *budget) weigh(state *pipeline.State) {
	windows, parked := state.Reweigh()
	if windows != 0 {
		b.addWindows(windows)
	}
	if parked != 0 {
		b.addParked(parked)
	}
}

const idsRemedy = "raise memory.limit, add workers, or lower dedupe.max_ids and run `headcount metric update`"

// weighTrails refuses to go on rather than forget an id, as a record's outcome must not depend on the limit.
func (b *budget) weighTrails(l *lane) error {
	size, _ := l.TrailBytes()
	if size == l.trailBytes {
		return nil
	}
	b.addIDs(size - l.trailBytes)
	l.trailBytes = size
	if b.usage().ids > b.mostIDs() {
		return retry.Refuse("the ids that dedupe remembers take over five eighths of memory.limit; " + idsRemedy)
	}
	return nil
}

// usage is the budget at one moment.
type usage struct {
	windows, pinned, parked, ids, room int
	full, stalled                      bool
}

func (b *budget) usage() usage {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lockedUsage()
}

func (b *budget) lockedUsage() usage {
	excess := max(0, b.buffers-b.limit/8)
	room := max(b.limit/2-b.parked-b.ids-excess, b.limit/8)
	// Some room is left beside the pinned windows, or every chunk would cost a flush.
	full := b.windows > max(room, b.pinned+b.limit/16)
	return usage{windows: b.windows, room: room, pinned: b.pinned, parked: b.parked, ids: b.ids, full: full, stalled: b.stalled}
}

// wait returns once counting may go on, or ctx has ended.
func (b *budget) wait(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { b.update(func() {}) })()
	b.mu.Lock()
	defer b.mu.Unlock()
	for u := b.lockedUsage(); ctx.Err() == nil && (u.full || u.stalled); u = b.lockedUsage() {
		if u.full {
			b.flushSoon()
		}
		b.changed.Wait()
	}
	return ctx.Err()
}

// bufferShare is an ingest.Memory. Its buffers fit its share together, or else one has it alone.
// Responses and decompression each have their own, as a counter holds the one while it waits for the other.
type bufferShare struct {
	budget *budget
	share  int
	turns  *semaphore.Weighted
}

func (b *budget) newBufferShare() *bufferShare {
	return &bufferShare{budget: b, share: b.limit / 8, turns: semaphore.NewWeighted(int64(b.limit / 8))}
}

func (p *bufferShare) Take(ctx context.Context, bytes int) error {
	if bytes > p.budget.limit/2 {
		return retry.Refuse("%w, which is over half of memory.limit; raise that, or have the producer send smaller batches",
			ingest.TooLarge{Bytes: bytes})
	}
	if err := p.turns.Acquire(ctx, int64(min(bytes, p.share))); err != nil {
		return err
	}
	p.budget.addBuffers(bytes)
	if bytes <= p.share {
		return nil
	}
	if err := p.budget.wait(ctx); err != nil {
		p.Give(bytes)
		return err
	}
	if u := p.budget.usage(); u.pinned+u.ids+bytes > p.budget.limit*7/8 {
		p.Give(bytes)
		return retry.Refuse("%w, which does not fit beside what the worker must hold; raise memory.limit", ingest.TooLarge{Bytes: bytes})
	}
	debug.FreeOSMemory() // the collector would free the dropped windows, and the last such buffer, only after this one is made
	return nil
}

func (p *bufferShare) Give(bytes int) {
	p.budget.addBuffers(-bytes)
	p.turns.Release(int64(min(bytes, p.share)))
}
