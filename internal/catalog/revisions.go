package catalog

import (
	"encoding/json"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/revision"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/sinks"
)

// Metric is one revision of a metric, as a worker counts it. Its Ignore has the revision's rules and the worker's.
type Metric struct {
	config.Metric
	ID     uint64
	Days   calendar.Span
	Closed uint16 // events of earlier days are rejected
	// Later says that it is not its metric's first revision.
	Later bool
	// Records before the ends of its Places go by OwnIgnore alone, whoever reads them. A first revision has at most their starts.
	Places    map[uint64]revision.Places
	OwnIgnore []config.Filter
	// Method names its way of finding events' ids, if it has the setting dedupe.
	Method uint64
	// From is the revision's first day. Unlike Days, retention does not move it.
	From calendar.Day
	// MaxIDs is the revision's.
	MaxIDs map[uint64]int
	// Superseded says that a newer revision is live, or on its way there.
	Superseded bool

	lacksSecret bool // so the metric has a revision that this worker leaves out
}

// follows returns a metric's history, if the settings define the metric as any of its revisions does.
// So workers with the old and the new settings count alike, as both go by the registry.
func follows(registry *sinks.Registry, m config.Metric) *revision.History {
	h := registry.Histories[m.Name]
	if h == nil || !slices.ContainsFunc(h.Revisions, func(r revision.Revision) bool { return defines(r.Definition, m) }) {
		return nil
	}
	return h
}

// Counted lists the revisions that these settings count, without their Places.
func (c *Catalog) Counted(registry *sinks.Registry) (metrics []Metric, _ error) {
	for _, configured := range c.cfg.Metrics {
		h := follows(registry, configured)
		if h == nil {
			continue
		}
		lacksSecret := c.lacksSecret(registry, h, configured)
		for _, r := range h.Revisions {
			days, counted := h.Counted(r)
			if !counted || lacksSecret && hashes(r) {
				continue
			}
			m, err := readRevision(registry, h, r, configured)
			if err != nil {
				return nil, retry.Refuse("a stored revision of metric %q cannot be read: %w", h.Name, err)
			}
			m.Days, m.Closed, m.lacksSecret = days, uint16(h.Closed), lacksSecret
			metrics = append(metrics, m)
		}
	}
	return metrics, nil
}

func hashes(r revision.Revision) bool {
	return parseDefinition(r.Definition).AuditIDs == config.HashedIDs
}

// lacksSecret is true of a worker with the old settings, after an update that brought both id_secret and hashed ids.
func (c *Catalog) lacksSecret(registry *sinks.Registry, h *revision.History, configured config.Metric) bool {
	if c.cfg.IDSecret != "" || configured.AuditIDs == config.HashedIDs {
		return false
	}
	return registry.NeedsIDSecret() && slices.ContainsFunc(h.Revisions, hashes)
}

// hasEarlierRules reports whether the settings' ignore rules are those that a revision has taken the place of.
func hasEarlierRules(h *revision.History, r revision.Revision, configured config.Metric) bool {
	own := sinks.RulesName(rulesOf(configured))
	isEarlier := func(other revision.Revision) bool { return other.Update < r.Update && other.Rules == own }
	return r.Rules != own && slices.ContainsFunc(h.Revisions, isEarlier)
}

func readRevision(registry *sinks.Registry, h *revision.History, r revision.Revision, configured config.Metric) (Metric, error) {
	m := Metric{Metric: configured, ID: r.ID, From: r.From, MaxIDs: r.MaxIDs,
		Later: r.Update > 0, Superseded: r.Update < h.Latest().Update}
	stored, err := readDefinition(r.Definition)
	if err != nil {
		return m, err
	}
	if !defines(r.Definition, configured) {
		stored.Name = configured.Name
		m.Metric = stored
		nameFields(&m.Metric, configured)
	}
	m.Reader, m.Method = stored.Reader, methodOf(stored)
	if rules := registry.Rules(r); rules != "" && r.Update > 0 {
		if err := json.Unmarshal([]byte(rules), &m.OwnIgnore); err != nil {
			return m, err
		}
	}
	m.Ignore = m.OwnIgnore
	if !hasEarlierRules(h, r, configured) {
		m.Ignore = slices.Concat(m.OwnIgnore, lacking(m.OwnIgnore, configured.Ignore))
	}
	return m, nil
}

// nameFields gives a stored definition's fields the names by which a dead letter speaks of them, which are not stored.
func nameFields(stored *config.Metric, configured config.Metric) {
	fields := func(m *config.Metric) []*config.Field {
		all := []*config.Field{&m.Type, &m.Time, &m.Site, &m.Key, &m.Member, &m.Amount, &m.Author, &m.Text}
		for i := range m.Checked {
			all = append(all, &m.Checked[i])
		}
		return all
	}
	for _, f := range fields(stored) {
		if len(f.Paths) == 0 {
			continue
		}
		f.Name = f.Paths[0]
		for _, named := range fields(&configured) {
			if slices.Contains(named.Paths, f.Paths[0]) {
				f.Name = named.Name
			}
		}
	}
}

// lacking returns those of some rules that are not among others.
func lacking(others, rules []config.Filter) []config.Filter {
	known := map[string]bool{}
	for _, rule := range others {
		known[asJSON(rule)] = true
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule config.Filter) bool { return known[asJSON(rule)] })
}

// rulesOf is the text that is stored for a metric's ignore rules.
func rulesOf(m config.Metric) string {
	if len(m.Ignore) == 0 {
		return ""
	}
	return asJSON(m.Ignore)
}
