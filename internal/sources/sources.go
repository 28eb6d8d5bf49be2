// Package sources keeps the topics bound to the logs that were counted, so that no record is read under another's position.
//
// A source is one log, whatever its topic is called now. A topic that was made again, truncated or mirrored is refused, until
// the operator says what became of it. An offset may then be used again, so rows go by positions, which also count those cuts.
package sources

import (
	"context"
	"errors"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
)

// Logs holds the settings' topics against the registry.
type Logs struct {
	Config *config.Config
	DB     *sinks.DB
	Kafka  *ingest.Client
	Log    *warn.Log
}

// Source is a stored log, with the topic that holds it now.
type Source struct {
	registry.Source
	Topic ingest.Topic
}

// SameLog reports whether the topic's id allows it to be what was counted.
func (s *Source) SameLog() bool {
	return s.TopicID == s.Topic.ID || s.TopicID == "" || s.Topic.ID == "" && s.IDCameLater
}

// Positions returns, for each partition, that of one of its bounds.
func (s *Source) Positions(bounds map[ingest.Partition]ingest.Bounds, offset func(ingest.Bounds) int64) (positions []int64) {
	for index := range int32(s.Topic.Partitions) {
		positions = append(positions, s.Position(index, offset(bounds[ingest.Partition{Topic: s.Topic.Name, Index: index}])))
	}
	return positions
}

// Known returns the sources of those topics that are registered, by topic.
func Known(cfg config.Kafka, seen *registry.Registry, topics []ingest.Topic) map[string]*Source {
	known := map[string]*Source{}
	for _, topic := range topics {
		if stored, ok := seen.Sources[cfg.SourceName(topic.Name)]; ok {
			known[topic.Name] = &Source{stored, topic}
		}
	}
	return known
}

// Match is Known, beside the refusal of any topic that is not the log that was counted.
func Match(cfg config.Kafka, seen *registry.Registry, topics []ingest.Topic) (map[string]*Source, error) {
	var refusals []error
	known, read := Known(cfg, seen, topics), map[uint64]string{}
	for _, topic := range topics {
		from := known[topic.Name]
		if from == nil {
			continue
		}
		if !from.SameLog() {
			refusals = append(refusals, retry.Refuse("topic %q has id %q, but %q was counted; "+
				"if it holds new events run `headcount source new %[1]s`, "+
				"and if it holds the same events at the same offsets run `headcount source same %[1]s`",
				topic.Name, topic.ID, from.TopicID))
		}
		if other, twice := read[from.ID]; twice {
			refusals = append(refusals,
				retry.Refuse("topics %q and %q are bound to one log; take one out of kafka.topics", other, topic.Name))
		}
		read[from.ID] = topic.Name
	}
	return known, errors.Join(refusals...)
}

// IsRead reports whether the settings have a source, under any of its names.
func IsRead(cfg config.Kafka, seen *registry.Registry, source uint64) bool {
	return slices.ContainsFunc(cfg.Topics, func(topic string) bool { return seen.Sources[cfg.SourceName(topic)].ID == source })
}

// Register stores what the registry lacks for a topic to be counted, and reports whether there was anything.
func (l Logs) Register(ctx context.Context, seen *registry.Registry, topic ingest.Topic) (wrote bool, err error) {
	name := l.Config.Kafka.SourceName(topic.Name)
	switch stored, known := seen.Sources[name]; {
	case !known:
		return true, registry.Bind(ctx, l.DB, seen, name, firstBinding(seen, topic))
	case seen.Retired[stored.ID]:
		return true, registry.SetRetired(ctx, l.DB, seen, stored.ID, false)
	case stored.TopicID == "" && topic.ID != "":
		return true, l.adoptID(ctx, seen, &Source{Source: stored, Topic: topic})
	}
	return false, nil
}

func firstBinding(seen *registry.Registry, topic ingest.Topic) registry.Source {
	bound := registry.Source{TopicID: topic.ID, Partitions: topic.Partitions}
	for _, other := range seen.Sources {
		// The same log under another kafka.cluster must not be counted again.
		if topic.ID != "" && other.TopicID == topic.ID && len(other.Cuts) >= len(bound.Cuts) {
			bound = other
		}
	}
	return bound
}

// adoptID takes the id that an upgraded broker has given a topic, if its log still leads up to every checkpoint.
func (l Logs) adoptID(ctx context.Context, seen *registry.Registry, s *Source) error {
	all, err := l.compare(ctx, s, seen.MetricNames())
	if err != nil {
		return err
	}
	if at, _, truncated := findTruncated(all); truncated {
		return retry.Refuse("topic %q has an id now, and %v lacks records that were counted; if the topic was made again run "+
			"`headcount source new %[1]s`, and if it was truncated run `headcount source resume %[1]s`", at.Topic, at)
	}
	l.Log.Warn("the broker has begun to give topic ids; going on from the checkpoints", "topic", s.Topic.Name, "id", s.Topic.ID)
	s.TopicID, s.IDCameLater = s.Topic.ID, true
	return registry.Bind(ctx, l.DB, seen, l.Config.Kafka.SourceName(s.Topic.Name), s.Source)
}
