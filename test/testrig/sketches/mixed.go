package sketches

import (
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// mixedCount solves for the likeliest count by bisection, register by register. Below a filled register's rank it looks at no code.
func mixedCount(filled, seen *roaring.Bitmap, p uint8) float64 {
	var hits, misses [64]float64
	all := roaring.Or(filled, seen)
	for register, rank := range hll.Registers(filled, p) {
		for level := max(int(rank)-1, 0); level < 65-int(p); level++ {
			if all.ContainsInt(level<<p | register) {
				hits[level]++
			} else {
				misses[level]++
			}
		}
	}
	low, high := 1.0, 9e18
	for range 60 {
		n, slope := math.Sqrt(low*high), 0.0
		for level := range hits {
			chance := math.Exp2(-float64(min(level+1+int(p), 64)))
			slope += chance * (hits[level]/math.Expm1(n*chance) - misses[level])
		}
		if slope > 0 {
			low = n
		} else {
			high = n
		}
	}
	return low
}

// CheckMixedAgainstGo joins filled codes with seen ones, at every precision.
func CheckMixedAgainstGo(s *inprocess.Site) {
	s.T.Helper()
	random := rand.New(rand.NewPCG(7, 8))
	for p := uint8(14); p <= 18; p++ {
		var rows []kind.Row
		want := map[string]float64{}
		// The members that only the filled day has, that both have, and that only the seen day has.
		cases := [][3]float64{{10, 5, 10}, {300, 300, 3e4}, {3e5, 1e3, 1e3}, {0, 1e5, 0}, {0, 1e4, 1e6}, {1e6, 1e4, 0}}
		if p == 14 {
			cases = append(cases, [3]float64{1e18, 1e17, 3e18}, [3]float64{100, 0, math.Inf(1)}, [3]float64{math.Inf(1), 0, 100})
		}
		for _, members := range cases {
			key, both := fmt.Sprint(members), Draw(random, members[1], p)
			filled, seen := roaring.Or(both, Draw(random, members[0], p)), roaring.Or(both, Draw(random, members[2], p))
			rows = append(rows, Filled(kind.Subject{Day: inprocess.Feb1, Key: key}, filled, p),
				Seen(kind.Subject{Day: inprocess.Feb1 + 1, Key: key}, seen, p))
			want[key] = mixedCount(filled, seen, p)
		}
		got := byKey(s, fmt.Sprint("mixed_at_", p), rows)
		for key, count := range want {
			if math.Abs(got[key]-count) > 0.5+3e-5*count {
				s.T.Errorf("precision %d, %s: ClickHouse estimates %.0f, and the likeliest count is %.1f", p, key, got[key], count)
			}
		}
	}
}

// CheckMixedUnions joins a day of filled codes with a day of seen ones. Half of the first day's members come back on the second.
func CheckMixedUnions(s *inprocess.Site) {
	s.T.Helper()
	const p = 14
	random, percents := rand.New(rand.NewPCG(3, 4)), []int{1, 10, 50, 90, 99}
	for _, c := range []struct{ size, trials int }{{1000, 100}, {30_000, 50}, {300_000, 25}} {
		var rows []kind.Row
		members := make([]uint32, c.size)
		for trial := range c.trials {
			for i := range members {
				members[i] = uint32(bits.TrailingZeros64(random.Uint64()|1<<(64-p)))<<p | random.Uint32N(1<<p)
			}
			for _, percent := range percents {
				key, old := fmt.Sprint(percent, trial), c.size*percent/100
				rows = append(rows, Filled(kind.Subject{Day: inprocess.Feb1, Key: key}, roaring.BitmapOf(members[:old]...), p),
					Seen(kind.Subject{Day: inprocess.Feb1 + 1, Key: key}, roaring.BitmapOf(members[old/2:]...), p))
			}
		}
		estimates := byKey(s, fmt.Sprint("mixed_", c.size), rows)
		for _, percent := range percents {
			var sum, squares float64
			for trial := range c.trials {
				off := estimates[fmt.Sprint(percent, trial)]/float64(c.size) - 1
				sum, squares = sum+off, squares+off*off
			}
			bias, rms := sum/float64(c.trials), math.Sqrt(squares/float64(c.trials))
			s.T.Logf("%d members, %d%% filled: bias %.3f%%, RMS error %.3f%%", c.size, percent, 100*bias, 100*rms)
			if math.Abs(bias) > 3*rms/math.Sqrt(float64(c.trials)) || rms > 0.01 {
				s.T.Error("that is more than chance gives")
			}
		}
	}
}
