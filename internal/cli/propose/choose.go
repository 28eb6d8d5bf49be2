package propose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

const (
	mostTested = 200
	mostPaths  = 4 // in a guess, and among its alternatives
	// A column that fewer than one event in this many has is passed over. Its name may be someone's id.
	rarest = 200
)

// role says how to know the paths of one field.
type role struct {
	field string
	what  string         // what it holds, for comments
	not   *regexp.Regexp // labels that are something else, whatever the signs say; may be nil
	signs []sign         // the best first
	// agree reports whether it makes no odds which of two values is taken. If it is nil, they must be equal.
	agree func(a, b value) bool
}

// sign is a reason to take a column for a role.
type sign struct {
	label *regexp.Regexp // nil for any
	fits  func([]cell) bool
	weak  bool // it is only worth a mention
	spare bool // it is listed as a fallback even if the sample does not need one
}

type candidate struct {
	*column
	cells []cell
	rank  int // of its sign
	words int // of its label, as user_id is likelier than seller_user_id

	weak, spare bool
}

func (c candidate) compare(other candidate) int {
	return cmp.Or(cmp.Compare(c.rank, other.rank), cmp.Compare(c.words, other.words))
}

// choice is the paths for a role, which are none if they cannot be told, and what else was considered.
type choice struct{ paths, others []string }

// choose takes the best candidate, and after it those that fill in for events which lack it.
func (s *survey) choose(r role, events []*event) (made choice) {
	all := s.candidates(r, events)
	tied := isTied(r, all)
	covered := 0
	for _, c := range all {
		longer := append(slices.Clone(made.paths), c.path)
		isEligible := !tied && !c.weak && len(longer) <= mostPaths
		switch {
		case isEligible && (c.spare || len(s.having(events, longer...)) > covered):
			made.paths, covered = longer, len(s.having(events, longer...))
		case len(made.others) < mostPaths && (!c.weak || made.paths == nil):
			made.others = append(made.others, c.path)
		}
	}
	return made
}

// candidates returns the likeliest first.
func (s *survey) candidates(r role, events []*event) (all []candidate) {
	for _, c := range s.columns {
		if len(c.values)*rarest < len(events) {
			continue
		}
		cells := s.cellsAt(events, []string{c.path})
		i := slices.IndexFunc(r.signs, func(s sign) bool {
			return len(cells) > 0 && (s.label == nil || s.label.MatchString(c.label)) && s.fits(cells)
		})
		if i < 0 {
			continue
		}
		found := candidate{column: c, cells: cells, rank: i, weak: r.signs[i].weak, spare: r.signs[i].spare}
		if r.signs[i].label != nil {
			found.words = len(strings.Fields(c.label))
		}
		if r.not != nil && r.not.MatchString(c.label) {
			found.rank, found.weak = len(r.signs), true
		}
		all = append(all, found)
	}
	slices.SortFunc(all, func(a, b candidate) int {
		return cmp.Or(a.compare(b), len(b.cells)-len(a.cells), len(a.path)-len(b.path), cmp.Compare(a.path, b.path))
	})
	return all
}

// isTied reports whether another candidate is as likely as the first, and would give other figures.
func isTied(r role, all []candidate) bool {
	agree := r.agree
	if agree == nil {
		agree = func(a, b value) bool { return a.text == b.text }
	}
	for i := 1; i < len(all) && all[i].compare(all[0]) == 0; i++ {
		agrees := func(c cell) bool {
			other := all[0].values[c.event]
			return !other.isPresent() || agree(c.value, other)
		}
		if !mostly(agrees)(all[i].cells) {
			return true
		}
	}
	return false
}

// mostly makes a test of a column's newest values that a few bad ones do not fail.
func mostly(test func(cell) bool) func([]cell) bool {
	return func(cells []cell) bool {
		cells = cells[:min(len(cells), mostTested)]
		failures := 0
		for _, c := range cells {
			if !test(c) {
				failures++
			}
			if 4*failures > len(cells) {
				return false
			}
		}
		return true
	}
}

func both(a, b func([]cell) bool) func([]cell) bool {
	return func(cells []cell) bool { return a(cells) && b(cells) }
}

func distinct(cells []cell) map[string]bool {
	texts := map[string]bool{}
	for _, c := range cells {
		texts[c.text] = true
	}
	return texts
}
