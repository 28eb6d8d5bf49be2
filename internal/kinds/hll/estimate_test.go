package hll_test

import (
	"math"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/headcount/headcount/internal/kinds/bitmap"
	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
	"github.com/headcount/headcount/test/testrig/sketches"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func TestSQLEqualsGo(t *testing.T) { sketches.CheckAgainstGo(inprocess.New(t)) }

func TestAMixedUnionGivesTheLikeliestCount(t *testing.T) {
	sketches.CheckMixedAgainstGo(inprocess.New(t))
}

func TestMixedUnionsHaveNoBias(t *testing.T) { sketches.CheckMixedUnions(inprocess.New(t)) }

func TestNoOtherCountIsLikelier(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for _, p := range []uint8{14, 18} {
		for size := 1e5 / 7; size < 5e18; size *= 7 {
			codes := sketches.Draw(random, size, p)
			logLikelihood := func(n float64) (sum float64) {
				for level := range uint64(65 - p) {
					rate := n / math.Exp2(float64(min(level+1+uint64(p), 64)))
					hits := float64(codes.CardinalityInRange(level<<p, (level+1)<<p))
					sum += hits*math.Log(-math.Expm1(-rate)) - (math.Exp2(float64(p))-hits)*rate
				}
				return sum
			}
			n := float64(hll.Likeliest(codes, p))
			if near := 1 + 6e-5*n; logLikelihood(n) < max(logLikelihood(n-near), logLikelihood(n+near)) {
				t.Errorf("precision %d: %g is not the likeliest count, for about %g members", p, n, size)
			}
		}
	}
}

func TestFoldingGivesTheRegistersOfALowerPrecision(t *testing.T) {
	for p := uint8(14); p <= 18; p++ {
		for i := range 20_000 {
			member := []byte(strconv.Itoa(i))
			wantRegister, wantRank := hll.Split(hll.Code(member, 14), 14)
			if register, rank := hll.Fold(hll.Seen|hll.Code(member, p), p, 14); register != wantRegister || rank != wantRank {
				t.Fatalf("%s from precision %d: register %d at rank %d, want %d at %d", member, p, register, rank, wantRegister, wantRank)
			}
		}
	}
}

// writeExact gives the audit the ids from 0 up to a multiple of 64.
func writeExact(s *inprocess.Site, about kind.Subject, members uint64) {
	var words []kind.Row
	for word := range members / 64 {
		words = append(words, &bitmap.Word{Subject: about, Index: word, Bits: math.MaxUint64})
	}
	s.Write(s.Stream("visitors"), bitmap.Words.Table, words...)
}

func TestTheAlarmFollowsTheEstimator(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	var members []string
	for i := range 7680 {
		members = append(members, strconv.Itoa(i))
	}
	for day, estimator := range []metric.Estimator{metric.Likelihood, metric.Redis} {
		about := kind.Subject{Day: uint16(inprocess.Feb1 + day)}
		s.Count("visitors", metric.Definition{Kind: "hll", Precision: 14, Estimator: estimator}, about.Day, members[3*64:]...)
		writeExact(s, about, 3*64) // so the sketch seems to have lost 2.5% of its members
	}
	for range 2 {
		s.Expect("SELECT estimator, exact, alarm FROM daily_error(metric = 'visitors', quick = false) ORDER BY day",
			"[[likelihood 7680 true] [redis 7680 false]]")
		s.Expect("SELECT round(100 * expected_rms, 2) FROM daily_accuracy(metric = 'visitors', quick = false) ORDER BY day",
			"[[0.32] [0.6]]")
		s.Seal(inprocess.Feb1 + 2)
	}
	s.Expect("SELECT alarm FROM rollup_uv WHERE page = '' ORDER BY day", "[[true] [false]]")
}

func TestTheExpectedErrorIsTheCramerRaoBound(t *testing.T) {
	s := inprocess.New(t).DefineDefaults()
	sizes := []uint64{64, 6400, 64_000, 320_000, 1_280_000}
	for day, size := range sizes {
		about := kind.Subject{Day: uint16(inprocess.Feb1 + day)}
		sketch := sketches.Seen(about, roaring.BitmapOf(0), 14)
		sketch.Audited = true
		s.Write(s.Stream("visitors"), hll.Sketches.Table, sketch)
		writeExact(s, about, size)
	}
	rows := testrig.Query(t, s.DSN, "SELECT expected_rms FROM uv_accuracy ORDER BY day")
	for i, size := range sizes {
		var information float64
		for rank := 1.0; rank < 50; rank++ {
			rate := float64(size) / math.Exp2(14+rank)
			information += 1 << 14 * rate * rate / math.Expm1(rate)
		}
		want := math.Sqrt(1/information - 1/float64(size))
		if got, _ := strconv.ParseFloat(rows[i][0], 64); math.Abs(got/want-1) > 0.01 {
			t.Errorf("%d members: %g, want %g", size, got, want)
		}
	}
}
