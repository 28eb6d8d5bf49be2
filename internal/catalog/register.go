package catalog

import (
	"context"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// Register binds one metric as a worker would, for a writer that has no Kafka.
func (c *Catalog) Register(ctx context.Context, m config.Metric) (*sinks.Registry, error) {
	for {
		registry, err := c.DB.Registry(ctx)
		if err != nil {
			return nil, err
		}
		h := follows(registry, m)
		switch stored, known := registry.Metrics[m.Name]; {
		case h != nil && fixedDifference(h, m) == "":
			return registry, nil
		case known && stored.Definition == "":
			return nil, retry.Refuse("metric %q was dropped; run `headcount metric rebuild %[1]s`", m.Name)
		case known:
			return nil, refuseChange(m, registry.Histories[m.Name])
		}
		if err := c.define(ctx, registry, m, nil); err != nil {
			return nil, err
		}
	}
}

// register stores what the registry lacks for this worker to count, and reports whether there was anything.
func (c *Catalog) register(ctx context.Context, registry *sinks.Registry, topics []ingest.Topic) (wrote bool, err error) {
	for _, topic := range topics {
		changed, err := c.registerTopic(ctx, registry, topic)
		if err != nil {
			return false, err
		}
		wrote = wrote || changed
	}
	if wrote {
		return true, nil
	}
	hasNew := slices.ContainsFunc(c.cfg.Metrics, func(m config.Metric) bool {
		_, known := registry.Metrics[m.Name]
		return !known
	})
	// Before any definition is stored, so that after a refusal the settings can simply be changed.
	if first := c.cfg.Metrics[0]; leavesMaxIDsOpen(first) && hasNew {
		if wrote, err = c.chooseForSources(ctx, registry, topics, first); wrote || err != nil {
			return wrote, err
		}
		if err := c.checkRoomToCatchUp(ctx, registry, topics); err != nil {
			return false, err
		}
	}
	var starts map[uint64][]int64
	if hasNew {
		starts = c.firstPositions(ctx, registry, topics)
	}
	for _, m := range c.cfg.Metrics {
		changed, err := c.registerMetric(ctx, registry, m, starts)
		if err != nil {
			return false, err
		}
		wrote = wrote || changed
	}
	return wrote, nil
}

func (c *Catalog) registerMetric(ctx context.Context, registry *sinks.Registry, m config.Metric, starts map[uint64][]int64) (bool, error) {
	if _, known := registry.Metrics[m.Name]; !known {
		return true, c.define(ctx, registry, m, starts)
	}
	if h := follows(registry, m); h != nil && registry.Retired[h.ID()] {
		return true, c.DB.SetRetired(ctx, registry, h.ID(), false)
	}
	return false, nil
}

// define starts a metric afresh, with no figures.
func (c *Catalog) define(ctx context.Context, registry *sinks.Registry, m config.Metric, starts map[uint64][]int64) error {
	first := sinks.FirstRevision{Definition: definition(m), Rules: rulesOf(m), Starts: starts}
	if leavesMaxIDsOpen(m) {
		first.MaxIDs = raisedMaxIDs(registry)
	}
	return c.DB.DefineWith(ctx, registry, m.Name, first)
}

// firstPositions returns where each partition starts, for the sources of which records have expired.
func (c *Catalog) firstPositions(ctx context.Context, registry *sinks.Registry, topics []ingest.Topic) map[uint64][]int64 {
	bounds, _ := c.Kafka.Bounds(ctx) // a partition with no leader must not hold up the rest
	all := map[uint64][]int64{}
	for _, topic := range topics {
		source, known := registry.Sources[c.SourceName(topic.Name)]
		var starts []int64
		for index := range int32(topic.Partitions) {
			starts = append(starts, source.Position(index, bounds[ingest.Partition{Topic: topic.Name, Index: index}].Start))
		}
		if known && slices.ContainsFunc(starts, func(start int64) bool { return start > 0 }) {
			all[source.ID] = starts
		}
	}
	return all
}

func (c *Catalog) registerTopic(ctx context.Context, registry *sinks.Registry, topic ingest.Topic) (wrote bool, err error) {
	name := c.SourceName(topic.Name)
	switch stored, known := registry.Sources[name]; {
	case !known:
		return true, c.DB.Bind(ctx, registry, name, firstBinding(registry, topic))
	case registry.Retired[stored.ID]:
		return true, c.DB.SetRetired(ctx, registry, stored.ID, false)
	case stored.TopicID == "" && topic.ID != "":
		return true, c.adoptID(ctx, registry, &Source{Source: stored, Topic: topic})
	}
	return false, nil
}

func firstBinding(registry *sinks.Registry, topic ingest.Topic) sinks.Source {
	bound := sinks.Source{TopicID: topic.ID, Partitions: topic.Partitions}
	for _, other := range registry.Sources {
		// The same log under another kafka.cluster must not be counted again.
		if topic.ID != "" && other.TopicID == topic.ID && len(other.Cuts) >= len(bound.Cuts) {
			bound = other
		}
	}
	return bound
}

// adoptID takes the id that an upgraded broker has given a topic, if its log still leads up to every checkpoint.
func (c *Catalog) adoptID(ctx context.Context, registry *sinks.Registry, s *Source) error {
	all, err := c.compare(ctx, s, metricNames(registry))
	if err != nil {
		return err
	}
	if at, _, truncated := findTruncated(all); truncated {
		return retry.Refuse("topic %q has an id now, and %v lacks records that were counted; if the topic was made again run "+
			"`headcount source new %[1]s`, and if it was truncated run `headcount source resume %[1]s`", at.Topic, at)
	}
	c.log.Warn("the broker has begun to give topic ids; going on from the checkpoints", "topic", s.Topic.Name, "id", s.Topic.ID)
	s.TopicID, s.IDCameLater = s.Topic.ID, true
	return c.DB.Bind(ctx, registry, c.SourceName(s.Topic.Name), s.Source)
}
