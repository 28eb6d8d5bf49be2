package worker

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/pipeline"
)

// joinDistance is how far apart, in offsets, metrics may be and still share a lane.
// One that is further behind fills itself in on a lane of its own, so that the rest need not wait.
const joinDistance = 100_000

func (s *session) addCounter(setup pipeline.Setup) {
	s.counters = append(s.counters, &counter{store: s.worker.store, budget: s.budget, erased: s.erased,
		restoreStep: fmt.Sprint("restore ", len(s.counters)), Pipeline: pipeline.New(setup)})
}

// addLanes takes all the streams of a partition.
func (s *session) addLanes(c *counter, at ingest.Partition, streams []*pipeline.Stream) error {
	slices.SortStableFunc(streams, func(a, b *pipeline.Stream) int { return cmp.Compare(b.From.Offset, a.From.Offset) })
	var starts []ingest.Place
	for _, stream := range streams {
		if !slices.Contains(starts, stream.From) {
			starts = append(starts, stream.From)
		}
	}
	refillBelow := s.worker.Monitor.firstOffset(at, streams[0].From.Offset)
	for ahead := (*lane)(nil); len(streams) > 0; {
		n := 1
		for n < len(streams) && streams[0].From.Offset-streams[n].From.Offset <= s.worker.join {
			n++
		}
		added, err := c.AddLane(at, streams[:n], pipeline.Share{Foremost: ahead == nil, RefillBelow: refillBelow})
		if err != nil {
			return err
		}
		l := &lane{Lane: added, starts: starts, ahead: ahead, limit: noLimit, gatheredAt: added.Next.Offset}
		c.lanes, s.lanes = append(c.lanes, l), append(s.lanes, l)
		s.milepost.offsets += l.Next.Offset
		ahead, streams, refillBelow = l, streams[n:], min(refillBelow, l.Next.Offset)
	}
	return nil
}
