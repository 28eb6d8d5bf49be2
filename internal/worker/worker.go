// Package worker is the loop that joins ingest, aggregators and sinks.
package worker

import (
	"context"
	"errors"
	"log/slog"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

// store is what a session needs of sinks.Store. The simulation puts a faulty one in its place.
type store interface {
	Registry(context.Context) (*sinks.Registry, error)
	Checkpoints(context.Context) (map[sinks.Stream]sinks.Checkpoint, error)
	StoredDays(context.Context, []sinks.Stream) (map[sinks.Stream]map[uint16]int, error)
	ReadScores(context.Context, sinks.Stream, []uint16, func(*aggregators.Row)) error
	WriteRows(context.Context, []sinks.Change) error
	WriteDeadLetters(context.Context, []sinks.DeadLetter) error
	WriteGaps(context.Context, []sinks.Gap) error
	WriteLogEnds(context.Context, uint64, []sinks.LogEnds) error
	WriteCheckpointsUnder(context.Context, sinks.Ticket, []sinks.Checkpoint) error
	NewTicket(context.Context) (sinks.Ticket, error)
	CheckTicket(context.Context, sinks.Ticket) error
	RenewTicket(context.Context, sinks.Ticket, uint64) error
}

// Options say how a run differs from the endless one.
type Options struct {
	// Drain stops once all that the topics held at the start is checkpointed.
	Drain bool
	// Recount starts from the earliest record whatever the checkpoints say.
	Recount bool
}

// Worker counts its share of the partitions.
type Worker struct {
	*Monitor
	cfg     *config.Config
	log     *slog.Logger
	options Options
	kafka   *ingest.Client
	db      *sinks.Store
	store   store
	drain   *drain // nil unless draining
	join    int64  // joinDistance, but for the simulation

	card            card
	ticket          sinks.Ticket
	renewals        uint64 // tried, whether or not they were acknowledged
	reportedVersion uint64 // of the last plan whose logs' ends were reported, or 0
}

// New does no I/O. Close the worker after use.
func New(cfg *config.Config, log *slog.Logger, options Options) (*Worker, error) {
	kafka, err := ingest.NewClient(cfg.Kafka)
	if err != nil {
		return nil, err
	}
	db, err := sinks.Open(cfg.ClickHouse)
	if err != nil {
		return nil, err
	}
	w := &Worker{Monitor: newMonitor(log), cfg: cfg, log: log, options: options, kafka: kafka, db: db, store: db, join: joinDistance}
	if options.Recount {
		w.store = &amnesiac{Store: db, own: map[sinks.Stream]sinks.Checkpoint{}}
	}
	return w, nil
}

// Close drops the connections.
func (w *Worker) Close() {
	w.kafka.Close()
	_ = w.db.Close() // every write was acknowledged or given up
}

// ErrInterrupted says that a drain was stopped before its end. What it had counted is stored.
var ErrInterrupted = errors.New("stopped before the drain was complete; run it again to go on")

// Run counts until ctx ends, and flushes before it returns. A server that is down at the start
// is an error after startup.timeout. Later it is waited for.
func (w *Worker) Run(ctx context.Context) error {
	err := retry.Within(ctx, w.cfg.Startup.Timeout, w.reach)
	if err == nil {
		err = retry.Within(ctx, w.cfg.ClickHouse.Timeout, w.prepare)
	}
	if err != nil {
		if ctx.Err() != nil && !w.options.Drain {
			return nil
		}
		return err
	}
	if w.drain == nil {
		return w.consume(ctx)
	}
	if err := w.drain.run(ctx, w); err != nil || w.reportedVersion == 0 {
		return err
	}
	return retry.Within(ctx, w.cfg.ClickHouse.Timeout, w.db.CloseIfRead)
}

func (w *Worker) reach(ctx context.Context) error {
	if _, err := w.kafka.Topics(ctx); err != nil {
		return err
	}
	return w.db.Ping(ctx)
}

func (w *Worker) prepare(ctx context.Context) (err error) {
	if w.cfg.ClickHouse.Migrate {
		err = w.db.Migrate(ctx)
	} else {
		err = w.db.CheckSchema(ctx)
	}
	if err != nil {
		return err
	}
	topics, err := w.kafka.Topics(ctx)
	if err != nil {
		return err
	}
	p, err := w.bind(ctx, topics, true)
	if err != nil || !w.options.Drain {
		return err
	}
	// Before the drain fixes its own ends, so that it reaches these. It may also finish with no session.
	if err := w.reportEnds(ctx, p); err != nil {
		return err
	}
	w.drain, err = w.newDrain(ctx, p)
	return err
}

func (w *Worker) consume(ctx context.Context) error {
	failed := func(err error) { w.failed("group", err) }
	return w.kafka.ConsumeAs(ctx, w.enlist, failed, func(assigned context.Context, a ingest.Assignment) error {
		w.recovered("group")
		defer w.resign()
		for assigned.Err() == nil {
			err := w.serve(assigned, a)
			switch {
			case errors.Is(err, errRejoin), errors.Is(err, sinks.ErrLost):
				return nil
			case retry.Refused(err), errors.Is(err, errUnflushed) && ctx.Err() != nil:
				return err
			case errors.Is(err, errUnflushed):
				w.log.Warn("the next owner will count the last records again", "error", err)
			}
		}
		return nil
	})
}

// These end a session, not the worker.
var (
	errReopen    = errors.New("the checkpoints must be read again")
	errRejoin    = retry.Refuse("the worker's card is out of date")
	errUnflushed = errors.New("the last flush failed, so its records will be read again")
)

// serve runs one session. Each starts with no window and reads the checkpoints again (rule 5).
func (w *Worker) serve(ctx context.Context, a ingest.Assignment) error {
	var s *session
	err := w.persist(ctx, "open", func() error {
		p, err := w.replan(ctx)
		if err != nil {
			return err
		}
		if p.scope() != w.card.scope {
			return errRejoin
		}
		if a.Partitions, err = w.share(ctx, p, a.Cards); err != nil {
			return err
		}
		// A partition with no leader must not hold up the rest. It fails in its own lane.
		bounds, _ := w.kafka.Bounds(ctx)
		s, err = w.open(ctx, p, a.Partitions, bounds)
		return err
	})
	if err != nil {
		return err
	}
	return s.run(ctx, a)
}

// persist retries a step until it works, is refused, or ctx ends.
func (w *Worker) persist(ctx context.Context, step string, try func() error) error {
	err := retry.Do(ctx, func(err error) { w.failed(step, err) }, try)
	if err == nil {
		w.recovered(step)
	} else {
		w.forget(step)
	}
	return err
}
