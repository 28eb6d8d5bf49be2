package aggregators

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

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
		for register, rank := range h.registers() {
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
			if dense := h.isDense; dense != (size > 1500) {
				t.Errorf("%s: dense is %t", key, dense)
			}
		}
	}
}

func TestHLLErrorIsWithinTheory(t *testing.T) {
	const trials = 16
	for _, p := range []int{14, 18} {
		standard := 1.04 / math.Sqrt(float64(int(1)<<p))
		for _, size := range []int{2000, 40_000, 700_000} {
			var sum, squares float64
			var member []byte
			for trial := range trials {
				h, err := NewHLL(p)
				must(t, err)
				for i := range size {
					member = strconv.AppendInt(member[:0], int64(trial*size+i), 10)
					h.Add(member)
				}
				e := (float64(h.Count())/float64(size) - 1) / standard
				sum, squares = sum+e, squares+e*e
			}
			// Four deviations of the mean, and the 99.99th percentile of chi-squared for 16 trials.
			if math.Abs(sum) > 4*math.Sqrt(trials) || squares > 45.9 {
				t.Errorf("p=%d, n=%d: bias %.2f and RMS %.2f standard errors", p, size, sum/trials, math.Sqrt(squares/trials))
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
