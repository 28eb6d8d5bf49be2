package faults

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig/recount"
)

const (
	feedTick = 50 * time.Millisecond
	// Each tick sends this part of what is due, so a fault's share is spread over a few seconds.
	feedSpread = 40
	// trickle keeps every partition moving through a fault that outlasts its share.
	trickle = 24
)

// feed streams events at the pace of the faults, so that neither runs out before the other.
type feed struct {
	ledger    *ledger
	events    *recount.Events
	producers []producer
	retrier   *retrier
	due, sent atomic.Int64
	shares    map[string]int // sent, by producer
}

// run sends until over is closed and nothing is due, and then waits for the acknowledgements.
func (f *feed) run(ctx context.Context, over <-chan struct{}) error {
	for last := false; !last; {
		if !retry.Sleep(ctx, feedTick) {
			return ctx.Err()
		}
		n := int(f.due.Load() - f.sent.Load())
		select {
		case <-over:
			last = true
		default:
			n /= feedSpread
		}
		n = max(n, trickle)/(len(f.producers)+1) + 1
		f.retrier.sendUntidily(take(f.events, n), 2*(len(f.producers)+1)) // which is 2% of all
		f.sent.Add(int64(n))
		f.shares[f.retrier.name] += n
		for _, p := range f.producers {
			p.send(f.ledger.enter(take(f.events, n)))
			f.sent.Add(int64(n))
			f.shares[p.name] += n
		}
	}
	f.retrier.sendCopies(len(f.retrier.held))
	for _, p := range append(f.producers, f.retrier.producer) {
		if err := p.finish(); err != nil {
			return fmt.Errorf("finish %s: %w", p.name, err)
		}
	}
	return nil
}

// sendBallast overfills the small workers with long keys, as a short round would otherwise evict
// nothing. They have a day of their own, so that later sessions need not restore them.
func (f *feed) sendBallast() {
	values := make([][]byte, 28_000)
	for i := range values {
		values[i] = fmt.Appendf(nil, `{"ts":"2024-02-01T00:00:00Z","type":"page_view","user":%d,"page":"/%01000d"}`, i, i)
	}
	p := f.producers[0]
	p.send(f.ledger.enter(values))
	f.sent.Add(int64(len(values)))
	f.shares[p.name] += len(values)
}
