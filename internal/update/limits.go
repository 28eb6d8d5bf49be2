package update

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/sinks"
)

// limit is a reason why a metric's days before one cannot be counted again whole.
type limit struct {
	from calendar.Day
	why  string
	// doubtful says that it is only a guess at where such days end.
	doubtful bool
	expiring bool // their records are leaving Kafka
}

// limits has one for the metric's imports, and one for each source that has lost records.
func (u Updater) limits(ctx context.Context, s *survey, h *registry.History) (limits []limit, _ error) {
	imported, known, err := registry.Imported(ctx, u.DB, s.seen, h)
	if err != nil {
		return nil, err
	}
	if imported > 0 {
		limits = append(limits, limit{from: imported, why: "it holds what `headcount redis import` brought"})
	}
	if !known {
		first, err := u.firstDayHeld(ctx, s)
		if err != nil {
			return nil, err
		}
		limits = append(limits, limit{from: first, doubtful: true,
			why: "the release that made it kept no record of imports; what `headcount redis import` brought for those days is lost"})
	}
	done := map[uint64]bool{}
	for _, name := range slices.Sorted(maps.Keys(s.seen.Sources)) {
		id := s.seen.Sources[name].ID
		if done[id] {
			continue
		}
		done[id] = true
		l := limit{from: s.dayAfterCounted(h, id), why: name + " is no longer read"}
		if source := s.sources[id]; source != nil && source.SameLog() {
			l.why, l.expiring = "Kafka no longer holds all records of "+source.Topic.Name, true
			if l.from, err = u.firstWholeDay(ctx, s, source); err != nil {
				return nil, err
			}
		}
		if l.from > 0 {
			limits = append(limits, l)
		}
	}
	return limits, nil
}

// dayAfter returns the day after the last that a partition has before a position, or 0 if no milestone tells.
func (s *survey) dayAfter(at sinks.Stream, position int64) (after calendar.Day) {
	for _, m := range s.milestones[at] {
		if m.Position < position {
			after = max(after, calendar.Day(m.Day).Plus(1))
		}
	}
	return after
}

// dayAfterCheckpoint goes by the time of a checkpoint, if its records were counted before there were milestones.
func (s *survey) dayAfterCheckpoint(c sinks.Checkpoint) calendar.Day {
	if c.Counted == 0 {
		return 0
	}
	if after := s.dayAfter(sinks.Stream{Source: c.Source, Partition: c.Partition}, c.Position); after > 0 {
		return after
	}
	return calendar.LastBegun(c.WrittenAt).Plus(1)
}

// dayAfterCounted is the day after all that a metric has counted from a source.
func (s *survey) dayAfterCounted(h *registry.History, source uint64) (after calendar.Day) {
	for _, c := range s.checkpoints {
		isOwn := func(r registry.Revision) bool { return r.ID == c.Metric && !h.Replaced(r) }
		if c.Source == source && slices.ContainsFunc(h.Revisions, isOwn) {
			after = max(after, s.dayAfterCheckpoint(c))
		}
	}
	return after
}

// firstWholeDay returns the first day from which a source still has every record, or 0 if it has lost none.
func (u Updater) firstWholeDay(ctx context.Context, s *survey, source *sources.Source) (first calendar.Day, _ error) {
	for index := range int32(source.Topic.Partitions) {
		at := ingest.Partition{Topic: source.Topic.Name, Index: index}
		b := s.bounds[at]
		lostBefore := source.WholeFrom(index, b.Start)
		after := s.dayAfter(sinks.Stream{Source: source.ID, Partition: index}, lostBefore)
		switch {
		case lostBefore == 0 || after > 0:
		case b.Start < b.Stable:
			oldest, err := u.readOldest(ctx, s, source, at)
			if err != nil {
				return 0, err
			}
			after = oldest.first.Plus(1)
		default:
			for _, checkpoint := range s.checkpoints {
				if checkpoint.Source == source.ID && checkpoint.Partition == index {
					after = max(after, s.dayAfterCheckpoint(checkpoint))
				}
			}
		}
		first = max(first, after)
	}
	return first, nil
}

// firstDayHeld is the earliest day among the oldest events in Kafka, or today if it holds none.
func (u Updater) firstDayHeld(ctx context.Context, s *survey) (calendar.Day, error) {
	first := u.Config.Days.Today()
	for _, source := range s.sources {
		for index := range int32(source.Topic.Partitions) {
			at := ingest.Partition{Topic: source.Topic.Name, Index: index}
			if s.bounds[at].Start == s.bounds[at].Stable {
				continue
			}
			oldest, err := u.readOldest(ctx, s, source, at)
			if err != nil {
				return 0, err
			}
			first = min(first, oldest.earliest)
		}
	}
	return first, nil
}

// oldestEvents is the days in the first fetch of a partition. If that has no event, both are the day of its first record.
type oldestEvents struct{ first, earliest calendar.Day }

func (u Updater) readOldest(ctx context.Context, s *survey, source *sources.Source, at ingest.Partition) (oldestEvents, error) {
	if known, read := s.oldest[at]; read {
		return known, nil
	}
	decoder, err := ingest.NewDecoder(u.Config.Metrics)
	if err != nil {
		return oldestEvents{}, err
	}
	var fetch ingest.Fetch
	start := s.bounds[at].Start
	if err := u.Kafka.Cursor(source.Topic, at.Index, ingest.Place{Offset: start, Epoch: -1}, 256<<10).Fetch(ctx, &fetch); err != nil {
		return oldestEvents{}, fmt.Errorf("read the oldest records of %v: %w", at, err)
	}
	var days []calendar.Day
	sent, begun := time.Now(), calendar.LastBegun(time.Now())
	fetch.Each(start, func(r *ingest.Record) bool {
		if r.Time > 0 && time.UnixMilli(r.Time).Before(sent) {
			sent = time.UnixMilli(r.Time)
		}
		if readings := decoder.Decode(r); len(readings) > 0 && readings[0].Err == nil && calendar.Day(readings[0].Event.Day) <= begun {
			days = append(days, calendar.Day(readings[0].Event.Day))
		}
		return true
	})
	if days == nil {
		days = append(days, u.Config.Days.Days(sent).To)
	}
	leading := days[:1+len(days)/100] // as the very first may be a late event
	s.oldest[at] = oldestEvents{slices.Max(leading), slices.Min(days)}
	return s.oldest[at], nil
}
