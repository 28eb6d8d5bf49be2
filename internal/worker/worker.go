// Package worker is the loop that counts: it joins ingest, aggregators and sinks.
package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
	"github.com/headcount/headcount/internal/servers/schemaconn"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
)

// store is what a session needs of sinks.Store. The simulation puts a faulty one in its place.
type store interface {
	Registry(context.Context) (*sinks.Registry, error)
	Checkpoints(context.Context) (map[sinks.Stream]sinks.Checkpoint, error)
	StoredDays(context.Context, []sinks.Stream) (map[sinks.Stream]map[uint16]int, error)
	ReadStreams(ctx context.Context, metric, source uint64, shapes []aggregators.Shape, days map[int32][]uint16,
		each func(int32, *aggregators.Row)) error
	WriteReturns(context.Context, []erasure.Return) error
	WritePending(context.Context, *sinks.Pending) error
	WriteCheckpointsUnder(context.Context, sinks.Ticket, []sinks.Checkpoint) error
	Erasures(context.Context, func(*erasure.Erasure) bool) ([]*erasure.Erasure, error)
	ReadStretches(ctx context.Context, trail dedupe.Trail, before int64, add func(dedupe.Stretch) (bool, error)) error
	Answers(context.Context, schema.Era, []uint32) ([]schema.Answer, error)
	WriteAnswers(context.Context, schema.Era, []schema.Answer) error
	Marks(ctx context.Context, source uint64, partition int32, originals []resend.Letter) ([]resend.Mark, error)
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

// Worker counts its share of the partitions. What to count, it asks the catalog.
type Worker struct {
	Monitor *Monitor
	Catalog *catalog.Catalog

	cfg      *config.Config
	log      *warn.Log
	options  Options
	store    store
	schemas  schemaRegistry
	kafka    *kafkaconn.Conn // for what ingest does not ask
	drain    *drain          // nil unless draining
	held     *held           // the metrics that must not go on
	join     int64           // joinDistance, but for the simulation
	counters int             // in a session, at most

	heart    *heart
	card     card
	ticket   sinks.Ticket
	renewals uint64 // tried, whether or not they were acknowledged
	rollsUp  *atomic.Bool

	sweeps, purges chore
	unswept        *unswept
	// outdated says that the last session's flush was dropped, so the next session is limited.
	outdated bool
}

// New does no I/O. Close the worker after use.
func New(cfg *config.Config, logger *slog.Logger, options Options) (*Worker, error) {
	schemas, err := schemaconn.New(cfg.SchemaRegistry)
	if err != nil {
		return nil, err
	}
	kafka, err := kafkaconn.New(cfg.Kafka)
	if err != nil {
		return nil, err
	}
	c, err := catalog.Open(cfg, logger)
	if err != nil {
		return nil, err
	}
	log := warn.New(logger)
	w := &Worker{Monitor: newMonitor(log), Catalog: c, cfg: cfg, log: log, options: options, store: c.DB, schemas: schemas,
		kafka: kafka, heart: new(heart), held: new(held), rollsUp: new(atomic.Bool), unswept: new(unswept),
		sweeps: newChore(), purges: newChore(),
		join: joinDistance, counters: countersFor(int(cfg.Memory.Limit))}
	if options.Recount {
		w.store = &recountStore{Store: c.DB, own: map[sinks.Stream]sinks.Checkpoint{}}
	}
	return w, nil
}

// Close drops the connections.
func (w *Worker) Close() {
	w.kafka.Close()
	w.Catalog.Close()
}

// errInterrupted says that a drain was stopped before its end. The next goes on from its checkpoints.
var errInterrupted = fmt.Errorf("stopped before the drain was complete; run it again to go on: %w", context.Canceled)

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
		defer w.sweepBeforeStopping(ctx)
		return w.consume(ctx)
	}
	if err := w.drain.run(ctx, w); err != nil {
		return err
	}
	return w.finish(ctx)
}

// finish does what a drain's sessions were stopped before.
func (w *Worker) finish(ctx context.Context) error {
	err := w.keepTrying(ctx, "finish", func() error { return w.sweep(ctx) })
	if err == nil {
		err = w.keepTrying(ctx, "finish", func() error { return w.Catalog.TendOnce(ctx) })
	}
	if err == nil {
		err = retry.Within(ctx, w.cfg.ClickHouse.Timeout, w.Catalog.GrantIfReported)
	}
	if err == nil {
		w.Catalog.PurgeOnce(ctx)
	}
	return err
}

func (w *Worker) reach(ctx context.Context) error {
	warnings, err := w.kafka.Inspect(ctx)
	w.kafka.Close() // until the first scrape
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		w.log.Once(warning, warning)
	}
	if _, err := w.Catalog.Kafka.Topics(ctx); err != nil {
		return err
	}
	return w.Catalog.DB.Ping(ctx)
}

func (w *Worker) prepare(ctx context.Context) error {
	if err := w.Catalog.PrepareSchema(ctx); err != nil {
		return err
	}
	p, err := w.Catalog.FirstPlan(ctx)
	if err != nil || !w.options.Drain {
		return err
	}
	// Before the drain fixes its own ends, so that it reaches these. It may also finish with no session.
	if err := w.Catalog.ReportEnds(ctx, p); err != nil {
		return err
	}
	w.drain, err = w.newDrain(ctx, p)
	return err
}

func (w *Worker) consume(ctx context.Context) error {
	defer w.heart.start(ctx, w)()
	defer w.sweeps.start(ctx, w.keepSweeping)()
	defer w.purges.start(ctx, w.Catalog.KeepPurging)()
	failed := func(err error) { w.Monitor.failed("group", err) }
	return w.Catalog.Kafka.ConsumeAs(ctx, w.enlist, failed, func(assigned context.Context, a ingest.Assignment) error {
		w.Monitor.recovered("group")
		defer w.Monitor.resign()
		for assigned.Err() == nil {
			err := w.serve(assigned, a)
			switch {
			case w.held.add(err, w.Monitor): // the next session leaves them out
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
	errUnflushed = fmt.Errorf("the last flush had not succeeded after %v, so its records will be read again", flushGrace)
)

// serve runs one session. Each starts with no window and reads the checkpoints again (rule 5).
func (w *Worker) serve(ctx context.Context, a ingest.Assignment) error {
	var s *session
	err := w.keepTrying(ctx, "open", func() error {
		// A partition with no leader must not hold up the rest. Only its own fetches fail.
		bounds, _ := w.Catalog.Kafka.Bounds(ctx)
		p, err := w.replan(ctx)
		if err != nil {
			return err
		}
		if p.Scope() != w.card.scope {
			return errRejoin
		}
		if a.Partitions, err = w.share(ctx, p, a.Cards); err != nil {
			return err
		}
		s, err = w.begin(ctx, p, a.Partitions, bounds)
		return err
	})
	if err != nil {
		return err
	}
	return s.run(ctx, a)
}

// begin opens a session. The bounds must have been read before the plan was made.
func (w *Worker) begin(ctx context.Context, p *catalog.Plan, partitions []ingest.Partition,
	bounds map[ingest.Partition]ingest.Bounds) (*session, error) {
	s, err := w.held.open(ctx, w, p, partitions, bounds)
	if err != nil {
		return nil, err
	}
	if w.outdated {
		s.limitTo(bounds)
	}
	w.outdated = false
	return s, nil
}

// keepTrying retries a step until it works, is refused, or ctx ends.
func (w *Worker) keepTrying(ctx context.Context, step string, try func() error) error {
	err := retry.Do(ctx, func(err error) { w.Monitor.failed(step, err) }, try)
	if err == nil {
		w.Monitor.recovered(step)
	} else {
		w.Monitor.forget(step)
	}
	return err
}
