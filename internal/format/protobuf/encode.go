package protobuf

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

var (
	errObject = errors.New("must be an object")
	errTwice  = errors.New("is given twice")
)

// Encode refuses an event whose record could not be read back.
func (m *message) Encode(event []byte) ([]byte, error) {
	v, err := parseEvent(event)
	if err != nil {
		return nil, err
	}
	record, err := m.marshal(v)
	if _, named := errors.AsType[*misfit](err); named {
		return nil, err
	}
	if err != nil {
		return nil, fmt.Errorf("the event %w", err)
	}
	if _, err := m.AppendJSON(nil, record); err != nil {
		return nil, err
	}
	return record, nil
}

// marshal lets a required field be left out, as reading does.
func (m *message) marshal(v any) ([]byte, error) {
	built := dynamicpb.NewMessage(m.desc)
	if err := m.build(built, v); err != nil {
		return nil, err
	}
	// A record that is nil would be a tombstone in Kafka.
	return proto.MarshalOptions{Deterministic: true, AllowPartial: true}.MarshalAppend([]byte{}, built)
}

func (m *message) build(into protoreflect.Message, v any) error {
	members, isObject := v.(object)
	switch {
	case m.shape == jsonStruct || m.shape == jsonList || m.shape == wrapper && !isObject:
		return m.fields[0].set(into, v)
	case m.shape == jsonValue:
		return m.buildValue(into, v)
	case m.shape.scalar() && !isObject:
		return m.buildScalar(into, textOf(v))
	case !isObject:
		return errObject
	case m.shape == anyMessage:
		if i := slices.IndexFunc(members, func(x member) bool { return x.name == "@type" }); i >= 0 {
			return m.buildAny(into, textOf(members[i].value), slices.Concat(members[:i], members[i+1:]))
		}
	}
	return m.buildFields(into, members)
}

func (m *message) buildFields(into protoreflect.Message, members object) error {
	given := map[int]*field{}
	for _, x := range members {
		f := m.named(x.name)
		if f == nil {
			return under(x.name, fmt.Errorf("is not in the message %s", m.desc.FullName()))
		}
		if f.omits(x.value) {
			continue
		}
		if rival := given[f.slot]; rival == f {
			return under(x.name, errTwice)
		} else if rival != nil {
			return under(x.name, fmt.Errorf("is in one oneof with %q, so only one of them may be given", rival.name))
		}
		given[f.slot] = f
		if err := f.set(into, x.value); err != nil {
			return under(x.name, err)
		}
	}
	return nil
}

// omits tells whether a value stands for none: null, or a CSV file's empty cell in a field that holds no text.
func (f *field) omits(v any) bool {
	if m := f.message; m != nil && !f.list {
		if m.shape == jsonValue {
			return false
		}
		if m.shape == wrapper {
			f = m.fields[0]
		}
	}
	holdsText := !f.list && (f.kind == protoreflect.StringKind || f.kind == protoreflect.BytesKind)
	return v == nil || v == "" && !holdsText
}

func (f *field) set(into protoreflect.Message, v any) error {
	switch {
	case f.isMap:
		return f.setEntries(into.Mutable(f.desc).Map(), v)
	case f.list:
		return f.setItems(into.Mutable(f.desc).List(), v)
	}
	value, err := f.convert(v)
	if err == nil {
		into.Set(f.desc, value)
	}
	return err
}

func (f *field) setItems(into protoreflect.List, v any) error {
	items, ok := v.([]any)
	if !ok {
		return errors.New("must be an array")
	}
	for i, item := range items {
		value, err := f.convert(item)
		if err != nil {
			return under(strconv.Itoa(i), err)
		}
		into.Append(value)
	}
	return nil
}

func (f *field) setEntries(into protoreflect.Map, v any) error {
	members, ok := v.(object)
	if !ok {
		return errObject
	}
	for _, x := range members {
		if f.mapValue().omits(x.value) {
			continue
		}
		key, err := f.mapKey().convert(x.name)
		if err != nil {
			return under(x.name, fmt.Errorf("is a key that %w", err))
		}
		if into.Has(key.MapKey()) {
			return under(x.name, errTwice)
		}
		value, err := f.mapValue().convert(x.value)
		if err != nil {
			return under(x.name, err)
		}
		into.Set(key.MapKey(), value)
	}
	return nil
}

// buildValue fills a google.protobuf.Value, whose fields are null, number, string, boolean, object and array.
func (m *message) buildValue(into protoreflect.Message, v any) error {
	switch v.(type) {
	case nil:
		return m.fields[0].set(into, "0")
	case string:
		return m.fields[2].set(into, v)
	case bool:
		return m.fields[3].set(into, v)
	case object:
		return m.fields[4].set(into, v)
	case []any:
		return m.fields[5].set(into, v)
	}
	return m.fields[1].set(into, v)
}

func (m *message) buildAny(into protoreflect.Message, url string, members object) error {
	inner := m.file.packed([]byte(url))
	if inner == nil {
		return under("@type", errors.New("names no message of the schema"))
	}
	var v any = members
	if inner.shape != plain {
		if len(members) != 1 || members[0].name != "value" {
			return errors.New(`must have just "@type" and "value"`)
		}
		v = members[0].value
	}
	content, err := inner.marshal(v)
	m.setParts(into, url, content)
	return err
}

// setParts sets the fields of a well-known type, in their order.
func (m *message) setParts(into protoreflect.Message, values ...any) {
	for i, v := range values {
		into.Set(m.fields[i].desc, protoreflect.ValueOf(v))
	}
}
