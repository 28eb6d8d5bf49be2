package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/sinks"
)

const (
	// flushGrace is how long the last flush may take after a stop or a rebalance, and may go on failing otherwise.
	flushGrace = 20 * time.Second
	// A lane that has caught up lets records gather, as a fetch has a cost of its own.
	caughtUpPause = 100 * time.Millisecond
	topicCheck    = 15 * time.Second
)

// session is the state built on one reading of the checkpoints. It is dropped whole.
type session struct {
	*Worker
	plan   *catalog.Plan
	lanes  []*lane
	gaps   []sinks.Gap // not written yet
	budget int
	gate   *gate
	wake   chan struct{} // asks for a flush now
	short  atomic.Int64  // lanes that have not reached the drain's end
}

func newSession(w *Worker, p *catalog.Plan) *session {
	// The other half is for fetch buffers, the flush and the garbage collector.
	budget := int(w.cfg.Memory.Limit / 2)
	return &session{Worker: w, plan: p, budget: budget, gate: newGate(budget), wake: make(chan struct{}, 1)}
}

func (s *session) flushSoon() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// starts returns where the partition's readers began.
func (s *session) starts(at ingest.Partition) (places []ingest.Place) {
	for _, l := range s.lanes {
		for _, r := range l.readers {
			if l.at == at && !slices.Contains(places, r.from) {
				places = append(places, r.from)
			}
		}
	}
	return places
}

// run counts until ctx ends or a lane cannot go on, and then flushes what it has.
func (s *session) run(ctx context.Context, a ingest.Assignment) error {
	assigned := ctx
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.Monitor.assigned(a.Partitions)
	s.short.Store(int64(len(s.lanes)))
	group, counting := errgroup.WithContext(ctx)
	group.Go(func() error { return s.watchTopics(counting) })
	group.Go(func() error {
		// Beside the lanes, so that a partition with no leader holds up only retention.
		s.Catalog.ServeRetention(counting, s.plan)
		return nil
	})
	fetchBytes := min(1<<20, max(64<<10, s.budget/8/max(1, len(s.lanes))))
	for _, l := range s.lanes {
		// Two buffers: one is counted while the other is fetched.
		empty, filled := make(chan *ingest.Fetch, 2), make(chan *ingest.Fetch, 2)
		empty <- new(ingest.Fetch)
		empty <- new(ingest.Fetch)
		cursor := s.Catalog.Kafka.Cursor(l.source.Topic, l.at.Index, l.next, fetchBytes, s.starts(l.at)...)
		group.Go(func() error { return s.fetchLoop(counting, l, cursor, empty, filled) })
		group.Go(func() error { return s.countLoop(counting, l, filled, empty) })
	}
	var ended error
	stopped := make(chan struct{})
	go func() {
		ended = group.Wait()
		close(stopped)
	}()

	// A flush outlives the lanes, so that stopping loses no work.
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(counting, func() {
		for pause := flushGrace; retry.Sleep(writing, pause); pause = time.Second {
			if assigned.Err() != nil || s.gate.isStalled() {
				abandon()
			}
		}
	})()
	err := s.flushLoop(writing, a, stopped)
	stop()
	<-stopped
	if err != nil && !errors.Is(err, errReopen) && !retry.Refused(err) {
		err = fmt.Errorf("%w: %w", errUnflushed, err)
	}
	if retry.Refused(ended) || err == nil {
		return ended
	}
	return err
}
