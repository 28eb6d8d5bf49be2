package worker

import (
	"slices"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/catalog"
	"github.com/headcount/headcount/sinks"
)

// lane counts one partition for the metrics that are at about the same offset in it.
type lane struct {
	at     ingest.Partition
	source *catalog.Source
	stages []stage // the first is in use
	disguise
	streams     []*stream
	starts      []ingest.Place // where the partition's streams began, in any lane
	ahead       *lane          // the partition's next lane; the foremost has none, and speaks for it in outcomes
	together    int64          // the offset from which every stream counts
	refillBelow int64          // the records before it are read in this run only for metrics that were behind

	next            ingest.Place
	end             int64       // of the partition, as last seen
	latestDay       uint16      // of its last milestone
	late            int         // events past retention, so far
	drained         bool        // it has reached the end of a drain
	gatheredAt      int64       // next, at the last checkpoint
	snapshotAt      int64       // and at the last that a snapshot took
	records         uint64      // visited since the last checkpoint
	fresh, refilled sinks.Tally // of those; see outcomes
}

// stage is a decoder, which the counter's other lanes may share, and the offset at which other ignore rules begin to apply.
type stage struct {
	decoder *ingest.Decoder
	until   int64
}

// stream is one metric on one lane.
type stream struct {
	metric   *catalog.Metric
	holding  *holding
	windows  *aggregators.Windows // the holding's
	restored bool                 // as its kind says
	hashed   bool                 // it keeps aliases, not ids
	from     ingest.Place         // records before it are checkpointed already
	stored   sinks.Checkpoint
	tally    sinks.Tally // Ignored is brought up to date at each checkpoint
	taken    uint64      // of the lane's records, those counted, rejected or before from
}

// count stops at a record that cannot be judged until a window is restored. It returns the records from that one on, and the window.
func (l *lane) count(records []ingest.Record, into *outcomes) (rest []ingest.Record, needed missing) {
	for i := range records {
		r := &records[i]
		for r.Offset >= l.stages[0].until {
			l.stages = l.stages[1:]
		}
		readings := l.stages[0].decoder.Decode(r)
		for j := range readings {
			to, day := l.streams[readings[j].Metric], readings[j].Event.Day
			if to.restored && readings[j].Err == nil && r.Offset >= to.from.Offset && to.windows.MustRestore(day) {
				return records[i:], missing{of: to.holding, day: day}
			}
		}
		l.apply(r, readings, into)
		l.next = ingest.Place{Offset: r.Offset + 1, Epoch: r.Epoch}
	}
	return nil, missing{}
}

func (l *lane) hasParked() bool {
	return slices.ContainsFunc(l.streams, func(s *stream) bool { return s.holding.parked > 0 })
}

// apply gives the record its outcome in each metric.
func (l *lane) apply(r *ingest.Record, readings []ingest.Reading, into *outcomes) {
	position := l.source.Position(l.at.Index, r.Offset)
	counted, rejected := false, false
	for i := range readings {
		reading := &readings[i]
		to := l.streams[reading.Metric]
		if r.Offset < to.from.Offset {
			continue
		}
		if reading.Event.Day > l.latestDay {
			l.reach(reading.Event.Day, position, into)
		}
		reading.Event.Position = position
		switch {
		case reading.Err != nil:
		case to.hashed || position < l.erasedBefore:
			reading.Err = l.addDisguised(to, reading.Event)
		default:
			reading.Err = to.windows.Add(&reading.Event)
		}
		to.taken++
		if reading.Err == nil {
			to.tally.Counted++
			counted = true
		} else {
			to.tally.Rejected++
			rejected = true
		}
	}
	if rejected {
		l.reject(r, position, readings, into)
	}
	if resent := l.stages[0].decoder.Resent(); resent != nil {
		into.addLetter(sinks.SentAgain(resent))
	}
	l.records++
	into.newest = max(into.newest, r.Time)
	if r.Offset < l.together {
		for _, to := range l.streams {
			if r.Offset < to.from.Offset {
				to.taken++
			}
		}
	}
	if l.ahead == nil && r.Offset >= l.together {
		addOutcome(&l.fresh, counted, rejected)
	} else if r.Offset < l.refillBelow {
		addOutcome(&l.refilled, counted, rejected)
	}
}

// reach notes a milestone. A day that has not begun is a stray, which would hide all true ones after it.
// The clock decides no outcome here, only the day from which an update offers to count again.
func (l *lane) reach(day uint16, position int64, into *outcomes) {
	if calendar.Day(day) <= calendar.LastBegun(time.Now()) {
		l.latestDay = day
		into.addMilestone(sinks.Milestone{Source: l.source.ID, Partition: l.at.Index, Day: day, Position: position})
	}
}

// checkpoint returns the checkpoints of the streams that have moved since the last, and passes on their records' outcomes.
func (l *lane) checkpoint(into *outcomes) (moved []sinks.Checkpoint) {
	for _, s := range l.streams {
		s.tally.Ignored += l.records - s.taken
		s.taken = 0
		place := l.next
		if place.Offset <= s.from.Offset {
			place = s.from
		}
		if position := l.source.Position(l.at.Index, place.Offset); position > s.stored.Position {
			s.stored = sinks.Checkpoint{Stream: s.stored.Stream, Position: position,
				LeaderEpoch: place.Epoch, TopicID: l.source.TopicID, Tally: s.tally}
			moved = append(moved, s.stored)
		}
	}
	into.add(outcomes{fresh: l.fresh, refilled: l.refilled})
	l.records, l.fresh, l.refilled, l.gatheredAt = 0, sinks.Tally{}, sinks.Tally{}, l.next.Offset
	return moved
}
