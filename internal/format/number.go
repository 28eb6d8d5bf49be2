package format

import (
	"bytes"
	"math"
	"math/big"
	"strconv"
)

// AppendFloat appends the shortest digits that stand for a float of 32 or 64 bits, and returns their type.
// NaN and the infinities are strings. A float is an Integer only if it is too small to have been rounded.
func AppendFloat(dst []byte, x float64, bits int) ([]byte, Type) {
	const exact = 1 << 53
	switch {
	case math.IsNaN(x):
		return append(dst, "NaN"...), String
	case math.IsInf(x, 1):
		return append(dst, "Infinity"...), String
	case math.IsInf(x, -1):
		return append(dst, "-Infinity"...), String
	case x == math.Trunc(x) && math.Abs(x) < exact:
		return strconv.AppendInt(dst, int64(x), 10), Integer
	}
	return strconv.AppendFloat(dst, x, 'g', -1, bits), Fraction
}

// AppendDecimal takes big-endian two's complement, with the point scale places from its end.
// It leaves out the zeros that end a fraction, so a whole number can be an id.
func AppendDecimal(dst, unscaled []byte, scale int) ([]byte, Type) {
	var x big.Int
	x.SetBytes(unscaled)
	if x.Sign() == 0 {
		return append(dst, '0'), Integer
	}
	if unscaled[0] >= 0x80 {
		dst = append(dst, '-')
		x.Sub(new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))), &x)
	}
	digits := x.Append(nil, 10)
	digits = append(zeros(scale+1-len(digits)), digits...)
	digits = append(digits, zeros(-scale)...)
	point := len(digits) - max(0, scale)
	dst = append(dst, digits[:point]...)
	fraction := bytes.TrimRight(digits[point:], "0")
	if len(fraction) == 0 {
		return dst, Integer
	}
	return append(append(dst, '.'), fraction...), Fraction
}

func zeros(n int) []byte { return bytes.Repeat([]byte("0"), max(0, n)) }
