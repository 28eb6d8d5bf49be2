package digits

import "math/bits"

// WordAt returns the eight bytes from i on, with zeros for any past the end. It needs 8 <= len(b), and i <= len(b).
func WordAt(b []byte, i int) uint64 {
	if i+8 <= len(b) {
		return le.Uint64(b[i : i+8])
	}
	return le.Uint64(b[len(b)-8:]) >> (8 * uint(i+8-len(b)))
}

// Varint takes the word at i, and returns its number and the index after it. One of over eight bytes ends beyond any record.
func Varint(x uint64, i int) (uint64, int) {
	stops := ^x & highs
	if stops == 0 {
		return 0, 1 << 30
	}
	x &= stops ^ (stops - 1)
	x = x&0x007f007f007f007f | x&0x7f007f007f007f00>>1
	x = x&0x00003fff00003fff | x&0x3fff00003fff0000>>2
	return x&0x0fffffff | x>>32<<28, i + bits.TrailingZeros64(stops)/8 + 1
}

// MostPrinted is the largest number that Print takes.
const MostPrinted = 1e16 - 1

// Print writes a number from 1 on into a buffer, and returns its digits.
func Print(buffer *[16]byte, x uint64) []byte {
	low := spread(x % 1e8)
	zeros := 8 + bits.TrailingZeros64(low)/8
	le.PutUint64(buffer[8:], low|'0'*ones)
	if x >= 1e8 {
		high := spread(x / 1e8)
		zeros = bits.TrailingZeros64(high) / 8
		le.PutUint64(buffer[:], high|'0'*ones)
	}
	return buffer[zeros:]
}

// spread is the inverse of eight. It splits all the halves at once, dividing by 100 and by 10 through their reciprocals.
func spread(x uint64) uint64 {
	x = x/1e4 | x%1e4<<32
	hundreds := x * 10486 >> 20 & 0x0000007f0000007f
	x = hundreds | (x-hundreds*100)<<16
	tens := x * 103 >> 10 & 0x000f000f000f000f
	return tens | (x-tens*10)<<8
}
