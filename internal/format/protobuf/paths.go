package protobuf

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/internal/format"
)

// node is a step in the tree of wanted paths: a field, or an entry of a map. The tree follows the paths and not the schema,
// so a recursive message costs nothing extra.
type node struct {
	field   *field          // nil for the root, and for an entry
	values  []*format.Value // of the paths that end here
	leadsOn bool            // some path goes further
	twinned bool            // a sibling's name differs only in letter case, and the JSON scanner would fall back on it
	wanted  []*node         // the children
	byIndex []*node         // the same by field index, unless they are entries
	name    []byte          // the key that an entry is wanted under

	// The rest is what the current record has. It holds only if this node and all above it are seen.
	seen   bool
	raw    raw
	key    []byte  // the key that matched name
	chosen []*node // by slot, the oneof member that came last
	buffer []byte
}

// child returns the node for a field of m, making it if need be.
func (n *node) child(m *message, f *field) *node {
	if n.byIndex == nil {
		n.byIndex = make([]*node, len(m.fields))
		n.chosen = make([]*node, len(m.fields))
	}
	if c := n.byIndex[f.index]; c != nil {
		return c
	}
	c := &node{field: f}
	c.twinned = slices.ContainsFunc(m.fields, func(other *field) bool { return other != f && strings.EqualFold(other.name, f.name) })
	n.byIndex[f.index] = c
	n.wanted = append(n.wanted, c)
	if f.message != nil && f.message.shape.scalar() && !f.list {
		for _, part := range f.message.fields {
			c.child(f.message, part)
		}
	}
	return c
}

// entry returns the node for the value under a key of the map n, making it if need be.
func (n *node) entry(key string) *node {
	i := slices.IndexFunc(n.wanted, func(e *node) bool { return string(e.name) == key })
	if i < 0 {
		i = len(n.wanted)
		n.wanted = append(n.wanted, &node{name: []byte(key)})
	}
	return n.wanted[i].child(n.field.message, n.field.mapValue())
}

// add takes a path that starts at a field of m, the message of n.
func (n *node) add(m *message, path format.Path, v *format.Value) {
	f := m.named(path[0])
	if f == nil {
		return
	}
	n, path = n.child(m, f), path[1:]
	if f.isMap && len(path) > 0 {
		n, path = n.entry(path[0]), path[1:]
		f = n.field
	}
	switch {
	case len(path) == 0:
		n.values = append(n.values, v)
	case f.list: // No path leads into an array.
	case f.message != nil && f.message.shape == plain:
		n.add(f.message, path, v)
	default:
		n.leadsOn = true
	}
}

// open marks a node as there and empty.
func (n *node) open() {
	n.seen = true
	for _, c := range n.wanted {
		c.seen = false
	}
}

// note records an occurrence of a field, and returns the field's node if it has one. n may be nil.
func (n *node) note(f *field, r *raw) *node {
	if n == nil {
		return nil
	}
	c := n.byIndex[f.index]
	if f.oneof {
		if last := n.chosen[f.slot]; last != nil && last != c {
			last.seen = false
		}
		n.chosen[f.slot] = c
	}
	if c == nil {
		return nil
	}
	if !c.seen {
		c.open()
	}
	c.raw = *r
	return c
}

// inside returns n if some of its fields are wanted, or else nil. n may be nil.
func (n *node) inside() *node {
	if n == nil || n.byIndex == nil {
		return nil
	}
	return n
}
