package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// plan is the settings and the topics, bound to the ids in the registry.
type plan struct {
	version uint64
	closed  uint16 // events of earlier days are rejected
	metrics []metric
	sources map[string]*source // by topic
}

type metric struct {
	config.Metric
	id uint64
}

type source struct {
	sinks.Source
	topic ingest.Topic
}

func (p *plan) stream(m metric, at ingest.Partition) sinks.Stream {
	return sinks.Stream{Metric: m.id, Source: p.sources[at.Topic].ID, Partition: at.Index}
}

func definition(m config.Metric) string {
	text, _ := json.Marshal(m) // it holds only strings and checked numbers
	return string(text)
}

func (w *Worker) sourceName(topic string) string { return path.Join(w.cfg.Kafka.Cluster, topic) }

var errNoMetric = retry.Refuse("every configured metric was dropped or redefined; run `headcount metric rebuild NAME`, or update the settings")

// bind registers what is new, and returns the plan.
func (w *Worker) bind(ctx context.Context, topics []ingest.Topic, starting bool) (*plan, error) {
	for {
		registry, err := w.db.Registry(ctx)
		if err != nil {
			return nil, err
		}
		p, err := w.match(registry, topics, starting)
		if err != nil {
			return nil, err
		}
		if wrote, err := w.register(ctx, registry, topics); err != nil {
			return nil, err
		} else if wrote {
			continue // a rival may have registered something else
		}
		if !starting {
			w.warnOfIdle(registry, p)
		}
		if len(p.metrics) == 0 {
			return nil, errNoMetric
		}
		return p, nil
	}
}

// match leaves out what is not registered. A changed definition is refused at the start. Later it
// means that someone rebuilt the metric, and this worker goes on with the others.
func (w *Worker) match(registry *sinks.Registry, topics []ingest.Topic, starting bool) (*plan, error) {
	p := &plan{version: registry.Version, closed: registry.Closed, sources: map[string]*source{}}
	var refusals []error
	for _, m := range w.cfg.Metrics {
		stored := registry.Metrics[m.Name]
		if stored.Definition == definition(m) {
			p.metrics = append(p.metrics, metric{m, stored.ID})
		} else if stored.Definition != "" && starting {
			refusals = append(refusals, refuseChange(m, stored))
		}
	}
	read := map[uint64]string{}
	for _, topic := range topics {
		stored, ok := registry.Sources[w.sourceName(topic.Name)]
		if !ok {
			continue
		}
		if stored.TopicID != topic.ID {
			refusals = append(refusals, retry.Refuse("topic %q has id %q, but %q was counted; if it holds new events run `headcount source new %[1]s`, "+
				"and if it holds the same events at the same offsets run `headcount source same %[1]s`", topic.Name, topic.ID, stored.TopicID))
		}
		if other, twice := read[stored.ID]; twice {
			refusals = append(refusals, retry.Refuse("topics %q and %q are bound to one log; take one out of kafka.topics", other, topic.Name))
		}
		p.sources[topic.Name], read[stored.ID] = &source{stored, topic}, topic.Name
	}
	return p, errors.Join(refusals...)
}

func refuseChange(m config.Metric, stored sinks.StoredMetric) error {
	return retry.Refuse("metric %q was counted with other settings (%s); restore them, or run "+
		"`headcount metric rebuild %[1]s` to count it again from what Kafka still holds", m.Name, differences(stored.Definition, definition(m)))
}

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

func (w *Worker) register(ctx context.Context, registry *sinks.Registry, topics []ingest.Topic) (wrote bool, err error) {
	for _, m := range w.cfg.Metrics {
		if _, ok := registry.Metrics[m.Name]; !ok && err == nil {
			wrote, err = true, w.db.Define(ctx, registry, m.Name, definition(m))
		}
	}
	for _, topic := range topics {
		if _, ok := registry.Sources[w.sourceName(topic.Name)]; ok || err != nil {
			continue
		}
		bound := sinks.Source{TopicID: topic.ID, Partitions: topic.Partitions}
		for _, other := range registry.Sources {
			// The same log under another kafka.cluster must not be counted again.
			if topic.ID != "" && other.TopicID == topic.ID && len(other.Cuts) >= len(bound.Cuts) {
				bound = other
			}
		}
		wrote, err = true, w.db.Bind(ctx, registry, w.sourceName(topic.Name), bound)
	}
	return wrote, err
}

func (w *Worker) warnOfIdle(registry *sinks.Registry, p *plan) {
	for _, m := range w.cfg.Metrics {
		switch {
		case slices.ContainsFunc(p.metrics, func(active metric) bool { return active.Name == m.Name }):
		case registry.Metrics[m.Name].Definition == "":
			w.log.Warn("not counting a dropped metric; disable it in the settings, or run `headcount metric rebuild NAME`", "metric", m.Name)
		default:
			w.log.Warn("not counting a metric that was rebuilt with other settings; restart this worker with them", "metric", m.Name)
		}
	}
}

// differences lists the settings in which two definitions differ.
func differences(stored, configured string) string {
	var was, is map[string]json.RawMessage
	if json.Unmarshal([]byte(stored), &was) != nil || json.Unmarshal([]byte(configured), &is) != nil {
		return stored
	}
	keys := maps.Clone(was)
	maps.Copy(keys, is)
	show := func(value json.RawMessage) string {
		if value == nil {
			return "unset"
		}
		return string(value)
	}
	var lines []string
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if show(was[key]) != show(is[key]) {
			lines = append(lines, fmt.Sprintf("%s was %s and is now %s", key, show(was[key]), show(is[key])))
		}
	}
	return strings.Join(lines, "; ")
}
