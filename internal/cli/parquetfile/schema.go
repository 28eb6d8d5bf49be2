package parquetfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	metadata "github.com/parquet-go/parquet-go/format"
)

// planner makes nodes of a file's schema, by the rules of Parquet's LogicalTypes.md.
type planner struct {
	elements []metadata.SchemaElement // that are still to come, depth first
	isTime   func(path []string) bool
	columns  []*column
}

func (p *planner) root(schema *parquet.Column) (*node, error) {
	root, err := p.content(schema)
	if err == nil && (root.shape != object || len(root.columns) == 0) {
		err = errors.New("its rows have no named columns")
	}
	return root, err
}

// field is a node with its repetition. A field that repeats is a list, with or without a group around it that says so.
func (p *planner) field(c *parquet.Column) (*node, error) {
	n, err := p.content(c)
	if err != nil {
		return nil, err
	}
	if c.Repeated() {
		n = &node{shape: list, columns: n.columns, children: []*node{n}, filled: c.MaxDefinitionLevel(), repeats: c.MaxRepetitionLevel()}
	} else {
		n.present = c.MaxDefinitionLevel()
	}
	n.name, n.key = c.Name(), keyOf(c.Name())
	return n, nil
}

func (p *planner) content(c *parquet.Column) (*node, error) {
	element := &p.elements[0]
	p.elements = p.elements[1:]
	first := len(p.columns)
	if c.Leaf() {
		p.columns = append(p.columns, &column{Column: c, spell: spellerOf(c.Type(), element, p.isTime(c.Path()))})
		return &node{shape: scalar, columns: p.columns[first:]}, nil
	}
	if _, variant := element.LogicalType.Value.(*metadata.VariantType); variant {
		return nil, fmt.Errorf("the column %q is a VARIANT; export it as JSON or as text", nameOf(c))
	}
	n := &node{shape: object}
	for _, inner := range c.Columns() {
		child, err := p.field(inner)
		if err != nil {
			return nil, err
		}
		if len(child.columns) > 0 {
			n.children = append(n.children, child)
		}
	}
	n.columns = p.columns[first:]
	if len(n.children) != 1 || len(c.Columns()) != 1 || !c.Columns()[0].Repeated() {
		return n, nil
	}
	return collection(n, c, element), nil
}

// collection takes a group of one field that repeats, and leaves out the levels that only make a list or a map of it.
func collection(group *node, c *parquet.Column, element *metadata.SchemaElement) *node {
	items, repeated := group.children[0], c.Columns()[0]
	item := items.children[0]
	switch kind := c.Type().LogicalType(); {
	case is[*metadata.ListType](kind):
		if item.shape == object && len(repeated.Columns()) == 1 && !isLegacyItem(repeated, c) {
			items.children = item.children
		}
		return items
	case is[*metadata.MapType](kind), element.ConvertedType.Valid && element.ConvertedType.V == deprecated.MapKeyValue:
		if item.shape == object && len(item.children) == 2 {
			items.shape, items.children = dictionary, item.children
			return items
		}
	}
	return group
}

// isLegacyItem reports whether a list's repeated group of one field is the item itself, as in the lists of two levels.
func isLegacyItem(repeated, list *parquet.Column) bool {
	return repeated.Name() == "array" || repeated.Name() == list.Name()+"_tuple" || repeated.Columns()[0].Repeated()
}

func is[T metadata.LogicalTypeValue](t *metadata.LogicalType) bool {
	if t == nil {
		return false
	}
	_, same := t.Value.(T)
	return same
}

func nameOf(c *parquet.Column) string { return strings.Join(c.Path(), ".") }
