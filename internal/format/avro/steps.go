package avro

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format"
)

// step is one name in the tree of wanted paths.
type step struct {
	speller
	name     string
	values   []*format.Value // of the paths that end here
	children []*step
	exact    bool // a key of the map that is being read has matched in letter case too
	// A plan is made when a record first needs it, so a recursive schema costs no more than the paths reach.
	plans map[*node]*plan
	last  *plan
}

// plan says which of a step's children want each field of a record.
type plan struct {
	record *node
	fields []plannedField
	unsure bool // some name's likeness is unsure
}

type plannedField struct {
	typ   *node
	steps []*step
	// If one path ends at the field, and no other meets it, into is that path's value. If more want it, it is intricate.
	into      *format.Value
	intricate bool
	buffer    [16]byte
}

func (f *plannedField) want(s *step) {
	f.steps = append(f.steps, s)
	f.intricate = len(f.steps) > 1 || len(s.values) != 1 || len(s.children) > 0
	if !f.intricate {
		f.into = s.values[0]
	}
}

func (s *step) add(path format.Path, v *format.Value) {
	if len(path) == 0 {
		s.values = append(s.values, v)
		return
	}
	i := slices.IndexFunc(s.children, func(c *step) bool { return c.name == path[0] })
	if i < 0 {
		i = len(s.children)
		s.children = append(s.children, &step{name: path[0]})
	}
	s.children[i].add(path[1:], v)
}

// clear makes absent the values of the paths that end at or below s.
func (s *step) clear() {
	for _, v := range s.values {
		*v = format.Value{}
	}
	for _, child := range s.children {
		child.clear()
	}
}

type likeness uint8

const (
	unlike likeness = iota
	// The JSON scanner folds the case of only some letters outside ASCII, so it must decide those matches itself.
	unsure
	folded
	exact
)

func (s *step) match(name string) likeness {
	switch {
	case name == s.name:
		return exact
	case len(name) != len(s.name) || !strings.EqualFold(name, s.name):
		return unlike
	case utf8.RuneCountInString(name) < len(name):
		return unsure
	}
	return folded
}

// planFor gives each child the field of its exact name, or else the last whose name differs only in letter case.
func (s *step) planFor(record *node) *plan {
	if p := s.plans[record]; p != nil {
		return p
	}
	p := &plan{record: record, fields: make([]plannedField, len(record.fields))}
	for i, f := range record.fields {
		p.fields[i].typ = f.node
	}
	for _, child := range s.children {
		chosen, best := 0, unlike
		for i, f := range record.fields {
			if m := child.match(f.key); m >= best {
				chosen, best = i, m
			}
		}
		if best != unlike {
			p.fields[chosen].want(child)
		}
		p.unsure = p.unsure || best == unsure
	}
	if s.plans == nil {
		s.plans = map[*node]*plan{}
	}
	s.plans[record] = p
	return p
}
