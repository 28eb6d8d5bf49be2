package retention

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/rollup"
	"github.com/headcount/headcount/sinks"
)

// slowestLook bounds the cost of a request that waits for long, as for a metric that nobody counts.
const slowestLook = time.Minute

// Reporter is a worker's part: it says where the logs end, and grants a request once all is read.
type Reporter struct {
	Planner plan.Planner

	reported uint64 // the registry's version in the last plan that was reported on, or 0
}

// Serve answers the plan's request, if it has one, until ctx ends. A grant changes the registry, which ends the worker's session.
func (r *Reporter) Serve(ctx context.Context, p *plan.Plan) {
	if Waiting(p.Registry) == 0 {
		return
	}
	for pause := r.Planner.Config.Flush.Interval; ctx.Err() == nil; pause = min(pause*3/2, slowestLook) {
		err := r.Report(ctx, p)
		if err == nil {
			err = r.Grant(ctx)
		}
		if err != nil && ctx.Err() == nil {
			r.Planner.Log.Sometimes("retention", "cannot serve retention, so it waits", "error", err)
		}
		retry.Sleep(ctx, pause)
	}
}

// Forget makes Report write again, after the database has lost rows.
func (r *Reporter) Forget() { r.reported = 0 }

// Report answers the plan's request, if it has one, for every partition. It does so once, as later ends are further off.
func (r *Reporter) Report(ctx context.Context, p *plan.Plan) error {
	request := Waiting(p.Registry)
	if request == 0 || r.reported == p.Registry.Version {
		return nil
	}
	bounds, err := r.Planner.Kafka.Bounds(ctx)
	if err != nil {
		return err
	}
	// The ends of a log that was cut or made again say nothing about its checkpoints.
	if err := r.Planner.Verify(ctx, p); err != nil {
		return err
	}
	topics, err := r.Planner.Kafka.Topics(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(topics, p.Topics) {
		return errors.New("a topic has just changed")
	}
	err = sinks.Insert(ctx, r.Planner.DB, "log_ends", "request_id, metric_id, source_id, positions", EndsOf(p, bounds),
		func(e LogEnds) []any { return []any{request, e.Metric, e.Source, e.Positions} })
	if err == nil {
		r.reported = p.Registry.Version
	}
	return err
}

// Grant closes the days of the waiting request, if this worker has reported and the checkpoints have passed all the reported ends.
func (r *Reporter) Grant(ctx context.Context) error {
	if r.reported == 0 {
		return nil
	}
	stored := store{&rollup.Job{DB: r.Planner.DB}}
	// The first look only saves a ticket, which must be older than the reads that it vouches for.
	waiting, reasons, err := unread(ctx, stored)
	if err != nil || waiting == nil || len(reasons) > 0 {
		return err
	}
	if stored.Ticket, err = stored.DB.NewTicket(ctx); err != nil {
		return err
	}
	return Grant(ctx, stored)
}

// LogEnds has the position at which each partition of a source ends, or 0 for one that holds no record.
type LogEnds struct {
	Metric, Source uint64
	Positions      []int64
}

// EndsOf is the report for a plan's metrics and topics.
func EndsOf(p *plan.Plan, bounds map[ingest.Partition]ingest.Bounds) (all []LogEnds) {
	for _, topic := range p.Topics {
		from := p.Sources[topic.Name]
		positions := make([]int64, topic.Partitions)
		for index := range int32(topic.Partitions) {
			// The end lies past any open transaction, whose records are in Kafka too.
			if b := bounds[ingest.Partition{Topic: topic.Name, Index: index}]; b.End > b.Start {
				positions[index] = from.Position(index, b.End)
			}
		}
		for _, m := range p.Metrics {
			all = append(all, LogEnds{Metric: m.ID, Source: from.ID, Positions: positions})
		}
	}
	return all
}
