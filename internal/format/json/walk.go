package json

import "github.com/headcount/headcount/internal/format"

// walk goes from within a container to its end. The indexes follow the convention of scan.go.
func (s *scanner) walk(at *step, b []byte, i int) int {
	for {
		var found int
		finds := s.learnt.finds[s.learnt.held:]
		at, i, found = run(at, b, i, finds)
		s.storeAll(b, finds[:found])
		if at.in == nil {
			return i
		}
		if at, i = s.advance(at, b, i); i < 0 || at.in == nil {
			return i
		}
	}
}

func (s *scanner) storeAll(b []byte, finds []find) {
	s.learnt.held += len(finds)
	for i := range finds {
		f := &finds[i]
		if into := &s.learnt.targets[f.target]; into.inner == nil {
			into.Text, into.Type, into.exact = b[f.start:f.end], f.typ, true
		} else {
			s.storeInner(into, b[f.start:f.end], f.typ)
		}
	}
	s.learnt.held -= len(finds)
}

// storeInner stores a value that paths lead on from.
func (s *scanner) storeInner(into *target, text []byte, typ format.Type) {
	n := into.inner
	if into.exact || into.Type != format.Absent { // the name has come before
		clear(s.slots[n.index+1 : n.last+1])
	}
	into.Text, into.Type, into.exact = text, typ, true
	if typ == format.Raw {
		s.embedded(s.unescape(text), n, into.depth)
	}
}

// aim returns the number of a target for a member's value, or 0 if no path leads to it.
func (s *scanner) aim(m member, within *container) uint32 {
	if m.node == nil {
		return 0
	}
	added := target{slot: &s.slots[m.node.index], depth: within.depth}
	if m.node.last > m.node.index {
		added.inner = m.node
	}
	s.learnt.targets = append(s.learnt.targets, added)
	return uint32(len(s.learnt.targets) - 1)
}

// advance reads by the grammar what a step would cover, and remembers it if it can.
func (s *scanner) advance(at *step, b []byte, from int) (_ *step, end int) {
	c := at.in
	i := skipSpace(b, from)
	switch {
	case i == len(b):
		return nil, ^i
	case b[i] == c.closer():
		return s.leave(at, b[from:i+1]), i + 1
	case at.opens:
	case b[i] == ',':
		i = skipSpace(b, i+1)
	default:
		return nil, ^i
	}
	m := member{from: from, value: i}
	if !c.isArray {
		m = s.name(b, m, c.node)
	}
	switch {
	case m.value < 0:
		return nil, m.value
	case m.value == len(b):
		return nil, ^m.value
	}
	return s.take(at, b, m)
}

func (c *container) closer() byte {
	if c.isArray {
		return ']'
	}
	return '}'
}

// outside follows the end of the outermost container, if that has no step of its own.
var outside step

func (s *scanner) leave(at *step, text []byte) *step {
	outer := at.in.outer
	switch next := s.learnt.follow(at, text, func() *step { return &step{in: outer} }); {
	case next != nil:
		return next
	case outer != nil:
		return &outer.resume
	}
	return &outside
}

// member is one of an object, or an array's item, as far as its value.
type member struct {
	from, value int // where the text before it begins, and where its value does
	name        []byte
	node        *node // nil if no path leads to it
}

// name reads the name at m.value, and moves that on to the true value, or makes it a fault.
func (s *scanner) name(b []byte, m member, parent *node) member {
	begins := m.value
	if begins == len(b) || b[begins] != '"' {
		return member{value: ^begins}
	}
	end, typ := scanString(b, begins)
	if end < 0 {
		return member{value: end}
	}
	colon := skipSpace(b, end)
	if colon == len(b) || b[colon] != ':' {
		return member{value: ^colon}
	}
	m.name, m.value = b[begins+1:end-1], skipSpace(b, colon+1)
	if parent != nil {
		if typ == format.Raw {
			m.name = s.unescape(m.name)
		}
		m.node = parent.child(m.name)
	}
	return m
}

// take reads a member's value, or only its first byte if a step leads into that.
func (s *scanner) take(at *step, b []byte, m member) (next *step, end int) {
	c := at.in
	opens := b[m.value] == '{' || b[m.value] == '['
	if opens && c.depth < format.MaxDepth && (m.node == nil || m.node.isSole(m.name) && !m.node.bound) {
		if next = s.open(at, b, m); next != nil {
			return next, m.value + 1
		}
	}
	if m.node != nil {
		end = s.member(b, m.value, m.name, m.node, c.depth)
	} else {
		end, _ = s.value(b, m.value, nil, c.depth)
	}
	if end >= 0 && !opens && (m.node == nil || m.node.isSole(m.name)) {
		next = s.pass(at, b, m, end)
	}
	if next == nil {
		next = &c.resume
	}
	return next, end
}

// open returns the step into a member's object or array, if there is room for one.
func (s *scanner) open(at *step, b []byte, m member) *step {
	next := s.learnt.follow(at, b[m.from:m.value+1], func() *step {
		inner := entry{node: m.node, depth: at.in.depth + 1}
		if b[m.value] == '[' {
			inner.node, inner.isArray = nil, true
		}
		// No path ends at it, so its slot only has to say that it came.
		return &step{opens: true, in: newContainer(inner, at.in), target: s.aim(m, at.in), typ: format.Object}
	})
	if next != nil && m.node != nil {
		s.storeAll(b, []find{{target: next.target, typ: next.typ}})
	}
	return next
}

// pass returns the step over a member whose value is a sound scalar, if there is room for one.
func (s *scanner) pass(at *step, b []byte, m member, end int) *step {
	typ, start := format.Boolean, m.value
	switch b[m.value] {
	case '"':
		typ, start, end = format.String, m.value+1, m.value+1
	case 'n':
		typ = format.Absent
	case 't', 'f':
	default:
		typ, end = format.Integer, m.value
	}
	return s.learnt.follow(at, b[m.from:end], func() *step {
		return &step{in: at.in, target: s.aim(m, at.in), typ: typ, start: uint32(start - m.from)}
	})
}
