package parquetfile

import (
	"bytes"

	"github.com/headcount/headcount/internal/format"
)

type shape uint8

const (
	scalar     shape = iota
	object           // its children are its fields
	list             // its child is its item
	dictionary       // its children are its key and its value
)

// node is a place in a row. Each column below it has at least one value for it, whose levels say what the place holds.
type node struct {
	shape    shape
	name     string // in the file
	key      []byte // its name in JSON, with the colon
	children []*node
	columns  []*column

	present int // the definition level below which it is null
	filled  int // the definition level below which a list or a dictionary is empty
	repeats int // the repetition level of their items after the first
}

func keyOf(name string) []byte { return append(format.AppendString(nil, []byte(name)), ':') }

var null = []byte("null")

// appendJSON takes the repetition level with which the node's values must begin.
func (n *node) appendJSON(dst []byte, level int) ([]byte, error) {
	first := n.columns[0]
	if n.shape == scalar {
		v, err := first.take(level)
		if err != nil || v.IsNull() {
			return append(dst, null...), err
		}
		return first.spell(dst, *v), nil
	}
	v, err := first.peek()
	switch {
	case err != nil:
		return nil, err
	case v.DefinitionLevel() < n.present:
		return append(dst, null...), n.skip(level)
	case n.shape == object:
		return n.appendFields(dst, level)
	}
	brackets := "[]"
	if n.shape == dictionary {
		brackets = "{}"
	}
	if v.DefinitionLevel() < n.filled {
		return append(dst, brackets...), n.skip(level)
	}
	dst, err = n.appendItems(append(dst, brackets[0]), level)
	return append(dst, brackets[1]), err
}

func (n *node) skip(level int) error {
	for _, c := range n.columns {
		if _, err := c.take(level); err != nil {
			return err
		}
	}
	return nil
}

// appendFields leaves out those that are null. A table has the columns of all types of events, and an event's schema may not.
func (n *node) appendFields(dst []byte, level int) (_ []byte, err error) {
	dst = append(dst, '{')
	empty := len(dst)
	for _, child := range n.children {
		before := len(dst)
		if before > empty {
			dst = append(dst, ',')
		}
		dst = append(dst, child.key...)
		value := len(dst)
		if dst, err = child.appendJSON(dst, level); err != nil {
			return nil, err
		}
		if bytes.Equal(dst[value:], null) {
			dst = dst[:before]
		}
	}
	return append(dst, '}'), nil
}

func (n *node) appendItems(dst []byte, level int) (_ []byte, err error) {
	first, item := n.columns[0], n.children[len(n.children)-1]
	for {
		if n.shape == dictionary {
			if dst, err = n.children[0].appendKey(dst, level); err != nil {
				return nil, err
			}
		}
		if dst, err = item.appendJSON(dst, level); err != nil {
			return nil, err
		}
		if len(dst) > format.MaxJSONBytes {
			return nil, format.ErrJSONSize
		}
		if more, err := first.fill(); !more || first.values[0].RepetitionLevel() != n.repeats {
			return dst, err
		}
		dst, level = append(dst, ','), n.repeats
	}
}

// appendKey makes a name of a map's key of any type.
func (n *node) appendKey(dst []byte, level int) ([]byte, error) {
	start := len(dst)
	dst, err := n.appendJSON(dst, level)
	if err != nil {
		return nil, err
	}
	if dst[start] != '"' {
		dst = format.AppendString(dst[:start], bytes.Clone(dst[start:]))
	}
	return append(dst, ':'), nil
}
