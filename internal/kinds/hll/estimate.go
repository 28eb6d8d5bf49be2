package hll

import (
	"math"

	"github.com/RoaringBitmap/roaring/v2"
)

// These are the estimates of estimate.sql, for codes as the function Code gives them.

// most keeps a saturated sketch, whose estimate is infinite, within an int64.
const most = 9e18

// Likeliest returns the number of members that most likely leaves just these codes.
func Likeliest(codes *roaring.Bitmap, p uint8) uint64 {
	if codes.IsEmpty() {
		return 0
	}
	m, ranks := math.Exp2(float64(p)), 65-int(p)
	hits, chance := make([]float64, ranks), make([]float64, ranks) // by rank-1
	var unseen float64                                             // the chance that a further member has a new code
	for level := range ranks {
		hits[level] = float64(codes.CardinalityInRange(uint64(level)<<p, uint64(level+1)<<p))
		chance[level] = math.Exp2(-float64(min(level+1, ranks-1))) / m
		unseen += (m - hits[level]) * chance[level]
	}
	n := min(min(float64(codes.GetCardinality()), m)/unseen, most)
	for range 6 {
		var sum float64
		for level := range ranks {
			sum += hits[level] * chance[level] / math.Expm1(n*chance[level])
		}
		n = min(n*math.Pow(sum/unseen, 0.7), most)
	}
	return uint64(math.Round(n))
}

// Registers returns Redis's.
func Registers(codes *roaring.Bitmap, p uint8) []uint8 {
	registers := make([]uint8, 1<<p)
	for code := range roaring.Values(codes) {
		register, rank := Split(code, p)
		registers[register] = max(registers[register], rank)
	}
	return registers
}

// PFCount is Redis's estimate, which is that of Ertl, "New cardinality estimation algorithms for HyperLogLog sketches" (2017).
func PFCount(codes *roaring.Bitmap, p uint8) uint64 {
	m, q := math.Exp2(float64(p)), 64-int(p)
	var histogram [64]float64
	for _, rank := range Registers(codes, p) {
		histogram[rank]++
	}
	z := m * tau((m-histogram[q+1])/m)
	for rank := q; rank >= 1; rank-- {
		z = (z + histogram[rank]) / 2
	}
	z += m * sigma(histogram[0]/m)
	return uint64(min(math.Round(m*m/(2*math.Ln2)/z), most))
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
