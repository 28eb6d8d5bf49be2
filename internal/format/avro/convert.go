package avro

import (
	"encoding/base64"
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/input"
)

func fitScalar(in *input.Value, n *node) fit {
	value, printed := n.convert(in.Text)
	if value == nil {
		return mustBe(in, n)
	}
	switch printed.Type {
	case format.Moment:
		printed = format.Value{Text: format.AppendTime(nil, printed.Micros()), Type: format.String}
	case format.Integer:
		printed.Type = format.Fraction
	}
	switch {
	case printed.Type != in.Type:
		return fit{value: value, cost: costRetyped}
	case string(printed.Text) != in.Text:
		return fit{value: value, cost: costRespelled}
	}
	return fit{value: value}
}

// convert returns what the library writes for text, or nil if it does not fit, and how that would be read again.
func (n *node) convert(text string) (any, format.Value) {
	var s speller
	switch n.kind {
	case kindBoolean:
		if b, ok := input.Boolean(text); ok {
			return b, s.keep(strconv.AppendBool(nil, b), format.Boolean)
		}
	case kindInt, kindLong:
		if x, ok := n.parseInteger(text); ok && (n.kind == kindLong || x == int64(int32(x))) {
			return x, s.integer(n, x)
		}
	case kindFloat:
		if x, ok := input.Float(text, 32); ok {
			return x, s.float(x, 32)
		}
	case kindDouble:
		if x, ok := input.Float(text, 64); ok {
			return x, s.float(x, 64)
		}
	case kindString:
		return text, s.bytes(n, []byte(text))
	case kindEnum:
		if symbol := n.symbolLike(text); symbol != nil {
			return string(symbol), format.Value{Text: symbol, Type: format.String}
		}
	case kindBytes, kindFixed:
		if b, ok := n.parseBytes(text); ok && (n.kind == kindBytes || len(b) == n.size) {
			return b, s.bytes(n, b)
		}
	}
	return nil, format.Value{}
}

// symbolLike returns the symbol of that text, or else one in another letter case, or nil.
func (n *node) symbolLike(text string) (found []byte) {
	for _, symbol := range n.symbols {
		if string(symbol) == text || found == nil && strings.EqualFold(string(symbol), text) {
			found = symbol
		}
	}
	return found
}

// parseInteger takes a time as text or as its number. A timestamp that would fall before 1973, but is a recent time in a
// coarser unit, is taken for that.
func (n *node) parseInteger(text string) (int64, bool) {
	if n.meaning >= asTimestamp {
		if seconds := input.Seconds(layouts[n.meaning], text); seconds != nil {
			return input.Integer[int64](seconds.Mul(seconds, big.NewRat(int64(time.Second), int64(n.unit))))
		}
	}
	const recent, year1973 = 1e9, 1e8 * time.Second
	x, ok := input.Integer[int64](input.Number(text))
	for n.meaning == asTimestamp && x >= recent && x < int64(year1973/n.unit) {
		x *= 1000
	}
	return x, ok
}

func (n *node) parseBytes(text string) ([]byte, bool) {
	switch {
	case n.meaning == asDecimal:
		x := input.Number(text)
		if x == nil || n.size > maxDecimalBytes {
			return nil, false
		}
		b, digits, ok := input.Decimal(x, n.scale, n.size)
		return b, ok && digits <= n.precision && len(b) <= maxDecimalBytes
	case n.meaning == asBase64:
		b, err := base64.StdEncoding.DecodeString(text)
		return b, err == nil
	case n.meaning == asUUID:
		id, err := uuid.Parse(text)
		return id[:], err == nil
	case isHex([]byte(text)):
		b, err := hex.DecodeString(text[len("0x"):])
		return b, err == nil
	}
	return []byte(text), true
}
