package config

import (
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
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
	Field, Matches                           string
	Equals, Contains, Prefix, Suffix, Except []any
	Networks                                 []string
}

func (d *document) resolveFilters(p *problems, usedFields map[string]bool) (filters []metric.Filter) {
	for _, name := range slices.Sorted(maps.Keys(d.Ignore)) {
		s := d.Ignore[name]
		lower := func(test string, values []any) (texts []string) {
			for _, value := range values {
				text := scalarText(value)
				_, notNetwork := netip.ParsePrefix(strings.TrimSpace(text))
				p.unless(value != nil && value != "", "ignore.%s.%s: a value is empty", name, test)
				p.unless(notNetwork != nil, "ignore.%s.%s: %s is a network, and this test compares text; list networks under networks",
					name, test, text)
				texts = append(texts, strings.ToLower(text))
			}
			return texts
		}
		f := metric.Filter{Field: d.field(s.Field, usedFields), Equals: lower("equals", s.Equals),
			Contains: lower("contains", s.Contains), Prefix: lower("prefix", s.Prefix), Suffix: lower("suffix", s.Suffix)}
		f.Field.Optional, f.Except = true, lower("except", s.Except)
		tests := len(f.Equals) + len(f.Contains) + len(f.Prefix) + len(f.Suffix) + len(s.Networks)
		if s.Matches != "" {
			var err error
			f.Matches, err = regexp.Compile("(?i)" + s.Matches)
			p.unless(err == nil, "ignore.%s.matches: %v", name, err)
		}
		for _, text := range s.Networks {
			network, err := spelling.Network(text)
			p.unless(err == nil, "ignore.%s.networks: want an address, or a network such as 10.0.0.0/8, got %q", name, text)
			f.Networks = append(f.Networks, network)
		}
		p.unless(s.Field != "" && (tests > 0 || s.Matches != ""),
			"ignore.%s: give a field, and one of equals, contains, prefix, suffix, matches and networks", name)
		filters = append(filters, f)
	}
	return filters
}
