// Package decimal turns decimal text into a whole number of its smallest unit, and back, never through a float.
//
// Sums of whole numbers are exact in any order, so a replay gives the stored figure to the last digit. Sums of floats are not.
package decimal

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
)

// MaxScale is the most digits that may follow the point.
const MaxScale = 9

// Why text is refused.
var (
	ErrSyntax = errors.New("is not a number such as 12.50, with a point and with no commas or currency")
	ErrScale  = errors.New("has more digits after the point than its scale allows")
	errRange  = errors.New("is too large")
)

// mostDigits keeps a result within an int64.
const mostDigits = 18

// Parse returns text times 10^scale. It takes a sign, an exponent, zeros past the scale, and spaces around it all.
func Parse(text []byte, scale int) (int64, error) {
	text = bytes.TrimSpace(text)
	shift := scale
	if at := bytes.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.ParseInt(string(text[at+1:]), 10, 16)
		if err != nil {
			return 0, ErrSyntax
		}
		text, shift = text[:at], shift+int(exponent)
	}
	text, negative := bytes.CutPrefix(text, []byte("-"))
	if !negative {
		text = bytes.TrimPrefix(text, []byte("+"))
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	var space [32]byte
	digits := append(append(space[:0], whole...), fraction...)
	if len(digits) == 0 || len(bytes.Trim(digits, "0123456789")) > 0 {
		return 0, ErrSyntax
	}
	significant := bytes.TrimRight(digits, "0")
	shift += len(whole) - len(significant)
	n, err := shifted(bytes.TrimLeft(significant, "0"), shift)
	if negative {
		n = -n
	}
	return n, err
}

// shifted takes digits that neither start nor end with 0, and puts so many zeros after them.
func shifted(digits []byte, zeros int) (n int64, _ error) {
	switch {
	case len(digits) == 0:
		return 0, nil
	case zeros < 0:
		return 0, ErrScale
	case len(digits)+zeros > mostDigits:
		return 0, errRange
	}
	for _, digit := range digits {
		n = n*10 + int64(digit-'0')
	}
	return n * Unit(zeros), nil
}

// Unit is 10^scale: how many of the smallest unit make 1.
func Unit(scale int) int64 {
	unit := int64(1)
	for range scale {
		unit *= 10
	}
	return unit
}

// Format is the inverse of Parse. It gives exactly scale digits after the point.
func Format(n int64, scale int) string {
	text := strconv.FormatInt(n, 10)
	if scale == 0 {
		return text
	}
	digits := strings.TrimPrefix(text, "-")
	sign := text[:len(text)-len(digits)]
	digits = strings.Repeat("0", max(0, scale+1-len(digits))) + digits
	return sign + digits[:len(digits)-scale] + "." + digits[len(digits)-scale:]
}
