package protobuf

import "github.com/headcount/headcount/internal/format"

// checker finds the faults of a message, and takes no value from it. Pick and AppendJSON share it, so they refuse alike.
type checker struct {
	weight int // bounds the JSON so far, apart from byteWeight for each byte of the record
}

func (c *checker) checkMessage(m *message, b []byte, depth int) (err error) {
	if depth > format.MaxDepth {
		return format.ErrDepth
	}
	c.weight += m.weight
	var t token
	for len(b) > 0 && err == nil {
		if b, err = t.read(b, 0); err != nil {
			return err
		}
		if f := m.field(&t); f != nil {
			err = c.checkField(f, &t, depth)
		}
	}
	return err
}

// checkField takes one occurrence of a field, and the depth of its message.
func (c *checker) checkField(f *field, t *token, depth int) error {
	switch {
	case f.message != nil:
		return c.checkMessage(f.message, t.data, depth+f.levels)
	case f.list:
		return c.checkItems(f, t, depth+f.levels)
	}
	return nil
}

// checkItems takes an occurrence of a repeated scalar.
func (c *checker) checkItems(f *field, t *token, depth int) (err error) {
	if depth > format.MaxDepth {
		return format.ErrDepth
	}
	if f.enum != nil {
		c.weight += f.enum.weight * max(1, len(t.data))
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
