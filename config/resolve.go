package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format/decimal"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

type metricSpec struct {
	Enabled     *bool
	Kind        string
	Types       []string
	RemoveTypes []string `mapstructure:"remove_types"`
	Key         string
	Member      string
	Amount      string
	Author      string
	Text        string
	Optional    []string
	Where       string
	Scale       int
	By          []string
	Every       any    // so that its message is its own
	DayZone     string `mapstructure:"day_zone"`
	Precision   int
	Estimator   string
	AuditSample *float64 `mapstructure:"audit_sample"`
	AuditKeys   []string `mapstructure:"audit_keys"`
	AuditIDs    string   `mapstructure:"audit_ids"`

	RetentionDays *int `mapstructure:"retention_days"`
}

func (s metricSpec) given() map[string]bool {
	return map[string]bool{
		"member": s.Member != "", "amount": s.Amount != "", "remove_types": len(s.RemoveTypes) > 0,
		"author": s.Author != "", "text": s.Text != "",
		"precision": s.Precision != 0, "audit_sample": s.AuditSample != nil, "audit_keys": len(s.AuditKeys) > 0,
		"audit_ids": s.AuditIDs != "", "scale": s.Scale != 0, "by": len(s.By) > 0, "every": s.Every != nil,
		"estimator": s.Estimator != "",
	}
}

// read names the fields that feed the metric's figures.
func (s metricSpec) read() []string {
	all := append([]string{s.Key, s.Member, s.Amount, s.Author, s.Text, s.DayZone}, s.By...)
	return slices.DeleteFunc(all, func(name string) bool { return name == "" })
}

// countsBy reports whether the metric stores a field's values as names.
func (s metricSpec) countsBy(field string) bool {
	return slices.ContainsFunc(append([]string{s.Key, s.Member}, s.By...), func(name string) bool { return strings.EqualFold(name, field) })
}

func (s metricSpec) enabled() bool { return s.Enabled == nil || *s.Enabled }

var metricName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

func (d *document) resolveMetrics() error {
	var p problems
	usedFields, usedTypes := map[string]bool{}, map[string]bool{}
	d.RetentionDays = map[string]int{}
	d.compileComputed()
	d.Input = d.resolveInput(&p, usedFields)
	for _, name := range slices.Sorted(maps.Keys(d.Specs)) {
		spec := d.Specs[name]
		m := d.resolve(name, spec, usedFields, usedTypes)
		where, err := d.resolveWhere(spec.Where, usedFields)
		m.Where = where
		d.noteRetention(&p, name, spec)
		if spec.enabled() {
			p.unless(err == nil, "metrics.%s.where: %v", name, err)
			for _, alias := range spec.Types {
				p.unless(len(m.Types) > 0, "types.%s: it is empty, so the metric %s would read no events", alias, name)
			}
			spec.check(&p, m)
			d.warnOfStrayOptional(spec, m)
			d.Metrics = append(d.Metrics, m)
		}
	}
	p.unless(len(d.Metrics) > 0, "metrics: every metric is disabled")
	d.resolveErasable()
	d.checkComputed(&p, usedFields)

	// An alias that nothing reads is a misspelt key.
	defaults := Defaults()
	for _, name := range slices.Sorted(maps.Keys(d.Fields)) {
		p.unless(usedFields[name] || defaults["fields."+name] != nil, "unknown key fields.%s: no metric reads such a field", name)
		p.unless(len(d.Fields[name]) > 0, "fields.%s: name at least one path", name)
		checkPaths(&p, "fields."+name, d.Fields[name])
	}
	for _, name := range d.URLs.Fields {
		countsBy := func(m Metric) bool { return d.Specs[m.Name].countsBy(name) }
		p.unless(slices.ContainsFunc(d.Metrics, countsBy) || name == "page", "urls.fields: no metric counts by %q", name)
	}
	for _, name := range slices.Sorted(maps.Keys(d.Types)) {
		p.unless(usedTypes[name] || defaults["types."+name] != nil, "unknown key types.%s: no metric reads such a type", name)
	}
	return errors.Join(p...)
}

func (d *document) resolve(name string, s metricSpec, usedFields, usedTypes map[string]bool) Metric {
	field := func(name string) metric.Field {
		f := d.field(name, usedFields)
		f.Optional = name != "" && slices.Contains(s.Optional, name)
		return f
	}
	types := func(names []string) (all []string) {
		for _, name := range names {
			for _, written := range expand(d.Types, name, usedTypes) {
				all = append(all, string(spelling.Fold(nil, []byte(written))))
			}
		}
		return sortedSet(all)
	}
	m := Metric{
		Name: name, Kind: strings.ToLower(s.Kind), Types: types(s.Types), RemoveTypes: types(s.RemoveTypes),
		Key: field(s.Key), Member: field(s.Member), Amount: field(s.Amount), Author: field(s.Author), Text: field(s.Text),
		DayZone: field(s.DayZone), Scale: s.Scale, Input: d.Input,
	}
	m.DayZone.Optional = s.DayZone != ""
	for _, name := range sortedSet(s.Optional) {
		if !slices.Contains(s.read(), name) {
			m.Checked = append(m.Checked, field(name))
		}
	}
	k := kinds.Named(m.Kind)
	if k.KeepsTotals() {
		m.WindowKeys = d.Limits.WindowKeys
	}
	d.resolveCells(&m, s, usedFields)
	if k.Has("precision") {
		m.Precision = cmp.Or(s.Precision, d.HLL.Precision)
		m.Estimator = estimatorNamed(cmp.Or(s.Estimator, d.HLL.Estimator))
	}
	if k.Has("audit_sample") {
		m.AuditSample = *cmp.Or(s.AuditSample, &d.Audit.Sample)
		m.AuditKeys = sortedSet(s.AuditKeys)
		if ids := strings.ToLower(cmp.Or(s.AuditIDs, d.Audit.IDs)); ids != "plain" {
			m.AuditIDs = ids
		}
		if name == "visitors" {
			m.AuditKeys = sortedSet(slices.Concat(s.AuditKeys, d.Audit.Pages))
		}
	}
	return m
}

// noteRetention is no part of a definition. It holds for a disabled metric too.
func (d *document) noteRetention(p *problems, name string, s metricSpec) {
	if s.RetentionDays == nil {
		return
	}
	p.unless(*s.RetentionDays >= 0, "metrics.%s.retention_days: want 0, for good, or more; got %d", name, *s.RetentionDays)
	d.RetentionDays[name] = *s.RetentionDays
}

// warnOfStrayOptional cannot refuse, as a field that feeds no figure may be listed so that its form is checked.
func (d *document) warnOfStrayOptional(s metricSpec, m Metric) {
	read := s.read()
	for _, f := range m.Checked {
		_, declared := d.Fields[strings.ToLower(f.Name)]
		otherCase := slices.ContainsFunc(read, func(name string) bool { return strings.EqualFold(name, f.Name) })
		if !declared || otherCase {
			d.Warnings = append(d.Warnings, fmt.Sprintf("metrics.%s.optional: %q makes no field optional, as the metric reads only %q; "+
				"correct it, or name it under fields to have its form checked", m.Name, f.Name, read))
		}
	}
}

func (d *document) field(name string, used map[string]bool) metric.Field {
	if name == "" {
		return metric.Field{}
	}
	return d.withComputed(metric.Field{Name: name, Paths: d.pathsOf(name, used, nil), URL: d.URLs.rulesFor(name)}, used, nil)
}

// NoPath is the path that turns a field off, as no event has it.
func NoPath(field string) string { return "no_" + field }

// expand returns what an alias stands for. Any other name stands for itself.
func expand(aliases map[string][]string, name string, used map[string]bool) []string {
	key := strings.ToLower(name) // viper folds keys
	if values, ok := aliases[key]; ok {
		used[key] = true
		return values
	}
	return []string{name}
}

func sortedSet(values []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(values)))
}

func (s metricSpec) check(p *problems, m Metric) {
	at := "metrics." + m.Name
	p.unless(metricName.MatchString(m.Name), "%s: a name is up to 64 letters, digits and underscores, starting with a letter", at)
	k := kinds.Named(m.Kind)
	if !k.Known() {
		p.unless(false, "%s.kind: want one of %s, got %q", at, strings.Join(kinds.Names(), ", "), s.Kind)
		return
	}
	// The built-in views read these names as these kinds.
	builtIn := Defaults()[at+".kind"]
	p.unless(builtIn == nil || builtIn == m.Kind, "%s.kind: this metric is always a %v; give yours another name", at, builtIn)
	p.unless(len(m.Types) > 0 && !slices.Contains(m.Types, ""), "%s.types: name at least one event type", at)
	given := s.given()
	for _, key := range slices.Sorted(maps.Keys(given)) {
		p.unless(given[key] || !slices.Contains(k.Needs, key), "%s.%s: a %s metric needs it", at, key, m.Kind)
		p.unless(!given[key] || k.Has(key), "%s.%s: a %s metric has none", at, key, m.Kind)
	}
	for _, t := range m.RemoveTypes {
		p.unless(!slices.Contains(m.Types, t), "%s: %q is in both types and remove_types", at, t)
	}
	for _, t := range slices.Concat(m.Types, m.RemoveTypes) {
		isPattern := t != metric.AnyType && (strings.HasPrefix(t, metric.AnyType) || strings.HasSuffix(t, metric.AnyType))
		p.unless(!isPattern, `%s: the type %q is no pattern; take "*" alone, and choose among the events with where`, at, t)
	}
	p.unless(s.DayZone == "" || k.Daily(), "%s.day_zone: a %s metric has no days", at, m.Kind)
	p.unless(s.DayZone == "" || s.Every == nil, "%s.day_zone: it cannot go with every, as a day's periods need one zone", at)
	s.checkCells(p, at)
	p.unless(s.Scale >= 0 && s.Scale <= decimal.MaxScale, "%s.scale: want 0 to %d, got %d", at, decimal.MaxScale, s.Scale)
	p.unless(s.Scale == 0 || s.Amount != "", "%s.scale: it needs an amount", at)
	p.unless(s.Precision == 0 || s.Precision >= 14 && s.Precision <= 18, "%s.precision: want 14 to 18, got %d", at, s.Precision)
	checkEstimator(p, at+".estimator", s.Estimator)
	p.unless(s.RetentionDays == nil || k.Daily(), "%s.retention_days: a %s metric has no days", at, m.Kind)
	p.unless(s.AuditIDs == "" || knownIDs(s.AuditIDs), "%s.audit_ids: want plain, hashed or none, got %q", at, s.AuditIDs)
	p.unless(s.AuditSample == nil || *s.AuditSample >= 0 && *s.AuditSample <= 1, "%s.audit_sample: want 0 to 1", at)
}

func knownIDs(ids string) bool {
	return slices.Contains([]string{"plain", metric.HashedIDs, metric.NoIDs}, strings.ToLower(ids))
}

func estimatorNamed(name string) metric.Estimator { return metric.Estimator(strings.ToLower(name)) }

func checkEstimator(p *problems, key, name string) {
	known := slices.Contains([]metric.Estimator{"", metric.Likelihood, metric.Redis}, estimatorNamed(name))
	p.unless(known, "%s: want likelihood or redis, got %q", key, name)
}
