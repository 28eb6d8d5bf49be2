package protobuf

import (
	"bytes"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format"
)

// walker checks a whole record, and notes the fields that lie on wanted paths. Pick and AppendJSON share it, so they refuse alike.
type walker struct {
	weight   int  // bounds the JSON so far, apart from byteWeight for each byte of the record
	indirect bool // only the JSON can tell which of a map's keys is meant
	buffer   []byte
}

// walk takes one occurrence of a message. n is nil if no path leads into it. A later occurrence adds to the same n, and so merges.
func (w *walker) walk(m *message, b []byte, n *node, depth int) (err error) {
	if depth > format.MaxDepth {
		return format.ErrDepth
	}
	w.weight += m.weight
	var t token
	for len(b) > 0 {
		if b, err = t.read(b, 0); err != nil {
			return err
		}
		if err = w.visit(m, &t, n, depth); err != nil {
			return err
		}
	}
	return nil
}

// visit takes one field of a message.
func (w *walker) visit(m *message, t *token, n *node, depth int) error {
	f := m.field(t)
	if f == nil {
		return nil
	}
	child := n.note(f, &t.raw)
	switch {
	case f.isMap && child != nil:
		return w.entry(f, t.data, child, depth+f.levels)
	case f.message != nil:
		return w.walk(f.message, t.data, child.inside(), depth+f.levels)
	case f.list:
		return w.items(f, t, depth+f.levels)
	}
	return nil
}

// items checks an occurrence of a repeated scalar.
func (w *walker) items(f *field, t *token, depth int) (err error) {
	if depth > format.MaxDepth {
		return format.ErrDepth
	}
	if f.enum != nil {
		w.weight += f.enum.weight * max(1, len(t.data))
	}
	if t.wire == f.wire {
		return nil
	}
	var item raw
	for b := t.data; len(b) > 0; {
		b, err = item.readValue(b, f.wire)
	}
	return err
}

// entry takes an entry of a map on a wanted path. As in the JSON, whose keys are sorted, the exact case wins, and else the greatest key.
func (w *walker) entry(f *field, b []byte, n *node, depth int) error {
	walked := false
	for _, wanted := range n.wanted {
		key := f.keyOf(b, &w.buffer)
		if !bytes.EqualFold(key, wanted.name) {
			continue
		}
		if !bytes.Equal(key, wanted.name) {
			// The JSON scanner folds only some of the letters beyond ASCII.
			w.indirect = w.indirect || utf8.RuneCount(key) != len(key) || len(key) != len(wanted.name)
			if wanted.seen && (bytes.Equal(wanted.key, wanted.name) || bytes.Compare(key, wanted.key) < 0) {
				continue
			}
		}
		wanted.key = append(wanted.key[:0], key...)
		wanted.open()
		if err := w.walk(f.message, b, wanted, depth); err != nil {
			return err
		}
		walked = true
	}
	if walked {
		return nil
	}
	return w.walk(f.message, b, nil, depth)
}
