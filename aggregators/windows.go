package aggregators

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/kind"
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

// series is all the days of one structure. An hll metric has two: sketches and exact members.
type series struct {
	open  func() window
	shape Shape
	cost  Cost
	days  map[uint16]*slot
	last  *slot
}

type slot struct {
	window
	shape    Shape
	day      uint16
	usedAt   int // in snapshots
	changed  bool
	unacked  bool
	awaited  bool // restored for an event that has not been added yet
	lentSize int  // bytes that snapshots took out of the window, and hold until Ack
	counted  int  // bytes, as last added to Windows.size
}

const slotOverhead = 384

// Windows is one metric's state for one Kafka partition.
type Windows struct {
	series    []*series
	stored    map[uint16]int // rule 6: days that have rows, with about how many
	touched   []*slot        // changed since the last snapshot
	unacked   []*slot
	daily     bool // else one window takes every day
	closed    uint16
	snapshots int
	size      int
}

// NewWindows starts with no window. Stored gives the row count of each day that has Scores rows,
// listed after the checkpoint was read.
func NewWindows(def *config.Metric, maxKeys int, stored map[uint16]int) *Windows {
	k := kind.Named(def.Kind)
	w := &Windows{stored: map[uint16]int{}, daily: k.Daily}
	maps.Copy(w.stored, stored)
	for _, s := range k.Series {
		counts := structures[s.Structure]
		open := counts.opener(def, maxKeys)
		w.series = append(w.series, &series{open: open, cost: counts.cost, shape: Shape(s.Shape), days: map[uint16]*slot{}})
	}
	return w
}

// Close makes Add refuse the days before one, if the metric has days.
func (w *Windows) Close(before uint16) {
	w.closed = before
	maps.DeleteFunc(w.stored, func(day uint16, _ int) bool { return day < before })
}

var (
	errClosed  = errors.New("the day is past retention.days, and its rollup is final")
	errTooLong = fmt.Errorf("a site, key or member is over %d bytes", maxTextBytes)
)

// Missing returns about how many stored rows must be restored before an event of this day is added.
func (w *Windows) Missing(day uint16) int {
	s := w.series[0]
	if len(w.stored) == 0 || s.last != nil && s.last.day == day || s.days[day] != nil {
		return 0
	}
	return w.stored[day]
}

// Restore opens the days, and fills them with the rows that read passes to its argument.
// If read fails, the days stay missing.
func (w *Windows) Restore(days []uint16, read func(each func(*Row)) error) error {
	s, opened := w.series[0], map[uint16]window{}
	for _, day := range days {
		opened[day] = s.open()
	}
	var unfit error
	err := read(func(row *Row) {
		if max(len(row.Site), len(row.Key)) > maxTextBytes {
			unfit = errTooLong
			return
		}
		opened[row.Day].(wholeWindow).restore(row)
	})
	if err := cmp.Or(err, unfit); err != nil {
		return err
	}
	for day, window := range opened {
		s.days[day] = &slot{window: window, shape: s.shape, day: day, usedAt: w.snapshots, awaited: true}
		w.measure(s.days[day])
	}
	return nil
}

// Add counts an event whose day is not Missing. An error says why it was refused.
func (w *Windows) Add(e *Event) error {
	day := e.Day
	switch {
	case !w.daily:
		day = 0
	case day < w.closed:
		return errClosed
	case max(len(e.Site), len(e.Key), len(e.Member)) > maxTextBytes:
		return errTooLong
	}
	for _, s := range w.series {
		at := s.last
		if at == nil || at.day != day {
			at = s.days[day]
			if at == nil {
				at = &slot{window: s.open(), shape: s.shape, day: day}
				s.days[day] = at
			}
			s.last = at
		}
		if !at.changed {
			at.changed, at.awaited, at.usedAt = true, false, w.snapshots
			w.touched = append(w.touched, at)
		}
		if err := at.add(e); err != nil {
			return err
		}
	}
	return nil
}

// Cut takes a snapshot: all that changed since the last one. Call Ack once it is stored.
func (w *Windows) Cut() []Rows {
	changes := make([]Rows, len(w.touched))
	for i, at := range w.touched {
		before := at.size()
		changes[i] = Rows{at.shape, at.day, at.snapshot(at.day)}
		at.lentSize += max(0, before-at.size())
		w.measure(at)
		at.changed, at.unacked = false, true
	}
	w.unacked = append(w.unacked, w.touched...)
	w.touched = nil
	w.snapshots++
	return changes
}

// Ack says that every snapshot so far is stored.
func (w *Windows) Ack() {
	for _, at := range w.unacked {
		at.unacked, at.lentSize = false, 0
		w.measure(at)
	}
	w.unacked = nil
}

// Size estimates the bytes held.
func (w *Windows) Size() int {
	for _, at := range w.touched {
		w.measure(at)
	}
	return w.size
}

func (w *Windows) measure(at *slot) {
	size := at.size() + at.lentSize + slotOverhead
	w.size += size - at.counted
	at.counted = size
}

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
			if recent := spare.Age <= 2; at.awaited || recent && s.cost == Reload && at == s.last {
				spare.Cost = Thrash
			} else if !recent {
				spare.Cost = idle
			}
			spares = append(spares, spare)
		}
	}
	return spares
}

func (w *Windows) drop(s *series, at *slot) {
	if _, whole := at.window.(wholeWindow); whole {
		const bytesPerRow = 80
		w.stored[at.day] = 1 + at.counted/bytesPerRow // rule 6: our own writes
	}
	delete(s.days, at.day)
	if s.last == at {
		s.last = nil
	}
	w.size -= at.counted
}
