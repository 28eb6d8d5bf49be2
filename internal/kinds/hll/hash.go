package hll

import "encoding/binary"

// murmur64A uses Redis's seed. Stored sketches and the audit's choice of keys depend on every bit of it.
func murmur64A(data []byte) uint64 {
	const m, r = 0xc6a4a7935bd1e995, 47
	h := 0xadc83b19 ^ uint64(len(data))*m
	for ; len(data) >= 8; data = data[8:] {
		k := binary.LittleEndian.Uint64(data) * m
		h = (h ^ (k^k>>r)*m) * m
	}
	// The tail is read as two overlapping halves, as a loop over its bytes mispredicts.
	if n := uint(len(data)); n >= 4 {
		h = (h ^ (uint64(binary.LittleEndian.Uint32(data)) | uint64(binary.LittleEndian.Uint32(data[n-4:]))<<(8*(n-4)&63))) * m
	} else if n > 0 {
		h = (h ^ (uint64(data[0]) | uint64(data[n/2])<<(8*(n/2)&63) | uint64(data[n-1])<<(8*(n-1)&63))) * m
	}
	h = (h ^ h>>r) * m
	return h ^ h>>r
}
