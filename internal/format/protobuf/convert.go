package protobuf

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"strings"
	"time"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/input"
)

// convert makes one value of a field's type.
func (f *field) convert(in *input.Value) (protoreflect.Value, error) {
	if f.message != nil {
		built := dynamicpb.NewMessage(f.message.desc)
		return protoreflect.ValueOfMessage(built), f.message.build(built, in)
	}
	if value, ok := f.parse(in.Text); ok && in.IsScalar() {
		return protoreflect.ValueOf(value), nil
	}
	return protoreflect.Value{}, in.Refuse("must be " + f.describe())
}

// parse returns a scalar in the Go type that the library has for the field's kind.
func (f *field) parse(text string) (_ any, ok bool) {
	switch f.kind {
	case protoreflect.StringKind:
		return text, true
	case protoreflect.BytesKind:
		return parseBytes(text), true
	case protoreflect.BoolKind:
		return input.Boolean(text)
	case protoreflect.EnumKind:
		return parseEnum(f.desc.Enum().Values(), text)
	case protoreflect.FloatKind:
		x, ok := input.Float(text, 32)
		return float32(x), ok
	case protoreflect.DoubleKind:
		return input.Float(text, 64)
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		return input.Integer[uint32](input.Number(text))
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		return input.Integer[uint64](input.Number(text))
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		return input.Integer[int32](input.Number(text))
	}
	return input.Integer[int64](input.Number(text))
}

// describe says what parse takes, to follow "must be".
func (f *field) describe() string {
	switch f.kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		return "a string"
	case protoreflect.BoolKind:
		return "true or false"
	case protoreflect.FloatKind, protoreflect.DoubleKind:
		return fmt.Sprintf("a number that a %v holds without rounding", f.kind)
	case protoreflect.EnumKind:
		var names []string
		for i := range f.desc.Enum().Values().Len() {
			names = append(names, string(f.desc.Enum().Values().Get(i).Name()))
		}
		return "one of " + strings.Join(names, ", ")
	}
	return fmt.Sprint("a whole number in the range of the type ", f.kind)
}

// parseBytes reads hex only where AppendJSON would print that hex, so any text reads back as it was typed.
func parseBytes(text string) []byte {
	digits, prefixed := strings.CutPrefix(text, "0x")
	if b, err := hex.DecodeString(digits); prefixed && err == nil && !format.IsText(b) && digits == strings.ToLower(digits) {
		return b
	}
	return []byte(text)
}

func parseEnum(values protoreflect.EnumValueDescriptors, text string) (_ protoreflect.EnumNumber, ok bool) {
	if v := values.ByName(protoreflect.Name(text)); v != nil {
		return v.Number(), true
	}
	for i := range values.Len() {
		if strings.EqualFold(string(values.Get(i).Name()), text) {
			return values.Get(i).Number(), true
		}
	}
	n, ok := input.Integer[int32](input.Number(text))
	return protoreflect.EnumNumber(n), ok
}

// buildScalar fills a well-known scalar other than a wrapper.
func (m *message) buildScalar(into protoreflect.Message, in *input.Value) error {
	switch m.shape {
	case timestamp:
		seconds, nanos, ok := splitSeconds(parseTime(in.Text))
		t := time.Unix(seconds, int64(nanos))
		if !ok || t.Unix() < minSeconds || t.Unix() > maxSeconds {
			return in.Refuse("must be an RFC 3339 time or an epoch number, in the years 1 to 9999 and no finer than a nanosecond")
		}
		m.setParts(into, t.Unix(), int32(t.Nanosecond()))
	case duration:
		seconds, nanos, ok := splitSeconds(input.Number(strings.TrimSuffix(in.Text, "s")))
		if !ok {
			return in.Refuse("must be a number of seconds, no finer than a nanosecond")
		}
		m.setParts(into, seconds, nanos)
	case date:
		var year, month, day uint32
		_, err := fmt.Sscanf(in.Text, dateLayout, &year, &month, &day)
		if err != nil || !isDate(year, month, day) || fmt.Sprintf(dateLayout, year, month, day) != in.Text {
			return in.Refuse("must be a date such as 2024-03-07")
		}
		m.setParts(into, int32(year), int32(month), int32(day))
	default:
		unscaled, scale, ok := parseDecimal(in.Text)
		if !ok {
			return in.Refuse(fmt.Sprintf("must be a number that fits %d bytes and %d decimals", maxDecimalBytes, maxDecimalScale))
		}
		m.setParts(into, unscaled, uint32(0), int32(scale)) // A precision of 0 sets no limit.
	}
	return nil
}

// parseTime returns seconds since 1970, or nil. A number's size tells its unit, from seconds to nanoseconds.
func parseTime(text string) *big.Rat {
	x := input.Number(text)
	if x == nil {
		return input.Seconds(time.RFC3339Nano, text)
	}
	for unit := 1; unit < billion && new(big.Rat).Abs(x).Cmp(big.NewRat(1e11, 1)) >= 0; unit *= 1000 {
		x.Quo(x, big.NewRat(1000, 1))
	}
	return x
}

// splitSeconds takes a number, or nil. Both parts have its sign.
func splitSeconds(x *big.Rat) (seconds int64, nanos int32, ok bool) {
	if x == nil {
		return 0, 0, false
	}
	total := new(big.Rat).Mul(x, big.NewRat(billion, 1))
	whole, rest := new(big.Int).QuoRem(total.Num(), big.NewInt(billion), new(big.Int))
	return whole.Int64(), int32(rest.Int64()), total.IsInt() && whole.IsInt64()
}

// parseDecimal gives a scale below 0 only to a number that would not fit otherwise.
func parseDecimal(text string) (unscaled []byte, scale int, ok bool) {
	x := input.Number(text)
	if x == nil {
		return nil, 0, false
	}
	for scale, _ = x.FloatPrec(); max(scale, -scale) <= maxDecimalScale; scale-- {
		if unscaled, _, ok = input.Decimal(x, scale, 0); !ok || isDecimal(unscaled, scale) {
			return unscaled, scale, ok
		}
	}
	return nil, 0, false
}
