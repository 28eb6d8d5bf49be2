package input

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Each function here refuses text whose value it could not give without loss.

// Boolean takes any letter case.
func Boolean(text string) (value, ok bool) {
	value = strings.EqualFold(text, "true")
	return value, value || strings.EqualFold(text, "false")
}

// numeral refuses "007", whose zeros would be lost, and an exponent that would take long to multiply out.
var numeral = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d{1,3})?$`)

// Number returns the exact value of a JSON number, or nil.
func Number(text string) *big.Rat {
	const longest = 1000
	if len(text) > longest || !numeral.MatchString(text) {
		return nil
	}
	x, _ := new(big.Rat).SetString(text)
	return x
}

// Integer takes a number, or nil.
func Integer[T int32 | int64 | uint32 | uint64](x *big.Rat) (n T, ok bool) {
	if x == nil || !x.IsInt() {
		return 0, false
	}
	if x.Sign() < 0 {
		n = T(x.Num().Int64())
		return n, x.Num().IsInt64() && n < 0 && int64(n) == x.Num().Int64()
	}
	n = T(x.Num().Uint64())
	return n, x.Num().IsUint64() && n >= 0 && uint64(n) == x.Num().Uint64()
}

// Float takes a number if the nearest float keeps every digit that was typed. So 0.1 fits 32 bits, and 16777217 does not.
func Float(text string, bits int) (_ float64, ok bool) {
	x, _ := strconv.ParseFloat(text, bits)
	exact := Number(text)
	if exact == nil {
		return x, text == "NaN" || text == "Infinity" || text == "-Infinity"
	}
	if exact.Sign() == 0 { // An Unset is spelled -0, which as a float would be put on the wire.
		return 0, true
	}
	mantissa, _, _ := strings.Cut(strings.ToLower(text), "e")
	typed := len(strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0"))
	keeps := func(decimals int) bool {
		kept := Number(strconv.FormatFloat(x, 'e', decimals, bits))
		return kept != nil && kept.Cmp(exact) == 0
	}
	return x, keeps(-1) || keeps(typed-1)
}

// Decimal is the inverse of format.AppendDecimal. It gives at least size bytes, and says how many digits they stand for.
func Decimal(x *big.Rat, scale, size int) (unscaled []byte, digits int, ok bool) {
	shifted := new(big.Rat).Mul(x, Number("1e"+strconv.Itoa(scale)))
	n := shifted.Num()
	digits = len(strings.TrimPrefix(n.String(), "-"))
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	size = max(size, magnitude.BitLen()/8+1)
	twosComplement := new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size)))
	return twosComplement.FillBytes(make([]byte, size)), digits, shifted.IsInt()
}

var (
	leadingYear = regexp.MustCompile(`^(-?\d{4,9})(-.*)$`)
	// The time package drops the digits past a nanosecond without a word.
	belowNanos = regexp.MustCompile(`[.,]\d{9}0*[1-9]`)
)

// Seconds returns the seconds since 1970 of a time in some layout, or nil. A layout with no date gives those since midnight.
func Seconds(layout, text string) *big.Rat {
	// The time package parses only years of four digits. The calendar repeats every 400 years, so a like year stands in.
	const cycle = 400
	shift := 1970
	if parts := leadingYear.FindStringSubmatch(text); parts != nil {
		year, _ := strconv.Atoi(parts[1])
		standIn := 5*cycle + year%cycle
		text, shift = strconv.Itoa(standIn)+parts[2], year-standIn
	}
	t, err := time.Parse(layout, strings.ToUpper(text))
	if err != nil || belowNanos.MatchString(text) {
		return nil
	}
	t = t.UTC().AddDate(shift, 0, 0)
	fraction := big.NewRat(int64(t.Nanosecond()), int64(time.Second))
	return fraction.Add(fraction, big.NewRat(t.Unix(), 1))
}
