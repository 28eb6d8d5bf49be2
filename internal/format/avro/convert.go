package avro

import (
	"encoding/hex"
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/format"
)

// asScalar goes by the text alone, as a CSV file gives every cell as a string.
func (in *input) asScalar(n *node) fit {
	value, printed := n.convert(in.text)
	if value == nil {
		return in.mustBe(n)
	}
	switch printed.Type {
	case format.Moment:
		printed = format.Value{Text: format.AppendTime(nil, printed.Micros()), Type: format.String}
	case format.Integer:
		printed.Type = format.Fraction
	}
	switch {
	case printed.Type != in.typ:
		return fit{value: value, cost: costRetyped}
	case string(printed.Text) != in.text:
		return fit{value: value, cost: costRespelled}
	}
	return fit{value: value}
}

// convert returns what the library writes for text, or nil if it does not fit, and how that would be read again.
func (n *node) convert(text string) (any, format.Value) {
	var s speller
	switch n.kind {
	case kindBoolean:
		if word := strings.ToLower(text); word == "true" || word == "false" {
			return word == "true", format.Value{Text: []byte(word), Type: format.Boolean}
		}
	case kindInt, kindLong:
		if x, ok := n.parseInteger(text); ok {
			return x, s.integer(n, x)
		}
	case kindFloat, kindDouble:
		bits := 64
		if n.kind == kindFloat {
			bits = 32
		}
		if x, ok := parseFloat(text, bits); ok {
			return x, s.float(x, bits)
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

// inOwnUnit takes a number for a timestamp. One that would fall before 1973, but is a recent time in a coarser unit, is taken for that.
func (n *node) inOwnUnit(x int64) int64 {
	const recent, year1973 = 1e9, 1e8 * time.Second
	for x >= recent && x < int64(year1973/n.unit) {
		x *= 1000
	}
	return x
}

// jsonNumber refuses "007", whose zeros would be lost, and an exponent that would take long to multiply out.
var jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)

// parseNumber returns the exact value of text, or nil.
func parseNumber(text string) *big.Rat {
	const longest = 1000
	if len(text) > longest || !jsonNumber.MatchString(text) {
		return nil
	}
	x, _ := new(big.Rat).SetString(text)
	return x
}

func (n *node) parseInteger(text string) (int64, bool) {
	x := parseNumber(text)
	isEpoch := x != nil && n.meaning == asTimestamp
	if x == nil && n.meaning >= asTimestamp {
		x = n.parseTime(text)
	}
	if x == nil || !x.IsInt() || !x.Num().IsInt64() {
		return 0, false
	}
	whole := x.Num().Int64()
	if isEpoch {
		whole = n.inOwnUnit(whole)
	}
	return whole, n.kind == kindLong || whole == int64(int32(whole))
}

// parseFloat accepts a number if the nearest float keeps every digit that was given.
func parseFloat(text string, bits int) (float64, bool) {
	x, err := strconv.ParseFloat(text, bits)
	if err != nil || math.IsNaN(x) || math.IsInf(x, 0) {
		return x, text == "NaN" || text == "Infinity" || text == "-Infinity"
	}
	given := parseNumber(text)
	if given == nil {
		return 0, false
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	digits := len(strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0"))
	keeps := func(precision int) bool {
		kept := parseNumber(strconv.FormatFloat(x, 'e', precision, bits))
		return kept != nil && kept.Cmp(given) == 0
	}
	return x, keeps(-1) || keeps(digits-1)
}

func (n *node) parseBytes(text string) ([]byte, bool) {
	switch {
	case n.meaning == asDecimal:
		return n.parseDecimal(text)
	case n.meaning == asUUID:
		id, err := uuid.Parse(text)
		return id[:], err == nil
	case isHex([]byte(text)):
		b, err := hex.DecodeString(text[len("0x"):])
		return b, err == nil
	}
	return []byte(text), true
}

// parseDecimal returns big-endian two's complement, padded to the size of a fixed.
func (n *node) parseDecimal(text string) ([]byte, bool) {
	x := parseNumber(text)
	if x == nil {
		return nil, false
	}
	x.Mul(x, parseNumber("1e"+strconv.Itoa(n.scale)))
	unscaled := x.Num()
	if !x.IsInt() || len(strings.TrimPrefix(unscaled.String(), "-")) > n.precision {
		return nil, false
	}
	negative := unscaled.Sign() < 0
	if negative {
		unscaled.Not(unscaled)
	}
	size := max(unscaled.BitLen()/8+1, n.size)
	if size > MaxDecimalBytes {
		return nil, false
	}
	b := unscaled.FillBytes(make([]byte, size))
	if negative {
		for i := range b {
			b[i] = ^b[i]
		}
	}
	return b, true
}
