package catalog

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/dedupe"
	"github.com/headcount/headcount/sinks"
)

// methodOf is the same for any two definitions that find the same ids in a log, so that an update goes on from the stored ones.
func methodOf(m config.Metric) uint64 {
	if m.Dedupe == nil {
		return 0
	}
	method := []any{m.Dedupe.ID, m.Format, m.SchemaRegistry, m.EventsAt, m.Missing}
	if !m.Reader.Before(config.Reader3) { // a new reader finds ids where an older one could not, and the stored trails name no version
		method = append(method, m.Reader.OrLatest())
	}
	return xxhash.Sum64String(asJSON(method))
}

// chooseMaxIDs settles dedupe.max_ids where that is unset. It decides outcomes, so it cannot follow a worker's own memory.limit.
func (c *Catalog) chooseMaxIDs(ctx context.Context, registry *sinks.Registry, p *Plan) (wrote bool, _ error) {
	const least, quarterOfDefaultLimit = 1000, 256 << 20
	if !slices.ContainsFunc(p.Metrics, func(m Metric) bool { return m.Dedupe != nil && m.Dedupe.MaxIDs == 0 }) {
		return false, nil
	}
	partitions := 0
	for _, topic := range p.Topics {
		partitions += topic.Partitions
	}
	chosen := max(least, min(dedupe.UsualMaxIDs, quarterOfDefaultLimit/dedupe.EntryBytes/partitions))
	for name, source := range p.Sources {
		if source.MaxIDs == 0 {
			c.log.Info("chose dedupe.max_ids", "topic", name, "max_ids", chosen)
			return true, c.DB.ChooseMaxIDs(ctx, registry, source.ID, chosen)
		}
	}
	return false, nil
}

// idsKeptFor spares the newest rows, which may be those of a revision that this worker has not heard of.
const idsKeptFor = time.Hour

// deleteSpentIDs keeps what a reader needs that starts at the first record of a log, or anywhere after it.
func (c *Catalog) deleteSpentIDs(ctx context.Context) error {
	if found, err := c.DB.HasOldIDs(ctx, idsKeptFor); err != nil || !found {
		return err
	}
	registry, err := c.DB.Registry(ctx)
	if err != nil {
		return err
	}
	bounds, err := c.Kafka.Bounds(ctx)
	if err != nil {
		return err
	}
	var readers []config.Metric
	for _, h := range registry.Histories {
		for _, r := range h.Revisions {
			if _, counted := h.Counted(r); counted {
				readers = append(readers, parseDefinition(r.Definition))
			}
		}
	}
	return c.DB.DeleteSpentIDs(ctx, idsKeptFor, func(t dedupe.Trail) dedupe.Spent {
		var needs dedupe.Spent
		for _, m := range readers {
			if methodOf(m) == t.Method {
				needs.Wanted = max(needs.Wanted, cmp.Or(m.Dedupe.MaxIDs, registry.MaxIDs(t.Source), math.MaxInt))
			}
		}
		if needs.Wanted == 0 {
			needs.Start = math.MaxInt64
			return needs
		}
		for _, topic := range c.cfg.Kafka.Topics { // of any other, all are kept
			if source := registry.Sources[c.SourceName(topic)]; source.ID == t.Source {
				needs.Start = source.Position(t.Partition, bounds[ingest.Partition{Topic: topic, Index: t.Partition}].Start)
			}
		}
		return needs
	})
}
