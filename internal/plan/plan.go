// Package plan binds a worker's settings to the ids that the registry has now. It registers the metrics and topics that are new,
// and refuses settings that differ from those that a metric was counted with.
package plan

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/internal/warn"
	"github.com/headcount/headcount/sinks"
)

// Planner makes plans.
type Planner struct {
	Config *config.Config
	DB     *sinks.DB
	Kafka  *ingest.Client // Register needs none
	Log    *warn.Log
}

// Plan is the settings and the topics, bound to one state of the registry.
type Plan struct {
	Registry *registry.Registry
	Metrics  []registry.Counted
	Topics   []ingest.Topic
	Sources  map[string]*sources.Source // by topic
}

// Stream names one metric's reading of one partition.
func (p *Plan) Stream(m *registry.Counted, at ingest.Partition) sinks.Stream {
	return sinks.Stream{Metric: m.ID, Source: p.Sources[at.Topic].ID, Partition: at.Index}
}

// Scope is the same for any two workers that count the same metrics from the same topics.
func (p *Plan) Scope() uint64 {
	hash := fnv.New64a()
	for i, m := range p.Metrics {
		if i == 0 || m.Name != p.Metrics[i-1].Name { // its revisions come and go
			fmt.Fprintln(hash, m.Name, m.LacksSecret)
		}
	}
	for _, topic := range p.Topics {
		fmt.Fprintln(hash, topic.Name, p.Sources[topic.Name].ID)
	}
	return hash.Sum64()
}

var errNoMetric = retry.Refuse("every configured metric was dropped or redefined; " +
	"run `headcount metric rebuild NAME`, or update the settings")

// First is Next for a worker that starts, which is refused if a definition has changed.
func (pl Planner) First(ctx context.Context) (*Plan, error) { return pl.plan(ctx, true) }

// Next registers what is new, and binds the settings to the topics and the registry as they are now.
// It leaves out a metric that someone has dropped, or started afresh with other settings.
func (pl Planner) Next(ctx context.Context) (*Plan, error) { return pl.plan(ctx, false) }

func (pl Planner) plan(ctx context.Context, starting bool) (*Plan, error) {
	topics, err := pl.Kafka.Topics(ctx)
	if err != nil {
		return nil, err
	}
	for {
		seen, err := registry.Read(ctx, pl.DB)
		if err != nil {
			return nil, err
		}
		p, err := Match(pl.Config, seen, topics)
		if starting {
			err = errors.Join(pl.checkDefinitions(seen), err)
		}
		if err != nil {
			return nil, err
		}
		wrote, err := pl.register(ctx, p)
		if err != nil {
			return nil, err
		}
		if !wrote { // or a rival may have registered something else
			return p, pl.complete(ctx, p)
		}
	}
}

// complete adds the places, and warns of what the plan leaves out.
func (pl Planner) complete(ctx context.Context, p *Plan) error {
	pl.warnOfIdle(p.Registry)
	WarnOfFailures(pl.Log, p.Registry)
	pl.warnOfOthers(p.Registry)
	if len(p.Metrics) == 0 {
		return errNoMetric
	}
	places, err := registry.ReadPlaces(ctx, pl.DB, p.Registry)
	for i, m := range p.Metrics {
		p.Metrics[i].Places = places[m.ID]
	}
	return err
}

// Match writes nothing. It leaves out what is not registered, and the revisions' places.
func Match(cfg *config.Config, seen *registry.Registry, topics []ingest.Topic) (*Plan, error) {
	metrics, unreadable := seen.Counted(cfg)
	read, refusal := sources.Match(cfg.Kafka, seen, topics)
	return &Plan{seen, metrics, topics, read}, errors.Join(unreadable, refusal)
}

// Verify refuses a log that was cut below a checkpoint of the plan.
func (pl Planner) Verify(ctx context.Context, p *Plan) error {
	return sources.Logs(pl).Verify(ctx, p.Sources, p.Metrics)
}
