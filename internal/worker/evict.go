package worker

import (
	"cmp"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/retry"
)

// spare is a window whose rows are all stored.
type spare struct {
	aggregators.Spare
	of *pipeline.State
}

// withSpares lends the spare windows, the cheapest to lose first. They are valid only while no counter counts.
func (s *session) withSpares(use func([]spare)) {
	var spares []spare
	for _, c := range s.counters {
		c.mu.Lock()
		defer c.mu.Unlock()
		for _, state := range c.States {
			for _, window := range state.Windows.Spares() {
				spares = append(spares, spare{window, state})
			}
		}
	}
	slices.SortStableFunc(spares, func(a, b spare) int {
		return cmp.Or(cmp.Compare(a.Cost, b.Cost), cmp.Compare(b.Age, a.Age), cmp.Compare(b.Size, a.Size))
	})
	use(spares)
}

func (s *session) drop(window spare) {
	window.Drop()
	s.budget.weigh(window.of)
}

// makeRoom follows a flush. Only one that began with the counters stopped leaves every window free to go.
func (s *session) makeRoom(countersStopped bool) (err error) {
	if u := s.budget.usage(); u.windows <= u.room*3/4 {
		s.budget.pin(0)
		return nil
	}
	s.withSpares(func(spares []spare) {
		var inUse []spare
		for _, window := range spares {
			if u := s.budget.usage(); window.Cost == kind.Thrash {
				inUse = append(inUse, window)
			} else if u.windows > u.room/2 {
				s.drop(window)
			}
		}
		if countersStopped {
			err = s.squeeze(inUse)
		}
	})
	return err
}

// squeeze deals with the zset windows that are in use, if they alone fill the room. Small ones take turns, at the cost of
// reading them back. A large one would be read back for every fetch, so it stays, for as long as the process can hold it.
func (s *session) squeeze(inUse []spare) error {
	var pinned int
	var largest spare
	for _, window := range inUse {
		u := s.budget.usage()
		if u.windows > u.room*3/4 {
			s.worker.log.Sometimes("memory", "the day's zset keys do not fit; raise memory.limit or add workers", "held_mib", u.windows>>20)
		}
		switch {
		case window.Size > s.budget.limit/32:
			pinned += window.Size
			if window.Size > largest.Size {
				largest = window
			}
		case u.windows > u.room*3/4:
			s.drop(window)
		}
	}
	s.budget.pin(pinned)
	if pinned > s.budget.mostPinned() {
		return refuseTotals(largest.of)
	}
	return nil
}

func refuseTotals(state *pipeline.State) error {
	return retry.Refuse("the day's zset keys take over three quarters of memory.limit, and metric %q has the most, in %v; "+
		"raise memory.limit or add workers", state.Metric.Name, state.At)
}
