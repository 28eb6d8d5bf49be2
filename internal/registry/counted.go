package registry

import (
	"encoding/json"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/retry"
)

// Counted is one revision of a metric, as a worker counts it. Its Ignore has the revision's rules and the worker's.
type Counted struct {
	metric.Definition
	ID     uint64
	Days   calendar.Span
	Closed uint16 // events of earlier days are rejected
	// From is the revision's first day. Unlike Days, retention does not move it.
	From calendar.Day
	// Later says that it is not its metric's first revision, and Superseded that a newer one is live, or on its way there.
	Later, Superseded bool
	// Records before the ends of its Places go by OwnIgnore alone, whoever reads them. A first revision has at most their starts.
	Places    map[uint64]Places
	OwnIgnore []metric.Filter
	// MaxIDs is the revision's.
	MaxIDs map[uint64]int
	// LacksSecret says that the metric has a revision which this worker leaves out.
	LacksSecret bool
}

// Follows returns a metric's history, if the settings define the metric as any of its revisions does.
// So workers with the old and the new settings count alike, as both go by the registry.
func (r *Registry) Follows(m metric.Definition) *History {
	h := r.Histories[m.Name]
	if h == nil || !slices.ContainsFunc(h.Revisions, func(each Revision) bool { return each.Defines(m) }) {
		return nil
	}
	return h
}

// Counted lists the revisions that some settings count, without their Places.
func (r *Registry) Counted(cfg *config.Config) (metrics []Counted, _ error) {
	for _, configured := range cfg.Metrics {
		h := r.Follows(configured)
		if h == nil {
			continue
		}
		lacksSecret := r.LacksSecret(cfg, configured)
		for _, each := range h.Revisions {
			days, counted := h.Counted(each)
			if !counted || lacksSecret && hashes(each) {
				continue
			}
			m, err := r.AsCounted(h, each, configured)
			if err != nil {
				return nil, retry.Refuse("a stored revision of metric %q cannot be read: %w", h.Name, err)
			}
			m.Days, m.Closed, m.LacksSecret = days, uint16(h.Closed), lacksSecret
			metrics = append(metrics, m)
		}
	}
	return metrics, nil
}

func hashes(r Revision) bool { return r.Definition.HashesIDs() }

// LacksSecret is true of a worker with the old settings, after an update that brought both id_secret and hashed ids.
func (r *Registry) LacksSecret(cfg *config.Config, configured metric.Definition) bool {
	if cfg.IDSecret != "" || configured.HashesIDs() {
		return false
	}
	return r.NeedsIDSecret() && slices.ContainsFunc(r.Histories[configured.Name].Revisions, hashes)
}

// HasEarlierRules reports whether the settings' ignore rules are those that a revision has taken the place of.
func (h *History) HasEarlierRules(r Revision, configured metric.Definition) bool {
	own := RulesName(configured.Ignore)
	isEarlier := func(other Revision) bool { return other.Update < r.Update && other.Rules == own }
	return r.Rules != own && slices.ContainsFunc(h.Revisions, isEarlier)
}

// AsCounted joins a revision with the settings of a worker that follows its metric. It leaves the days unset.
func (r *Registry) AsCounted(h *History, of Revision, configured metric.Definition) (Counted, error) {
	m := Counted{Definition: configured, ID: of.ID, From: of.From, MaxIDs: of.MaxIDs,
		Later: of.Update > 0, Superseded: of.Update < h.Latest().Update}
	if of.Unreadable != nil {
		return m, of.Unreadable
	}
	if !of.Defines(configured) {
		m.Definition = of.Definition
		m.Name, m.Checked = configured.Name, slices.Clone(m.Checked)
		nameFields(&m.Definition, configured)
	}
	m.Inherit(&of.Definition)
	if rules := r.Entry("rules", of.Rules).Body; rules != "" && m.Later {
		if err := json.Unmarshal([]byte(rules), &m.OwnIgnore); err != nil {
			return m, err
		}
	}
	m.Ignore = m.OwnIgnore
	if !h.HasEarlierRules(of, configured) {
		m.Ignore = slices.Concat(m.OwnIgnore, lacking(m.OwnIgnore, configured.Ignore))
	}
	return m, nil
}

// nameFields gives a stored definition's fields the names by which a dead letter speaks of them, which are not stored.
func nameFields(stored *metric.Definition, configured metric.Definition) {
	fields := func(m *metric.Definition) []*metric.Field {
		all := []*metric.Field{&m.Type, &m.Time, &m.Site, &m.Key, &m.Member, &m.Amount, &m.Author, &m.Text, &m.DayZone}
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
func lacking(others, rules []metric.Filter) []metric.Filter {
	known := map[string]bool{}
	for _, rule := range others {
		known[metric.JSON(rule)] = true
	}
	return slices.DeleteFunc(slices.Clone(rules), func(rule metric.Filter) bool { return known[metric.JSON(rule)] })
}
