package protobuf

import (
	"errors"
	"fmt"
	"io"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// maxGroups bounds groups that lie directly in one another. A group has no length, so each level reads its content once more.
const maxGroups = 16

var (
	errGroups    = fmt.Errorf("the Protobuf record has groups nested more than %d deep", maxGroups)
	errShort     = errors.New("the Protobuf record ends too soon")
	errMalformed = errors.New("the Protobuf record is malformed")
)

// fault explains a negative length from protowire.
func fault(n int) error {
	if errors.Is(protowire.ParseError(n), io.ErrUnexpectedEOF) {
		return errShort
	}
	return errMalformed
}

// raw is a value as the wire has it: a number's bits, or the content of anything else.
type raw struct {
	bits uint64
	data []byte
}

// token is one occurrence of a field.
type token struct {
	raw
	number int32
	wire   protowire.Type
}

func wireType(kind protoreflect.Kind) protowire.Type {
	switch kind {
	case protoreflect.StringKind, protoreflect.BytesKind, protoreflect.MessageKind:
		return protowire.BytesType
	case protoreflect.GroupKind:
		return protowire.StartGroupType
	case protoreflect.FloatKind, protoreflect.Fixed32Kind, protoreflect.Sfixed32Kind:
		return protowire.Fixed32Type
	case protoreflect.DoubleKind, protoreflect.Fixed64Kind, protoreflect.Sfixed64Kind:
		return protowire.Fixed64Type
	}
	return protowire.VarintType
}

// read takes the field at the start of b, which lies inside so many groups.
func (t *token) read(b []byte, groups int) (rest []byte, err error) {
	tag, n := protowire.ConsumeVarint(b)
	if n < 0 {
		return nil, fault(n)
	}
	if tag>>3 == 0 || tag>>3 > uint64(protowire.MaxValidNumber) {
		return nil, errMalformed
	}
	*t = token{number: int32(tag >> 3), wire: protowire.Type(tag & 7)}
	switch {
	case t.wire == protowire.StartGroupType:
		return t.readGroup(b[n:], groups+1)
	case t.wire == protowire.EndGroupType && groups > 0:
		return b[n:], nil
	}
	return t.readValue(b[n:], t.wire)
}

func (t *token) readGroup(b []byte, groups int) (rest []byte, err error) {
	if groups > maxGroups {
		return nil, errGroups
	}
	var inner token
	for rest = b; inner.wire != protowire.EndGroupType; {
		t.data = b[:len(b)-len(rest)]
		if rest, err = inner.read(rest, groups); err != nil {
			return nil, err
		}
	}
	if inner.number != t.number {
		return nil, errMalformed
	}
	return rest, nil
}

func (r *raw) readValue(b []byte, wire protowire.Type) (rest []byte, err error) {
	var n int
	switch wire {
	case protowire.VarintType:
		r.bits, n = protowire.ConsumeVarint(b)
	case protowire.BytesType:
		r.data, n = protowire.ConsumeBytes(b)
	case protowire.Fixed64Type:
		r.bits, n = protowire.ConsumeFixed64(b)
	case protowire.Fixed32Type:
		var bits uint32
		bits, n = protowire.ConsumeFixed32(b)
		r.bits = uint64(bits)
	default:
		return nil, errMalformed
	}
	if n < 0 {
		return nil, fault(n)
	}
	return b[n:], nil
}

// field returns the field that a token gives a value, or nil if the token is to be skipped.
func (m *message) field(t *token) *field {
	f := m.numbered.get(t.number)
	if f == nil || f.wire == t.wire || f.list && f.message == nil && t.wire == protowire.BytesType && len(t.data) > 0 {
		return f
	}
	return nil
}

// keyOf returns the key of a map's entry, in the text that JSON has for it. A fault is left for the checker to find.
func (f *field) keyOf(entry []byte, buffer *[]byte) []byte {
	var t token
	var key raw
	for len(entry) > 0 {
		entry, _ = t.read(entry, 0)
		if f.message.field(&t) == f.mapKey() {
			key = t.raw
		}
	}
	return f.mapKey().value(&key, buffer).Text
}
