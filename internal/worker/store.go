package worker

import (
	"context"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// store is what a worker's sessions need of ClickHouse. The simulation puts a faulty one in its place.
type store interface {
	Registry(context.Context) (*registry.Registry, error)
	Stamp(context.Context) (registry.Stamp, error)
	Checkpoints(context.Context) (map[sinks.Stream]sinks.Checkpoint, error)
	StoredDays(context.Context, []sinks.Stream) (map[sinks.Stream]map[uint16]int, error)
	ReadTotals(ctx context.Context, wanted sinks.Totals, each func(int32, kind.TotalRow)) error
	ReadStretches(ctx context.Context, trail dedupe.Trail, before int64, add func(dedupe.Stretch) (bool, error)) error
	Marks(ctx context.Context, source uint64, partition int32, originals []resend.Letter) ([]resend.Mark, error)
	pipeline.AnswerStore

	Keys(context.Context) (*erasure.Keys, error)
	Erasures(context.Context, func(*erasure.Erasure) bool) ([]*erasure.Erasure, error)
	WriteReturns(context.Context, []erasure.Return) error
	Sweep(context.Context, []erasure.Unconfirmed) error

	WritePending(context.Context, *pending) error
	WriteCheckpoints(context.Context, sinks.Ticket, []sinks.Checkpoint) error
	WriteHeartbeat(context.Context, health.Heartbeat) error

	NewTicket(context.Context) (sinks.Ticket, error)
	CheckTicket(context.Context, sinks.Ticket) error
	RenewTicket(context.Context, sinks.Ticket, uint64) error
	FindTickets(context.Context, []uint64) ([]uint64, error)
}

// pending is what a flush has yet to store before its checkpoints.
type pending struct {
	counts sinks.Pending
	pipeline.Rows
}

// database is the real store.
type database struct {
	*sinks.DB
	pipeline.StoredAnswers
	sweeper erasure.Sweeper
}

func (d database) Registry(ctx context.Context) (*registry.Registry, error) {
	return registry.Read(ctx, d.DB)
}

func (d database) Stamp(ctx context.Context) (registry.Stamp, error) {
	return registry.ReadStamp(ctx, d.DB)
}

func (d database) ReadStretches(ctx context.Context, t dedupe.Trail, before int64, add func(dedupe.Stretch) (bool, error)) error {
	return dedupe.ReadStretches(ctx, d.DB, t, before, add)
}

func (d database) Marks(ctx context.Context, source uint64, partition int32, originals []resend.Letter) ([]resend.Mark, error) {
	return letters.Marks(ctx, d.DB, source, partition, originals)
}

func (d database) Keys(ctx context.Context) (*erasure.Keys, error) {
	return erasure.LoadKeys(ctx, d.DB, d.sweeper.Secret)
}

func (d database) Erasures(ctx context.Context, wanted func(*erasure.Erasure) bool) ([]*erasure.Erasure, error) {
	return erasure.List(ctx, d.DB, wanted)
}

func (d database) WriteReturns(ctx context.Context, returns []erasure.Return) error {
	return erasure.WriteReturns(ctx, d.DB, returns)
}

func (d database) Sweep(ctx context.Context, rows []erasure.Unconfirmed) error {
	return d.sweeper.AfterFlushes(ctx, rows)
}

// WritePending takes out of p what is acknowledged. So after an error the next call sends only what is left.
func (d database) WritePending(ctx context.Context, p *pending) error {
	// First, as a sweep goes by them to find the rows.
	if err := d.WriteMilestones(ctx, &p.Milestones); err != nil {
		return err
	}
	var large errgroup.Group
	large.Go(func() error { return d.WriteRows(ctx, &p.counts) })
	large.Go(func() error { return dedupe.WriteStretches(ctx, d.DB, &p.Stretches) })
	if err := large.Wait(); err != nil {
		return err
	}
	if err := letters.Write(ctx, d.DB, &p.Letters); err != nil {
		return err
	}
	if err := letters.WriteMarks(ctx, d.DB, &p.Marks); err != nil {
		return err
	}
	if err := dedupe.WriteShortfalls(ctx, d.DB, &p.Shortfalls); err != nil {
		return err
	}
	return d.WriteGaps(ctx, &p.Gaps)
}

// WriteHeartbeat leaves the time to ClickHouse, so no two hosts' clocks are compared.
func (d database) WriteHeartbeat(ctx context.Context, beat health.Heartbeat) error {
	const columns = "worker_id, source_id, metrics, held, ends, patience_seconds, trouble, stopped"
	patience := uint32(beat.Patience / time.Second)
	return sinks.Insert(ctx, d.DB, "heartbeats", columns, beat.Sources, func(source health.SourceEnds) []any {
		return []any{beat.Worker, source.ID, beat.Metrics, beat.Held, source.Ends, patience, beat.Trouble, beat.Stopped}
	})
}
