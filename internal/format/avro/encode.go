package avro

import (
	"fmt"
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/input"
)

// The library writes the record, from Go values that are chosen here. Its DecodeJSON, and goavro's, are no way to them:
// both refuse a timestamp as a dead letter spells it and a CSV file's "7", and take bytes in hex for text.

// Encode refuses what it could not write without loss, and what could not be read again.
func (s *schema) Encode(event []byte) ([]byte, error) {
	in, err := input.Parse(event)
	if err != nil {
		return nil, err
	}
	f := fitter{}.fit(in, s.root)
	if f.misfit != nil {
		return nil, f.misfit.Refuse(f.why())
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

// fit is an input made ready for the library to write as some type, unless it has a misfit.
type fit struct {
	value  any
	cost   int
	misfit *input.Value
	why    func() string // Most misfits are of a union's other branches, so nobody asks.
}

// Costs say how far a value is from how it would be printed. A union takes the cheapest branch, so printed JSON keeps its meaning.
const (
	costRespelled = 1 + iota
	costRetyped
	costEmptyCell
)

func refuse(in *input.Value, why string) fit {
	return fit{misfit: in, why: func() string { return why }}
}

func mustBe(in *input.Value, n *node) fit {
	return fit{misfit: in, why: func() string { return "must be " + n.describe() }}
}

// fitter has the outcomes of unions so far. Without them, unions within unions would take exponential time.
type fitter map[trial]fit

type trial struct {
	in    *input.Value
	union *node
}

func (ft fitter) fit(in *input.Value, n *node) fit {
	switch {
	case n.kind == kindUnion && len(in.Children) == 0:
		return ft.union(in, n)
	case n.kind == kindUnion:
		if _, known := ft[trial{in, n}]; !known {
			ft[trial{in, n}] = ft.union(in, n)
		}
		return ft[trial{in, n}]
	case n.kind == kindRecord && in.Type == format.Object:
		return ft.record(in, n)
	case n.kind == kindMap && in.Type == format.Object, n.kind == kindArray && in.Type == format.Array:
		return ft.collection(in, n)
	case n.kind == kindNull && in.Type == format.Absent:
		return fit{}
	case in.IsScalar():
		return fitScalar(in, n)
	}
	return mustBe(in, n)
}

// union takes the cheapest branch, or the earlier of equals. Of misfits, the deepest is likeliest to be in the branch that was meant.
func (ft fitter) union(in *input.Value, n *node) fit {
	best := mustBe(in, n)
	if in.IsEmptyCell() && n.nullable() {
		best = fit{cost: costEmptyCell}
	}
	try := func(content *input.Value, branch *node, cost int) {
		f := ft.fit(content, branch)
		f.cost += cost
		if f.misfit == nil && branch.kind != kindNull { // The name keeps the library from choosing another.
			f.value = map[string]any{branch.name: f.value}
		}
		cheaper := f.misfit == nil && (best.misfit != nil || f.cost < best.cost)
		deeper := f.misfit != nil && best.misfit != nil && f.misfit.Depth > best.misfit.Depth
		if cheaper || deeper {
			best = f
		}
	}
	for _, branch := range n.branches {
		if wraps(in, branch) {
			try(in.Children[0], branch, costRespelled)
		}
	}
	for _, branch := range n.branches {
		if best.misfit != nil || best.cost > 0 {
			try(in, branch, 0)
		}
	}
	return best
}

// wraps reports whether in has the form that Avro's JSON gives to a branch. A named type may lack its namespace.
func wraps(in *input.Value, branch *node) bool {
	return in.Type == format.Object && len(in.Children) == 1 && strings.HasSuffix("."+branch.name, "."+in.Children[0].Name)
}

func (ft fitter) collection(in *input.Value, n *node) fit {
	items, entries, cost := []any{}, map[string]any{}, 0
	for _, child := range in.Children {
		f := ft.fit(child, n.item)
		if f.misfit != nil {
			return f
		}
		items = append(items, f.value)
		entries[child.Name] = f.value
		cost += f.cost
	}
	if n.kind == kindArray {
		return fit{value: items, cost: cost}
	}
	return fit{value: entries, cost: cost}
}

// record leaves out a field that takes its default, which the library fills in.
func (ft fitter) record(in *input.Value, n *node) fit {
	values, cost := make(map[string]any, len(n.fields)), 0
	for position, child := range in.Children {
		i := n.fieldIndex(child.Name)
		if i < 0 {
			return refuse(child, "is not in the schema")
		}
		key := n.fields[i].key
		if _, taken := values[key]; taken {
			return refuse(child, "is given twice")
		}
		f := ft.fit(child, n.fields[i].node)
		if f.misfit != nil {
			return f
		}
		values[key] = f.value
		cost += f.cost
		if key != child.Name || i != position {
			cost += costRespelled
		}
	}
	cost += costRespelled * (len(n.fields) - len(values))
	for _, f := range n.fields {
		if _, given := values[f.key]; given || f.hasDefault {
			continue
		}
		if !f.nullable() {
			return refuse(in.Child(f.key), "is missing, and has no default")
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
