package aggregators

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/bits"
	"unsafe"
)

// HLL is Redis's HyperLogLog: MurmurHash64A of the member, its low p bits as the register, and the
// estimator of Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
// The standard error is 1.04/sqrt(2^p): 0.81% at Redis's p of 14.
//
// A small sketch is an open-addressed table of register<<6 | rank. A large one has a byte a register.
type HLL struct {
	words   []uint32
	used    uint32
	p       uint8
	isDense bool
}

// dense views the words as registers.
func (h *HLL) dense() []uint8 {
	return unsafe.Slice((*uint8)(unsafe.Pointer(unsafe.SliceData(h.words))), 4*len(h.words))
}

// NewHLL returns an empty sketch with 2^precision registers.
func NewHLL(precision int) (*HLL, error) {
	if precision < 14 || precision > 18 {
		return nil, fmt.Errorf("precision %d is outside 14 to 18", precision)
	}
	return &HLL{p: uint8(precision)}, nil
}

// Add is PFADD.
func (h *HLL) Add(member []byte) { h.raise(locate(member, h.p)) }

// Merge is PFMERGE.
func (h *HLL) Merge(other *HLL) error {
	if other.p != h.p {
		return fmt.Errorf("cannot merge precision %d into %d", other.p, h.p)
	}
	for register, rank := range other.registers() {
		h.raise(register, rank)
	}
	return nil
}

// Count is PFCOUNT.
func (h *HLL) Count() uint64 {
	m, q := float64(uint32(1)<<h.p), 64-int(h.p)
	histogram := [64]float64{0: m}
	for _, rank := range h.registers() {
		histogram[0]--
		histogram[rank]++
	}
	z := m * tau((m-histogram[q+1])/m)
	for rank := q; rank >= 1; rank-- {
		z = (z + histogram[rank]) / 2
	}
	z += m * sigma(histogram[0]/m)
	return uint64(min(math.Round(m*m/(2*math.Ln2)/z), 9e18)) // a saturated sketch gives infinity
}

func sigma(x float64) float64 {
	if x == 1 {
		return math.Inf(1)
	}
	for sum, weight := x, 1.0; ; weight *= 2 {
		x *= x
		next := sum + x*weight
		if next == sum {
			return sum
		}
		sum = next
	}
}

func tau(x float64) float64 {
	if x == 0 || x == 1 {
		return 0
	}
	for sum, weight := 1-x, 0.5; ; weight /= 2 {
		x = math.Sqrt(x)
		next := sum - (1-x)*(1-x)*weight
		if next == sum {
			return sum / 3
		}
		sum = next
	}
}

func locate(member []byte, p uint8) (register uint32, rank uint8) {
	hash := murmur64A(member)
	return uint32(hash & (1<<p - 1)), uint8(bits.TrailingZeros64(hash>>p|1<<(64-p)) + 1)
}

// raise lifts a register to at least rank, and returns the rank it had.
func (h *HLL) raise(register uint32, rank uint8) uint8 {
	if h.isDense {
		at := &h.dense()[register]
		old := *at
		if rank > old {
			*at = rank
		}
		return old
	}
	if h.words == nil {
		h.grow()
	}
	mask := uint32(len(h.words) - 1)
	for i := register & mask; ; i = (i + 1) & mask {
		entry := h.words[i]
		if entry == 0 {
			if int(h.used) >= len(h.words)*3/4 {
				h.grow()
				return h.raise(register, rank)
			}
			h.used++
		} else if entry>>6 != register {
			continue
		}
		h.words[i] = max(entry, register<<6|uint32(rank))
		return uint8(entry & 63)
	}
}

func (h *HLL) grow() {
	old, whole := h.words, 1<<h.p/4
	h.words, h.used = zeroed[uint32](min(max(8, 4*len(old)), whole)), 0
	h.isDense = len(h.words) == whole
	for _, entry := range old {
		if entry != 0 {
			h.raise(entry>>6, uint8(entry&63))
		}
	}
}

// registers yields those above zero.
func (h *HLL) registers() iter.Seq2[uint32, uint8] {
	return func(yield func(uint32, uint8) bool) {
		if h.isDense {
			for register, rank := range h.dense() {
				if rank != 0 && !yield(uint32(register), rank) {
					break
				}
			}
			return
		}
		for _, entry := range h.words {
			if entry != 0 && !yield(entry>>6, uint8(entry&63)) {
				return
			}
		}
	}
}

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
