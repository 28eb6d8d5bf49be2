package protobuf

import (
	"slices"

	"github.com/headcount/headcount/internal/format"
)

type picker struct {
	walker
	plan   *plan
	values []*format.Value
}

// NewPicker takes declared names and JSON names alike.
func (m *message) NewPicker(paths []format.Path, values []*format.Value) format.Picker {
	root := new(node)
	for i, path := range paths {
		root.add(m, path, values[i])
	}
	return &picker{plan: newPlan(m, root), values: slices.Clone(values)}
}

// Pick is direct only if the record's JSON is sure to be within the limit.
func (p *picker) Pick(record []byte) error {
	m, root := p.plan.message, p.plan.node
	if m.shape != plain {
		return format.ErrIndirect
	}
	p.start(record)
	if p.quick(p.plan, record, 0, len(record), 1) && p.direct() {
		return nil
	}
	for _, v := range p.values {
		*v = format.Value{}
	}
	p.start(record)
	root.open()
	if err := p.walk(m, record, root.inside(), 1); err != nil {
		return err
	}
	if !p.direct() || !fill(root.wanted) {
		return format.ErrIndirect
	}
	return nil
}

func (p *picker) start(record []byte) { p.weight, p.indirect = byteWeight*len(record), false }
func (p *picker) direct() bool        { return !p.indirect && p.weight <= format.MaxJSONBytes }

// fill sets the values at and below some nodes, whose parent the record has. It returns false if only the JSON can tell them.
func fill(nodes []*node) bool {
	for _, c := range nodes {
		f := c.field
		if c.twinned {
			return false
		}
		if !c.seen {
			if f == nil || f.fallback == nil {
				continue
			}
			c.open()
			c.raw = *f.fallback
		}
		var direct bool
		switch {
		case f == nil || f.list || f.isMap || f.message != nil && f.message.shape == plain:
			direct = len(c.values) == 0 && fill(c.wanted)
		case f.message == nil:
			direct = c.set(f.settle(f.value(&c.raw, &c.buffer)))
		case f.message.shape.scalar():
			direct = c.setWellKnown()
		}
		if !direct {
			return false
		}
	}
	return true
}

func (n *node) setWellKnown() bool {
	var p parts
	for i, part := range n.wanted {
		if part.seen {
			p[i] = part.raw
		}
	}
	v := n.field.message.scalar(&p, &n.buffer)
	return v.Type != format.Absent && n.set(v)
}

func (n *node) set(v format.Value) bool {
	for _, into := range n.values {
		*into = v
	}
	return !n.leadsOn || v.Type != format.String || !format.MayHoldObject(v.Text)
}
