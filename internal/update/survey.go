package update

import (
	"context"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/sinks"
)

// survey is what Kafka holds now, beside what was counted from it.
type survey struct {
	seen        *registry.Registry
	sources     map[uint64]*sources.Source // those that these settings read
	bounds      map[ingest.Partition]ingest.Bounds
	checkpoints map[sinks.Stream]sinks.Checkpoint
	milestones  map[sinks.Stream][]sinks.Milestone // by source and partition
	oldest      map[ingest.Partition]oldestEvents  // as far as they were needed
}

func (u Updater) survey(ctx context.Context, seen *registry.Registry) (s *survey, err error) {
	s = &survey{seen: seen, sources: map[uint64]*sources.Source{}, milestones: map[sinks.Stream][]sinks.Milestone{},
		oldest: map[ingest.Partition]oldestEvents{}}
	topics, err := u.Kafka.Topics(ctx)
	if err != nil {
		return nil, err
	}
	for _, source := range sources.Known(u.Config.Kafka, seen, topics) {
		s.sources[source.ID] = source
	}
	if s.bounds, err = u.Kafka.Bounds(ctx); err != nil {
		return nil, err
	}
	if s.checkpoints, err = u.DB.Checkpoints(ctx); err != nil {
		return nil, err
	}
	return s, u.DB.Milestones(ctx, func(m sinks.Milestone) {
		at := sinks.Stream{Source: m.Source, Partition: m.Partition}
		s.milestones[at] = append(s.milestones[at], m)
	})
}

// places says where each source stands, for a revision that starts on a day.
func (s *survey) places(from calendar.Day) map[uint64]registry.Places {
	all := map[uint64]registry.Places{}
	for id, source := range s.sources {
		p := registry.Places{
			Starts: source.Positions(s.bounds, func(b ingest.Bounds) int64 { return b.Start }),
			Ends:   source.Positions(s.bounds, func(b ingest.Bounds) int64 { return b.Stable }),
		}
		for index, start := range p.Starts {
			p.Needs = append(p.Needs, max(start, s.firstNeeded(sinks.Stream{Source: id, Partition: int32(index)}, from, p.Ends[index])))
		}
		all[id] = p
	}
	return all
}

// firstNeeded returns a position before which no event was counted on a day or later. Only a milestone of an earlier day can show that.
func (s *survey) firstNeeded(at sinks.Stream, from calendar.Day, end int64) int64 {
	later, earlier := end, end
	for _, m := range s.milestones[at] {
		if calendar.Day(m.Day) >= from {
			later = min(later, m.Position)
		} else {
			earlier = min(earlier, m.Position)
		}
	}
	if earlier >= later {
		return 0
	}
	return later
}
