package plan

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
)

// checkDefinitions refuses settings that differ from all that a metric was counted with.
func (pl Planner) checkDefinitions(seen *registry.Registry) error {
	var refusals []error
	for _, m := range pl.Config.Metrics {
		if h := seen.Histories[m.Name]; h != nil && seen.Follows(m) == nil {
			refusals = append(refusals, refuseChange(m, h))
		}
	}
	return errors.Join(refusals...)
}

func refuseChange(m metric.Definition, h *registry.History) error {
	remedy := "`headcount metric update %[1]s` to keep its figures and go on with the new ones, or "
	if FixedDifference(h, m) != "" {
		remedy = ""
	}
	m.Reader = h.Latest().Definition.Reader // which is no setting
	return retry.Refuse("metric %q was counted with other settings (%s); restore them, or run "+remedy+
		"`headcount metric rebuild %[1]s` to count it again from what Kafka still holds",
		m.Name, strings.Join(Differences(h.Latest().Text, m.Stored()), "; "))
}

// Differences lists the settings in which two definitions differ.
func Differences(stored, configured string) []string {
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
			lines = append(lines, fmt.Sprintf("it moves from version %s of the reader to version %s, which reads more spellings of events",
				cmp.Or(string(was["reader"]), "1"), cmp.Or(string(is["reader"]), "1")))
		case key == "format" && len(was[key])+len(is[key]) > longest:
			lines = append(lines, "the format, its columns or its schema's text has changed")
		default:
			lines = append(lines, fmt.Sprintf("%s was %s and is now %s", key, show(was[key]), show(is[key])))
		}
	}
	return lines
}

// FixedDifference names what has changed that all of a metric's days must share.
func FixedDifference(h *registry.History, m metric.Definition) string {
	for _, r := range []registry.Revision{h.Current(), h.Latest()} {
		switch stored := r.Definition; {
		case stored.Kind != m.Kind:
			return fmt.Sprintf("its kind was %s and is now %s", stored.Kind, m.Kind)
		case stored.Precision != m.Precision:
			return fmt.Sprintf("hll.precision was %d and is now %d", stored.Precision, m.Precision)
		case stored.Scale != m.Scale && !kinds.Named(m.Kind).Measured:
			return fmt.Sprintf("its scale was %d and is now %d", stored.Scale, m.Scale)
		}
	}
	return ""
}
