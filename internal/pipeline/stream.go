package pipeline

import (
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/sinks"
)

// Stream is one revision's reading of one partition, on a lane.
type Stream struct {
	Metric *registry.Counted
	State  *State
	From   ingest.Place // records before it are checkpointed already
	Stored sinks.Checkpoint

	trail    *trail // nil without dedupe
	restored bool   // as its kind says
	hashed   bool   // it keeps aliases, not ids

	tally   sinks.Tally // Ignored is brought up to date at each checkpoint
	repeats uint64
	days    dayTallies
	taken   uint64 // events counted or rejected since the last checkpoint
	further int64  // how many more events it has met since then than the lane has records
}

// Resume makes the stream that follows a checkpoint, and returns the gap before its start, if any.
// A position below 0 stands for no checkpoint.
func Resume(m *registry.Counted, from *sources.Source, checkpoint sinks.Checkpoint, logStart int64) (*Stream, []sinks.Gap) {
	whole := dayTally{Counted: checkpoint.Counted, Rejected: checkpoint.Rejected, Repeats: checkpoint.Repeats}
	s := &Stream{Metric: m, From: ingest.Place{Offset: logStart, Epoch: -1}, Stored: checkpoint,
		restored: kinds.Named(m.Kind).KeepsTotals(), hashed: m.HashesIDs(),
		tally: checkpoint.Tally, repeats: checkpoint.Repeats, days: unpackDays(checkpoint.Days, whole, checkpoint.WrittenAt)}
	if checkpoint.Position < 0 {
		return s, nil
	}
	offset, epoch := from.Resume(checkpoint)
	if offset >= logStart {
		s.From = ingest.Place{Offset: offset, Epoch: epoch}
		return s, nil
	}
	return s, []sinks.Gap{{Stream: checkpoint.Stream, Topic: from.Topic.Name,
		Position: from.Position(checkpoint.Partition, offset), Records: logStart - offset}}
}

// Checkpoint returns those of the streams that have moved since the last, and passes on their records' outcomes.
// No checkpoint may pass an event that is parked, as no snapshot has that. So a lane that has any must not be asked.
func (l *Lane) Checkpoint() (moved []sinks.Checkpoint) {
	for _, s := range l.Streams {
		s.tally.Ignored += uint64(int64(l.tallies.records)+s.further) - s.taken
		s.taken, s.further = 0, 0
		place := l.Next
		if place.Offset <= s.From.Offset {
			place = s.From
		}
		if position := l.Source.Position(l.At.Index, place.Offset); position > s.Stored.Position {
			since := MetricTally{s.Metric.Name, s.tally.Counted - s.Stored.Counted, s.tally.Rejected - s.Stored.Rejected}
			l.out.ByMetric = append(l.out.ByMetric, since)
			s.Stored = sinks.Checkpoint{Stream: s.Stored.Stream, Position: position,
				LeaderEpoch: place.Epoch, TopicID: l.Source.TopicID, Tally: s.tally, Repeats: s.repeats, Days: s.days.pack()}
			moved = append(moved, s.Stored)
		}
	}
	l.out.Add(Outcomes{Fresh: l.tallies.fresh, Refilled: l.tallies.refilled})
	l.tallies = tallies{Share: l.tallies.Share, together: l.tallies.together}
	return moved
}

// Share says which of a partition's records a lane reports, so that only one of its lanes does.
type Share struct {
	// Foremost is the lane that no other is ahead of. It reports the records that no metric had read.
	Foremost bool
	// RefillBelow is the offset before which records are read in this run only for metrics that were behind.
	RefillBelow int64
}

// tallies has what became of a lane's events since its last checkpoint.
type tallies struct {
	Share
	together                    int64  // the offset from which every stream counts
	records                     uint64 // visited
	fresh, refilled, unreported Tally  // see Outcomes; another lane reports the last
}

func (t *tallies) of(offset int64) *Tally {
	switch {
	case t.Foremost && offset >= t.together:
		return &t.fresh
	case offset < t.RefillBelow:
		return &t.refilled
	}
	return &t.unreported
}
