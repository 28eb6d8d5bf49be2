package decimal

import (
	"bytes"
	"errors"
)

// exactFloats is the first whole number that a float of 64 bits may have been rounded to.
const exactFloats = 1 << 53

// Whole returns the integer that a library printed as a float, such as 7.0 or 2.3456789E7, if no digit of it can have been lost.
func Whole(text []byte) (n int64, ok bool) {
	n, err := Parse(text, 0)
	return n, err == nil && !isRounded(text, n)
}

// MayBeRounded reports whether Whole refuses a number only for that reason.
func MayBeRounded(text []byte) bool {
	n, err := Parse(text, 0)
	return errors.Is(err, errRange) || err == nil && isRounded(text, n)
}

// isRounded also knows the way of C and of spreadsheets, which print 1234567 as 1.23457e+06.
// Java prints all the digits and no plus, and a round number such as 1e+06 needs fewer.
func isRounded(text []byte, n int64) bool {
	if n >= exactFloats || n <= -exactFloats {
		return true
	}
	plus := bytes.IndexByte(text, '+')
	if plus <= 0 {
		return false
	}
	printed := len(bytes.TrimLeft(text[:plus-1], "-")) - len(".")
	return printed >= 3 && printed <= 6 && max(n, -n) >= Unit(printed)
}
