package ingest

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// holesOf reads a fetch as a lane does.
func holesOf(f *Fetch, next int64) (holes []string) {
	note := func(before int64) {
		for first, length := range f.Holes(next, before) {
			holes = append(holes, fmt.Sprintf("%d+%d", first, length))
		}
	}
	f.Each(next, func(r *Record) bool {
		note(r.Offset)
		next = r.Offset + 1
		return true
	})
	note(f.Next().Offset)
	return holes
}

func TestHolesAreTheSameHoweverTheLogIsFetched(t *testing.T) {
	spanning := func(offsets int32, flags int16) func(*kmsg.RecordBatch) {
		return func(b *kmsg.RecordBatch) { b.LastOffsetDelta, b.Attributes, b.ProducerID = offsets-1, flags, 7 }
	}
	batches := [][]byte{
		build(2, spanning(3, 0), "a"),               // it has lost its last two records
		build(6, spanning(2, 0)),                    // and this one all
		build(8, spanning(3, inTxnBit), "aborted"),  // whatever it has lost never counted
		build(11, spanning(1, inTxnBit|controlBit)), // a marker that the cleaner has emptied
		build(13, spanning(2, inTxnBit), "committed"),
	}
	for cut := range batches {
		var holes []string
		place := beginning
		for _, some := range [][][]byte{batches[:cut], batches[cut:]} {
			p, f := answer(slices.Concat(some...)), new(Fetch)
			if place.Offset <= 11 {
				p.AbortedTransactions = []kmsg.FetchResponseTopicPartitionAbortedTransaction{{ProducerID: 7, FirstOffset: 8}}
			}
			must(t, f.load(p, "events", place, false))
			holes, place = append(holes, holesOf(f, place.Offset)...), f.Next()
		}
		equal(t, strings.Join(holes, " "), "0+2 3+2 5+1 6+2 12+1 14+1")
	}
}
