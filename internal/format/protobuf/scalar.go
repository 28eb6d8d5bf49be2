package protobuf

import (
	"encoding/hex"
	"math"
	"strconv"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headcount/headcount/internal/format"
)

type enum struct {
	names  table[[]byte]
	weight int // bounds the JSON of one value
}

func (f *File) enum(desc protoreflect.EnumDescriptor) *enum {
	if e := f.enums[desc.FullName()]; e != nil {
		return e
	}
	e := new(enum)
	for i := desc.Values().Len() - 1; i >= 0; i-- { // The first of some aliases wins.
		v := desc.Values().Get(i)
		e.names.set(int32(v.Number()), []byte(v.Name()))
		e.weight = max(e.weight, len(v.Name())+len(`"",`))
	}
	f.enums[desc.FullName()] = e
	return e
}

// defaultOf returns a field's default as the wire would have it.
func defaultOf(desc protoreflect.FieldDescriptor) *raw {
	var r raw
	switch v := desc.Default().Interface().(type) {
	case string:
		r.data = []byte(v)
	case []byte:
		r.data = v
	case bool:
		r.bits = protowire.EncodeBool(v)
	case protoreflect.EnumNumber:
		r.bits = uint64(v)
	case float32:
		r.bits = uint64(math.Float32bits(v))
	case float64:
		r.bits = math.Float64bits(v)
	case uint32, uint64:
		r.bits = desc.Default().Uint()
	case int32, int64:
		r.bits = uint64(desc.Default().Int())
	}
	if desc.Kind() == protoreflect.Sint32Kind || desc.Kind() == protoreflect.Sint64Kind {
		r.bits = protowire.EncodeZigZag(int64(r.bits))
	}
	return &r
}

var booleans = [2][]byte{[]byte("false"), []byte("true")}

// value returns what a field other than a message holds. Text that is not in the record or the schema overwrites the buffer.
func (f *field) value(r *raw, buffer *[]byte) format.Value {
	text, typ := (*buffer)[:0], format.Integer
	switch f.kind {
	case protoreflect.StringKind:
		return format.Value{Text: format.Valid(r.data), Type: format.String}
	case protoreflect.BytesKind:
		if format.IsText(r.data) {
			return format.Value{Text: r.data, Type: format.String}
		}
		text, typ = hex.AppendEncode(append(text, "0x"...), r.data), format.String
	case protoreflect.BoolKind:
		return format.Value{Text: booleans[min(r.bits, 1)], Type: format.Boolean}
	case protoreflect.EnumKind:
		if name := f.enum.names.get(int32(r.bits)); name != nil {
			return format.Value{Text: name, Type: format.String}
		}
		text = strconv.AppendInt(text, int64(int32(r.bits)), 10)
	case protoreflect.FloatKind:
		text, typ = format.AppendFloat(text, float64(math.Float32frombits(uint32(r.bits))), 32)
	case protoreflect.DoubleKind:
		text, typ = format.AppendFloat(text, math.Float64frombits(r.bits), 64)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		text = strconv.AppendUint(text, uint64(uint32(r.bits)), 10)
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		text = strconv.AppendUint(text, r.bits, 10)
	case protoreflect.Int32Kind, protoreflect.Sfixed32Kind:
		text = strconv.AppendInt(text, int64(int32(r.bits)), 10)
	case protoreflect.Sint32Kind:
		text = strconv.AppendInt(text, protowire.DecodeZigZag(uint64(uint32(r.bits))), 10)
	case protoreflect.Sint64Kind:
		text = strconv.AppendInt(text, protowire.DecodeZigZag(r.bits), 10)
	default:
		text = strconv.AppendInt(text, int64(r.bits), 10)
	}
	*buffer = text
	return format.Value{Text: text, Type: typ}
}

// settle makes a zero Unset if the field has no presence.
func (f *field) settle(v format.Value) format.Value {
	if f.implicit && v.Type == format.Integer && v.Text[0] == '0' {
		return format.Value{Type: format.Unset}
	}
	return v
}
