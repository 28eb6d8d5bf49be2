package catalog

import (
	"slices"

	"github.com/headcount/headcount/sinks"
)

// warnOfIdle names the metrics of the settings that the plan leaves out.
func (c *Catalog) warnOfIdle(registry *sinks.Registry, p *Plan) {
	for _, m := range c.cfg.Metrics {
		switch {
		case slices.ContainsFunc(p.Metrics, func(active Metric) bool { return active.Name == m.Name }):
		case registry.Metrics[m.Name].Definition == "":
			c.log.Sometimes("dropped "+m.Name, "not counting a dropped metric; "+
				"disable it in the settings, or run `headcount metric rebuild NAME`",
				"metric", m.Name)
		default:
			c.log.Sometimes("rebuilt "+m.Name, "not counting a metric that was rebuilt with other settings; restart this worker with them",
				"metric", m.Name)
		}
	}
}

// warnOfOthers names the stored metrics and topics that these settings lack, as their figures may be standing still.
func (c *Catalog) warnOfOthers(registry *sinks.Registry) {
	const unlessCounted = "is not in these settings, so its figures stand still unless other workers count it; if none does, run "
	for id, name := range metricNames(registry) {
		if !c.configures(name) && !registry.Retired[id] {
			c.log.Once("metric "+name, "a stored metric "+unlessCounted+"`headcount metric retire NAME`", "metric", name)
		}
	}
	for name, source := range registry.Sources {
		if !c.reads(registry, source) && !registry.Retired[source.ID] {
			c.log.Once("topic "+name, "a stored topic "+unlessCounted+"`headcount source retire TOPIC`", "topic", name)
		}
	}
}
