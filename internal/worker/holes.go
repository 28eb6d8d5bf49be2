package worker

import (
	"iter"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/sinks"
)

// fetched is what a lane needs of the ingest.Fetch that it is reading.
type fetched interface {
	Holes(from, to int64) iter.Seq2[int64, int64]
}

var nothingFetched fetched = new(ingest.Fetch)

// noteHoles makes gaps of the records that are missing between the lane's place and an offset, as compaction has removed them.
func (l *lane) noteHoles(before int64, into *outcomes) {
	for first, length := range l.fetch.Holes(l.next.Offset, before) {
		for _, s := range l.streams {
			if from := max(first, s.from.Offset); from < first+length {
				into.addHole(sinks.Gap{Stream: s.stored.Stream, Topic: l.at.Topic,
					Position: l.source.Position(l.at.Index, from), Records: first + length - from})
			}
		}
	}
}

// reportGaps counts, for each partition, the records of the stream that lost most.
func (m *Monitor) reportGaps(gaps []sinks.Gap) {
	byStream, lost := map[sinks.Stream]int64{}, map[ingest.Partition]int64{}
	for _, gap := range gaps {
		at := ingest.Partition{Topic: gap.Topic, Index: gap.Partition}
		byStream[gap.Stream] += gap.Records
		lost[at] = max(lost[at], byStream[gap.Stream])
	}
	for at, records := range lost {
		m.gapRecords.Add(float64(records))
		m.log.Warn("records expired before they were read, or were compacted; see the view gaps", "partition", at, "records", records)
	}
}
