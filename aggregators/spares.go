package aggregators

import (
	"maps"
	"slices"
)

// Cost orders windows by the work that dropping one causes, per byte freed.
type Cost int

// The costs of dropping a window.
const (
	idle     Cost = iota // unused lately
	resend               // members are written again
	resketch             // registers are written again, several codes each
	Reload               // its rows are read back
	Thrash               // the next event will read its rows back
)

// idleAfter is how many snapshots a window may go unused.
const idleAfter = 2

// Spare is a window that can be dropped, until the next Add or Restore.
type Spare struct {
	Cost Cost
	Age  int // snapshots since it was used
	Size int
	Drop func()
}

// Spares lists the windows whose rows are all stored (rule 4).
func (w *Windows) Spares() []Spare {
	var spares []Spare
	for _, s := range w.series {
		for _, day := range slices.Sorted(maps.Keys(s.days)) {
			at := s.days[day]
			if at.changed || at.unacked {
				continue
			}
			spare := Spare{Cost: s.cost, Age: w.snapshots - at.usedAt, Size: at.counted, Drop: func() { w.drop(s, at) }}
			if spare.Age > idleAfter {
				spare.Cost = idle
			} else if at.awaited || s.cost == Reload && day == w.latest {
				spare.Cost = Thrash
			}
			spares = append(spares, spare)
		}
	}
	return spares
}

func (w *Windows) drop(s *series, at *slot) {
	if whole, ok := at.window.(wholeWindow); ok {
		w.stored[at.day] = whole.rows() // rule 6: our own writes
	}
	delete(s.days, at.day)
	if s.last == at {
		s.last = nil
	}
	w.size -= at.counted
}
