package protobuf

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/headcount/headcount/internal/format"
)

// convert makes one value of a field's type out of JSON. Scalars go by their text, so "7" and 7 are alike.
func (f *field) convert(v any) (protoreflect.Value, error) {
	if f.message != nil {
		built := dynamicpb.NewMessage(f.message.desc)
		return protoreflect.ValueOfMessage(built), f.message.build(built, v)
	}
	text := textOf(v)
	switch f.kind {
	case protoreflect.StringKind, protoreflect.BytesKind:
		if text == "" && v != "" {
			return protoreflect.Value{}, errors.New("must be a string")
		}
		if f.kind == protoreflect.BytesKind {
			return protoreflect.ValueOfBytes(toBytes(text)), nil
		}
		return protoreflect.ValueOfString(text), nil
	case protoreflect.BoolKind:
		if !strings.EqualFold(text, "true") && !strings.EqualFold(text, "false") {
			return protoreflect.Value{}, errors.New("must be true or false")
		}
		return protoreflect.ValueOfBool(strings.EqualFold(text, "true")), nil
	case protoreflect.EnumKind:
		n, err := toEnum(f.desc.Enum(), text)
		return protoreflect.ValueOfEnum(n), err
	case protoreflect.FloatKind:
		x, err := toFloat(text, 32)
		return protoreflect.ValueOfFloat32(float32(x)), err
	case protoreflect.DoubleKind:
		x, err := toFloat(text, 64)
		return protoreflect.ValueOfFloat64(x), err
	case protoreflect.Uint32Kind, protoreflect.Fixed32Kind:
		n, err := toInteger(text, 0, math.MaxUint32)
		return protoreflect.ValueOfUint32(uint32(n.Uint64())), err
	case protoreflect.Uint64Kind, protoreflect.Fixed64Kind:
		n, err := toInteger(text, 0, math.MaxUint64)
		return protoreflect.ValueOfUint64(n.Uint64()), err
	case protoreflect.Int32Kind, protoreflect.Sint32Kind, protoreflect.Sfixed32Kind:
		n, err := toInteger(text, math.MinInt32, math.MaxInt32)
		return protoreflect.ValueOfInt32(int32(n.Int64())), err
	}
	n, err := toInteger(text, math.MinInt64, math.MaxInt64)
	return protoreflect.ValueOfInt64(n.Int64()), err
}

// toBytes reads hex only where AppendJSON would print that hex, so any text reads back as it was typed.
func toBytes(text string) []byte {
	digits, prefixed := strings.CutPrefix(text, "0x")
	if b, err := hex.DecodeString(digits); prefixed && err == nil && !format.IsText(b) && digits == strings.ToLower(digits) {
		return b
	}
	return []byte(text)
}

func toEnum(desc protoreflect.EnumDescriptor, text string) (protoreflect.EnumNumber, error) {
	if v := desc.Values().ByName(protoreflect.Name(text)); v != nil {
		return v.Number(), nil
	}
	var names []string
	for i := range desc.Values().Len() {
		v := desc.Values().Get(i)
		if strings.EqualFold(string(v.Name()), text) {
			return v.Number(), nil
		}
		names = append(names, string(v.Name()))
	}
	n, err := toInteger(text, math.MinInt32, math.MaxInt32)
	if err != nil {
		return 0, fmt.Errorf("must be one of %s", strings.Join(names, ", "))
	}
	return protoreflect.EnumNumber(n.Int64()), nil
}

// numeral is a JSON number that is short enough to compute with. Its groups are the whole digits, the decimals and the exponent.
var numeral = regexp.MustCompile(`^-?(0|[1-9][0-9]{0,399})(?:\.([0-9]{1,400}))?(?:[eE]([+-]?[0-9]{1,3}))?$`)

// toNumber returns nil for text that is no number.
func toNumber(text string) *big.Rat {
	if !numeral.MatchString(text) {
		return nil
	}
	x, _ := new(big.Rat).SetString(text)
	return x
}

func toInteger(text string, low int64, high uint64) (*big.Int, error) {
	x := toNumber(text)
	if x == nil || !x.IsInt() || x.Num().Cmp(big.NewInt(low)) < 0 || x.Num().Cmp(new(big.Int).SetUint64(high)) > 0 {
		return new(big.Int), fmt.Errorf("must be a whole number from %d to %d", low, high)
	}
	return x.Num(), nil
}

// toFloat takes a number if the nearest float keeps every digit that was typed. So 0.1 fits a float, and 16777217 does not.
func toFloat(text string, bits int) (float64, error) {
	x, _ := strconv.ParseFloat(text, bits)
	if text == "NaN" || text == "Infinity" || text == "-Infinity" {
		return x, nil
	}
	exact := toNumber(text)
	if exact == nil {
		return 0, errors.New("must be a number")
	}
	if exact.Sign() == 0 { // An Unset is spelled -0, which as a float would be put on the wire.
		return 0, nil
	}
	groups := numeral.FindStringSubmatch(text)
	typed := len(strings.Trim(groups[1]+groups[2], "0"))
	for _, decimals := range []int{-1, typed - 1} {
		if kept := toNumber(strconv.FormatFloat(x, 'e', decimals, bits)); kept != nil && kept.Cmp(exact) == 0 {
			return x, nil
		}
	}
	return 0, fmt.Errorf("would be rounded in a float of %d bits", bits)
}
