package aggregators

import (
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
)

// idleAfter is how many snapshots a window may go unused.
const idleAfter = 2

// Spare is a window that can be dropped, until the next Add or restore.
type Spare struct {
	Cost kind.Cost
	Age  int // snapshots since it was used
	Size int
	Drop func()
	// Awaited says that it was restored for a record that has not been added yet.
	Awaited bool
	// Shed is nil but for running totals. It frees their keys, and returns the bytes that stay. The keys then come back one by one,
	// where after Drop the whole day is read. HasShed says that it was called before.
	Shed    func() (left int)
	HasShed bool
}

// Spares lists the windows whose rows are all acknowledged. Any other must stay, as a restore would lack its last events.
// Those that are restored together are one Spare.
func (w *Windows) Spares() []Spare {
	together := 1
	if w.restored {
		together = len(w.series)
	}
	var spares []Spare
	for group := range slices.Chunk(w.series, together) {
		for _, day := range slices.Sorted(maps.Keys(group[0].days)) {
			if spare, stored := w.spare(group, day); stored {
				spares = append(spares, spare)
			}
		}
	}
	return spares
}

func (w *Windows) spare(group []*series, day uint16) (_ Spare, stored bool) {
	first := group[0].days[day]
	spare := Spare{Cost: group[0].Cost, Age: w.snapshots - first.usedAt, Drop: func() { w.drop(group, day) }}
	for _, s := range group {
		if at := s.days[day]; at != nil {
			if at.changed || at.unacked {
				return Spare{}, false
			}
			spare.Size += at.counted
		}
	}
	if d := w.running[day]; d != nil {
		if d.restoring {
			return Spare{}, false
		}
		spare.Shed, spare.HasShed, spare.Awaited = func() int { return w.shed(d) }, d.shed != nil, d.awaited && spare.Age <= idleAfter
	}
	if spare.Age > idleAfter {
		spare.Cost = kind.Idle
	} else if spare.Awaited || spare.Cost == kind.Reload && day == w.latest {
		spare.Cost = kind.Thrash
	}
	return spare, true
}

func (w *Windows) drop(group []*series, day uint16) {
	if d := w.running[day]; d != nil {
		// The day may not have been listed, but it has rows now, so it must be restored too.
		w.stored[day] = d.counts().rows
		delete(w.running, day)
		w.lastRunning = nil
	}
	for _, s := range group {
		at := s.days[day]
		if at == nil {
			continue
		}
		delete(s.days, day)
		if s.last == at {
			s.last = nil
		}
		w.size -= at.counted
	}
}
