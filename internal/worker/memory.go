package worker

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/headcount/headcount/aggregators"
)

// gate stops the lanes while they are over budget or ClickHouse is failing.
type gate struct {
	mu      sync.Mutex
	opened  *sync.Cond
	sizes   map[*lane]int
	used    int
	ceiling int
	stalled bool
}

func newGate(ceiling int) *gate {
	g := &gate{sizes: map[*lane]int{}, ceiling: ceiling}
	g.opened = sync.NewCond(&g.mu)
	return g
}

func (g *gate) update(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	g.opened.Broadcast()
}

func (g *gate) stall(stalled bool) { g.update(func() { g.stalled = stalled }) }

func (g *gate) isStalled() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.stalled
}

// weigh notes a lane's size. The caller holds the lane's lock.
func (g *gate) weigh(l *lane) {
	size := l.size()
	g.update(func() { g.used, g.sizes[l] = g.used+size-g.sizes[l], size })
}

// full reports whether the lanes must stop for memory.
func (g *gate) full() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.used > g.ceiling
}

// pass waits for the gate to be open, and reports false if ctx ended first. It calls full before each wait for memory.
func (g *gate) pass(ctx context.Context, full func()) bool {
	defer context.AfterFunc(ctx, func() { g.update(func() {}) })()
	g.mu.Lock()
	defer g.mu.Unlock()
	for ctx.Err() == nil && (g.stalled || g.used > g.ceiling) {
		if g.used > g.ceiling {
			full()
		}
		g.opened.Wait()
	}
	return ctx.Err() == nil
}

// evict drops stored windows, cheapest and coldest first, once more than threshold bytes are held.
// It returns the bytes left.
func (s *session) evict(threshold, target int, dearest aggregators.Cost) (used int) {
	// The lanes stay locked throughout, as a Spare is only valid until its lane counts again.
	for _, l := range s.lanes {
		l.mu.Lock()
		defer l.mu.Unlock()
		used += l.size()
	}
	var spares []aggregators.Spare
	for _, l := range s.lanes {
		for _, r := range l.readers {
			if used > threshold {
				spares = append(spares, r.windows.Spares()...)
			}
		}
	}
	slices.SortStableFunc(spares, func(a, b aggregators.Spare) int {
		return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(b.Age, a.Age), cmp.Compare(b.Size, a.Size))
	})
	for _, spare := range spares {
		if used > target && spare.Cost <= dearest {
			spare.Drop()
			used -= spare.Size
		}
	}
	for _, l := range s.lanes {
		s.gate.weigh(l)
	}
	return used
}

// makeRoom follows a flush. Only a flush that began with the lanes stopped leaves every window free to go.
func (s *session) makeRoom(lanesStopped bool) {
	used := s.evict(s.budget*3/4, s.budget/2, aggregators.Reload)
	s.Monitor.heldBytes.Set(float64(used))
	if !lanesStopped && used > s.budget*3/4 {
		return
	}
	// What is left over budget is zset windows in use. Dropping one would only bring it straight back.
	ceiling := max(s.budget, used+s.budget/4)
	if used > s.budget {
		s.log.Sometimes("memory", "the day's zset keys do not fit; raise memory.limit or add workers", "held_mib", used>>20)
	}
	s.gate.update(func() { s.gate.ceiling = ceiling })
}
