package worker

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/sinks"
)

// These are the operator's answers to a refusal. Running workers see the change at their next flush.

func (w *Worker) registry(ctx context.Context) (*sinks.Registry, error) {
	if err := w.db.CheckSchema(ctx); err != nil {
		return nil, err
	}
	return w.db.Registry(ctx)
}

// DropMetric hides a metric's rows at once, and starts deleting them.
func (w *Worker) DropMetric(ctx context.Context, name string) error {
	registry, err := w.registry(ctx)
	if err != nil {
		return err
	}
	stored, known := registry.Metrics[name]
	if !known {
		return fmt.Errorf("no metric %q is stored; there are: %s", name, strings.Join(slices.Sorted(maps.Keys(registry.Metrics)), ", "))
	}
	if stored.Definition != "" {
		if err := w.db.Define(ctx, registry, name, ""); err != nil {
			return err
		}
	}
	return w.db.Purge(ctx)
}

// RebuildMetric starts a metric afresh with its configured definition. Unless forced, it refuses
// to discard figures that Kafka can no longer give back.
func (w *Worker) RebuildMetric(ctx context.Context, name string, force bool) error {
	i := slices.IndexFunc(w.cfg.Metrics, func(m config.Metric) bool { return m.Name == name })
	if i < 0 {
		return fmt.Errorf("the settings have no enabled metric %q; pass the worker's --config", name)
	}
	registry, err := w.registry(ctx)
	if err != nil {
		return err
	}
	if !force && registry.Metrics[name].Definition != "" {
		if err := w.checkWhole(ctx, registry); err != nil {
			return err
		}
	}
	if err := w.db.Define(ctx, registry, name, definition(w.cfg.Metrics[i])); err != nil {
		return err
	}
	return w.db.Purge(ctx)
}

func (w *Worker) checkWhole(ctx context.Context, registry *sinks.Registry) error {
	const advice = "so a rebuild would lose figures for good; add --force to accept that, or count under a new metric name"
	if registry.Closed > 0 {
		return fmt.Errorf("a rebuild discards any rollups of the days before %v, which are past retention.days and cannot be counted again; "+
			"add --force to accept that, or count under a new metric name", calendar.Day(registry.Closed))
	}
	bounds, err := w.kafka.Bounds(ctx)
	if err != nil {
		return err
	}
	for at, b := range bounds {
		if b.Start > 0 {
			return fmt.Errorf("records of %v before offset %d have expired, %s", at, b.Start, advice)
		}
	}
	for name, source := range registry.Sources {
		if len(source.Cuts) > 0 || !slices.ContainsFunc(w.cfg.Kafka.Topics, func(topic string) bool { return w.sourceName(topic) == name }) {
			return fmt.Errorf("%s is no longer read, or has lost records, %s", name, advice)
		}
	}
	return nil
}

// binding returns a configured topic, and the log stored under a name.
func (w *Worker) binding(ctx context.Context, topic, storedAs string) (*sinks.Registry, *source, error) {
	topics, err := w.kafka.Topics(ctx)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(topics, func(t ingest.Topic) bool { return t.Name == topic })
	if i < 0 {
		return nil, nil, fmt.Errorf("%q is not in kafka.topics", topic)
	}
	registry, err := w.registry(ctx)
	if err != nil {
		return nil, nil, err
	}
	stored, known := registry.Sources[storedAs]
	if !known {
		return nil, nil, fmt.Errorf("%q was never counted; these were: %s", storedAs, strings.Join(slices.Sorted(maps.Keys(registry.Sources)), ", "))
	}
	return registry, &source{stored, topics[i]}, nil
}

// NewSource says that a re-created topic holds new events, to be added to the figures.
func (w *Worker) NewSource(ctx context.Context, topic string) error {
	registry, s, err := w.binding(ctx, topic, w.sourceName(topic))
	if err != nil {
		return err
	}
	if s.TopicID == s.topic.ID {
		return fmt.Errorf("topic %q is the one that is being counted, so nothing was changed", topic)
	}
	s.TopicID, s.Partitions, s.Cuts = s.topic.ID, s.topic.Partitions, append(s.Cuts, sinks.Cut{Partition: -1})
	return w.db.Bind(ctx, registry, w.sourceName(topic), s.Source)
}

// SameSource says that a topic holds, at the same offsets, the events counted under the name as, or its own.
func (w *Worker) SameSource(ctx context.Context, topic, as string) error {
	name := w.sourceName(topic)
	if as == "" {
		as = name
	}
	registry, s, err := w.binding(ctx, topic, as)
	if err != nil {
		return err
	}
	if own, counted := registry.Sources[name]; counted && own.ID != s.ID {
		return fmt.Errorf("topic %q was already counted as a log of its own, so its events are in the figures twice; rebuild the metrics", topic)
	}
	s.TopicID = s.topic.ID
	all, err := w.hold(ctx, s, names(registry))
	if err != nil {
		return err
	}
	for at, checkpoints := range all {
		if i := slices.IndexFunc(checkpoints, held.truncated); i >= 0 {
			return fmt.Errorf("%v ends at offset %d, and %d was counted; let the copy catch up, and run this again", at, checkpoints[i].intact, checkpoints[i].offset)
		}
	}
	return w.db.Bind(ctx, registry, name, s.Source)
}

// ResumeSource accepts the truncations of a topic, and returns where each partition goes on.
func (w *Worker) ResumeSource(ctx context.Context, topic string) ([]sinks.Cut, error) {
	registry, s, err := w.binding(ctx, topic, w.sourceName(topic))
	if err != nil {
		return nil, err
	}
	if _, err := w.match(registry, []ingest.Topic{s.topic}, false); err != nil {
		return nil, err
	}
	// A cut rewinds every metric, so those that other workers count have their say too.
	all, err := w.hold(ctx, s, names(registry))
	if err != nil {
		return nil, err
	}
	var cuts []sinks.Cut
	for at, checkpoints := range all {
		stale := slices.DeleteFunc(slices.Clone(checkpoints), func(h held) bool { return !h.truncated() })
		if len(stale) == 0 {
			continue
		}
		first := slices.MinFunc(stale, func(a, b held) int { return cmp.Compare(a.intact, b.intact) })
		if i := slices.IndexFunc(checkpoints, func(h held) bool { return h.intact > first.intact }); i >= 0 {
			return nil, fmt.Errorf("metric %q has counted the records that replace those lost from %v, and would count them twice; "+
				"run `headcount metric rebuild %s` instead", checkpoints[i].metric, at, first.metric)
		}
		cuts = append(cuts, sinks.Cut{Partition: at.Index, At: first.intact})
	}
	if len(cuts) == 0 {
		return nil, nil
	}
	slices.SortFunc(cuts, func(a, b sinks.Cut) int { return cmp.Compare(a.Partition, b.Partition) })
	if s.Cuts = append(s.Cuts, cuts...); len(s.Cuts) > sinks.MaxCuts {
		return nil, fmt.Errorf("topic %q has been truncated over %d times; move to a new topic", topic, sinks.MaxCuts)
	}
	return cuts, w.db.Bind(ctx, registry, w.sourceName(topic), s.Source)
}

// names gives every metric that was not dropped, by id.
func names(registry *sinks.Registry) map[uint64]string {
	byID := map[uint64]string{}
	for name, m := range registry.Metrics {
		if m.Definition != "" {
			byID[m.ID] = name
		}
	}
	return byID
}
