package worker

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/retry"
)

// A metric that must not read a record is held: the worker leaves it at its checkpoints, so that it loses nothing, and counts the others.

// held has the faults that a worker's sessions have met. A drain reads it beside them.
type held struct {
	mu     sync.Mutex
	faults pipeline.Faults
}

// holdPrefix begins the name of the step at which a held revision fails.
const holdPrefix = "count revision "

func holdStep(id uint64) string { return fmt.Sprint(holdPrefix, id) }

// names returns those of the metrics that are held.
func (h *held) names(metrics []registry.Counted) (names []string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, m := range metrics {
		if h.faults[m.ID] != nil {
			names = append(names, m.Name)
		}
	}
	return slices.Compact(names)
}

// add reports whether a session has ended only because some metrics cannot go on.
func (h *held) add(ended error, monitor *Monitor) bool {
	found, is := errors.AsType[pipeline.Faults](ended)
	if !is {
		return false
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.faults == nil {
		h.faults = pipeline.Faults{}
	}
	maps.Copy(h.faults, found)
	for id, fault := range found {
		monitor.log.Warn("a metric waits at its checkpoints", "error", fault)
		monitor.failed(holdStep(id), fault)
	}
	return true
}

// divide returns those of the counted metrics that go on, and the refusal of the rest. It lets go of a revision that was updated.
func (h *held) divide(metrics []registry.Counted, monitor *Monitor) (going []registry.Counted, refusal error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	standing := pipeline.Faults{}
	for _, m := range metrics {
		if fault := h.faults[m.ID]; fault != nil && !m.Superseded {
			standing[m.ID] = fault
		} else {
			going = append(going, m)
		}
	}
	for id := range h.faults {
		if standing[id] == nil {
			monitor.forget(holdStep(id))
		}
	}
	h.faults = standing
	if len(standing) > 0 {
		refusal = retry.Refuse("%s", standing.Error())
	}
	return going, refusal
}
