package bitmap

import (
	"maps"
	"math"
	"math/bits"
	"math/rand/v2"
	"strconv"
	"testing"

	"github.com/headcount/headcount/internal/metric"
)

func TestDenseIDsAgainstAPlainMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	w, got, want := new(integerWindow), map[uint64]uint64{}, map[uint64]uint64{}
	add := func(id uint64) { _ = w.Add(&metric.Event{Member: strconv.AppendUint(nil, id, 10)}, id) }
	for round := range 40 {
		for range 3000 {
			id := uint64(random.IntN(10_000 * (1 + round))) // the range keeps outgrowing the flat part
			if round > 30 && id%100 == 0 {
				id = math.MaxUint32 - id
			}
			want[id>>6] |= 1 << (id & 63)
			add(id)
		}
		for row := range w.Snapshot(0) {
			got[row.Index] |= row.Bits
		}
		if !maps.Equal(got, want) {
			t.Fatalf("round %d: the rows differ from the ids", round)
		}
	}
	if words := len(w.small[0].words); words < 300_000/64 || w.Size() > 1<<20 {
		t.Errorf("%d flat words, and %d bytes in all", words, w.Size())
	}
	add(uint64(bits.TrailingZeros64(want[0])))
	for row := range w.Snapshot(0) {
		t.Errorf("a known id was written again: %+v", row)
	}
}
