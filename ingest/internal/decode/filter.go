package decode

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/spelling"
)

type filter struct {
	metric.Filter
	field    field
	verdicts *verdicts // nil if its tests cost less than a hash
	lower    []byte    // room for a value in lower case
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
		if f.verdicts.of(d.normalise(&f.field, v.Text), f.passes) {
			return true
		}
	}
	return false
}

// searches reports whether it has a test that goes through the whole of a value.
func (f *filter) searches() bool { return len(f.Contains) > 0 || f.Matches != nil || f.Networks != nil }

func (f *filter) passes(value []byte) bool {
	f.lower = appendLower(f.lower[:0], value)
	text := asString(f.lower)
	some := func(values []string, test func(string, string) bool) bool {
		return slices.ContainsFunc(values, func(value string) bool { return test(text, value) })
	}
	fits := slices.Contains(f.Equals, text) || some(f.Contains, strings.Contains) || some(f.Prefix, strings.HasPrefix) ||
		some(f.Suffix, strings.HasSuffix) || f.Matches != nil && f.Matches.MatchString(text) || f.hasInNetworks(text)
	return fits && !some(f.Except, strings.Contains)
}

func (f *filter) hasInNetworks(text string) bool {
	if f.Networks == nil {
		return false
	}
	address, found := spelling.Address(text)
	return found && slices.ContainsFunc(f.Networks, func(network netip.Prefix) bool { return network.Contains(address) })
}

// tidyFilter spells a filter's values as its field will be. A part of a value keeps its spaces.
func (m manner) tidyFilter(f metric.Filter) metric.Filter {
	if m.isEarlierReader() {
		return f
	}
	respell := func(values []string, appendSpelled func(dst, text []byte) []byte) (all []string) {
		for _, value := range values {
			all = append(all, string(appendSpelled(nil, []byte(value))))
		}
		return all
	}
	f.Equals = respell(f.Equals, spelling.AppendTidy)
	for _, parts := range []*[]string{&f.Contains, &f.Prefix, &f.Suffix, &f.Except} {
		*parts = respell(*parts, spelling.AppendComposed)
	}
	return f
}
