package catalog

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/revision"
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

// DropMetric hides a metric's rows at once, and starts deleting them after clickhouse.delete_delay.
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
	return c.purge(ctx)
}

// RetireMetric says that nobody counts a metric any more, so that retention need not wait for it.
func (c *Catalog) RetireMetric(ctx context.Context, name string) error {
	if c.configures(name) {
		return fmt.Errorf("these settings still count %q; take it out or disable it, and pass the workers' --config", name)
	}
	registry, _, err := c.storedMetric(ctx, name)
	if err != nil || registry.Histories[name] == nil {
		return err
	}
	return c.DB.SetRetired(ctx, registry, registry.Histories[name].ID(), true)
}

// AcceptLoss says that what ClickHouse has lost of a metric so far will not come back, so that status no longer fails for it.
func (c *Catalog) AcceptLoss(ctx context.Context, name string) error {
	if _, _, err := c.storedMetric(ctx, name); err != nil {
		return err
	}
	days, err := c.DB.AcceptLosses(ctx, name)
	if err == nil && days == 0 {
		return fmt.Errorf("metric %q has lost nothing that is known of; `headcount status` names those that have", name)
	}
	return err
}

// RebuildMetric has a metric counted again with its configured definition, to replace all its figures once that has caught up.
// Unless forced, it refuses to discard figures that Kafka can no longer give back.
func (c *Catalog) RebuildMetric(ctx context.Context, name string, force bool) error {
	m, err := c.Configured(name)
	if err != nil {
		return err
	}
	registry, err := c.registry(ctx)
	if err != nil {
		return err
	}
	h := registry.Histories[name]
	if h == nil {
		return c.startAfresh(ctx, registry, m)
	}
	logs, err := c.survey(ctx, registry)
	if err != nil {
		return err
	}
	if !force {
		losses, err := c.rebuildLosses(ctx, logs, h)
		if err != nil {
			return err
		}
		if len(losses) > 0 {
			return fmt.Errorf("a rebuild of %q would lose figures for good: %s; "+
				"add --force to accept that, or keep them with `headcount metric update`", name, strings.Join(losses, "; "))
		}
	}
	stuck, err := c.isPastACut(ctx, logs, name)
	if err != nil {
		return err
	}
	if stuck { // so no worker could count the old revisions while the new one catches up
		return c.startAfresh(ctx, registry, m)
	}
	r := newRevision(h, m, 0)
	r.Rebuild, r.Forced = true, force && (len(logs.lost()) > 0 || h.HasMissedRecords())
	if r.MaxIDs, err = c.chooseForRevisions(ctx, logs, m); err != nil {
		return err
	}
	return c.revise(ctx, registry, m, map[*revision.Revision]map[uint64]revision.Places{&r: logs.places(0)})
}

func (c *Catalog) startAfresh(ctx context.Context, registry *sinks.Registry, m config.Metric) error {
	topics, err := c.Kafka.Topics(ctx)
	if err != nil {
		return err
	}
	if err := c.define(ctx, registry, m, c.firstPositions(ctx, registry, topics)); err != nil {
		return err
	}
	return c.purge(ctx)
}

// isPastACut reports whether a metric has a checkpoint that its log no longer leads up to.
func (c *Catalog) isPastACut(ctx context.Context, logs *survey, metric string) (bool, error) {
	revisions := metricNames(logs.registry)
	maps.DeleteFunc(revisions, func(_ uint64, name string) bool { return name != metric })
	for _, source := range logs.sources {
		all, err := c.compare(ctx, source, revisions)
		if _, _, truncated := findTruncated(all); err != nil || truncated {
			return truncated, err
		}
	}
	return false, nil
}

// rebuildLosses lists every reason, so that --force accepts none unseen.
func (c *Catalog) rebuildLosses(ctx context.Context, logs *survey, h *revision.History) (losses []string, err error) {
	registry := logs.registry
	imported, known, err := c.DB.Imported(ctx, registry, h)
	switch {
	case err != nil:
		return nil, err
	case imported > 0:
		losses = append(losses, "it holds what `headcount redis import` brought")
	case !known:
		losses = append(losses, "it may hold what `headcount redis import` brought, as the release that made it kept no record of that")
	}
	if h.Closed > 0 {
		losses = append(losses, fmt.Sprintf("the days before %v are past retention.days, and cannot be counted again", h.Closed))
	}
	for _, name := range slices.Sorted(maps.Keys(registry.Sources)) {
		if source := registry.Sources[name]; len(source.Cuts) > 0 || !c.reads(registry, source) {
			losses = append(losses, name+" is no longer read, or has lost records")
		}
	}
	return append(losses, logs.lost()...), nil
}

// lost says what the configured topics no longer hold.
func (s *survey) lost() (losses []string) {
	for _, source := range s.sources {
		if !source.sameLog() {
			losses = append(losses, source.Topic.Name+" is not the topic that was counted")
		}
	}
	for at, b := range s.bounds {
		if b.Start > 0 {
			return append(losses, fmt.Sprintf("records of %v before offset %d have expired", at, b.Start))
		}
	}
	return losses
}
