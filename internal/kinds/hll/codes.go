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

// Fill returns the codes of some registers at their own and all lower ranks, in ascending order.
func Fill(registers []uint8) (codes []uint32) {
	for level := range int(slices.Max(registers)) {
		for register, rank := range registers {
			if int(rank) > level {
				codes = append(codes, uint32(level*len(registers)+register))
			}
		}
	}
	return codes
}
