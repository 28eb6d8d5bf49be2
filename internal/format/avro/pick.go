package avro

import (
	"unsafe"

	"github.com/headcount/headcount/internal/format"
)

type picker struct {
	reader
	schema *schema
	root   step
}

// NewPicker matches names as the JSON scanner does.
func (s *schema) NewPicker(paths []format.Path, values []*format.Value) format.Picker {
	p := &picker{schema: s}
	for i, path := range paths {
		p.root.add(path, values[i])
	}
	return p
}

// Pick also leaves to the JSON a record that is a scalar, and one whose JSON may be too long.
func (p *picker) Pick(record []byte) error {
	p.reader = reader{data: p.schema.datum(record)}
	n := p.resolve(p.schema.root)
	switch n.kind {
	case kindRecord:
		p.fields(n, &p.root, 0)
	case kindMap:
		p.entries(n, &p.root, 0)
	default:
		p.fail(format.ErrIndirect)
	}
	if p.err == nil && p.mostJSON() > format.MaxJSONBytes {
		return format.ErrIndirect
	}
	return p.end()
}

// mostJSON bounds the length of the JSON of the record that was read.
func (p *picker) mostJSON() int64 {
	// A byte takes six at most, when it is escaped. An item may add a name, a symbol, and a scalar that is longer than its bytes.
	const escaped, scalar = 6, maxScale + 64
	perItem := 2*escaped*int64(p.schema.longestName) + scalar
	return escaped*int64(len(p.data)) + perItem*int64(p.items+1)
}

func (p *picker) fields(n *node, s *step, depth int) {
	if s.last == nil || s.last.record != n {
		s.last = s.planFor(n)
	}
	if s.last.unsure {
		p.fail(format.ErrIndirect)
	}
	if !p.admit(uint64(len(n.fields)), depth) {
		return
	}
	fields := s.last.fields
	for i := p.plainFields(fields, 0); i < len(fields); i = p.plainFields(fields, i+1) {
		f := &fields[i]
		typ := p.resolve(f.typ)
		if len(f.steps) == 0 {
			p.skip(typ, depth+1)
		}
		at, items := p.at, p.items
		for _, child := range f.steps {
			p.at, p.items = at, items
			p.value(typ, child, depth+1)
		}
	}
}

// entries reads a map. A key in a path's own letter case beats any other, and otherwise the last wins.
func (p *picker) entries(n *node, s *step, depth int) {
	for _, child := range s.children {
		child.exact = false
	}
	p.blocks(depth, func() {
		key := format.Valid(p.take(p.long()))
		typ := p.resolve(n.item)
		at, items := p.at, p.items
		p.skip(typ, depth+1)
		for _, child := range s.children {
			m := child.match(unsafe.String(unsafe.SliceData(key), len(key)))
			if m == unsure {
				p.fail(format.ErrIndirect)
			}
			if p.err == nil && (m == exact || m == folded && !child.exact) {
				child.exact = m == exact
				child.clear()
				p.at, p.items = at, items
				p.value(typ, child, depth+1)
			}
		}
	})
}

// value reads a value that is not a union, for the paths that pass through s.
func (p *picker) value(n *node, s *step, depth int) {
	switch {
	case n.kind < kindArray:
		v := s.scalar(&p.reader, n)
		for _, into := range s.values {
			*into = v
		}
		if len(s.children) > 0 && v.Type == format.String && format.MayHoldObject(v.Text) {
			p.fail(format.ErrIndirect)
		}
	case len(s.values) > 0:
		p.fail(format.ErrIndirect)
	case n.kind == kindRecord:
		p.fields(n, s, depth)
	case n.kind == kindMap:
		p.entries(n, s, depth)
	default:
		p.skip(n, depth)
	}
}
