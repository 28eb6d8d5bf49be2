package catalog

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/retry"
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

// IDsIn returns what dedupe.max_ids is for a revision in a source.
func (m *Metric) IDsIn(source *Source) int {
	return maxIDsOf(m.Metric, m.MaxIDs[source.ID], source.MaxIDs)
}

// maxIDsOf takes what was chosen for a revision, and for a source.
func maxIDsOf(m config.Metric, ofRevision, ofSource int) int {
	return cmp.Or(m.Dedupe.MaxIDs, ofRevision, ofSource)
}

func leavesMaxIDsOpen(m config.Metric) bool { return m.Dedupe != nil && m.Dedupe.MaxIDs == 0 }

// leastMaxIDs lets the ids of all partitions fit in a quarter of the default memory.limit.
func leastMaxIDs(topics []ingest.Topic) int {
	const least, quarterOfDefaultLimit = 1000, 256 << 20
	partitions := 0
	for _, topic := range topics {
		partitions += topic.Partitions
	}
	return max(least, min(dedupe.UsualMaxIDs, quarterOfDefaultLimit/dedupe.EntryBytes/partitions))
}

// chooseMaxIDs is chooseForSources for any revision of a plan that needs it.
func (c *Catalog) chooseMaxIDs(ctx context.Context, registry *sinks.Registry, p *Plan) (wrote bool, _ error) {
	for _, m := range slices.Backward(p.Metrics) {
		if leavesMaxIDsOpen(m.Metric) {
			return c.chooseForSources(ctx, registry, p.Topics, m.Metric)
		}
	}
	return false, nil
}

// chooseForSources settles dedupe.max_ids for the sources that have none. It decides outcomes, so it is stored, and only once.
func (c *Catalog) chooseForSources(ctx context.Context, registry *sinks.Registry, topics []ingest.Topic, m config.Metric) (bool, error) {
	s := &sizing{Catalog: c, floor: leastMaxIDs(topics)}
	for _, topic := range topics {
		source := registry.Sources[c.SourceName(topic.Name)].ID
		if chosen := registry.MaxIDs(source); chosen > 0 {
			s.held += topic.Partitions * dedupe.Bytes(chosen)
		} else {
			s.demands = append(s.demands, demand{topic: topic, source: source, least: s.floor})
		}
	}
	if len(s.demands) == 0 {
		return false, nil
	}
	chosen, err := s.choose(ctx, m)
	if err != nil {
		return false, err
	}
	for i, d := range s.demands {
		c.log.Info("chose dedupe.max_ids", "topic", d.topic.Name, "max_ids", chosen[i])
		if err := c.DB.ChooseMaxIDs(ctx, registry, d.source, chosen[i]); err != nil {
			return false, err
		}
	}
	return true, nil
}

// raisedMaxIDs has, by source, the highest dedupe.max_ids that an update has chosen for any metric.
func raisedMaxIDs(registry *sinks.Registry) map[uint64]int {
	raised := map[uint64]int{}
	for _, h := range registry.Histories {
		for source, ids := range h.Latest().MaxIDs {
			raised[source] = max(raised[source], ids)
		}
	}
	return raised
}

// sizeBeside starts a sizing for a revision that catches up beside those that are counted.
// It asks no less than any metric has, so that revisions can share their ids.
func (c *Catalog) sizeBeside(registry *sinks.Registry, topics []ingest.Topic) (*sizing, error) {
	counted, err := c.Counted(registry)
	asFirstRead := slices.Clone(topics) // partitions that were added since have lowered the floor, but not what was chosen
	for i, topic := range topics {
		asFirstRead[i].Partitions = cmp.Or(registry.Sources[c.SourceName(topic.Name)].Partitions, topic.Partitions)
	}
	s, raised := &sizing{Catalog: c, floor: leastMaxIDs(asFirstRead)}, raisedMaxIDs(registry)
	for _, topic := range topics {
		source := registry.Sources[c.SourceName(topic.Name)].ID
		chosen := registry.MaxIDs(source)
		least := max(raised[source], cmp.Or(chosen, leastMaxIDs(topics)))
		s.held += topic.Partitions * heldBytes(counted, source, chosen)
		s.demands = append(s.demands, demand{topic: topic, source: source, least: least, needs: least})
	}
	return s, err
}

// checkRoomToCatchUp refuses a new metric whose ids would stop the workers, which hold them beside the others' until it has caught up.
func (c *Catalog) checkRoomToCatchUp(ctx context.Context, registry *sinks.Registry, topics []ingest.Topic) error {
	s, err := c.sizeBeside(registry, topics)
	if err != nil || s.held == 0 {
		return err
	}
	if ahead, err := c.hasReadRecords(ctx, registry); err != nil || !ahead {
		return err
	}
	if numbers := s.numbers(demand.bare); !s.fit(numbers) {
		return retry.Refuse("a new metric needs its own ids for dedupe until it has caught up, and they do not fit beside the others; %s",
			s.memoryFor(numbers))
	}
	return nil
}

// hasReadRecords reports whether any stored metric has. Until then, a new one starts with them, and shares their ids.
func (c *Catalog) hasReadRecords(ctx context.Context, registry *sinks.Registry) (bool, error) {
	checkpoints, err := c.DB.Checkpoints(ctx)
	stored := metricNames(registry)
	for stream, checkpoint := range checkpoints {
		if stored[stream.Metric] != "" && checkpoint.Position > 0 {
			return true, nil
		}
	}
	return false, err
}

// chooseForRevisions returns, by source, the dedupe.max_ids of a metric's next revision, or nil if the settings decide that.
func (c *Catalog) chooseForRevisions(ctx context.Context, logs *survey, m config.Metric) (map[uint64]int, error) {
	if !leavesMaxIDsOpen(m) || len(logs.sources) == 0 {
		return nil, nil
	}
	var topics []ingest.Topic
	for _, source := range logs.sources {
		topics = append(topics, source.Topic)
	}
	s, err := c.sizeBeside(logs.registry, topics)
	if err != nil {
		return nil, err
	}
	outgrown, err := c.DB.Outgrown(ctx)
	if err != nil {
		return nil, err
	}
	for i, d := range s.demands {
		for _, h := range logs.registry.Histories {
			s.demands[i].outgrown = s.demands[i].outgrown || slices.Contains(outgrown[h.Latest().ID], d.source)
		}
	}
	chosen, err := s.choose(ctx, m)
	if err != nil {
		return nil, err
	}
	bySource := map[uint64]int{}
	for i, d := range s.demands {
		bySource[d.source] = chosen[i]
	}
	return bySource, nil
}

// heldBytes is what the ids of some revisions take in one partition of a source. They keep them while a new revision catches up.
func heldBytes(revisions []Metric, source uint64, ofSource int) (bytes int) {
	known := map[string]bool{}
	for _, m := range revisions {
		if m.Dedupe == nil {
			continue
		}
		ids := maxIDsOf(m.Metric, m.MaxIDs[source], ofSource)
		if trail := fmt.Sprint(m.Method, m.Dedupe.WindowMillis, ids); !known[trail] {
			bytes, known[trail] = bytes+dedupe.Bytes(ids), true
		}
	}
	return bytes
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
	var readers []Metric
	for _, h := range registry.Histories {
		for _, r := range h.Revisions {
			if _, counted := h.Counted(r); counted {
				readers = append(readers, Metric{Metric: parseDefinition(r.Definition), MaxIDs: r.MaxIDs})
			}
		}
	}
	return c.DB.DeleteSpentIDs(ctx, idsKeptFor, func(t dedupe.Trail) dedupe.Spent {
		var needs dedupe.Spent
		for _, m := range readers {
			if methodOf(m.Metric) == t.Method {
				needs.Wanted = max(needs.Wanted, cmp.Or(maxIDsOf(m.Metric, m.MaxIDs[t.Source], registry.MaxIDs(t.Source)), math.MaxInt))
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
