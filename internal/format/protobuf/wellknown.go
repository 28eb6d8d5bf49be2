package protobuf

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/headcount/headcount/internal/format"
)

// shape is how a message appears in JSON.
type shape uint8

const (
	plain shape = iota
	mapEntry
	anyMessage
	jsonStruct
	jsonValue
	jsonList
	timestamp // This and those that follow are scalars.
	duration
	date
	decimal
	wrapper
)

func (s shape) scalar() bool { return s >= timestamp }

// shapes goes by fields as well as names, since a schema may declare something else under a well-known name.
var shapes = map[string]shape{
	"google.protobuf.Any 1:string 2:bytes":            anyMessage,
	"google.protobuf.Struct 1:map[string]Value":       jsonStruct,
	"google.protobuf.ListValue 1:[]Value":             jsonList,
	"google.protobuf.Timestamp 1:int64 2:int32":       timestamp,
	"google.protobuf.Duration 1:int64 2:int32":        duration,
	"google.type.Date 1:int32 2:int32 3:int32":        date,
	"confluent.type.Decimal 1:bytes 2:uint32 3:int32": decimal,
	"google.protobuf.DoubleValue 1:double":            wrapper,
	"google.protobuf.FloatValue 1:float":              wrapper,
	"google.protobuf.Int64Value 1:int64":              wrapper,
	"google.protobuf.UInt64Value 1:uint64":            wrapper,
	"google.protobuf.Int32Value 1:int32":              wrapper,
	"google.protobuf.UInt32Value 1:uint32":            wrapper,
	"google.protobuf.BoolValue 1:bool":                wrapper,
	"google.protobuf.StringValue 1:string":            wrapper,
	"google.protobuf.BytesValue 1:bytes":              wrapper,

	"google.protobuf.Value 1:|enum 2:|double 3:|string 4:|bool 5:|Struct 6:|ListValue": jsonValue,
}

func shapeOf(desc protoreflect.MessageDescriptor) shape {
	if desc.IsMapEntry() {
		return mapEntry
	}
	words := []string{string(desc.FullName())}
	for i := range desc.Fields().Len() {
		f := desc.Fields().Get(i)
		words = append(words, fmt.Sprintf("%d:%s", f.Number(), typeName(f)))
	}
	return shapes[strings.Join(words, " ")]
}

func typeName(f protoreflect.FieldDescriptor) string {
	name := f.Kind().String()
	if f.Message() != nil {
		name = strings.TrimPrefix(string(f.Message().FullName()), "google.protobuf.")
	}
	switch {
	case f.IsMap() && !f.ContainingMessage().IsMapEntry():
		return "map[" + typeName(f.MapKey()) + "]" + typeName(f.MapValue())
	case f.IsList():
		return "[]" + name
	case f.ContainingOneof() != nil:
		return "|" + name
	}
	return name
}

const (
	billion = 1_000_000_000
	// A Timestamp lies in the years 1 to 9999.
	minSeconds, maxSeconds = -62135596800, 253402300799
	// Printing a Decimal takes time that grows faster than its length, and a few bytes of scale may stand for any number of zeros.
	maxDecimalBytes, maxDecimalScale = 64, 128
)

// parts holds the fields of a well-known scalar, or of an Any.
type parts [3]raw

// scalar returns the value of a well-known scalar. It is Absent if the parts are out of range. The message is then printed as
// a plain one, which is no time or number to a metric that reads it, and does no harm to one that does not.
func (m *message) scalar(p *parts, buffer *[]byte) format.Value {
	v := format.Value{Text: (*buffer)[:0]}
	seconds, nanos := int64(p[0].bits), int64(int32(p[1].bits))
	switch m.shape {
	case wrapper:
		return m.fields[0].value(&p[0], buffer)
	case timestamp:
		if minSeconds <= seconds && seconds <= maxSeconds && 0 <= nanos && nanos < billion {
			v.Text, v.Type = format.AppendMoment(v.Text, seconds*1e6+nanos/1e3), format.Moment
		}
	case duration:
		if -billion < nanos && nanos < billion && (seconds >= 0 && nanos >= 0 || seconds <= 0 && nanos <= 0) {
			v.Text, v.Type = appendDuration(v.Text, seconds, nanos)
		}
	case date:
		if year, month, day := uint32(p[0].bits), uint32(p[1].bits), uint32(p[2].bits); isDate(year, month, day) {
			v.Text, v.Type = fmt.Appendf(v.Text, dateLayout, year, month, day), format.String
		}
	case decimal:
		if scale := int(int32(p[2].bits)); isDecimal(p[0].data, scale) {
			v.Text, v.Type = format.AppendDecimal(v.Text, p[0].data, scale)
		}
	}
	*buffer = v.Text
	return v
}

const dateLayout = "%04d-%02d-%02d"

// isDate allows zeros, by which a Date leaves a part out.
func isDate(year, month, day uint32) bool { return year <= 9999 && month <= 12 && day <= 31 }

func isDecimal(unscaled []byte, scale int) bool {
	return len(unscaled) <= maxDecimalBytes && max(scale, -scale) <= maxDecimalScale
}

func appendDuration(dst []byte, seconds, nanos int64) ([]byte, format.Type) {
	if seconds == 0 && nanos < 0 {
		dst = append(dst, '-')
	}
	dst = strconv.AppendInt(dst, seconds, 10)
	if nanos == 0 {
		return dst, format.Integer
	}
	point := len(dst)
	dst = strconv.AppendInt(dst, billion+max(nanos, -nanos), 10) // The point takes the place of the leading 1.
	dst[point] = '.'
	return bytes.TrimRight(dst, "0"), format.Fraction
}
