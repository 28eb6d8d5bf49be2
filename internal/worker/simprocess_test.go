package worker

import (
	"context"
	"runtime"
	"slices"

	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/health"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// process is one real worker's way into the simulated store, and its planner and tender. The cluster's lock guards its fields.
type process struct {
	*simStore
	cluster  *cluster
	group    string
	stop     context.CancelFunc
	crashed  bool
	restored map[factKey]bool // the windows that its session has read. One that it reads again was evicted
}

// enter takes the store for one call. Wherever the store gives way, others may take it.
func (p *process) enter() (leave func()) {
	p.cluster.mu.Lock()
	p.pause = p.giveWay
	return p.cluster.mu.Unlock
}

func (p *process) giveWay() (alive bool) {
	p.cluster.mu.Unlock()
	runtime.Gosched()
	p.enter()
	return !p.crashed
}

func (p *process) Next(ctx context.Context) (*plan.Plan, error) {
	seen, err := p.Registry(ctx)
	next := *p.cluster.plan
	next.Registry = seen
	return &next, err
}

func (p *process) FindTickets(_ context.Context, ids []uint64) ([]uint64, error) {
	defer p.enter()()
	return slices.DeleteFunc(slices.Clone(ids), func(id uint64) bool { return !p.durable.hasTicket(sinks.Ticket{ID: id}) }), nil
}

func (p *process) StoredDays(ctx context.Context, streams []sinks.Stream) (map[sinks.Stream]map[uint16]int, error) {
	defer p.enter()()
	p.restored = map[factKey]bool{}
	return p.simStore.StoredDays(ctx, streams)
}

func (p *process) ReadTotals(ctx context.Context, wanted sinks.Totals, each func(int32, kind.TotalRow)) error {
	defer p.enter()()
	if err := p.simStore.ReadTotals(ctx, wanted, each); err != nil {
		return err
	}
	for partition, days := range wanted.Days {
		window := factKey{table: wanted.Table.Name, Stream: sinks.Stream{Metric: wanted.Revision, Partition: partition}, day: days[0]}
		if p.restored[window] {
			p.cluster.evictions++
		}
		p.restored[window] = true
	}
	return nil
}

func (p *process) Registry(ctx context.Context) (*registry.Registry, error) {
	defer p.enter()()
	return p.simStore.Registry(ctx)
}

func (p *process) Stamp(ctx context.Context) (registry.Stamp, error) {
	defer p.enter()()
	return p.simStore.Stamp(ctx)
}

func (p *process) Checkpoints(ctx context.Context) (map[sinks.Stream]sinks.Checkpoint, error) {
	defer p.enter()()
	return p.simStore.Checkpoints(ctx)
}

func (p *process) ReadStretches(ctx context.Context, t dedupe.Trail, before int64, add func(dedupe.Stretch) (bool, error)) error {
	defer p.enter()()
	return p.simStore.ReadStretches(ctx, t, before, add)
}

func (p *process) Marks(ctx context.Context, source uint64, partition int32, originals []resend.Letter) ([]resend.Mark, error) {
	defer p.enter()()
	return p.simStore.Marks(ctx, source, partition, originals)
}

func (p *process) Find(ctx context.Context, topic string, name schema.Name) (schema.Answer, error) {
	defer p.enter()()
	return p.simStore.Find(ctx, topic, name)
}

func (p *process) Answers(ctx context.Context, era schema.Era, ids []uint32) ([]schema.Answer, error) {
	defer p.enter()()
	return p.simStore.Answers(ctx, era, ids)
}

func (p *process) WriteAnswers(ctx context.Context, era schema.Era, answers []schema.Answer) error {
	defer p.enter()()
	return p.simStore.WriteAnswers(ctx, era, answers)
}

func (p *process) WritePending(ctx context.Context, rows *pending) error {
	defer p.enter()()
	return p.simStore.WritePending(ctx, rows)
}

func (p *process) WriteCheckpoints(ctx context.Context, t sinks.Ticket, checkpoints []sinks.Checkpoint) error {
	defer p.enter()()
	return p.simStore.WriteCheckpoints(ctx, t, checkpoints)
}

func (p *process) NewTicket(ctx context.Context) (sinks.Ticket, error) {
	defer p.enter()()
	return p.simStore.NewTicket(ctx)
}

func (p *process) CheckTicket(ctx context.Context, t sinks.Ticket) error {
	defer p.enter()()
	return p.simStore.CheckTicket(ctx, t)
}

func (p *process) RenewTicket(ctx context.Context, t sinks.Ticket, sequence uint64) error {
	defer p.enter()()
	return p.simStore.RenewTicket(ctx, t, sequence)
}

// These worlds erase nobody and need no upkeep, and no figure rests on a heartbeat.

func (p *process) Erasures(context.Context, func(*erasure.Erasure) bool) ([]*erasure.Erasure, error) {
	return nil, nil
}
func (p *process) Keys(context.Context) (*erasure.Keys, error)            { return simKeys, nil }
func (p *process) WriteReturns(context.Context, []erasure.Return) error   { return nil }
func (p *process) Sweep(context.Context, []erasure.Unconfirmed) error     { return nil }
func (p *process) WriteHeartbeat(context.Context, health.Heartbeat) error { return nil }
func (p *process) First(ctx context.Context) (*plan.Plan, error)          { return p.Next(ctx) }
func (p *process) Verify(context.Context, *plan.Plan) error               { return nil }
func (p *process) Tend(context.Context, *registry.Registry)               {}
func (p *process) TendOnce(context.Context) error                         { return nil }
func (p *process) KeepPurging(context.Context)                            {}
func (p *process) PurgeOnce(context.Context)                              {}
