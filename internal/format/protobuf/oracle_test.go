package protobuf

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/headcount/headcount/internal/format"
)

var errOracle = errors.New("dynamicpb panicked, as it does when a map's key is repeated with another wire type")

func unmarshal(m *message, record []byte) (into *dynamicpb.Message, err error) {
	defer func() {
		if recover() != nil {
			err = errOracle
		}
	}()
	into = dynamicpb.NewMessage(m.desc)
	return into, proto.UnmarshalOptions{AllowPartial: true, DiscardUnknown: true}.Unmarshal(record, into)
}

// matches compares a message with its JSON. The table of meanings covers the well-known types that protojson prints differently.
func matches(want protoreflect.Message, got any) bool {
	members, _ := got.(map[string]any)
	switch shapeOf(want.Descriptor()) {
	case plain:
	case wrapper:
		f := want.Descriptor().Fields().Get(0)
		return matchesValue(f, want.Get(f), got)
	case timestamp:
		text, err := protojson.Marshal(want.Interface())
		return err != nil && members != nil || err == nil && strings.HasPrefix(string(text[1:]), strings.TrimSuffix(fmt.Sprint(got), "Z"))
	default:
		return true
	}
	for i := range want.Descriptor().Fields().Len() {
		f := want.Descriptor().Fields().Get(i)
		v, there := members[string(f.Name())]
		always := f.Cardinality() != protoreflect.Repeated && !f.HasPresence() || f.HasDefault() && f.ContainingOneof() == nil
		if there != (always || want.Has(f)) || there && !matchesField(f, want.Get(f), v) {
			return false
		}
	}
	return true
}

func matchesField(f protoreflect.FieldDescriptor, want protoreflect.Value, got any) (same bool) {
	switch {
	case f.IsList():
		items, _ := got.([]any)
		same = len(items) == want.List().Len()
		for i, item := range items {
			same = same && matchesValue(f, want.List().Get(i), item)
		}
	case f.IsMap():
		members, _ := got.(map[string]any)
		same = len(members) == want.Map().Len()
		for key, v := range want.Map().Range {
			same = same && matchesValue(f.MapValue(), v, members[key.String()])
		}
	default:
		same = matchesValue(f, want, got)
	}
	return same
}

func matchesValue(f protoreflect.FieldDescriptor, want protoreflect.Value, got any) bool {
	text := []byte(want.String())
	switch v := want.Interface().(type) {
	case protoreflect.Message:
		return matches(v, got)
	case protoreflect.EnumNumber:
		if known := f.Enum().Values().ByNumber(v); known != nil {
			return got == string(known.Name())
		}
	case []byte:
		return got == string(v) || got == fmt.Sprintf("0x%x", v)
	case string:
		return got == string(format.Valid(text))
	case float32:
		text, _ = format.AppendFloat(nil, float64(v), 32)
	case float64:
		text, _ = format.AppendFloat(nil, v, 64)
	}
	if string(text) == "0" && !f.HasPresence() && !f.IsList() && got == json.Number(format.UnsetInJSON) {
		return true
	}
	return fmt.Sprint(got) == string(text)
}
