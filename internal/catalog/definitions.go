package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/retry"
	"github.com/headcount/headcount/sinks"
)

// Configured returns the enabled metric of a name.
func (c *Catalog) Configured(name string) (config.Metric, error) {
	for _, m := range c.cfg.Metrics {
		if m.Name == name {
			return m, nil
		}
	}
	return config.Metric{}, fmt.Errorf("the settings have no enabled metric %q; pass the worker's --config", name)
}

func (c *Catalog) configures(name string) bool {
	_, err := c.Configured(name)
	return err == nil
}

// Counted lists the metrics of the settings that are stored with the same definition.
func (c *Catalog) Counted(registry *sinks.Registry) (metrics []Metric) {
	for _, m := range c.cfg.Metrics {
		if stored := registry.Metrics[m.Name]; stored.Definition == definition(m) {
			metrics = append(metrics, Metric{m, stored.ID})
		}
	}
	return metrics
}

// checkDefinitions refuses settings that differ from those that a metric was counted with.
func (c *Catalog) checkDefinitions(registry *sinks.Registry) error {
	var refusals []error
	for _, m := range c.cfg.Metrics {
		if stored := registry.Metrics[m.Name]; stored.Definition != "" && stored.Definition != definition(m) {
			refusals = append(refusals, refuseChange(m, stored))
		}
	}
	return errors.Join(refusals...)
}

// storedZone is the zone that the stored metrics were counted in, for a command that was not given the worker's settings.
func (c *Catalog) storedZone(registry *sinks.Registry) (*time.Location, error) {
	name := c.cfg.Timezone
	for _, metric := range slices.Sorted(maps.Values(metricNames(registry))) {
		var stored config.Metric
		if err := json.Unmarshal([]byte(registry.Metrics[metric].Definition), &stored); err != nil {
			c.log.Warn("a metric's stored definition cannot be read, so its zone is not known", "metric", metric, "error", err)
		}
		name = cmp.Or(stored.Timezone, name)
	}
	return time.LoadLocation(name)
}

// metricNames gives every metric that was not dropped, by id.
func metricNames(registry *sinks.Registry) map[uint64]string {
	byID := map[uint64]string{}
	for name, m := range registry.Metrics {
		if m.Definition != "" {
			byID[m.ID] = name
		}
	}
	return byID
}

// definition is the text that is stored for a metric.
func definition(m config.Metric) string {
	text, err := json.Marshal(m)
	if err != nil {
		panic(err) // it holds only strings and checked numbers
	}
	return string(text)
}

func refuseChange(m config.Metric, stored sinks.StoredMetric) error {
	return retry.Refuse("metric %q was counted with other settings (%s); restore them, or run "+
		"`headcount metric rebuild %[1]s` to count it again from what Kafka still holds",
		m.Name, differences(stored.Definition, definition(m)))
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
