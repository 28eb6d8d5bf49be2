package aggregators

import (
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/kind"
)

// series is all the days of one structure. An hll metric has several: sketches, and its exact members.
type series struct {
	open  func() window
	shape Shape
	cost  Cost
	takes members
	cells bool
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

// Windows is one metric's state for one Kafka partition. That of an hll or a bitmap metric may take the events of many.
type Windows struct {
	series    []*series
	stored    map[uint16]int // rule 6: days that have rows, with at least as many as their keys
	touched   []*slot        // changed since the last snapshot
	unacked   []*slot
	restored  bool // then a day has a window of every series, or of none
	maxText   int  // bytes of a site, key or member
	hasCells  bool
	daily     bool // else one window takes every day
	closed    uint16
	latest    uint16 // the day of the last event
	snapshots int
	size      int

	maxKeys     int
	parked      map[uint16]*parked
	parkedBytes int
}

// NewWindows starts with no window. Stored has each day with Scores rows, and at least the number of its keys.
// It must be listed after the checkpoint was read.
func NewWindows(def *config.Metric, maxKeys int, stored map[uint16]int) *Windows {
	k := kind.Named(def.Kind)
	w := &Windows{stored: map[uint16]int{}, daily: k.Daily, maxKeys: maxKeys, parked: map[uint16]*parked{},
		restored: k.Restored, hasCells: def.HasCells(), maxText: maxTextBytes}
	maps.Copy(w.stored, stored)
	if w.hasCells || k.Measured {
		w.maxText -= cellBytes + intervalBytes
	}
	for _, s := range k.Series {
		if counts := structures[s.Structure]; def.AuditIDs != config.NoIDs || counts.takes == everyMember {
			w.series = append(w.series, newSeries(s, counts.opener(def, maxKeys)))
		}
	}
	if !w.hasCells {
		return w
	}
	for _, s := range k.Cells {
		ofCells := newSeries(s, inCells(def, structures[s.Structure].opener(def, math.MaxInt)))
		ofCells.cells = true
		w.series = append(w.series, ofCells)
	}
	return w
}

func newSeries(s kind.Series, open func() window) *series {
	counts := structures[s.Structure]
	return &series{open: open, cost: counts.cost, takes: counts.takes, shape: Shape(s.Shape), days: map[uint16]*slot{}}
}

// Close makes Add refuse the days before one, if the metric has days.
func (w *Windows) Close(before uint16) {
	w.closed = before
	maps.DeleteFunc(w.stored, func(day uint16, _ int) bool { return day < before })
}

// ErrClosed is how Add refuses an event of a day that Close has closed.
var ErrClosed = errors.New("the day is past retention.days, and its rollup is final")

var errNoCell = errors.New("the metric has dimensions or periods, so its events must come from an ingest.Decoder")

func (w *Windows) errTooLong() error {
	return fmt.Errorf("a site, key or member is over %d bytes", w.maxText)
}

// Add counts an event. An error says why it was refused. If its day is Missing the event is parked
// until that is restored, which MustRestore must have allowed.
func (w *Windows) Add(e *Event) error {
	day := e.Day
	switch {
	case !w.daily:
		day = 0
	case day < w.closed:
		return ErrClosed
	case max(len(e.Site), len(e.Key), len(e.Member)) > w.maxText:
		return w.errTooLong()
	case w.hasCells && e.Cell == nil:
		return errNoCell
	case w.Missing(day) > 0:
		w.latest = day
		w.park(day, e)
		return nil
	}
	w.latest = day
	number, sort := e.sortOfMember()
	for _, s := range w.series {
		if s.takes != everyMember && s.takes != sort {
			continue
		}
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
			w.touch(at)
		}
		if err := at.add(e, number); err != nil {
			return err
		}
	}
	return nil
}

func (w *Windows) touch(at *slot) {
	at.changed, at.awaited, at.usedAt = true, false, w.snapshots
	w.touched = append(w.touched, at)
}

// Cut is Snapshot, but gives each member that is not an integer a row of Bitmaps.
//
// Deprecated: Snapshot packs those members, which costs far less to store and to read.
func (w *Windows) Cut() []Rows {
	changes := w.Snapshot()
	for i, rows := range changes {
		if rows.Shape == Packs {
			changes[i] = Rows{Bitmaps, rows.Day, unpacked(rows.All)}
		}
	}
	return changes
}

// Snapshot returns all that changed since the last one. Call Ack once it is stored.
func (w *Windows) Snapshot() []Rows {
	changes := make([]Rows, 0, len(w.touched))
	for _, at := range w.touched {
		before := at.size()
		changes = append(changes, Rows{at.shape, at.day, at.snapshot(at.day)})
		if cells, ok := at.window.(*cellWindow); ok && len(cells.labels.fresh) > 0 {
			changes = append(changes, Rows{Shape(kind.Labels.Shape), at.day, cells.labels.snapshot(at.day)})
		}
		at.lentSize += max(0, before-at.size())
		w.measure(at)
		at.changed, at.unacked = false, true
	}
	w.unacked = append(w.unacked, w.touched...)
	w.touched = nil
	w.snapshots++
	return changes
}

// Overflows lists the limits that days have reached since the last snapshot.
func (w *Windows) Overflows() (all []Overflow) {
	for _, at := range w.touched {
		if cells, ok := at.window.(*cellWindow); ok {
			all = append(all, cells.labels.overflows(at.day)...)
		}
	}
	return all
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
