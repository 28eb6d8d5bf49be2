package worker

import (
	"context"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

// Register binds one metric as a worker would, for a writer that has no Kafka.
func Register(ctx context.Context, db *sinks.Store, m config.Metric) (*sinks.Registry, error) {
	for {
		registry, err := db.Registry(ctx)
		if err != nil {
			return nil, err
		}
		switch stored, known := registry.Metrics[m.Name]; {
		case stored.Definition == definition(m):
			return registry, nil
		case known && stored.Definition == "":
			return nil, retry.Refuse("metric %q was dropped; run `headcount metric rebuild %[1]s`", m.Name)
		case known:
			return nil, refuseChange(m, stored)
		}
		if err := db.Define(ctx, registry, m.Name, definition(m)); err != nil {
			return nil, err
		}
	}
}

// register stores what the registry lacks for this worker to count, and reports whether there was anything.
func (w *Worker) register(ctx context.Context, registry *sinks.Registry, topics []ingest.Topic) (wrote bool, err error) {
	for _, m := range w.cfg.Metrics {
		changed, err := w.registerMetric(ctx, registry, m)
		if err != nil {
			return false, err
		}
		wrote = wrote || changed
	}
	for _, topic := range topics {
		changed, err := w.registerTopic(ctx, registry, topic)
		if err != nil {
			return false, err
		}
		wrote = wrote || changed
	}
	return wrote, nil
}

func (w *Worker) registerMetric(ctx context.Context, registry *sinks.Registry, m config.Metric) (wrote bool, err error) {
	switch stored, known := registry.Metrics[m.Name]; {
	case !known:
		return true, w.db.Define(ctx, registry, m.Name, definition(m))
	case registry.Retired[stored.ID] && stored.Definition == definition(m):
		return true, w.db.SetRetired(ctx, registry, stored.ID, false)
	}
	return false, nil
}

func (w *Worker) registerTopic(ctx context.Context, registry *sinks.Registry, topic ingest.Topic) (wrote bool, err error) {
	name := w.sourceName(topic.Name)
	switch stored, known := registry.Sources[name]; {
	case !known:
		return true, w.db.Bind(ctx, registry, name, firstBinding(registry, topic))
	case registry.Retired[stored.ID]:
		return true, w.db.SetRetired(ctx, registry, stored.ID, false)
	case stored.TopicID == "" && topic.ID != "":
		return true, w.adoptID(ctx, registry, &source{stored, topic})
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
func (w *Worker) adoptID(ctx context.Context, registry *sinks.Registry, s *source) error {
	all, err := w.hold(ctx, s, names(registry))
	if err != nil {
		return err
	}
	if at, _, found := findTruncated(all); found {
		return retry.Refuse("topic %q has an id now, and %v lacks records that were counted; if the topic was made again run "+
			"`headcount source new %[1]s`, and if it was truncated run `headcount source resume %[1]s`", at.Topic, at)
	}
	w.log.Warn("the broker has begun to give topic ids; going on from the checkpoints", "topic", s.topic.Name, "id", s.topic.ID)
	s.TopicID, s.IDCameLater = s.topic.ID, true
	return w.db.Bind(ctx, registry, w.sourceName(s.topic.Name), s.Source)
}
