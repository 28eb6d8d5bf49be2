package protobuf

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/input"
)

// The library writes the record, from a message that is built here. protojson cannot build it, even from respelled JSON:
// it has no spelling for an Any of an unknown type or a Timestamp out of range, and a corrected dead letter must keep both.

// Encode refuses an event whose record could not be read back.
func (m *message) Encode(event []byte) ([]byte, error) {
	in, err := input.Parse(event)
	if err != nil {
		return nil, err
	}
	record, err := m.marshal(in)
	if err != nil {
		return nil, err
	}
	if _, err := m.AppendJSON(nil, record); err != nil {
		return nil, err
	}
	return record, nil
}

// marshal lets a required field be left out, as reading does.
func (m *message) marshal(in *input.Value) ([]byte, error) {
	built := dynamicpb.NewMessage(m.desc)
	if err := m.build(built, in); err != nil {
		return nil, err
	}
	// A record that is nil would be a tombstone in Kafka.
	return proto.MarshalOptions{Deterministic: true, AllowPartial: true}.MarshalAppend([]byte{}, built)
}

// heldIn has the index of the field of a google.protobuf.Value that holds each type.
var heldIn = map[format.Type]int{format.Fraction: 1, format.String: 2, format.Boolean: 3, format.Object: 4, format.Array: 5}

func (m *message) build(into protoreflect.Message, in *input.Value) error {
	isObject := in.Type == format.Object
	typeURL := slices.IndexFunc(in.Children, func(member *input.Value) bool { return member.Name == "@type" })
	switch {
	case m.shape == jsonValue && in.Type == format.Absent:
		m.setParts(into, protoreflect.EnumNumber(0))
		return nil
	case m.shape == jsonValue:
		return m.fields[heldIn[in.Type]].set(into, in)
	case m.shape == jsonStruct || m.shape == jsonList || m.shape == wrapper && !isObject:
		return m.fields[0].set(into, in)
	case m.shape.scalar() && !isObject:
		return m.buildScalar(into, in)
	case !isObject:
		return in.Refuse("must be an object")
	case m.shape == anyMessage && typeURL >= 0:
		rest := *in
		rest.Children = slices.Concat(in.Children[:typeURL], in.Children[typeURL+1:])
		return m.buildAny(into, in.Children[typeURL], &rest)
	}
	return m.buildFields(into, in)
}

func (m *message) buildFields(into protoreflect.Message, in *input.Value) error {
	given := map[int]*field{}
	for _, member := range in.Children {
		f := m.named(member.Name)
		switch {
		case f == nil:
			return member.Refuse(fmt.Sprint("is not in the message ", m.desc.FullName()))
		case f.omits(member):
			continue
		case given[f.slot] == f:
			return member.Refuse("is given twice")
		case given[f.slot] != nil:
			return member.Refuse(fmt.Sprintf("is in one oneof with %q, so only one of them may be given", given[f.slot].name))
		}
		given[f.slot] = f
		if err := f.set(into, member); err != nil {
			return err
		}
	}
	return nil
}

// omits tells whether a value stands for none: null, or an empty cell in a field that holds no text.
func (f *field) omits(in *input.Value) bool {
	if !f.list && f.message != nil && f.message.shape == jsonValue {
		return false
	}
	if !f.list && f.message != nil && f.message.shape == wrapper {
		f = f.message.fields[0]
	}
	holdsText := !f.list && (f.kind == protoreflect.StringKind || f.kind == protoreflect.BytesKind)
	return in.Type == format.Absent || in.IsEmptyCell() && !holdsText
}

func (f *field) set(into protoreflect.Message, in *input.Value) error {
	switch {
	case f.isMap:
		return f.setEntries(into.Mutable(f.desc).Map(), in)
	case f.list:
		return f.setItems(into.Mutable(f.desc).List(), in)
	}
	value, err := f.convert(in)
	if err == nil {
		into.Set(f.desc, value)
	}
	return err
}

func (f *field) setItems(into protoreflect.List, in *input.Value) error {
	if in.Type != format.Array {
		return in.Refuse("must be an array")
	}
	for _, item := range in.Children {
		value, err := f.convert(item)
		if err != nil {
			return err
		}
		into.Append(value)
	}
	return nil
}

func (f *field) setEntries(into protoreflect.Map, in *input.Value) error {
	if in.Type != format.Object {
		return in.Refuse("must be an object")
	}
	for _, member := range in.Children {
		if f.mapValue().omits(member) {
			continue
		}
		parsed, ok := f.mapKey().parse(member.Name)
		if !ok {
			return member.Refuse("is a key that must be " + f.mapKey().describe())
		}
		key := protoreflect.ValueOf(parsed).MapKey()
		if into.Has(key) {
			return member.Refuse("is given twice")
		}
		value, err := f.mapValue().convert(member)
		if err != nil {
			return err
		}
		into.Set(key, value)
	}
	return nil
}

// buildAny takes the member "@type", and the object without it.
func (m *message) buildAny(into protoreflect.Message, url, rest *input.Value) error {
	inner := m.file.packed([]byte(url.Text))
	if inner == nil {
		return url.Refuse("names no message of the schema")
	}
	if inner.shape != plain {
		if len(rest.Children) != 1 || rest.Children[0].Name != "value" {
			return rest.Refuse(`must have just "@type" and "value"`)
		}
		rest = rest.Children[0]
	}
	content, err := inner.marshal(rest)
	m.setParts(into, url.Text, content)
	return err
}

// setParts sets the fields of a well-known type, in their order.
func (m *message) setParts(into protoreflect.Message, values ...any) {
	for i, v := range values {
		into.Set(m.fields[i].desc, protoreflect.ValueOf(v))
	}
}
