package hll

import (
	"math/bits"
	"slices"
)

// A code stands for a register at a rank: it is (rank-1)<<p | register, where p is the precision.

// Seen is set in a stored code that was seen, and not filled in. It is above the codes of every precision.
// The file estimate.sql has it too.
const Seen = 1 << 24

// Code returns a member's. Its register and rank are those of Redis.
func Code(member []byte, p uint8) uint32 {
	hash := murmur64A(member)
	return uint32(bits.TrailingZeros64(hash>>p|1<<(64-p)))<<p | uint32(hash&(1<<p-1))
}

// Split takes a code apart, whether it was seen or filled in.
func Split(code uint32, p uint8) (register uint32, rank uint8) {
	return code & (1<<p - 1), uint8(code&^Seen>>p) + 1
}

// Fold returns the register and the rank that a code's member has at a lower precision.
// The register's high bits are then the first of those whose zeros make the rank.
func Fold(code uint32, p, lower uint8) (register uint32, rank uint8) {
	register, rank = Split(code, p)
	if high := register >> lower; high != 0 {
		return register & (1<<lower - 1), uint8(bits.TrailingZeros32(high)) + 1
	}
	return register, rank + p - lower
}

// Fill returns some codes with those of their registers' lower ranks. Both lists are in ascending order. It may use the buffer.
func Fill(buffer, codes []uint32, p uint8) []uint32 {
	// From the highest code down, this merges the codes with its own result, lowered by a rank.
	filled, lowered := buffer[:0], 0
	for {
		given, implied := -1, -1
		if len(codes) > 0 {
			given = int(codes[len(codes)-1])
		}
		if lowered < len(filled) {
			implied = int(filled[lowered]) - 1<<p
		}
		next := max(given, implied)
		if next < 0 {
			slices.Reverse(filled)
			return filled
		}
		if next == given {
			codes = codes[:len(codes)-1]
		}
		if next == implied {
			lowered++
		}
		filled = append(filled, uint32(next))
	}
}
