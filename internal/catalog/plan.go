package catalog

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// Plan is the settings and the topics, bound to the ids in one state of the registry.
type Plan struct {
	// Version and Barrier are the registry's.
	Version, Barrier uint64
	Closing          uint64 // retention's request, or 0
	Metrics          []Metric
	Topics           []ingest.Topic
	Sources          map[string]*Source // by topic
	// Erasures is as in the registry. Keys is nil unless there are any, or a metric hashes ids.
	Erasures uint64
	Keys     *erasure.Keys

	// NeedsPurge says that rows have gone out of view.
	NeedsPurge bool

	updating bool
}

// Source is a stored log, with the topic that holds it now.
type Source struct {
	sinks.Source
	Topic  ingest.Topic
	MaxIDs int // what dedupe.max_ids is where it is unset; 0 until that is chosen
}

// Stream names one metric's reading of one partition.
func (p *Plan) Stream(m Metric, at ingest.Partition) sinks.Stream {
	return sinks.Stream{Metric: m.ID, Source: p.Sources[at.Topic].ID, Partition: at.Index}
}

// Scope is the same for any two workers that count the same metrics from the same topics.
func (p *Plan) Scope() uint64 {
	hash := fnv.New64a()
	for i, m := range p.Metrics {
		if i == 0 || m.Name != p.Metrics[i-1].Name { // its revisions come and go
			fmt.Fprintln(hash, m.Name, m.lacksSecret)
		}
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
// It leaves out a metric that someone has dropped, or started afresh with other settings.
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
		if err == nil && !wrote {
			wrote, err = c.chooseMaxIDs(ctx, registry, p)
		}
		if err != nil {
			return nil, err
		}
		if wrote {
			continue // a rival may have registered something else
		}
		c.warnOfIdle(registry)
		c.warnOfFailures(registry)
		c.warnOfOthers(registry)
		if len(p.Metrics) == 0 {
			return nil, errNoMetric
		}
		if starting {
			if err := c.noteRetention(ctx, registry); err != nil {
				return nil, err
			}
		}
		if err := c.complete(ctx, registry, p); err != nil {
			return nil, err
		}
		if p.Keys != nil || !c.needsSecret(p) {
			return p, nil
		}
		if err := c.DB.ChooseSecret(ctx, c.cfg.IDSecret); err != nil {
			return nil, err
		}
	}
}

// complete adds what only a worker needs.
func (c *Catalog) complete(ctx context.Context, registry *sinks.Registry, p *Plan) error {
	places, err := c.DB.Places(ctx, registry)
	if err != nil {
		return err
	}
	for i, m := range p.Metrics {
		p.Metrics[i].Places = places[m.ID]
	}
	for _, h := range registry.Histories {
		p.updating = p.updating || slices.ContainsFunc(h.Revisions, h.Pending)
	}
	p.NeedsPurge, p.Erasures = registry.NeedsPurge(), registry.Erasures
	if c.needsSecret(p) {
		p.Keys, err = c.DB.Keys(ctx, c.cfg.IDSecret)
	}
	return err
}

// needsSecret is true of id_secret too, so that an erasure that lacks it is refused, and does not choose another.
func (c *Catalog) needsSecret(p *Plan) bool {
	hashes := func(m Metric) bool { return m.AuditIDs == config.HashedIDs }
	return c.cfg.IDSecret != "" || p.Erasures != 0 || slices.ContainsFunc(p.Metrics, hashes)
}

// match leaves out what is not registered, and refuses a topic that is not the log that was counted.
func (c *Catalog) match(registry *sinks.Registry, topics []ingest.Topic) (*Plan, error) {
	metrics, err := c.Counted(registry)
	p := &Plan{Version: registry.Version, Barrier: registry.Barrier, Closing: registry.Closing,
		Metrics: metrics, Topics: topics, Sources: map[string]*Source{}}
	refusals := []error{err}
	read := map[uint64]string{}
	for _, topic := range topics {
		stored, ok := registry.Sources[c.SourceName(topic.Name)]
		if !ok {
			continue
		}
		from := &Source{stored, topic, registry.MaxIDs(stored.ID)}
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
