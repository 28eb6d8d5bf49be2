package pipeline

import (
	"iter"

	"github.com/headcount/headcount/sinks"
)

// Fetched is what a lane needs of the ingest.Fetch that it is reading.
type Fetched interface {
	Holes(from, to int64) iter.Seq2[int64, int64]
}

// noteHoles makes gaps of the records that are missing between the lane's place and an offset, as compaction has removed them.
func (l *Lane) noteHoles(before int64) {
	for first, length := range l.Fetch.Holes(l.Next.Offset, before) {
		for _, s := range l.Streams {
			if from := max(first, s.From.Offset); from < first+length {
				l.out.Gaps = append(l.out.Gaps, sinks.Gap{Stream: s.Stored.Stream, Topic: l.At.Topic,
					Position: l.Source.Position(l.At.Index, from), Records: first + length - from})
				l.out.Bytes += smallRowBytes
			}
		}
	}
}
