package aggregators

import (
	"encoding/binary"
	"fmt"
	"iter"
	"math"
	"math/bits"
)

// HLL is Redis's HyperLogLog: MurmurHash64A of the member, its low p bits as the register, and the
// estimator of Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
// The standard error is 1.04/sqrt(2^p): 0.81% at Redis's p of 14.
//
// A small sketch is an open-addressed table of register<<6 | rank. A large one has a byte a register.
type HLL struct {
	sparse []uint32
	dense  []uint8
	used   uint32
	p      uint8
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
	if h.dense == nil && h.sparse == nil {
		h.grow()
	}
	if h.dense != nil {
		old := h.dense[register]
		if rank > old {
			h.dense[register] = rank
		}
		return old
	}
	mask := uint32(len(h.sparse) - 1)
	for i := register & mask; ; i = (i + 1) & mask {
		entry := h.sparse[i]
		if entry == 0 {
			if int(h.used) >= len(h.sparse)*3/4 {
				h.grow()
				return h.raise(register, rank)
			}
			h.used++
		} else if entry>>6 != register {
			continue
		}
		h.sparse[i] = max(entry, register<<6|uint32(rank))
		return uint8(entry & 63)
	}
}

// peek loads the memory that raising a register will need.
func (h *HLL) peek(register uint32) byte {
	if len(h.sparse) > 0 {
		return byte(h.sparse[register&uint32(len(h.sparse)-1)])
	}
	if int(register) < len(h.dense) {
		return h.dense[register]
	}
	return 0
}

func (h *HLL) grow() {
	old := h.sparse
	if slots := max(8, 4*len(old)); slots*4 < 1<<h.p {
		h.sparse, h.used = make([]uint32, slots), 0
	} else {
		h.sparse, h.dense = nil, make([]uint8, 1<<h.p)
	}
	for _, entry := range old {
		if entry != 0 {
			h.raise(entry>>6, uint8(entry&63))
		}
	}
}

// registers yields those above zero.
func (h *HLL) registers() iter.Seq2[uint32, uint8] {
	return func(yield func(uint32, uint8) bool) {
		for register, rank := range h.dense {
			if rank != 0 && !yield(uint32(register), rank) {
				return
			}
		}
		for _, entry := range h.sparse {
			if entry != 0 && !yield(entry>>6, uint8(entry&63)) {
				return
			}
		}
	}
}

func (h *HLL) size() int { return 4*len(h.sparse) + len(h.dense) }

// murmur64A uses Redis's seed. Stored sketches and the audit's choice of keys depend on every bit of it.
func murmur64A(data []byte) uint64 {
	const m, r = 0xc6a4a7935bd1e995, 47
	h := 0xadc83b19 ^ uint64(len(data))*m
	for ; len(data) >= 8; data = data[8:] {
		k := binary.LittleEndian.Uint64(data) * m
		h = (h ^ (k^k>>r)*m) * m
	}
	if len(data) > 0 {
		for i, b := range data {
			h ^= uint64(b) << (8 * i & 63)
		}
		h *= m
	}
	h = (h ^ h>>r) * m
	return h ^ h>>r
}
