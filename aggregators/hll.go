package aggregators

import (
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/headcount/headcount/internal/kinds/hll"
)

// HLL is Redis's HyperLogLog: MurmurHash64A of the member, its low p bits as the register, and the zeros after those as its rank.
// Where Redis keeps only each register's highest rank, this keeps all that were seen, which gives a better estimate.
type HLL struct {
	codes roaring.Bitmap
	p     uint8
}

// NewHLL returns an empty sketch with 2^precision registers.
func NewHLL(precision int) (*HLL, error) {
	if precision < 14 || precision > 18 {
		return nil, fmt.Errorf("precision %d is outside 14 to 18", precision)
	}
	return &HLL{p: uint8(precision)}, nil
}

// Add is PFADD.
func (h *HLL) Add(member []byte) { h.codes.Add(hll.Code(member, h.p)) }

// Merge is PFMERGE.
func (h *HLL) Merge(other *HLL) error {
	if other.p != h.p {
		return fmt.Errorf("cannot merge precision %d into %d", other.p, h.p)
	}
	h.codes.Or(&other.codes)
	return nil
}

// Count is PFCOUNT, as the views give it under the estimator redis.
// Its standard error is 1.04/sqrt(2^p): 0.81% at Redis's p of 14.
func (h *HLL) Count() uint64 { return hll.PFCount(&h.codes, h.p) }

// Estimate is the likeliest count, as the views give it by default.
// Its standard error is 0.649/sqrt(2^p): 0.51% at a p of 14.
func (h *HLL) Estimate() uint64 { return hll.Likeliest(&h.codes, h.p) }
