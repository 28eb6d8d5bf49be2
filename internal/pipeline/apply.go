package pipeline

import (
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/sinks"
)

// apply gives each of a record's events its outcome in each metric.
func (l *Lane) apply(r *ingest.Record, read *ingest.Result) {
	position := l.Source.Position(l.At.Index, r.Offset)
	if l.trails != nil {
		l.sight(r, position, read)
	}
	sum, events := l.tallies.of(r.Offset), read.Most
	l.kept.bytes = 0
	if events > 1 || r.Offset < l.tallies.together {
		l.countEvents(r.Offset, read)
	}
	for rest := read.Readings; len(rest) > 0; events-- {
		n := 1
		for n < len(rest) && rest[n].Event.Index == rest[0].Event.Index {
			n++
		}
		outcome := l.applyEvent(r, position, rest[:n])
		if outcome == Rejected {
			l.reject(r, position, read, rest[:n])
		}
		if l.watch != nil {
			l.watch(outcome, rest[:n])
		}
		sum.addOutcome(outcome)
		rest = rest[n:]
	}
	sum.Ignored += uint64(max(0, events))
	if read.Resent != nil {
		l.markCopy(r, read.Resent, read.Readings)
	}
	l.tallies.records++
	l.out.Newest = max(l.out.Newest, r.Time)
}

// countEvents is for a record that is not one event to every stream.
func (l *Lane) countEvents(offset int64, read *ingest.Result) {
	for i, to := range l.Streams {
		if offset < to.From.Offset {
			to.further--
		} else {
			to.further += int64(read.Events(i) - 1)
		}
	}
}

func (l *Lane) applyEvent(r *ingest.Record, position int64, readings []ingest.Reading) (worst Outcome) {
	for i := range readings {
		reading := &readings[i]
		to := l.Streams[reading.Metric]
		if r.Offset < to.From.Offset {
			continue
		}
		if to.trail != nil && len(to.trail.repeats) > 0 && to.trail.isRepeat(reading.Event.Index) {
			to.repeats++
			to.days.of(reading.Event.Day, r.Time).Repeats++
			worst, reading.Err = max(worst, Repeated), nil
			continue
		}
		if reading.Event.Day > l.latestDay {
			l.reach(reading.Event.Day, position)
		}
		reading.Event.Position = position
		switch {
		case reading.Err != nil:
		case to.hashed || position < l.erasedBefore:
			reading.Err = l.addMasked(to, reading.Event)
		default:
			reading.Err = to.State.Windows.Add(&reading.Event)
		}
		to.taken++
		if reading.Err == nil {
			to.tally.Counted++
			to.days.of(reading.Event.Day, r.Time).Counted++
			worst = max(worst, Counted)
		} else {
			to.tally.Rejected++
			to.days.of(reading.Event.Day, r.Time).Rejected++
			worst = Rejected
		}
	}
	return worst
}

// masks keeps ids out of a lane's rows.
type masks struct {
	keys         *erasure.Keys
	erased       *erasure.Set
	erasedBefore int64 // the position from which no record is erased
	alias        []byte
	spared       [][]byte // the last event's keys that were not erased
}

// addMasked counts an event whose member is to be hashed, or that may have an erased id.
func (l *Lane) addMasked(to *Stream, e metric.Event) error {
	if to.hashed {
		l.alias = l.keys.AppendAlias(l.alias[:0], e.Member)
		e.Alias = l.alias
	}
	at := erasure.Place{Source: l.Source.ID, Partition: l.At.Index, Position: e.Position}
	if e.Position < l.erasedBefore && !l.maskEachKey(&to.Metric.Definition, &e, at) {
		return nil
	}
	return to.State.Windows.Add(&e)
}

// maskEachKey takes the erased ids out of an event, and reports whether any of it is left to count.
func (l *Lane) maskEachKey(m *metric.Definition, e *metric.Event, at erasure.Place) (counts bool) {
	whole := *e
	l.spared = l.spared[:0]
	for key := range whole.Keys {
		part := whole
		part.Key = key
		if !l.erased.Mask(m, &part, at) {
			continue
		}
		*e, counts = part, true
		if len(part.Key) > 0 {
			l.spared = append(l.spared, part.Key)
		}
	}
	e.SetKeys(l.spared)
	return counts
}

// reach notes a milestone. A day that has not begun gets none, as it would hide all true ones after it.
// The clock decides no outcome here, only the day from which an update offers to count again.
func (l *Lane) reach(day uint16, position int64) {
	if calendar.Day(day) <= calendar.LastBegun(time.Now()) {
		l.latestDay = day
		reached := sinks.Milestone{Source: l.Source.ID, Partition: l.At.Index, Day: day, Position: position}
		l.out.Milestones = append(l.out.Milestones, reached)
		l.out.Bytes += milestoneBytes
	}
}
