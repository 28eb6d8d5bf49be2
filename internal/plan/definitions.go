package plan

import (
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
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/internal/warn"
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
	latest := h.Latest()
	m.Inherit(&latest.Definition)
	return retry.Refuse("metric %q was counted with other settings (%s); restore them, or run "+remedy+
		"`headcount metric rebuild %[1]s` to count it again from what Kafka still holds",
		m.Name, strings.Join(Differences(latest, registry.RevisionOf(m)), "; "))
}

// Differences lists the settings in which the definitions of two revisions differ.
func Differences(earlier, later registry.Revision) []string {
	was, is := settingsOf(earlier.Text), settingsOf(later.Text)
	if was == nil || is == nil {
		return []string{earlier.Text}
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
				was[key], is[key]))
		case key == "format" && len(was[key])+len(is[key]) > longest:
			lines = append(lines, "the format, its columns or its schema's text has changed")
		case key == "site_timezones":
			lines = append(lines, describeZones(earlier.Definition.SiteTimezones, later.Definition.SiteTimezones))
		default:
			lines = append(lines, fmt.Sprintf("%s was %s and is now %s", key, show(was[key]), show(is[key])))
		}
	}
	return lines
}

func describeZones(was, is metric.Zones) string {
	var changes []string
	for _, site := range slices.Sorted(maps.Keys(is.ChangesSince(was))) {
		switch {
		case was[site] == "":
			changes = append(changes, fmt.Sprintf("adds %q in %s", site, is[site]))
		case is[site] == "":
			changes = append(changes, fmt.Sprintf("drops %q", site))
		default:
			changes = append(changes, fmt.Sprintf("moves %q from %s to %s", site, was[site], is[site]))
		}
	}
	return "site_timezones " + ListSites(changes)
}

// ListSites joins what is said of each site. It gives only the first few, as there may be thousands.
func ListSites(said []string) string {
	const most = 10
	if len(said) > most {
		said = append(said[:most:most], fmt.Sprint(len(said)-most, " more sites"))
	}
	return strings.Join(said, ", and ")
}

// settingsOf splits a definition's text, and adds the values that it has by leaving them out. It returns nil if that is not JSON.
func settingsOf(text string) (settings map[string]json.RawMessage) {
	if json.Unmarshal([]byte(text), &settings) != nil || settings == nil {
		return nil
	}
	m, _ := metric.Parse(text, metric.StoredZones{}) // what it cannot read is still compared as text
	settings["reader"] = []byte(metric.JSON(m.Reader))
	if m.Estimator != "" {
		settings["hll.estimator"] = []byte(metric.JSON(m.Estimator))
	}
	return settings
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

// warnOfIdle names the metrics of the settings that are not counted as the settings have them.
func (pl Planner) warnOfIdle(seen *registry.Registry) {
	for _, m := range pl.Config.Metrics {
		switch h := seen.Follows(m); {
		case seen.Histories[m.Name] == nil:
			pl.Log.Sometimes("dropped "+m.Name, "not counting a dropped metric; "+
				"disable it in the settings, or run `headcount metric rebuild NAME`",
				"metric", m.Name)
		case h == nil:
			pl.Log.Sometimes("rebuilt "+m.Name, "not counting a metric that was rebuilt with other settings; restart this worker with them",
				"metric", m.Name)
		case seen.LacksSecret(pl.Config, m):
			pl.Log.Sometimes("secret "+m.Name, "not counting a metric's hashed revision; restart this worker with id_secret",
				"metric", m.Name)
		default:
			pl.warnOfFollowing(seen, h, m)
		}
	}
}

func (pl Planner) warnOfFollowing(seen *registry.Registry, h *registry.History, m metric.Definition) {
	const remedy = "; to go back to these settings, run `headcount metric update` with them"
	latest := h.Latest()
	subject := fmt.Sprint("following ", latest.ID)
	stored, _ := seen.AsCounted(h, latest, m) // the plan has been made of it
	switch {
	case !latest.Defines(m) || h.HasEarlierRules(latest, m):
		pl.Log.Once(subject, "these settings are of an earlier revision, so this worker follows the stored definition"+remedy,
			"metric", m.Name)
	case len(stored.Ignore) > len(m.Ignore):
		pl.Log.Once(subject, "the metric was updated with ignore rules that these settings lack, and this worker follows them"+remedy,
			"metric", m.Name)
	}
}

// WarnOfFailures tells of the metrics whose last update will not go live.
func WarnOfFailures(log *warn.Log, seen *registry.Registry) {
	for name, h := range seen.Histories {
		if last := h.Revisions[len(h.Revisions)-1]; !last.Live && last.Failure != "" {
			log.Once(fmt.Sprint("failed ", last.ID), "an update or a rebuild has failed, so the metric goes on as before; run it again",
				"metric", name, "reason", last.Failure)
		}
	}
}

// warnOfOthers names the stored metrics and topics that these settings lack, as their figures may be standing still.
func (pl Planner) warnOfOthers(seen *registry.Registry) {
	const unlessCounted = "is not in these settings, so its figures stand still unless other workers count it; if none does, run "
	for name, h := range seen.Histories {
		if !pl.Config.Counts(name) && !seen.Retired[h.ID()] {
			pl.Log.Once("metric "+name, "a stored metric "+unlessCounted+"`headcount metric retire NAME`", "metric", name)
		}
	}
	for name, source := range seen.Sources {
		if !sources.IsRead(pl.Config.Kafka, seen, source.ID) && !seen.Retired[source.ID] {
			pl.Log.Once("topic "+name, "a stored topic "+unlessCounted+"`headcount source retire TOPIC`", "topic", name)
		}
	}
}
