package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/sinks"
)

func (c *Catalog) storedMetric(ctx context.Context, name string) (*sinks.Registry, sinks.StoredMetric, error) {
	registry, err := c.registry(ctx)
	if err != nil {
		return nil, sinks.StoredMetric{}, err
	}
	stored, known := registry.Metrics[name]
	if !known {
		others := slices.Sorted(maps.Keys(registry.Metrics))
		return nil, stored, fmt.Errorf("no metric %q is stored; there are: %s", name, strings.Join(others, ", "))
	}
	return registry, stored, nil
}

// DropMetric hides a metric's rows at once, and starts deleting them.
func (c *Catalog) DropMetric(ctx context.Context, name string) error {
	registry, stored, err := c.storedMetric(ctx, name)
	if err != nil {
		return err
	}
	if stored.Definition != "" {
		if err := c.DB.Define(ctx, registry, name, ""); err != nil {
			return err
		}
	}
	return c.DB.Purge(ctx)
}

// RetireMetric says that nobody counts a metric any more, so that retention need not wait for it.
func (c *Catalog) RetireMetric(ctx context.Context, name string) error {
	if c.configures(name) {
		return fmt.Errorf("these settings still count %q; take it out or disable it, and pass the workers' --config", name)
	}
	registry, stored, err := c.storedMetric(ctx, name)
	if err != nil {
		return err
	}
	return c.DB.SetRetired(ctx, registry, stored.ID, true)
}

// RebuildMetric starts a metric afresh with its configured definition. Unless forced, it refuses
// to discard figures that Kafka can no longer give back.
func (c *Catalog) RebuildMetric(ctx context.Context, name string, force bool) error {
	m, err := c.Configured(name)
	if err != nil {
		return err
	}
	registry, err := c.registry(ctx)
	if err != nil {
		return err
	}
	if !force && registry.Metrics[name].Definition != "" {
		losses, err := c.rebuildLosses(ctx, registry, name)
		if err != nil {
			return err
		}
		if len(losses) > 0 {
			return fmt.Errorf("a rebuild of %q would lose figures for good: %s; "+
				"add --force to accept that, or count under a new metric name", name, strings.Join(losses, "; "))
		}
	}
	if err := c.DB.Define(ctx, registry, name, definition(m)); err != nil {
		return err
	}
	return c.DB.Purge(ctx)
}

// rebuildLosses lists every reason, so that --force accepts none unseen.
func (c *Catalog) rebuildLosses(ctx context.Context, registry *sinks.Registry, metric string) (losses []string, err error) {
	imported, known, err := c.DB.Imported(ctx, registry, metric)
	switch {
	case err != nil:
		return nil, err
	case imported:
		losses = append(losses, "it holds what `headcount redis import` brought")
	case !known:
		losses = append(losses, "it may hold what `headcount redis import` brought, as the release that made it kept no record of that")
	}
	if registry.Closed > 0 {
		first := calendar.Day(registry.Closed)
		losses = append(losses, fmt.Sprintf("the days before %v are past retention.days, and cannot be counted again", first))
	}
	for _, name := range slices.Sorted(maps.Keys(registry.Sources)) {
		if source := registry.Sources[name]; len(source.Cuts) > 0 || !c.reads(registry, source) {
			losses = append(losses, name+" is no longer read, or has lost records")
		}
	}
	lost, err := c.lostFromKafka(ctx, registry)
	return append(losses, lost...), err
}

// lostFromKafka says what the configured topics no longer hold.
func (c *Catalog) lostFromKafka(ctx context.Context, registry *sinks.Registry) (losses []string, err error) {
	topics, err := c.Kafka.Topics(ctx)
	if err != nil {
		return nil, err
	}
	for _, topic := range topics {
		stored, known := registry.Sources[c.SourceName(topic.Name)]
		if from := (Source{stored, topic}); known && !from.sameLog() {
			losses = append(losses, topic.Name+" is not the topic that was counted")
		}
	}
	bounds, err := c.Kafka.Bounds(ctx)
	for at, b := range bounds {
		if b.Start > 0 {
			return append(losses, fmt.Sprintf("records of %v before offset %d have expired", at, b.Start)), err
		}
	}
	return losses, err
}
