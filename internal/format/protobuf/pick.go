package protobuf

import (
	"bytes"
	"unicode/utf8"

	"github.com/headcount/headcount/internal/format"
)

// picker sets each value the moment that it is read, which is right as long as no later field undoes it. Serializers write a
// message, a oneof or a map's key once. A record that has a wanted one twice is left to its JSON, and so is one with a fault.
type picker struct {
	checker
	root *plan
}

// NewPicker takes declared names and JSON names alike.
func (m *message) NewPicker(paths []format.Path, values []*format.Value) format.Picker {
	wants := make([]want, len(paths))
	for i, path := range paths {
		wants[i] = want{path, values[i]}
	}
	return &picker{root: newPlan(m, wants)}
}

// Pick is direct only if the record's JSON is sure to be within the limit.
func (k *picker) Pick(record []byte) error {
	k.weight = byteWeight * len(record)
	if k.message(k.root, record, 0, len(record), 1) && k.weight <= format.MaxJSONBytes {
		return nil
	}
	return format.ErrIndirect
}

// message sets the values of the message in b[i:end], or returns false. It is given the whole record so that it can read by the word.
func (k *picker) message(p *plan, b []byte, i, end, depth int) bool {
	if p.indirect || depth >= format.MaxDepth {
		return false
	}
	k.weight += p.weight
	p.seen = 0
	for i < end {
		if i = p.plainFields(b, i, end); i == end {
			break
		}
		var t token
		rest, err := t.read(b[i:end], 0)
		if err != nil || !k.field(p, b, &t, depth) {
			return false
		}
		i = end - len(rest)
	}
	for i := range p.presets {
		if preset := &p.presets[i]; preset.into.Type == format.Absent {
			*preset.into = preset.value
		}
	}
	return p.seen&p.needed == p.needed
}

// field takes a token of the record b, or returns false.
func (k *picker) field(p *plan, b []byte, t *token, depth int) bool {
	f := p.message.field(t)
	if f == nil {
		return true
	}
	s := &p.steps[f.index]
	if !p.first(s.once) {
		return false
	}
	switch s.action {
	case skip, check:
		return k.checkField(f, t, depth) == nil
	case descend:
		return k.content(s.inner, b, t, depth+f.levels)
	case lookUp:
		return k.entry(p, s, b, t, depth)
	case giveUp:
		return false
	case setMoment, setWellKnown:
		return s.setWellKnown(t.data)
	}
	return s.set(f.settle(f.value(&t.raw, &s.buffer)))
}

// content takes the message that a token holds.
func (k *picker) content(p *plan, b []byte, t *token, depth int) bool {
	start := cap(b) - cap(t.data) // It is a slice of the record, and keeps its capacity.
	return k.message(p, b, start, start+len(t.data), depth)
}

// entry takes an entry of a map that paths lead into. As in the JSON, a key matches in any letter case.
func (k *picker) entry(p *plan, s *step, b []byte, t *token, depth int) bool {
	key, taken := s.field.keyOf(t.data, &s.buffer), false
	for i := range s.entries {
		wanted := &s.entries[i]
		if !bytes.EqualFold(key, wanted.key) {
			continue
		}
		// The JSON scanner folds only some of the letters beyond ASCII.
		sure := bytes.Equal(key, wanted.key) || utf8.RuneCount(key) == len(key) && len(key) == len(wanted.key)
		if !sure || !p.first(wanted.once) || !k.content(wanted.plan, b, t, depth+s.field.levels) {
			return false
		}
		taken = true
	}
	return taken || k.checkField(s.field, t, depth) == nil
}

// first notes a once bit, and reports whether it is new.
func (p *plan) first(once uint64) bool {
	isNew := p.seen&once == 0
	p.seen |= once
	return isNew
}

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
	v := s.field.message.scalar(&all, &s.buffer)
	return v.Type != format.Absent && s.set(v)
}

// set returns false if a path may lead on into the value.
func (s *step) set(v format.Value) bool {
	for _, into := range s.values {
		*into = v
	}
	return !s.leadsOn || v.Type != format.String || !format.MayHoldObject(v.Text)
}
