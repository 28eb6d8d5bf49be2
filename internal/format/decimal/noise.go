package decimal

import (
	"bytes"
	"errors"
	"math"
	"strconv"
)

// soundDigits is how many digits of a float are still right after a few steps of arithmetic.
const soundDigits = 14

// ParseNoisy is Parse for a number that may have been a float, such as 139.92999999999998. If that does not fit the scale,
// it is first rounded to 14 significant digits. So 12.505 still does not fit a scale of 2.
func ParseNoisy(text []byte, scale int) (int64, error) {
	n, err := Parse(text, scale)
	if !errors.Is(err, ErrScale) {
		return n, err
	}
	x, _ := strconv.ParseFloat(string(bytes.TrimSpace(text)), 64) // Parse has found its syntax sound
	if n, wasNarrow := narrow(text, x, scale); wasNarrow {
		return n, nil
	}
	if significantDigits(text) <= soundDigits {
		return 0, ErrScale
	}
	var space [32]byte
	if n, err = Parse(strconv.AppendFloat(space[:0], x, 'e', soundDigits-1, 64), scale); !errors.Is(err, ErrScale) {
		return n, err
	}
	// A difference keeps the noise of its larger terms, as 100.1 - 100 = 0.09999999999999432 does.
	const mostNoise = 1e-6 // of the smallest unit
	units := float64(x * float64(Unit(scale)))
	if nearest := math.Round(units); math.Abs(units-nearest) < mostNoise {
		return int64(nearest), nil
	}
	return 0, ErrScale
}

// narrow reads a float of 32 bits that was widened, as 19.99 is to 19.989999771118164.
// Such a float holds about 7 digits, and is never written with more than 9 unless it was widened.
func narrow(text []byte, x float64, scale int) (n int64, wasNarrow bool) {
	const heldDigits, writtenDigits = 7, 9
	if float64(float32(x)) != x || significantDigits(text) <= writtenDigits {
		return 0, false
	}
	var space [32]byte
	shortest := strconv.AppendFloat(space[:0], x, 'e', -1, 32)
	n, err := Parse(shortest, scale)
	return n, err == nil && significantDigits(shortest) <= heldDigits
}

func significantDigits(text []byte) int {
	if at := bytes.IndexAny(text, "eE"); at >= 0 {
		text = text[:at]
	}
	text = bytes.Trim(bytes.TrimSpace(text), "+-0.")
	return len(text) - bytes.Count(text, []byte("."))
}
