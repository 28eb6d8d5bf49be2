package protobuf

import (
	"math"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headcount/headcount/internal/format"
)

// plan says what quick.go does with each field of a message on a wanted path.
type plan struct {
	message *message
	node    *node
	steps   table[*step] // by tag
	presets []preset
	rest    []*node // the wanted fields that are left to the walker
	weight  int     // of the message, and of the well-known scalars that the walker is spared
	seen    uint64  // the once bits of the fields so far
}

// preset is the value of a path whose field is not on the wire.
type preset struct {
	into  *format.Value
	value format.Value
}

type step struct {
	action  action
	once    uint64 // a bit for the field's slot, if a second occurrence would have to undo or merge with the first
	into    *format.Value
	field   *field
	inner   *plan
	largest uint64 // the greatest integer that is plain
	text    [16]byte
	buffer  []byte
}

type action uint8

const (
	visit action = iota // leaves the field to the walker
	skip
	setString
	setInteger
	setEnum
	setScalar
	setMoment
	setWellKnown
	descend
)

func newPlan(m *message, n *node) *plan {
	p := &plan{message: m, node: n, weight: m.weight}
	for _, f := range m.fields {
		var c *node
		if n.byIndex != nil {
			c = n.byIndex[f.index]
		}
		s := &step{action: actionFor(f, c), field: f, largest: largestPlain[f.kind]}
		if f.oneof || f.message != nil && s.action != visit {
			s.once = 1 << (f.slot % 64)
		}
		p.steps.set(int32(protowire.EncodeTag(f.desc.Number(), f.wire)), s)
		switch {
		case c == nil:
		case s.action == visit:
			p.rest = append(p.rest, c)
		case s.action == descend:
			s.inner = newPlan(f.message, c)
		default:
			s.into = c.values[0]
			if f.message != nil {
				p.weight += f.message.weight
			}
			if f.fallback != nil {
				p.presets = append(p.presets, preset{s.into, f.settle(f.value(f.fallback, new([]byte)))})
			}
		}
	}
	return p
}

// largestPlain has the kinds whose bits are their value up to some bound, which has at most the 16 digits of a step's text.
var largestPlain = map[protoreflect.Kind]uint64{
	protoreflect.Int32Kind: math.MaxInt32, protoreflect.Uint32Kind: math.MaxUint32,
	protoreflect.Int64Kind: 1e16 - 1, protoreflect.Uint64Kind: 1e16 - 1,
}

// actionFor takes a field and its node, which is nil if it is not wanted.
func actionFor(f *field, c *node) action {
	switch {
	case f.list || f.isMap || f.kind == protoreflect.GroupKind:
		return visit
	case c == nil && f.message == nil:
		return skip
	case c == nil || c.twinned || c.leadsOn:
		return visit
	case f.message != nil && f.message.shape == plain && len(c.values) == 0:
		return descend
	case f.message != nil && f.message.shape == timestamp && len(c.values) == 1:
		return setMoment
	case f.message != nil && f.message.shape.scalar() && len(c.values) == 1:
		return setWellKnown
	case f.message != nil || len(c.values) != 1:
		return visit
	case f.kind == protoreflect.StringKind:
		return setString
	case largestPlain[f.kind] > 0:
		return setInteger
	case f.kind == protoreflect.EnumKind:
		return setEnum
	}
	return setScalar
}
