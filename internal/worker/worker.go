// Package worker is the loop that counts: it joins the consumer group, fetches, runs pipelines within a memory budget, and flushes.
//
// All that it holds is built on one reading of the checkpoints and one plan, and is called a session. A session has a few counters, which
// are goroutines. Each has a pipeline, with a lane for each of its partitions. A metric that is far behind the others, such as a new one,
// reads on a lane of its own until it catches up.
//
// A flush takes a snapshot of what changed, writes its rows, waits for each, and only then writes a checkpoint for each stream.
// A worker resumes from those checkpoints. It commits the consumer group's offsets only for lag tools.
// Whenever what it holds may be stale, it drops the session whole and opens another.
//
// New state or a new write belongs in the simulation, which plays rival workers against a faulty database, and in the fault suite.
package worker

import (
	"context"
	"fmt"
	"log/slog"
	"sync/atomic"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retention"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
	"github.com/headcount/headcount/internal/servers/schemaconn"
	"github.com/headcount/headcount/internal/upkeep"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
)

// Options say how a run differs from the endless one.
type Options struct {
	// Drain stops once all that the topics held at the start is checkpointed.
	Drain bool
}

// planner is a plan.Planner, and tender an upkeep.Tender, but for the simulation.
type (
	planner interface {
		First(context.Context) (*plan.Plan, error)
		Next(context.Context) (*plan.Plan, error)
		Verify(context.Context, *plan.Plan) error
	}
	tender interface {
		Tend(context.Context, *registry.Registry)
		TendOnce(context.Context) error
		KeepPurging(context.Context)
		PurgeOnce(context.Context)
	}
)

// Worker counts its share of the partitions.
type Worker struct {
	Monitor *Monitor

	cfg       *config.Config
	log       *warn.Log
	options   Options
	servers   Servers
	store     store
	planner   planner
	tender    tender
	retention *retention.Reporter
	join      int64 // joinDistance, but for the simulation
	pace      pace

	drain          *drain                    // nil unless draining
	held           held                      // the metrics that must not go on
	latest         atomic.Pointer[plan.Plan] // for the heartbeats
	sweeps, purges signal
	unswept        erasure.Unswept
	rollsUp        atomic.Bool

	// These belong to the goroutine that opens sessions, and then to their flushes.
	keys     *erasure.Keys // nil unless the plan needs them
	counters int           // in the next session, at most
	metadata metadata
	ticket   sinks.Ticket
	renewals uint64 // tried, whether or not they were acknowledged
	outdated bool   // the last session's flush was dropped, so the next session is limited
}

// New does no I/O.
func New(cfg *config.Config, logger *slog.Logger, servers Servers, options Options) *Worker {
	log := warn.New(logger)
	planner := plan.Planner{Config: cfg, DB: servers.DB, Kafka: servers.Kafka, Log: log}
	sweeper := erasure.Sweeper{DB: servers.DB, Secret: cfg.IDSecret, Log: logger}
	pace := paceFor(int(cfg.Memory.Limit))
	return &Worker{
		Monitor: newMonitor(log), cfg: cfg, log: log, options: options, servers: servers,
		store:   database{servers.DB, pipeline.StoredAnswers{DB: servers.DB}, sweeper},
		planner: planner, retention: &retention.Reporter{Planner: planner},
		tender: &upkeep.Tender{Planner: planner},
		join:   joinDistance, pace: pace, counters: pace.usual,
		sweeps: newSignal(), purges: newSignal(),
	}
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
		err = w.keepTrying(ctx, "finish", func() error { return w.tender.TendOnce(ctx) })
	}
	if err == nil {
		err = retry.Within(ctx, w.cfg.ClickHouse.Timeout, w.retention.Grant)
	}
	if err == nil {
		w.tender.PurgeOnce(ctx)
	}
	return err
}

func (w *Worker) reach(ctx context.Context) error {
	warnings, err := w.servers.Admin.Inspect(ctx)
	w.servers.Admin.Close() // until the first scrape
	if err != nil {
		return err
	}
	for _, warning := range warnings {
		w.log.Once(warning, warning)
	}
	if _, err := w.servers.Kafka.Topics(ctx); err != nil {
		return err
	}
	return w.servers.DB.Ping(ctx)
}

func (w *Worker) prepare(ctx context.Context) error {
	if err := w.servers.DB.Prepare(ctx, w.cfg.ClickHouse); err != nil {
		return err
	}
	p, err := w.planWithKeys(ctx, w.planner.First)
	if err == nil {
		err = retention.NoteOwnDays(ctx, w.servers.DB, p.Registry, w.cfg)
	}
	if err != nil || !w.options.Drain {
		return err
	}
	// Before the drain fixes its own ends, so that it reaches these. It may also finish with no session.
	if err := w.retention.Report(ctx, p); err != nil {
		return err
	}
	w.drain, err = w.newDrain(ctx, p)
	return err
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

// Servers are the connections that a worker is given.
type Servers struct {
	DB      *sinks.DB
	Kafka   *ingest.Client
	Admin   *kafkaconn.Conn // for what ingest does not ask
	Schemas pipeline.SchemaRegistry
}

// Connect does no I/O. Close the connections after use.
func Connect(cfg *config.Config) (s Servers, err error) {
	if _, err := ingest.NewDecoder(cfg.Metrics); err != nil { // so that no definition is stored that cannot be counted by
		return s, err
	}
	if s.Schemas, err = schemaconn.New(cfg.SchemaRegistry); err != nil {
		return s, err
	}
	if s.Admin, err = kafkaconn.New(cfg.Kafka); err != nil {
		return s, err
	}
	if s.Kafka, err = ingest.NewClient(cfg.Kafka); err != nil {
		return s, err
	}
	s.DB, err = sinks.Connect(cfg.ClickHouse)
	return s, err
}

// Close drops the connections.
func (s Servers) Close() {
	s.Admin.Close()
	s.Kafka.Close()
	s.DB.Close()
}
