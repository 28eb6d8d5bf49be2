package protobuf

import (
	"github.com/headcount/headcount/internal/format"
)

// Serializers write each field once, so the common fields can be set the moment they are read, at a fraction of the cost of a walk.
// Anything that would undo that, such as a second member of a oneof or a fault, makes Pick start again with the walker.

// quick sets the values of the message in b[i:end], or returns false. It is given the whole record so that it can read by the word.
func (w *walker) quick(p *plan, b []byte, i, end, depth int) bool {
	w.weight += p.weight
	p.seen = 0
	for _, c := range p.rest {
		c.seen = false
	}
	for i < end {
		if i = p.plainFields(b, i, end); i < end {
			i = w.otherField(p, b, i, end, depth)
		}
	}
	for i := range p.presets {
		if preset := &p.presets[i]; preset.into.Type == format.Absent {
			*preset.into = preset.value
		}
	}
	return i == end && depth < format.MaxDepth && (len(p.rest) == 0 || fill(p.rest))
}

// otherField takes the field at i. It returns the index after it, or one past the end to give up.
func (w *walker) otherField(p *plan, b []byte, i, end, depth int) int {
	var t token
	rest, err := t.read(b[i:end], 0)
	if err != nil {
		return end + 1
	}
	next, ok := end-len(rest), true
	s := p.steps.get(t.number<<3 | int32(t.wire))
	if s == nil {
		s = &unplanned
	}
	if p.seen&s.once != 0 {
		return end + 1
	}
	p.seen |= s.once
	switch s.action {
	case skip:
	case visit:
		ok = w.visit(p.message, &t, p.node.inside(), depth) == nil
	case descend:
		ok = depth < format.MaxDepth && w.quick(s.inner, b, next-len(t.data), next, depth+1)
	case setMoment, setWellKnown:
		ok = s.setWellKnown(t.data)
	default:
		*s.into = s.field.settle(s.field.value(&t.raw, &s.buffer))
	}
	if !ok {
		return end + 1
	}
	return next
}

// unplanned is the step for an unknown field, or a packed one.
var unplanned = step{action: visit}

func (s *step) setWellKnown(b []byte) bool {
	var t token
	var all parts
	for len(b) > 0 {
		var err error
		if b, err = t.read(b, 0); err != nil {
			return false
		}
		if f := s.field.message.field(&t); f != nil {
			all[f.index] = t.raw
		}
	}
	*s.into = s.field.message.scalar(&all, &s.buffer)
	return s.into.Type != format.Absent
}
