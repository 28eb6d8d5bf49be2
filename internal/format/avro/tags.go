package avro

import "github.com/headcount/headcount/internal/format"

// Texts makes a schema a format.Tagger.
func (s *schema) Texts(path format.Path) []format.Tagged {
	search := textSearch{entered: map[entry]bool{}}
	search.visit(s.root, format.Tagged{}, path)
	return search.found
}

type textSearch struct {
	found   []format.Tagged
	entered map[entry]bool // as records may hold themselves
}

type entry struct {
	record    *node
	stepsLeft int
}

// visit takes the field that holds a value of the type n.
func (s *textSearch) visit(n *node, holder format.Tagged, path format.Path) {
	switch n.kind {
	case kindString, kindBytes, kindFixed:
		s.found = append(s.found, holder)
	case kindArray:
		s.visit(n.item, holder, path)
	case kindMap:
		s.visit(n.item, holder, path.Rest())
	case kindUnion:
		for _, branch := range n.branches {
			s.visit(branch, holder, path)
		}
	case kindRecord:
		s.enter(n, path)
	}
}

func (s *textSearch) enter(record *node, path format.Path) {
	at := entry{record, len(path)}
	if s.entered[at] {
		return
	}
	s.entered[at] = true
	for _, f := range record.fields {
		if rest, leads := path.Through(f.key); leads {
			s.visit(f.node, format.Tagged{FullName: record.name + "." + f.key, Tags: f.tags}, rest)
		}
	}
}
