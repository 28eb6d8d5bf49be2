// Package ids says in what form, and in which bucket, a member's id is stored. Counting and erasing must agree on that.
//
// An id is stored as a number or as 16 bytes only if that gives its text back, so that two spellings never become one member.
package ids

import (
	"encoding/binary"
	"hash/crc32"
)

// The SQL of the kind bitmap has these numbers too, and stored rows depend on them.
const (
	Buckets   = 1024
	AnyBucket = Buckets // of a pack whose members were not sorted into buckets
)

// Bucket takes a UUID's 16 bytes, or any other id's text.
func Bucket(id []byte) uint32 { return crc32.ChecksumIEEE(id) % Buckets }

// Integer accepts only canonical decimals below 2^64, so that "007" stays apart from 7.
func Integer[T string | []byte](id T) (n uint64, ok bool) {
	if len(id) == 0 || len(id) > 20 || id[0] == '0' && len(id) > 1 {
		return 0, false
	}
	for i := range len(id) {
		digit := id[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	return n, len(id) < 20 || string(id) <= "18446744073709551615"
}

// UUID accepts only lower case with hyphens. It refuses the nil UUID, which in SQL stands for none.
func UUID(into *[16]byte, text []byte) bool {
	if len(text) != 36 || text[8] != '-' || text[13] != '-' || text[18] != '-' || text[23] != '-' {
		return false
	}
	be := binary.BigEndian
	a, badA := hexDigits(be.Uint64(text))
	b, badB := hexDigits(uint64(be.Uint32(text[9:]))<<32 | uint64(be.Uint32(text[14:])))
	c, badC := hexDigits(uint64(be.Uint32(text[19:]))<<32 | uint64(be.Uint32(text[24:])))
	d, badD := hexDigits(be.Uint64(text[28:]))
	be.PutUint64(into[:], a<<32|b)
	be.PutUint64(into[8:], c<<32|d)
	return badA|badB|badC|badD == 0 && a|b|c|d != 0
}

// hexDigits reads eight lower-case digits at once. Bad is 0 only if spelling the result gives them again.
func hexDigits(text uint64) (n, bad uint64) {
	const ones = 0x0101010101010101
	n = (text&(15*ones) + 9*(text>>6&ones)) & (15 * ones)
	letters := (n + 6*ones) >> 4 & ones
	bad = text ^ (n + '0'*ones + ('a'-'0'-10)*letters)
	n = (n | n>>4) & 0x00ff00ff00ff00ff
	n = (n | n>>8) & 0x0000ffff0000ffff
	return (n | n>>16) & 0xffffffff, bad
}
