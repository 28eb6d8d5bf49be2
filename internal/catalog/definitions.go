package catalog

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/kind"
	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/retry"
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

// checkDefinitions refuses settings that differ from all that a metric was counted with.
func (c *Catalog) checkDefinitions(registry *sinks.Registry) error {
	var refusals []error
	for _, m := range c.cfg.Metrics {
		if h := registry.Histories[m.Name]; h != nil && follows(registry, m) == nil {
			refusals = append(refusals, refuseChange(m, h))
		}
	}
	return errors.Join(refusals...)
}

// storedRule is the rule for days that the stored metrics were counted in, for a command that was not given the worker's settings.
func (c *Catalog) storedRule(registry *sinks.Registry) calendar.Rule {
	rule := c.cfg.Days
	for _, metric := range slices.Sorted(maps.Keys(registry.Histories)) {
		var stored calendar.Rule
		if err := json.Unmarshal([]byte(registry.Metrics[metric].Definition), &stored); err != nil {
			c.log.Warn("a metric's stored definition cannot be read, so its zone is not known", "metric", metric, "error", err)
		}
		if stored.Timezone != "" {
			rule = stored
		}
	}
	return rule
}

// metricNames gives the metric of every revision that is counted, by the revision's id.
func metricNames(registry *sinks.Registry) map[uint64]string {
	byID := map[uint64]string{}
	for name, h := range registry.Histories {
		for _, r := range h.Revisions {
			if _, counted := h.Counted(r); counted {
				byID[r.ID] = name
			}
		}
	}
	return byID
}

// storedDefinition is a metric as a definition has it.
type storedDefinition struct {
	config.Metric
	// Version is the metric's Reader. A definition of the first reader has none.
	Version config.ReaderVersion `json:"reader,omitempty"`
}

// definition is the text that is stored for a metric.
func definition(m config.Metric) string {
	if m.Reader == config.Reader1 {
		return asJSON(m)
	}
	return asJSON(storedDefinition{m, m.Reader.OrLatest()})
}

// defines reports whether a stored definition is that of some settings, whichever reader it has.
func defines(stored string, m config.Metric) bool {
	m.Reader = parseDefinition(stored).Reader
	return stored == definition(m)
}

func readDefinition(text string) (config.Metric, error) {
	var stored storedDefinition
	err := json.Unmarshal([]byte(text), &stored)
	stored.Reader = cmp.Or(stored.Version, config.Reader1)
	if err == nil && stored.Reader > config.LatestReader {
		err = fmt.Errorf("it has version %d of the reader, which came with a later release; run that release", stored.Reader)
	}
	return stored.Metric, err
}

func asJSON(settings any) string {
	text, err := json.Marshal(settings)
	if err != nil {
		panic(err) // they hold only strings and checked numbers
	}
	return string(text)
}

// parseDefinition is for comparing. What cannot be read stays unset, and so differs from any settings.
func parseDefinition(text string) config.Metric {
	m, _ := readDefinition(text)
	return m
}

func refuseChange(m config.Metric, h *revision.History) error {
	remedy := "`headcount metric update %[1]s` to keep its figures and go on with the new ones, or "
	if fixedDifference(h, m) != "" {
		remedy = ""
	}
	m.Reader = parseDefinition(h.Latest().Definition).Reader // which is no setting
	return retry.Refuse("metric %q was counted with other settings (%s); restore them, or run "+remedy+
		"`headcount metric rebuild %[1]s` to count it again from what Kafka still holds",
		m.Name, strings.Join(differences(h.Latest().Definition, definition(m)), "; "))
}

// differences lists the settings in which two definitions differ.
func differences(stored, configured string) []string {
	var was, is map[string]json.RawMessage
	if json.Unmarshal([]byte(stored), &was) != nil || json.Unmarshal([]byte(configured), &is) != nil {
		return []string{stored}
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
		const longest = 400 // a schema would fill the screen
		switch {
		case show(was[key]) == show(is[key]):
		case key == "reader":
			lines = append(lines, fmt.Sprintf("it moves from version %d of the reader to version %d, which reads more spellings of events",
				parseDefinition(stored).Reader, parseDefinition(configured).Reader))
		case key == "format" && len(was[key])+len(is[key]) > longest:
			lines = append(lines, "the format, its columns or its schema's text has changed")
		default:
			lines = append(lines, fmt.Sprintf("%s was %s and is now %s", key, show(was[key]), show(is[key])))
		}
	}
	return lines
}

// fixedDifference names what has changed that all of a metric's days must share.
func fixedDifference(h *revision.History, m config.Metric) string {
	for _, r := range []revision.Revision{h.Current(), h.Latest()} {
		switch stored := parseDefinition(r.Definition); {
		case stored.Kind != m.Kind:
			return fmt.Sprintf("its kind was %s and is now %s", stored.Kind, m.Kind)
		case stored.Precision != m.Precision:
			return fmt.Sprintf("hll.precision was %d and is now %d", stored.Precision, m.Precision)
		case stored.Scale != m.Scale && !kind.Named(m.Kind).Measured:
			return fmt.Sprintf("its scale was %d and is now %d", stored.Scale, m.Scale)
		}
	}
	return ""
}
