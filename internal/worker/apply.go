package worker

import (
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/sinks"
)

// apply gives each of a record's events its outcome in each metric.
func (l *lane) apply(r *ingest.Record, readings []ingest.Reading, into *outcomes) {
	decoder := l.stages[0].decoder
	position := l.source.Position(l.at.Index, r.Offset)
	if l.trails != nil {
		l.sight(r, position, decoder.Sightings(), into)
	}
	sum, events := l.sumFor(r.Offset), decoder.MostEvents()
	l.letterBytes = 0
	if events > 1 || r.Offset < l.together {
		l.countEvents(r.Offset)
	}
	for rest := readings; len(rest) > 0; events-- {
		n := 1
		for n < len(rest) && rest[n].Event.Index == rest[0].Event.Index {
			n++
		}
		sum.addOutcome(l.applyEvent(r, position, rest[:n], into))
		rest = rest[n:]
	}
	sum.Ignored += uint64(max(0, events))
	if resent := decoder.Resent(); resent != nil {
		l.markCopy(r, resent, readings, into)
	}
	l.records++
	into.newest = max(into.newest, r.Time)
}

// sumFor returns the tally that speaks for a record, so that of a partition's lanes only one does.
func (l *lane) sumFor(offset int64) *tally {
	switch {
	case l.ahead == nil && offset >= l.together:
		return &l.fresh
	case offset < l.refillBelow:
		return &l.refilled
	}
	return &l.unreported
}

// countEvents is for a record that is not one event to every stream.
func (l *lane) countEvents(offset int64) {
	for i, to := range l.streams {
		if offset < to.from.Offset {
			to.further--
		} else {
			to.further += int64(l.stages[0].decoder.Events(i) - 1)
		}
	}
}

func (l *lane) applyEvent(r *ingest.Record, position int64, readings []ingest.Reading, into *outcomes) (worst outcome) {
	for i := range readings {
		reading := &readings[i]
		to := l.streams[reading.Metric]
		if r.Offset < to.from.Offset {
			continue
		}
		if to.trail != nil && len(to.trail.repeats) > 0 && to.trail.isRepeat(reading.Event.Index) {
			to.repeats++
			to.days.Of(reading.Event.Day, r.Time).Repeats++
			worst, reading.Err = max(worst, repeated), nil
			continue
		}
		if reading.Event.Day > l.latestDay {
			l.reach(reading.Event.Day, position, into)
		}
		reading.Event.Position = position
		readable := reading.Err == nil
		switch {
		case !readable:
		case to.hashed || position < l.erasedBefore:
			reading.Err = l.addDisguised(to, reading.Event)
		default:
			reading.Err = to.windows.Add(&reading.Event)
		}
		to.taken++
		if reading.Err == nil {
			to.tally.Counted++
			to.days.Of(reading.Event.Day, r.Time).Counted++
			worst = max(worst, counted)
		} else {
			to.tally.Rejected++
			to.days.Of(reading.Event.Day, r.Time).Rejected++
			worst = rejected
			if readable {
				l.markRefusal(to, r, reading, into)
			}
		}
	}
	if worst == rejected {
		l.reject(r, position, readings, into)
	}
	return worst
}

// reach notes a milestone. A day that has not begun gets none, as it would hide all true ones after it.
// The clock decides no outcome here, only the day from which an update offers to count again.
func (l *lane) reach(day uint16, position int64, into *outcomes) {
	if calendar.Day(day) <= calendar.LastBegun(time.Now()) {
		l.latestDay = day
		into.addMilestone(sinks.Milestone{Source: l.source.ID, Partition: l.at.Index, Day: day, Position: position})
	}
}
