package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

// fit is an input made ready for the library to write as some type, or the reason why it cannot be.
type fit struct {
	value  any
	cost   int
	misfit *misfit
}

// Costs say how far a value is from how it would be printed. A union takes the cheapest branch, so printed JSON keeps its meaning.
const (
	costRespelled = 1 + iota
	costRetyped
	costEmptyCell
)

// Encode refuses what it could not write without loss, and what could not be read again.
func (s *schema) Encode(event []byte) ([]byte, error) {
	in, err := parseInput(event)
	if err != nil {
		return nil, err
	}
	f := in.as(s.root)
	if f.misfit != nil {
		return nil, f.misfit
	}
	writer, err := s.writer()
	if err != nil {
		return nil, err
	}
	record, err := writer.Encode(f.value)
	if err != nil {
		return nil, fmt.Errorf("the event does not fit the Avro schema: %s", reason(err))
	}
	if _, err := s.AppendJSON(nil, record); err != nil {
		return nil, err
	}
	return record, nil
}

func (in *input) as(n *node) fit {
	switch {
	case n.kind == kindUnion:
		return in.asUnion(n)
	case n.kind == kindRecord && in.typ == format.Object:
		return in.asRecord(n)
	case n.kind == kindMap && in.typ == format.Object, n.kind == kindArray && in.typ == format.Array:
		return in.asCollection(n)
	case n.kind == kindNull && in.typ == format.Absent:
		return fit{}
	case n.kind > kindNull && n.kind < kindArray && in.typ != format.Absent && in.typ < format.Array:
		return in.asScalar(n)
	}
	return in.mustBe(n)
}

func (in *input) asCollection(n *node) fit {
	items := make([]any, len(in.children))
	cost := 0
	for i, child := range in.children {
		f := child.as(n.item)
		if f.misfit != nil {
			return f
		}
		items[i] = f.value
		cost += f.cost
	}
	if n.kind == kindArray {
		return fit{value: items, cost: cost}
	}
	entries := make(map[string]any, len(items))
	for i, child := range in.children {
		entries[child.key] = items[i]
	}
	return fit{value: entries, cost: cost}
}

// asRecord leaves out a field that takes its default, which the library fills in.
func (in *input) asRecord(n *node) fit {
	values := make(map[string]any, len(in.children))
	cost := 0
	for position, child := range in.children {
		i := n.fieldIndex(child.key)
		if i < 0 {
			return child.refuse("is not in the schema")
		}
		key := n.fields[i].key
		if _, taken := values[key]; taken {
			return child.refuse("is given twice")
		}
		f := child.as(n.fields[i].node)
		if f.misfit != nil {
			return f
		}
		values[key] = f.value
		cost += f.cost
		if key != child.key || i != position {
			cost += costRespelled
		}
	}
	for _, f := range n.fields {
		if _, given := values[f.key]; given {
			continue
		}
		cost += costRespelled
		if f.hasDefault {
			continue
		}
		if !f.nullable() {
			missing := &input{parent: in, key: f.key, depth: in.depth + 1}
			return missing.refuse("is missing, and has no default")
		}
		values[f.key] = nil
	}
	return fit{value: values, cost: cost}
}

func (n *node) fieldIndex(name string) int {
	if i := slices.IndexFunc(n.fields, func(f field) bool { return f.key == name }); i >= 0 {
		return i
	}
	return slices.IndexFunc(n.fields, func(f field) bool { return strings.EqualFold(f.key, name) })
}

func (n *node) nullable() bool {
	return n.kind == kindNull || slices.ContainsFunc(n.branches, (*node).nullable)
}
