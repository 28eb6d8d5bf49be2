package json

import (
	"slices"
	"strings"
	"unsafe"
)

// node is one step in the tree of wanted paths.
type node struct {
	name     string
	children []*node
	// twin is a sibling whose name differs only in letter case.
	twin *node
	// next chains the siblings that share a bucket of their parent.
	next    *node
	buckets [32]*node
	// The node's value is at index, and its descendants' follow it up to last.
	index, last int
	bound       bool // a path ends here
}

// isSole reports whether a member's name is the node's own, and stands for no other.
func (n *node) isSole(name []byte) bool { return n.twin == nil && n.name == string(name) }

// add returns the node for a path below n, making it if need be.
func (n *node) add(steps []string) *node {
	if len(steps) == 0 {
		return n
	}
	i := slices.IndexFunc(n.children, func(c *node) bool { return c.name == steps[0] })
	if i < 0 {
		child := &node{name: steps[0]}
		if first := n.child([]byte(child.name)); first != nil {
			child.twin, first.twin = first.twin, child
		} else {
			head := &n.buckets[bucket([]byte(child.name))]
			child.next, *head = *head, child
		}
		i = len(n.children)
		n.children = append(n.children, child)
	}
	return n.children[i].add(steps[1:])
}

// number gives each node its index, from index on, and returns the next free one.
func (n *node) number(index int) int {
	n.index = index
	index++
	for _, child := range n.children {
		index = child.number(index)
	}
	n.last = index - 1
	return index
}

func bucket(name []byte) int {
	if len(name) == 0 {
		return 0
	}
	return (len(name)*7 + int(name[0]) + int(name[len(name)-1])*3) & 31 // blind to ASCII case
}

// child finds a name whatever its letter case.
func (n *node) child(name []byte) *node {
	text := unsafe.String(unsafe.SliceData(name), len(name))
	for c := n.buckets[bucket(name)]; c != nil; c = c.next {
		if len(c.name) == len(name) && (c.name == text || strings.EqualFold(c.name, text)) {
			return c
		}
	}
	return nil
}
