package protobuf

import (
	"maps"
	"math"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/digits"
)

// want is what is left of a path, and the Value to fill at its end.
type want struct {
	path format.Path
	into *format.Value
}

// plan says what the picker does with each field of a message. Plans follow the paths and not the schema,
// so a recursive message costs nothing extra.
type plan struct {
	message  *message
	steps    []step       // by field index
	byTag    table[*step] // the same, for plainFields
	presets  []preset
	weight   int    // of the message, and of the well-known scalars that the checker is spared
	indirect bool   // only the JSON can tell what the paths find in this message
	bits     int    // how many once bits are given out
	needed   uint64 // the once bits of the fields without which only the JSON can tell
	seen     uint64 // the once bits of the fields so far
}

// preset is the value of a path whose field is not on the wire.
type preset struct {
	into  *format.Value
	value format.Value
}

type step struct {
	action  action
	once    uint64        // a bit, if a second occurrence would have to undo or merge with the first
	into    *format.Value // the only one of values, for plainFields
	field   *field
	largest uint64 // the greatest integer that is plain
	text    [16]byte
	buffer  []byte
	values  []*format.Value // of the paths that end here
	leadsOn bool            // some path goes further
	inner   *plan
	entries []wantedEntry
}

type wantedEntry struct {
	key  []byte
	once uint64
	plan *plan
}

type action uint8

const (
	skip action = iota
	check
	giveUp
	descend
	lookUp
	setString
	setInteger
	setEnum
	setScalar
	setMoment
	setWellKnown
)

func newPlan(m *message, wants []want) *plan {
	p := &plan{message: m, weight: m.weight, steps: make([]step, len(m.fields)), indirect: m.shape != plain && m.shape != mapEntry}
	byField := map[*field][]want{}
	for _, w := range wants {
		f := m.named(w.path[0])
		byField[f] = append(byField[f], want{w.path[1:], w.into})
	}
	onceBySlot := map[int]uint64{}
	for i, f := range m.fields {
		p.steps[i] = step{field: f, largest: largestPlain[f.kind]}
		p.byTag.set(int32(protowire.EncodeTag(f.desc.Number(), f.wire)), &p.steps[i])
		if f.list || f.message != nil {
			p.steps[i].action = check
		}
		if byField[f] == nil {
			continue
		}
		p.aim(&p.steps[i], byField[f])
		if f.oneof || f.message != nil && !f.list && !f.isMap {
			onceBySlot[f.slot] = p.newBit()
		}
	}
	for i, f := range m.fields {
		p.steps[i].once = onceBySlot[f.slot]
		if f.message != nil && f.fallback != nil { // a map's value, which is an empty message if it is left out
			p.needed |= p.steps[i].once
		}
	}
	return p
}

// newBit repeats itself after 64, which only leaves more records to their JSON.
func (p *plan) newBit() uint64 {
	p.bits++
	return 1 << (p.bits % 64)
}

// aim makes a step serve the paths that lead through its field.
func (p *plan) aim(s *step, wants []want) {
	f := s.field
	for _, w := range wants {
		if len(w.path) == 0 {
			s.values, s.into = append(s.values, w.into), w.into
		} else {
			s.leadsOn = true
		}
	}
	// The JSON scanner would fall back on a name that differs only in letter case.
	if slices.ContainsFunc(p.message.fields, func(other *field) bool { return other != f && strings.EqualFold(other.name, f.name) }) {
		p.indirect = true
	}
	switch s.action = s.choose(); {
	case s.action == descend:
		s.inner = newPlan(f.message, wants)
	case s.action == lookUp:
		p.aimAtEntries(s, wants)
	case s.action >= setMoment:
		p.weight += f.message.weight
	case s.action >= setString && f.fallback != nil:
		v := f.settle(f.value(f.fallback, new([]byte)))
		p.indirect = p.indirect || s.leadsOn && format.MayHoldObject(v.Text)
		for _, into := range s.values {
			p.presets = append(p.presets, preset{into, v})
		}
	}
}

func (p *plan) aimAtEntries(s *step, wants []want) {
	byKey := map[string][]want{}
	for _, w := range wants {
		inEntry := append(format.Path{s.field.mapValue().name}, w.path[1:]...)
		byKey[w.path[0]] = append(byKey[w.path[0]], want{inEntry, w.into})
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		s.entries = append(s.entries, wantedEntry{[]byte(key), p.newBit(), newPlan(s.field.message, byKey[key])})
	}
}

// largestPlain has the kinds whose bits are their value up to some bound.
var largestPlain = map[protoreflect.Kind]uint64{
	protoreflect.Int32Kind: math.MaxInt32, protoreflect.Uint32Kind: math.MaxUint32,
	protoreflect.Int64Kind: digits.MostPrinted, protoreflect.Uint64Kind: digits.MostPrinted,
}

// choose returns the action for a field that is wanted.
func (s *step) choose() action {
	f := s.field
	onePath := len(s.values) == 1 && !s.leadsOn
	switch {
	case f.list && s.values == nil: // No path leads into an array.
		return check
	case f.isMap && s.values == nil:
		return lookUp
	case f.list || f.isMap:
		return giveUp
	case f.message == nil:
	case f.message.shape == plain && s.values == nil:
		return descend
	case f.message.shape == timestamp && f.kind == protoreflect.MessageKind && onePath:
		return setMoment
	case f.message.shape.scalar():
		return setWellKnown
	default:
		return giveUp
	}
	switch {
	case onePath && f.kind == protoreflect.StringKind:
		return setString
	case onePath && s.largest > 0:
		return setInteger
	case onePath && f.kind == protoreflect.EnumKind:
		return setEnum
	}
	return setScalar
}
