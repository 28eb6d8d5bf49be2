package sources

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/registry"
)

// These are the operator's answers to a refusal. Running workers see the change at their next flush.

// binding returns a configured topic, and the log stored under a name.
func (l Logs) binding(ctx context.Context, topic, storedAs string) (*registry.Registry, *Source, error) {
	topics, err := l.Kafka.Topics(ctx)
	if err != nil {
		return nil, nil, err
	}
	i := slices.IndexFunc(topics, func(t ingest.Topic) bool { return t.Name == topic })
	if i < 0 {
		return nil, nil, fmt.Errorf("%q is not in kafka.topics", topic)
	}
	seen, err := registry.Open(ctx, l.DB)
	if err != nil {
		return nil, nil, err
	}
	stored, err := storedSource(seen, storedAs)
	return seen, &Source{Source: stored, Topic: topics[i]}, err
}

func storedSource(seen *registry.Registry, name string) (registry.Source, error) {
	stored, known := seen.Sources[name]
	if !known {
		others := slices.Sorted(maps.Keys(seen.Sources))
		return stored, fmt.Errorf("%q was never counted; these were: %s", name, strings.Join(others, ", "))
	}
	return stored, nil
}

// Retire says that nobody reads a topic any more, so that retention need not wait for it.
// The name is the stored one, or a topic of kafka.cluster.
func (l Logs) Retire(ctx context.Context, name string) error {
	seen, err := registry.Open(ctx, l.DB)
	if err != nil {
		return err
	}
	if _, known := seen.Sources[name]; !known {
		name = l.Config.Kafka.SourceName(name)
	}
	stored, err := storedSource(seen, name)
	if err != nil {
		return err
	}
	if IsRead(l.Config.Kafka, seen, stored.ID) {
		return fmt.Errorf("these settings still read %q; take it out of kafka.topics, and pass the workers' --config", name)
	}
	return registry.SetRetired(ctx, l.DB, seen, stored.ID, true)
}

// New says that a re-created topic holds new events, to be added to the figures.
func (l Logs) New(ctx context.Context, topic string) error {
	seen, s, err := l.binding(ctx, topic, l.Config.Kafka.SourceName(topic))
	if err != nil {
		return err
	}
	if s.TopicID == s.Topic.ID {
		return fmt.Errorf("topic %q is the one that is being counted, so nothing was changed", topic)
	}
	s.TopicID, s.IDCameLater, s.Partitions = s.Topic.ID, false, s.Topic.Partitions
	s.Cuts = append(s.Cuts, registry.Cut{Partition: -1})
	return registry.Bind(ctx, l.DB, seen, l.Config.Kafka.SourceName(topic), s.Source)
}

// Same says that a topic holds, at the same offsets, the events counted under the name as, or its own.
func (l Logs) Same(ctx context.Context, topic, as string) error {
	name := l.Config.Kafka.SourceName(topic)
	if as == "" {
		as = name
	}
	seen, s, err := l.binding(ctx, topic, as)
	if err != nil {
		return err
	}
	if own, counted := seen.Sources[name]; counted && own.ID != s.ID {
		return fmt.Errorf("topic %q was already counted as a log of its own, so its events are in the figures twice; "+
			"rebuild the metrics", topic)
	}
	s.TopicID, s.IDCameLater = s.Topic.ID, false
	all, err := l.compare(ctx, s, seen.MetricNames())
	if err != nil {
		return err
	}
	if at, found, truncated := findTruncated(all); truncated {
		return fmt.Errorf("%v ends at offset %d, and %d was counted; let the copy catch up, and run this again",
			at, found.intact, found.offset)
	}
	return registry.Bind(ctx, l.DB, seen, name, s.Source)
}

// Resume accepts the truncations of a topic, and returns where each partition goes on.
func (l Logs) Resume(ctx context.Context, topic string) ([]registry.Cut, error) {
	seen, s, err := l.binding(ctx, topic, l.Config.Kafka.SourceName(topic))
	if err != nil {
		return nil, err
	}
	if _, err := Match(l.Config.Kafka, seen, []ingest.Topic{s.Topic}); err != nil {
		return nil, err
	}
	// A cut rewinds every metric, so those that other workers count have their say too.
	all, err := l.compare(ctx, s, seen.MetricNames())
	if err != nil {
		return nil, err
	}
	var cuts []registry.Cut
	for at, checkpoints := range all {
		stale := slices.DeleteFunc(slices.Clone(checkpoints), func(each comparison) bool { return !each.truncated() })
		if len(stale) == 0 {
			continue
		}
		first := slices.MinFunc(stale, func(a, b comparison) int { return cmp.Compare(a.intact, b.intact) })
		if i := slices.IndexFunc(checkpoints, func(each comparison) bool { return each.intact > first.intact }); i >= 0 {
			return nil, fmt.Errorf("metric %q has counted the records that replace those lost from %v, and would count them twice; "+
				"run `headcount metric rebuild %s` instead", checkpoints[i].metric, at, first.metric)
		}
		cuts = append(cuts, registry.Cut{Partition: at.Index, At: first.intact})
	}
	if len(cuts) == 0 {
		return nil, nil
	}
	slices.SortFunc(cuts, func(a, b registry.Cut) int { return cmp.Compare(a.Partition, b.Partition) })
	s.Cuts = append(s.Cuts, cuts...)
	if len(s.Cuts) > registry.MaxCuts {
		return nil, fmt.Errorf("topic %q has been truncated over %d times; move to a new topic", topic, registry.MaxCuts)
	}
	return cuts, registry.Bind(ctx, l.DB, seen, l.Config.Kafka.SourceName(topic), s.Source)
}
