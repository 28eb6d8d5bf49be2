package plan

import (
	"fmt"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/internal/warn"
)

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
