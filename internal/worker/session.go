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
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

const (
	// flushGrace is how long the last flush may take after a stop or a rebalance, and may go on failing otherwise.
	flushGrace = 20 * time.Second
	topicCheck = 15 * time.Second
)

// session is the state built on one reading of the checkpoints. It is dropped whole.
type session struct {
	worker   *Worker
	plan     *catalog.Plan
	counters []*counter
	lanes    []*lane     // of all the counters
	gaps     []sinks.Gap // not written yet
	opened   time.Time
	limited  bool         // see limit.go
	erased   *erasure.Set // nil unless an erasure is recent, or ahead of a lane

	budget               *budget
	responses, unpacking *purse
	wake                 chan struct{} // asks for a flush now
	short                atomic.Int64  // lanes that have not reached the drain's end, or their limit
}

func newSession(w *Worker, p *catalog.Plan) *session {
	s := &session{worker: w, plan: p, opened: time.Now(), wake: make(chan struct{}, 1)}
	s.budget = newBudget(int(w.cfg.Memory.Limit), s.flushSoon)
	s.responses, s.unpacking = s.budget.newPurse(), s.budget.newPurse()
	return s
}

func (s *session) flushSoon() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// run counts until ctx ends or a counter cannot go on, and then flushes what it has.
func (s *session) run(ctx context.Context, a ingest.Assignment) error {
	assigned := ctx
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.worker.Monitor.assigned(a.Partitions, s.lanes)
	s.short.Store(int64(len(s.lanes)))
	group, counting := errgroup.WithContext(ctx)
	group.Go(func() error { return s.watchTopics(counting) })
	group.Go(func() error {
		// Beside the counters, so that a partition with no leader holds up only retention.
		s.worker.Catalog.ServeRetention(counting, s.plan)
		return nil
	})
	group.Go(func() error {
		s.tend(counting, a.Partitions)
		return nil
	})
	group.Go(func() error {
		s.watchLogs(counting, a.Partitions)
		return nil
	})
	for _, c := range s.counters {
		deliveries := make(chan *ingest.Delivery)
		group.Go(func() error { return s.fetchLoop(counting, c, deliveries) })
		group.Go(func() error { return s.countLoop(counting, c, deliveries) })
	}
	var ended error
	stopped := make(chan struct{})
	go func() {
		ended = group.Wait()
		close(stopped)
	}()

	// A flush outlives the counters, so that after a stop only parked events are read again.
	writing, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	defer context.AfterFunc(counting, func() {
		for pause := flushGrace; retry.Sleep(writing, pause); pause = time.Second {
			if assigned.Err() != nil || s.budget.usage().stalled {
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

// tend does the catalog's upkeep for all the peers, in the one that has the first partition.
func (s *session) tend(ctx context.Context, partitions []ingest.Partition) {
	if !slices.Contains(partitions, ingest.Partition{Topic: s.plan.Topics[0].Name}) {
		return
	}
	if s.plan.NeedsPurge {
		s.worker.purges.request()
	}
	s.worker.Catalog.Tend(ctx, s.plan)
}

// watchTopics notices what a fetch does not: added partitions, and compaction being turned on.
func (s *session) watchTopics(ctx context.Context) error {
	for retry.Sleep(ctx, topicCheck) {
		topics, err := s.worker.Catalog.Kafka.Topics(ctx)
		if retry.Refused(err) {
			return err
		}
		if err == nil && !slices.Equal(topics, s.plan.Topics) {
			return errReopen
		}
	}
	return nil
}
