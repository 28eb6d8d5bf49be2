package query

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/headcount/headcount/internal/calendar"
)

const (
	// pause follows a query that served several. Most of a lookup's cost is the query's planning, so it pays to let the next one fill.
	pause = 10 * time.Millisecond
	// batchBytes bounds the keys that go along with one query.
	batchBytes = 64 << 10
)

// scope is what lookups must have in common to share a query.
type scope struct {
	version             uint64
	metric, site, place string
	days                calendar.Span
	search              untidy
}

// gatherer has one query under way for each scope, and answers all that arrived meanwhile with the next.
// So a lookup never gets the answer to a query that began before it came.
type gatherer[K comparable, V any] struct {
	turns *semaphore.Weighted

	mu     sync.Mutex
	queues map[scope][]*batch[K, V] // a scope is here while a goroutine serves it
}

type batch[K comparable, V any] struct {
	read     func(context.Context, []K) (map[K]V, error)
	deadline time.Time
	keys     map[K]bool
	bytes    int
	lookups  int

	done  chan struct{}
	found map[K]V
	err   error
}

func newGatherer[K comparable, V any](turns *semaphore.Weighted) *gatherer[K, V] {
	return &gatherer[K, V]{turns: turns, queues: map[scope][]*batch[K, V]{}}
}

// get returns what read finds for a key of so many bytes, or zero. It waits even if its caller has left, so that
// the callers' places bound the queues.
func (g *gatherer[K, V]) get(at scope, key K, bytes int, read func(context.Context, []K) (map[K]V, error)) (V, error) {
	const overhead = 8
	g.mu.Lock()
	queue, served := g.queues[at]
	if len(queue) == 0 || queue[len(queue)-1].bytes > batchBytes {
		queue = append(queue, &batch[K, V]{read: read, deadline: time.Now().Add(timeout), keys: map[K]bool{}, done: make(chan struct{})})
		g.queues[at] = queue
	}
	b := queue[len(queue)-1]
	b.keys[key] = true
	b.bytes += bytes + overhead
	b.lookups++
	g.mu.Unlock()
	if !served {
		go g.serve(at)
	}
	<-b.done
	return b.found[key], b.err
}

func (g *gatherer[K, V]) serve(at scope) {
	for g.goesOn(at) {
		_ = g.turns.Acquire(context.Background(), 1) // every turn ends by its batch's deadline
		b := g.take(at)
		b.run()
		g.turns.Release(1)
		if b.lookups > 1 {
			time.Sleep(pause)
		}
	}
}

// goesOn gives up a scope that has no batch.
func (g *gatherer[K, V]) goesOn(at scope) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.queues[at]) == 0 {
		delete(g.queues, at)
		return false
	}
	return true
}

func (g *gatherer[K, V]) take(at scope) *batch[K, V] {
	g.mu.Lock()
	defer g.mu.Unlock()
	queue := g.queues[at]
	g.queues[at] = queue[1:]
	return queue[0]
}

func (b *batch[K, V]) run() {
	defer close(b.done)
	ctx, cancel := context.WithDeadline(context.Background(), b.deadline)
	defer cancel()
	b.found, b.err = b.read(ctx, slices.Collect(maps.Keys(b.keys)))
}
