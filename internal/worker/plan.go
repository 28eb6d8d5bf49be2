package worker

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

// plan is the settings and the topics, bound to the ids in the registry.
type plan struct {
	version uint64
	closed  uint16 // events of earlier days are rejected
	closing uint64 // retention's request, or 0
	metrics []metric
	topics  []ingest.Topic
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

// scope is the same for any two workers that count the same metrics from the same topics.
func (p *plan) scope() uint64 {
	hash := fnv.New64a()
	for _, m := range p.metrics {
		fmt.Fprintln(hash, m.Name)
	}
	for _, topic := range p.topics {
		fmt.Fprintln(hash, topic.Name, p.sources[topic.Name].ID)
	}
	return hash.Sum64()
}

// sameLog reports whether the topic's id allows it to be what was counted.
func (s *source) sameLog() bool {
	return s.TopicID == s.topic.ID || s.TopicID == "" || s.topic.ID == "" && s.IDCameLater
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
		w.warnOfIdle(registry, p)
		w.warnOfOthers(registry)
		if len(p.metrics) == 0 {
			return nil, errNoMetric
		}
		return p, nil
	}
}

// match leaves out what is not registered. A changed definition is refused at the start. Later it
// means that someone rebuilt the metric, and this worker goes on with the others.
func (w *Worker) match(registry *sinks.Registry, topics []ingest.Topic, starting bool) (*plan, error) {
	p := &plan{version: registry.Version, closed: registry.Closed, closing: registry.Closing, topics: topics, sources: map[string]*source{}}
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
		from := &source{stored, topic}
		if !from.sameLog() {
			refusals = append(refusals, retry.Refuse("topic %q has id %q, but %q was counted; if it holds new events run `headcount source new %[1]s`, "+
				"and if it holds the same events at the same offsets run `headcount source same %[1]s`", topic.Name, topic.ID, stored.TopicID))
		}
		if other, twice := read[stored.ID]; twice {
			refusals = append(refusals, retry.Refuse("topics %q and %q are bound to one log; take one out of kafka.topics", other, topic.Name))
		}
		p.sources[topic.Name], read[stored.ID] = from, topic.Name
	}
	return p, errors.Join(refusals...)
}

func refuseChange(m config.Metric, stored sinks.StoredMetric) error {
	return retry.Refuse("metric %q was counted with other settings (%s); restore them, or run "+
		"`headcount metric rebuild %[1]s` to count it again from what Kafka still holds", m.Name, differences(stored.Definition, definition(m)))
}

func (w *Worker) warnOfIdle(registry *sinks.Registry, p *plan) {
	for _, m := range w.cfg.Metrics {
		switch {
		case slices.ContainsFunc(p.metrics, func(active metric) bool { return active.Name == m.Name }):
		case registry.Metrics[m.Name].Definition == "":
			w.warn("dropped "+m.Name, "not counting a dropped metric; disable it in the settings, or run `headcount metric rebuild NAME`",
				"metric", m.Name)
		default:
			w.warn("rebuilt "+m.Name, "not counting a metric that was rebuilt with other settings; restart this worker with them",
				"metric", m.Name)
		}
	}
}

// warnOfOthers names the stored metrics and topics that these settings lack, as their figures may be standing still.
func (w *Worker) warnOfOthers(registry *sinks.Registry) {
	const unlessCounted = "is not in these settings, so its figures stand still unless other workers count it; if none does, run "
	for id, name := range names(registry) {
		if _, configured := w.configured(name); !configured && !registry.Retired[id] {
			w.warnOnce("metric "+name, "a stored metric "+unlessCounted+"`headcount metric retire NAME`", "metric", name)
		}
	}
	for name, source := range registry.Sources {
		if !w.reads(registry, source) && !registry.Retired[source.ID] {
			w.warnOnce("topic "+name, "a stored topic "+unlessCounted+"`headcount source retire TOPIC`", "topic", name)
		}
	}
}

func (w *Worker) configured(name string) (config.Metric, bool) {
	i := slices.IndexFunc(w.cfg.Metrics, func(m config.Metric) bool { return m.Name == name })
	if i < 0 {
		return config.Metric{}, false
	}
	return w.cfg.Metrics[i], true
}

// reads reports whether the settings have a source, under any of its names.
func (w *Worker) reads(registry *sinks.Registry, source sinks.Source) bool {
	return slices.ContainsFunc(w.cfg.Kafka.Topics, func(topic string) bool { return registry.Sources[w.sourceName(topic)].ID == source.ID })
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
