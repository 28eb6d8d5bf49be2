package worker

import (
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	daytally "github.com/headcount/headcount/internal/base/tally"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/sinks"
)

// lane counts one partition for the metrics that are at about the same offset in it.
type lane struct {
	at     ingest.Partition
	source *catalog.Source
	stages []stage // the first is in use
	disguise
	streams      []*stream
	trails       []*trail
	recents      []*dedupe.Recent // those of the trails, by stream
	library      *library         // nil unless a metric reads by a Schema Registry
	unknownTo    []int            // the streams that reject the last record's schema
	copies       copies           // the corrected dead letters that it has met
	predecessors predecessors     // of its streams
	fetch        fetched          // that is being read
	starts       []ingest.Place   // where the partition's streams began, in any lane
	ahead        *lane            // the partition's next lane; the foremost has none, and speaks for it in outcomes
	together     int64            // the offset from which every stream counts
	refillBelow  int64            // the records before it are read in this run only for metrics that were behind

	next            ingest.Place
	end             int64  // of the partition, as last seen
	latestDay       uint16 // of its last milestone
	late            int    // events past retention, so far
	drained         bool   // it has reached the end of a drain, or its limit
	limit           limit
	gatheredAt      int64  // next, at the last checkpoint
	snapshotAt      int64  // and at the last that a snapshot took
	records         uint64 // visited since the last checkpoint
	fresh, refilled tally  // of their events; see outcomes
	unreported      tally  // of those for which another lane speaks
	letterBytes     int    // of the last record's key and headers, in its dead letters so far
}

// stage is a decoder, which the counter's other lanes may share, and the offset at which other ignore rules begin to apply.
type stage struct {
	decoders
	until int64
}

// decoders read records for a lane's streams.
type decoders struct {
	decoder *ingest.Decoder
	// judge gives one that takes every day. Which copy wins must not depend on how revisions share out the days, as that changes.
	judge func() *ingest.Decoder
}

// stream is one metric on one lane.
type stream struct {
	metric   *catalog.Metric
	holding  *holding
	windows  *aggregators.Windows // the holding's
	trail    *trail               // nil without dedupe
	restored bool                 // as its kind says
	hashed   bool                 // it keeps aliases, not ids
	from     ingest.Place         // records before it are checkpointed already
	stored   sinks.Checkpoint
	tally    sinks.Tally // Ignored is brought up to date at each checkpoint
	repeats  uint64
	days     daytally.Days
	taken    uint64 // events counted or rejected since the last checkpoint
	further  int64  // how many more events it has met since then than the lane has records
}

// eventsAtOnce is how many events a lane counts before the budget is heeded again.
const eventsAtOnce = 4096

// need is what must be read before a lane can go on, if anything.
type need struct {
	window  missing
	schemas []ingest.Record // those of these records
	marks   bool
}

// count stops at a record that cannot be judged yet, or after many events. It returns the records from there on.
func (l *lane) count(records []ingest.Record, into *outcomes) (rest []ingest.Record, _ need) {
	for i, events := 0, 0; i < len(records); i++ {
		r := &records[i]
		if events > eventsAtOnce {
			return records[i:], need{}
		}
		for r.Offset >= l.stages[0].until {
			l.stages = l.stages[1:]
		}
		decoder := l.stages[0].decoder
		if l.library != nil && !l.useSchema(decoder, r) {
			return records[i:], need{schemas: records[i:]}
		}
		if l.trails != nil {
			decoder.Forewarn(l.recents)
		}
		readings := decoder.Decode(r)
		if left := decoder.Left(); len(left) > 0 {
			readings = l.addStrays(r, readings, left)
		}
		if decoder.Resent() != nil {
			var needed need
			if readings, needed = l.judgeCopy(r, readings); needed.marks || needed.schemas != nil {
				return records[i:], needed
			}
		}
		most := decoder.MostEvents()
		for j := range readings {
			to, day := l.streams[readings[j].Metric], readings[j].Event.Day
			if to.restored && readings[j].Err == nil && r.Offset >= to.from.Offset && to.windows.MustRestore(day, most) {
				return records[i:], need{window: missing{of: to.holding, day: day}}
			}
		}
		if r.Offset > l.next.Offset {
			l.noteHoles(r.Offset, into)
		}
		l.apply(r, readings, into)
		l.next = ingest.Place{Offset: r.Offset + 1, Epoch: r.Epoch}
		events += most
	}
	return nil, need{}
}

// useSchema tells a decoder of a record's schema, and reports whether the library has that settled.
func (l *lane) useSchema(decoder *ingest.Decoder, r *ingest.Record) (settled bool) {
	if l.library == nil {
		return true
	}
	named, settled := l.findSchema(r)
	decoder.UseSchema(named, l.unknownTo)
	return settled
}

func (l *lane) hasParked() bool {
	return slices.ContainsFunc(l.streams, func(s *stream) bool { return s.holding.parked > 0 })
}

// checkpoint returns the checkpoints of the streams that have moved since the last, and passes on their records' outcomes.
func (l *lane) checkpoint(into *outcomes) (moved []sinks.Checkpoint) {
	for _, s := range l.streams {
		s.tally.Ignored += uint64(int64(l.records)+s.further) - s.taken
		s.taken, s.further = 0, 0
		place := l.next
		if place.Offset <= s.from.Offset {
			place = s.from
		}
		if position := l.source.Position(l.at.Index, place.Offset); position > s.stored.Position {
			into.addMetric(s.metric.Name, s.stored.Tally, s.tally)
			s.stored = sinks.Checkpoint{Stream: s.stored.Stream, Position: position,
				LeaderEpoch: place.Epoch, TopicID: l.source.TopicID, Tally: s.tally, Repeats: s.repeats, Days: s.days.Pack()}
			moved = append(moved, s.stored)
		}
	}
	into.add(outcomes{fresh: l.fresh, refilled: l.refilled})
	l.records, l.fresh, l.refilled, l.gatheredAt = 0, tally{}, tally{}, l.next.Offset
	return moved
}
