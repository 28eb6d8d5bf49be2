package aggregators

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/kinds/hll"
	"github.com/headcount/headcount/test/testrig"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestHLLEqualsRedis(t *testing.T) {
	server, ctx := testrig.Redis(t), t.Context()
	compare := func(key string, h *HLL) {
		t.Helper()
		count, err := server.PFCount(ctx, key).Uint64()
		must(t, err)
		want, err := server.Do(ctx, "PFDEBUG", "GETREG", key).Int64Slice()
		must(t, err)
		got := make([]int64, 1<<14)
		for register, rank := range hll.Registers(&h.codes, 14) {
			got[register] = int64(rank)
		}
		if h.Count() != count || !slices.Equal(got, want) {
			t.Errorf("%s: counted %d and Redis %d; same registers: %t", key, h.Count(), count, slices.Equal(got, want))
		}
	}
	for kind, member := range map[string]func(int) string{
		"integer": strconv.Itoa,
		"text":    func(i int) string { return strings.Repeat("é", i%13) + strconv.FormatInt(int64(i), 36) },
	} {
		union := &HLL{p: 14}
		for _, size := range []int{0, 1, 2, 7, 100, 1500, 1700, 10_000, 40_000, 300_000, 50} {
			key, h := fmt.Sprint(kind, size), &HLL{p: 14}
			var members []any
			for i := range size {
				h.Add([]byte(member(size/2 + i)))
				members = append(members, member(size/2+i))
			}
			must(t, server.PFAdd(ctx, key, members...).Err())
			must(t, server.PFMerge(ctx, kind, key).Err())
			must(t, union.Merge(h))
			compare(key, h)
			compare(kind, union)
		}
	}
}

func TestHLLErrorIsWithinTheory(t *testing.T) {
	const trials = 16
	for _, p := range []int{14, 18} {
		for _, size := range []int{2000, 40_000, 700_000} {
			sketches := make([]*HLL, trials)
			var member []byte
			for trial := range sketches {
				sketches[trial] = &HLL{p: uint8(p)}
				for i := range size {
					member = strconv.AppendInt(member[:0], int64(trial*size+i), 10)
					sketches[trial].Add(member)
				}
			}
			for constant, count := range map[float64]func(*HLL) uint64{1.04: (*HLL).Count, 0.649: (*HLL).Estimate} {
				var sum, squares float64
				for _, h := range sketches {
					e := (float64(count(h))/float64(size) - 1) * math.Sqrt(math.Exp2(float64(p))) / constant
					sum, squares = sum+e, squares+e*e
				}
				// Four deviations of the mean, and the 99.99th percentile of chi-squared for 16 trials.
				if math.Abs(sum) > 4*math.Sqrt(trials) || squares > 45.9 {
					t.Errorf("p=%d, n=%d: bias %.2f and RMS %.2f times %v/sqrt(m)",
						p, size, sum/trials, math.Sqrt(squares/trials), constant)
				}
			}
		}
	}
}

func TestSmallCountsAreExactUnlessMembersShareACode(t *testing.T) {
	for p := uint8(14); p <= 18; p++ {
		for trial := range 200 {
			h := &HLL{p: p}
			for i := range 21 {
				if got, codes := h.Estimate(), h.codes.GetCardinality(); got != codes {
					t.Fatalf("p=%d: %d members with %d codes are estimated as %d", p, i, codes, got)
				}
				h.Add(fmt.Append(nil, trial, " ", i))
			}
		}
	}
}

func TestHLLRefusesOtherPrecisions(t *testing.T) {
	for _, p := range []int{13, 19} {
		if _, err := NewHLL(p); err == nil {
			t.Errorf("took precision %d", p)
		}
	}
	if (&HLL{p: 14}).Merge(&HLL{p: 15}) == nil {
		t.Error("merged two precisions")
	}
}
