// Package sketches holds ClickHouse's estimates against Go's and against true counts, on whichever server a test has.
package sketches

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

// Draw returns the codes that about n members leave, for any n. With infinitely many it has them all.
func Draw(random *rand.Rand, n float64, p uint8) *roaring.Bitmap {
	codes, m := roaring.New(), uint64(1)<<p
	for level := range uint64(65 - p) {
		rate := n / math.Exp2(float64(min(level+1+uint64(p), 64)))
		if rate > 40 {
			codes.AddRange(level*m, (level+1)*m)
			continue
		}
		for at := random.ExpFloat64() / rate; at < float64(m); at = math.Floor(at) + 1 + random.ExpFloat64()/rate {
			codes.Add(uint32(level*m + uint64(at)))
		}
	}
	return codes
}

// Seen gives the row that the estimator likelihood stores.
func Seen(about kind.Subject, codes *roaring.Bitmap, p uint8) *hll.Row {
	return &hll.Row{Subject: about, Precision: p, Codes: roaring.AddOffset(codes, hll.Seen).ToArray()}
}

// Filled gives the row that the estimator redis stores, or an import.
func Filled(about kind.Subject, codes *roaring.Bitmap, p uint8) *hll.Row {
	return &hll.Row{Subject: about, Precision: p, Codes: hll.Fill(nil, codes.ToArray(), p)}
}

// byKey stores rows under a metric of their own, and returns each key's estimate over February.
func byKey(s *inprocess.Site, name string, rows []kind.Row) map[string]float64 {
	s.T.Helper()
	s.Define(name, `{"kind":"hll"}`)
	s.Write(s.Stream(name), hll.Sketches.Table, rows...)
	estimates := map[string]float64{}
	for _, row := range testrig.Query(s.T, s.DSN, "SELECT labels[1], value FROM breakdown_uniques(metric = '"+name+"', "+
		"site = '', from = '2024-02-01', to = '2024-02-29', by = ['key'], filter = [])") {
		estimate, err := strconv.ParseFloat(row[1], 64)
		s.Must(err)
		estimates[row[0]] = estimate
	}
	return estimates
}

// CheckAgainstGo takes both estimators from an empty sketch to a saturated one, at every precision.
func CheckAgainstGo(s *inprocess.Site) {
	s.T.Helper()
	random := rand.New(rand.NewPCG(1, 2))
	for p := uint8(14); p <= 18; p++ {
		var rows []kind.Row
		want := map[string]uint64{}
		add := func(name string, codes *roaring.Bitmap) {
			seen := Seen(kind.Subject{Day: inprocess.Feb1, Key: name + " seen"}, codes, p)
			filled := Filled(kind.Subject{Day: inprocess.Feb1, Key: name + " filled"}, codes, p)
			rows = append(rows, seen, filled)
			want[seen.Key], want[filled.Key] = hll.Likeliest(codes, p), hll.PFCount(codes, p)
		}
		for _, n := range []float64{0, 1, 3, 20, 40, 300, 2e3, 1e4, 5e4, 3e5, 2e6, 1e9, 4e18, math.Inf(1)} {
			add(fmt.Sprint(n), Draw(random, n, p))
		}
		add("the highest rank", roaring.BitmapOf(0, uint32(64-p)<<p|1))
		got := byKey(s, fmt.Sprint("precision_", p), rows)
		for key, estimate := range want {
			if math.Abs(got[key]-float64(estimate)) > 1e-10*float64(estimate) {
				s.T.Errorf("precision %d, %s: ClickHouse estimates %.0f, and Go %d", p, key, got[key], estimate)
			}
		}
	}
}
