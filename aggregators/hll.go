package aggregators

import (
	"fmt"
	"iter"
	"math"
	"unsafe"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/hll"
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
func (h *HLL) Add(member []byte) { h.raise(hll.Locate(member, h.p)) }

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
	h.words, h.used = dict.Zeroed[uint32](min(max(8, 4*len(old)), whole)), 0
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
