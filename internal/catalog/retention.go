package catalog

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// Retention has no access to Kafka, so it asks the workers where the logs end. See the package retention.

// slowestLook bounds the cost of a request that waits for long, as for a metric that nobody counts.
const slowestLook = time.Minute

// ServeRetention answers the plan's request, if it has one, and grants it once all is read. It runs until ctx ends.
// A grant changes the registry, which makes the worker ask for a new plan.
func (c *Catalog) ServeRetention(ctx context.Context, p *Plan) {
	for pause := c.cfg.Flush.Interval; p.Closing != 0 && ctx.Err() == nil; pause = min(pause*3/2, slowestLook) {
		err := c.ReportEnds(ctx, p)
		if err == nil {
			err = c.DB.CloseIfRead(ctx)
		}
		if err != nil && ctx.Err() == nil {
			c.log.Sometimes("retention", "cannot serve retention, so it waits", "error", err)
		}
		retry.Sleep(ctx, pause)
	}
}

// GrantIfReported is ServeRetention's last step, for a worker that is about to stop.
func (c *Catalog) GrantIfReported(ctx context.Context) error {
	if c.reportedVersion == 0 {
		return nil
	}
	return c.DB.CloseIfRead(ctx)
}

// ForgetReport makes ReportEnds write again, after the database has lost rows.
func (c *Catalog) ForgetReport() { c.reportedVersion = 0 }

// ReportEnds answers the plan's request, if it has one, for every partition. It does so once, as later ends are further off.
func (c *Catalog) ReportEnds(ctx context.Context, p *Plan) error {
	if p.Closing == 0 || c.reportedVersion == p.Version {
		return nil
	}
	bounds, err := c.Kafka.Bounds(ctx)
	if err != nil {
		return err
	}
	// The ends of a log that was cut or made again say nothing about its checkpoints.
	if err := c.Verify(ctx, p); err != nil {
		return err
	}
	topics, err := c.Kafka.Topics(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(topics, p.Topics) {
		return errors.New("a topic has just changed")
	}
	if err := c.DB.WriteLogEnds(ctx, p.Closing, p.LogEnds(bounds)); err != nil {
		return err
	}
	c.reportedVersion = p.Version
	return nil
}

// LogEnds is the report for the plan's metrics and topics.
func (p *Plan) LogEnds(bounds map[ingest.Partition]ingest.Bounds) (all []sinks.LogEnds) {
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
			all = append(all, sinks.LogEnds{Metric: m.ID, Source: from.ID, Positions: positions})
		}
	}
	return all
}

// noteRetention guards against a rollup job that was given retention.days, but not the file with the metrics' own.
func (c *Catalog) noteRetention(ctx context.Context, registry *sinks.Registry) error {
	for _, m := range c.cfg.Metrics {
		days, own := c.cfg.RetentionDays[m.Name]
		if err := c.DB.NoteRetention(ctx, registry, m.Name, days, own); err != nil {
			return err
		}
	}
	return nil
}

// ownRetention has the days of each metric with a retention of its own, in these settings or else in its workers'.
func (c *Catalog) ownRetention(registry *sinks.Registry) map[string]int {
	all := map[string]int{}
	for name := range registry.Histories {
		if days, own := registry.OwnRetention(name); own {
			all[name] = days
		}
	}
	maps.Copy(all, c.cfg.RetentionDays)
	return all
}
