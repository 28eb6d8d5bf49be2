package catalog

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

// Plan is the settings and the topics, bound to the ids in one state of the registry.
type Plan struct {
	Version uint64 // of the registry
	Closed  uint16 // events of earlier days are rejected
	Closing uint64 // retention's request, or 0
	Metrics []Metric
	Topics  []ingest.Topic
	Sources map[string]*Source // by topic
}

// Metric is a metric of the settings, with the id that its rows carry.
type Metric struct {
	config.Metric
	ID uint64
}

// Source is a stored log, with the topic that holds it now.
type Source struct {
	sinks.Source
	Topic ingest.Topic
}

// Stream names one metric's reading of one partition.
func (p *Plan) Stream(m Metric, at ingest.Partition) sinks.Stream {
	return sinks.Stream{Metric: m.ID, Source: p.Sources[at.Topic].ID, Partition: at.Index}
}

// Scope is the same for any two workers that count the same metrics from the same topics.
func (p *Plan) Scope() uint64 {
	hash := fnv.New64a()
	for _, m := range p.Metrics {
		fmt.Fprintln(hash, m.Name)
	}
	for _, topic := range p.Topics {
		fmt.Fprintln(hash, topic.Name, p.Sources[topic.Name].ID)
	}
	return hash.Sum64()
}

// sameLog reports whether the topic's id allows it to be what was counted.
func (s *Source) sameLog() bool {
	return s.TopicID == s.Topic.ID || s.TopicID == "" || s.Topic.ID == "" && s.IDCameLater
}

var errNoMetric = retry.Refuse("every configured metric was dropped or redefined; " +
	"run `headcount metric rebuild NAME`, or update the settings")

// FirstPlan is Plan for a worker that starts, which is refused if a definition has changed.
func (c *Catalog) FirstPlan(ctx context.Context) (*Plan, error) { return c.plan(ctx, true) }

// Plan registers what is new, and binds the settings to the topics and the registry as they are now.
// It leaves out a metric that someone has dropped, or rebuilt with other settings.
func (c *Catalog) Plan(ctx context.Context) (*Plan, error) { return c.plan(ctx, false) }

func (c *Catalog) plan(ctx context.Context, starting bool) (*Plan, error) {
	topics, err := c.Kafka.Topics(ctx)
	if err != nil {
		return nil, err
	}
	for {
		registry, err := c.DB.Registry(ctx)
		if err != nil {
			return nil, err
		}
		p, err := c.match(registry, topics)
		if starting {
			err = errors.Join(c.checkDefinitions(registry), err)
		}
		if err != nil {
			return nil, err
		}
		wrote, err := c.register(ctx, registry, topics)
		if err != nil {
			return nil, err
		}
		if wrote {
			continue // a rival may have registered something else
		}
		c.warnOfIdle(registry, p)
		c.warnOfOthers(registry)
		if len(p.Metrics) == 0 {
			return nil, errNoMetric
		}
		return p, nil
	}
}

// match leaves out what is not registered, and refuses a topic that is not the log that was counted.
func (c *Catalog) match(registry *sinks.Registry, topics []ingest.Topic) (*Plan, error) {
	p := &Plan{Version: registry.Version, Closed: registry.Closed, Closing: registry.Closing,
		Metrics: c.Counted(registry), Topics: topics, Sources: map[string]*Source{}}
	var refusals []error
	read := map[uint64]string{}
	for _, topic := range topics {
		stored, ok := registry.Sources[c.SourceName(topic.Name)]
		if !ok {
			continue
		}
		from := &Source{stored, topic}
		if !from.sameLog() {
			refusals = append(refusals, retry.Refuse("topic %q has id %q, but %q was counted; "+
				"if it holds new events run `headcount source new %[1]s`, "+
				"and if it holds the same events at the same offsets run `headcount source same %[1]s`",
				topic.Name, topic.ID, stored.TopicID))
		}
		if other, twice := read[stored.ID]; twice {
			refusals = append(refusals,
				retry.Refuse("topics %q and %q are bound to one log; take one out of kafka.topics", other, topic.Name))
		}
		p.Sources[topic.Name] = from
		read[stored.ID] = topic.Name
	}
	return p, errors.Join(refusals...)
}
