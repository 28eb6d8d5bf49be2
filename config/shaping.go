package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/metric"
)

type urlSpec struct {
	Normalize       bool
	Fields          []string
	metric.URLRules `mapstructure:",squash"`
}

func (u urlSpec) rulesFor(field string) *metric.URLRules {
	if !u.Normalize || !slices.ContainsFunc(u.Fields, func(name string) bool { return strings.EqualFold(name, field) }) {
		return nil
	}
	u.KeepQuery = sortedSet(u.KeepQuery)
	return &u.URLRules
}

// filterSpec takes any scalars, as an event's value may be true or 404.
type filterSpec struct {
	Field, Matches                   string
	Equals, Contains, Prefix, Suffix []any
}

func (d *document) resolveFilters(p *problems, usedFields map[string]bool) (filters []metric.Filter) {
	for _, name := range slices.Sorted(maps.Keys(d.Ignore)) {
		s := d.Ignore[name]
		tests := 0
		lower := func(values []any) (texts []string) {
			for _, value := range values {
				p.unless(value != nil && value != "", "ignore.%s: a value is empty", name)
				texts = append(texts, strings.ToLower(scalarText(value)))
				tests++
			}
			return texts
		}
		f := metric.Filter{Field: d.field(s.Field, usedFields),
			Equals: lower(s.Equals), Contains: lower(s.Contains), Prefix: lower(s.Prefix), Suffix: lower(s.Suffix)}
		f.Field.Optional = true
		if s.Matches != "" {
			var err error
			f.Matches, err = regexp.Compile("(?i)" + s.Matches)
			p.unless(err == nil, "ignore.%s.matches: %v", name, err)
		}
		p.unless(s.Field != "" && (tests > 0 || s.Matches != ""),
			"ignore.%s: give a field, and one of equals, contains, prefix, suffix and matches", name)
		filters = append(filters, f)
	}
	return filters
}
