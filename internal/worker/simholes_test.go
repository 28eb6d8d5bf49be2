package worker

import "iter"

// compact takes out some records that no copy refers to.
func (w *world) compact() {
	for _, log := range w.logs {
		for i, e := range log {
			if e.headers == nil && e.metric == "views" && w.random.IntN(3) == 0 {
				log[i] = simEvent{day: e.day, compacted: true}
			}
		}
	}
}

// batchesOfOne is a log in which each record was a batch of its own.
type batchesOfOne struct{}

func (batchesOfOne) Holes(from, to int64) iter.Seq2[int64, int64] {
	return func(yield func(first, length int64) bool) {
		for offset := from; offset < to && yield(offset, 1); offset++ {
		}
	}
}
