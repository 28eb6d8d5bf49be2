package decode

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

type filter struct {
	metric.Filter
	field field
}

// rules is a metric's ignore rules, with their last verdict. Metrics may share them.
type rules struct {
	filters []filter
	turn    uint64
	chosen  bool
}

func (d *reader) ignores(r *rules) bool {
	if r.turn != d.turn {
		r.turn, r.chosen = d.turn, d.chooses(r.filters)
	}
	return r.chosen
}

// chooses reports whether a filter chooses the record. A field that is absent, an array or an object passes no test.
func (d *reader) chooses(filters []filter) bool {
	for i := range filters {
		f := &filters[i]
		v := d.lookup(&f.field)
		if v == nil || v.Type > format.Boolean {
			continue
		}
		normalised := d.normalise(&f.field, v.Text)
		start := len(d.scratch)
		d.scratch = appendLower(d.scratch, normalised)
		text := asString(d.scratch[start:])
		some := func(values []string, test func(string, string) bool) bool {
			return slices.ContainsFunc(values, func(value string) bool { return test(text, value) })
		}
		if slices.Contains(f.Equals, text) || some(f.Contains, strings.Contains) || some(f.Prefix, strings.HasPrefix) ||
			some(f.Suffix, strings.HasSuffix) || f.Matches != nil && f.Matches.MatchString(text) {
			return true
		}
		d.scratch = d.scratch[:start]
	}
	return false
}
