package pipeline

import (
	"iter"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/sinks"
)

// Lane counts one partition for the metrics that are at about the same offset in it.
type Lane struct {
	At      ingest.Partition
	Source  *sources.Source
	Streams []*Stream // in order of id
	Next    ingest.Place
	End     int64   // of the partition, as last seen
	Fetch   Fetched // that is being read; only a lane that skips offsets needs it

	spans   []span // the first is in use
	hints   hints
	out     *Outcomes
	tallies tallies
	watch   func(Outcome, []ingest.Reading) // nil, or told of each event that some metric reads

	library      *library // nil unless a metric reads by a Schema Registry
	predecessors predecessors
	copies       copies
	trails       []*trail
	masks
	kept      keptLetters
	latestDay uint16 // of its last milestone
}

// Need is what must be read before a lane can go on, if anything.
type Need struct {
	// Window, unless nil, must restore Day.
	Window *State
	Day    uint16
	// Schemas are for LearnSchemas.
	Schemas []ingest.Record
	// Marks is for those of the copies among the rest of the records.
	Marks bool
}

func (n *Need) any() bool { return n.Window != nil || n.Schemas != nil || n.Marks }

// eventsAtOnce is how many events a lane counts before its caller can look at the memory again.
const eventsAtOnce = 4096

// Count stops at a record that cannot be judged yet, or after many events. It returns the records from there on.
func (l *Lane) Count(records []ingest.Record) (rest []ingest.Record, _ Need) {
	var needed Need
	for events := 0; len(records) > 0 && events <= eventsAtOnce; records = records[1:] {
		read := l.read(records, &needed)
		if read == nil {
			break
		}
		r := &records[0]
		if r.Offset > l.Next.Offset {
			l.noteHoles(r.Offset)
		}
		l.apply(r, read)
		l.Next = ingest.Place{Offset: r.Offset + 1, Epoch: r.Epoch}
		events += read.Most + read.MoreKeys
	}
	return records, needed
}

// read decodes the first of some records, and changes no outcome. It returns nil if something is needed first.
func (l *Lane) read(records []ingest.Record, needed *Need) *ingest.Result {
	r := &records[0]
	for r.Offset >= l.spans[0].until {
		l.spans = l.spans[1:]
	}
	if l.library != nil && !l.findSchema(r, &l.hints) {
		needed.Schemas = records
		return nil
	}
	read := l.spans[0].decoder.Read(r, &l.hints.Hints)
	if len(read.Left) > 0 {
		read.Readings = l.addStrays(r, read.Readings, read.Left)
	}
	if read.Resent != nil {
		if read.Readings, *needed = l.judgeCopy(r, read.Readings); needed.any() {
			return nil
		}
	}
	events, position := read.Most+read.MoreKeys, l.Source.Position(l.At.Index, r.Offset)
	for i := range read.Readings {
		reading := &read.Readings[i]
		to := l.Streams[reading.Metric]
		if !to.restored || reading.Err != nil || r.Offset < to.From.Offset {
			continue
		}
		reading.Event.Position = position
		if to.State.Windows.Expect(&reading.Event, events) {
			needed.Window, needed.Day = to.State, reading.Event.Day
		}
	}
	if needed.Window == nil {
		return read
	}
	if needed.Window.Metric.Reader.Before(metric.Reader3) {
		l.foresee(needed.Window, records[1:])
	}
	return nil
}

// foresee tells a window of the keys that are to come. Near the limit on keys an earlier reader can park no event,
// and each key that its day has shed would otherwise cost a query.
func (l *Lane) foresee(to *State, records []ingest.Record) {
	var hints hints
	for i := range records[:min(len(records), eventsAtOnce)] {
		r := &records[i]
		if r.Offset >= l.spans[0].until || l.library != nil && !l.findSchema(r, &hints) {
			return
		}
		readings := l.spans[0].decoder.Read(r, &hints.Hints).Readings
		for j := range readings {
			if reading := &readings[j]; reading.Err == nil && l.Streams[reading.Metric].State == to {
				to.Windows.Foresee(&reading.Event)
			}
		}
	}
}

// SkipTo moves the lane past what follows the last record of a fetch: aborted records, transaction markers and holes.
func (l *Lane) SkipTo(next ingest.Place) {
	l.noteHoles(next.Offset)
	l.Next = next
}

// HasParked reports whether any of its events wait for a restore.
func (l *Lane) HasParked() bool {
	return slices.ContainsFunc(l.Streams, func(s *Stream) bool { return s.State.Windows.ParkedSize() > 0 })
}

// LacksDays reports whether any of those events is of a day that is not in memory at all.
func (l *Lane) LacksDays() bool {
	for _, s := range l.Streams {
		for day := range s.State.Windows.Parked() {
			if s.State.Windows.Missing(day) > 0 {
				return true
			}
		}
	}
	return false
}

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
