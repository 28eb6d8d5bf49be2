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
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/sinks"
)

const (
	// flushGrace is how long the last flush may take after a stop or a rebalance, and may go on failing otherwise.
	flushGrace = 20 * time.Second
	topicCheck = 5 * time.Second
)

// session is the state built on one reading of the checkpoints. It is dropped whole.
type session struct {
	worker   *Worker
	plan     *plan.Plan
	counters []*counter
	lanes    []*lane     // of all the counters
	gaps     []sinks.Gap // not written yet
	opened   time.Time
	milepost milepost     // of the last flush
	limited  bool         // see limit.go
	erased   *erasure.Set // nil unless an erasure is recent, or ahead of a lane

	budget               *budget
	responses, unpacking *bufferShare
	wake                 signal       // asks for a flush now
	short                atomic.Int64 // lanes that have not reached the drain's end, or their limit
}

func newSession(w *Worker, p *plan.Plan) *session {
	s := &session{worker: w, plan: p, opened: time.Now(), wake: newSignal()}
	s.budget = newBudget(int(w.cfg.Memory.Limit), s.wake.send)
	s.responses, s.unpacking = s.budget.newBufferShare(), s.budget.newBufferShare()
	return s
}

// run counts until ctx ends or a counter cannot go on, and then flushes what it has.
func (s *session) run(ctx context.Context, member ingest.Membership, partitions []ingest.Partition) error {
	assigned := ctx
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	s.worker.Monitor.assigned(partitions, s.lanes)
	s.short.Store(int64(len(s.lanes)))
	s.milepost.at = time.Now()
	group, counting := errgroup.WithContext(ctx)
	group.Go(func() error { return s.watchTopics(counting) })
	// Beside the counters, so that a partition with no leader holds up only these.
	defer inBackground(counting,
		func(ctx context.Context) { s.worker.retention.Serve(ctx, s.plan) },
		func(ctx context.Context) { s.tend(ctx, partitions) },
		func(ctx context.Context) { s.watchLogs(ctx, partitions) })()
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
	err := s.flushLoop(writing, member, stopped)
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

// tend does the upkeep for all the peers, in the one that has the first partition.
func (s *session) tend(ctx context.Context, partitions []ingest.Partition) {
	if !slices.Contains(partitions, ingest.Partition{Topic: s.plan.Topics[0].Name}) {
		return
	}
	if update.NeedsPurge(s.plan.Registry) {
		s.worker.purges.send()
	}
	s.worker.tender.Tend(ctx, s.plan.Registry)
}

// watchTopics notices what a fetch does not: added partitions, and compaction being turned on.
func (s *session) watchTopics(ctx context.Context) error {
	for retry.Sleep(ctx, topicCheck) {
		topics, err := s.worker.servers.Kafka.Topics(ctx)
		if retry.Refused(err) {
			return err
		}
		if err == nil && !slices.Equal(topics, s.plan.Topics) {
			return errReopen
		}
	}
	return nil
}
