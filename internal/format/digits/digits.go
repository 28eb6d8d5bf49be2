// Package digits reads and prints numbers eight bytes at a time, for the parsers that meet them in every event.
//
// Unlike strconv, it takes bytes where they lie and leaves ranges to its callers, which fall back on a slower way for the unusual.
package digits

import (
	"encoding/binary"
	"math/bits"
)

const ones, highs = 0x0101010101010101, 0x8080808080808080

var (
	le          = binary.LittleEndian
	powersOfTen = [...]uint64{1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8}
)

// leading counts the digits at the start of eight bytes.
func leading(w uint64) int {
	return bits.TrailingZeros64(((w-'0'*ones)|(w+(0x7f-'9')*ones)|w)&highs) / 8
}

// eight joins neighbouring bytes into pairs, the pairs into fours, and those into one number.
func eight(n uint64) uint64 {
	n = (n*10 + n>>8) & 0x00ff00ff00ff00ff
	n = (n*100 + n>>16) & 0x0000ffff0000ffff
	return (n*10000 + n>>32) & 0xffffffff
}

// Skip returns the index after the digits at start. If there are none, it returns the complement of start.
func Skip(b []byte, start int) int {
	i := start
	for ; i+8 <= len(b); i += 8 {
		if n := leading(le.Uint64(b[i:])); n < 8 {
			if i+n == start {
				return ^start
			}
			return i + n
		}
	}
	for i < len(b) && b[i]-'0' <= 9 {
		i++
	}
	if i == start {
		return ^start
	}
	return i
}

// Parse returns the number that the digits at the start of b make, and how many they are.
func Parse(b []byte) (n uint64, count int) {
	if len(b) >= 8 && leading(le.Uint64(b)) == 8 {
		n, count = eight(le.Uint64(b)-'0'*ones), 8
		// The last eight overlap the first, which are masked out.
		if extra := uint(len(b) - 8); extra <= 8 && leading(le.Uint64(b[extra:])) == 8 {
			return n*powersOfTen[extra] + eight((le.Uint64(b[extra:])-'0'*ones)&^(^uint64(0)>>(8*extra))), len(b)
		}
		b = b[8:]
	}
	for _, c := range b {
		if c-'0' > 9 {
			break
		}
		n = n*10 + uint64(c-'0')
		count++
	}
	return n, count
}
