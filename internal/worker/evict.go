package worker

import (
	"cmp"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/pipeline"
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

func (s *session) shed(window *spare) {
	window.Size = window.Shed()
	s.budget.weigh(window.of)
}

// filterAge is for how many flushes an unused day keeps the filter of its keys, when room is short.
const filterAge = 100

// shedsKeys reports whether a window had better shed its keys than be dropped and read back whole.
// One in use would be read for every fetch.
func (s *session) shedsKeys(window spare) bool {
	if window.Shed == nil || window.Age > filterAge {
		return false
	}
	return window.HasShed || window.Size > s.budget.large || window.Cost == kind.Thrash && window.Size > s.budget.large/16
}

// makeRoom follows a flush. Only one that began with the counters stopped leaves every window free to go.
func (s *session) makeRoom(countersStopped bool) {
	if u := s.budget.usage(); u.windows <= u.room*3/4 {
		s.budget.pin(0)
		return
	}
	s.withSpares(func(spares []spare) {
		var kept []spare
		for _, window := range spares {
			u := s.budget.usage()
			isShort := u.windows > u.room/2
			if window.Cost == kind.Thrash { // which goes only if running totals alone fill the room
				isShort = countersStopped && !window.Awaited && u.windows > u.room*3/4
			}
			switch {
			case window.Awaited:
				kept = append(kept, window)
			case !isShort:
			case s.shedsKeys(window):
				s.shed(&window)
				kept = append(kept, window)
			default:
				s.drop(window)
			}
		}
		if countersStopped {
			s.pin(kept)
		}
	})
}

// pin lets the counters go on beside the filters of shed keys, and the days that they wait for. If the filters are too large even for that,
// the least used go, and their days must be read in full again.
func (s *session) pin(kept []spare) {
	pinned := 0
	for _, window := range kept {
		pinned += window.Size
	}
	for _, window := range kept {
		if pinned > s.budget.mostPinned() && !window.Awaited {
			s.worker.log.Sometimes("memory", "even the filters of the days' keys do not fit, so counting is slow; "+
				"raise memory.limit or add workers", "metric", window.of.Metric.Name, "held_mib", pinned>>20)
			s.drop(window)
			pinned -= window.Size
		}
	}
	s.budget.pin(pinned)
}
