package ingest

import (
	"cmp"
	"iter"
	"slices"
)

// extent is the offsets of a batch. Compaction takes records out of a batch, and leaves its extent as it was.
type extent struct {
	first, last int64
	hidden      bool // it is a transaction's marker, or was aborted
}

// Holes takes offsets of which the fetch has no record to visit, from one and up to another. It gives the first offset and the length
// of each run of them that held records once: all but aborted records and markers that are still in the log.
// A run ends where a batch begins or ends, so the runs do not depend on how the log was cut into fetches.
func (f *Fetch) Holes(from, to int64) iter.Seq2[int64, int64] {
	return func(yield func(first, length int64) bool) {
		i, _ := slices.BinarySearchFunc(f.extents, from, func(e extent, offset int64) int { return cmp.Compare(e.last, offset) })
		for offset := from; offset < to && i < len(f.extents); {
			run := f.extents[i]
			if offset < run.first {
				run = extent{last: run.first - 1}
			} else {
				i++
			}
			end := min(to, run.last+1)
			if !run.hidden && !yield(offset, end-offset) {
				return
			}
			offset = end
		}
	}
}
