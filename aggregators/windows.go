package aggregators

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/ids"
)

// series is all the days of one structure. An hll metric has several: sketches, and its exact members.
type series struct {
	kind.Series
	open func() kind.Window
	days map[uint16]*slot
	last *slot
}

type slot struct {
	kind.Window
	table    *kind.Table
	day      uint16
	usedAt   int // in snapshots
	changed  bool
	unacked  bool
	shed     *shed // nil unless it is the first slot of a day that has shed its keys
	lentSize int   // bytes that snapshots took out of the window, and hold until Ack
	counted  int   // bytes, as last added to Windows.size
}

const slotOverhead = 384

// Windows is one metric's state for one Kafka partition. That of an hll or a bitmap metric may take the events of many.
type Windows struct {
	series    []*series
	stored    map[uint16]int // days that have rows, with at least as many as their keys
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
	labels    sharedLabels

	// Blur is for a simulation. It is cleared from the hashes that filters take, which then err often.
	Blur uint64

	limit       keyLimit
	running     map[uint16]*runningDay
	lastRunning *runningDay
	parked      map[uint16]*parked
	parkedBytes int
}

// NewWindows starts with no window. Stored has each day that has running totals, with at least the number of its keys.
// A day that it lacks is counted from zero. So it must be listed after the checkpoint was read: a day that is missing then
// has no event before the checkpoint.
func NewWindows(def *metric.Definition, maxKeys int, stored map[uint16]int) *Windows {
	k := kinds.Named(def.Kind)
	w := &Windows{stored: map[uint16]int{}, daily: k.Daily(), parked: map[uint16]*parked{}, running: map[uint16]*runningDay{},
		limit:    keyLimit{most: maxKeys, refuses: def.Reader.Before(metric.Reader3)},
		restored: k.KeepsTotals(), hasCells: def.HasCells(), maxText: dict.MaxTextBytes}
	maps.Copy(w.stored, stored)
	if w.hasCells || k.Measured {
		w.maxText -= mostSitePrefix
	}
	for _, s := range k.Series {
		if def.AuditIDs != metric.NoIDs || s.Takes == kind.EveryMember {
			w.addSeries(s, s.Open(def))
		}
	}
	if w.hasCells {
		for _, s := range k.Cells {
			w.addSeries(s, inCells(def, &w.labels, s.Open(def)))
		}
	}
	return w
}

// mostSitePrefix is how many bytes a cell and an interval put before a site.
const mostSitePrefix = cellBytes + 4

func (w *Windows) addSeries(s kind.Series, open func() kind.Window) {
	w.series = append(w.series, &series{Series: s, open: open, days: map[uint16]*slot{}})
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

// Add counts an event. An error says why it was refused.
// A running total must start from the stored one, so no window takes an event before its keys are restored.
// Until then the event is parked. If any day is stored or dropped, Expect must have allowed that.
func (w *Windows) Add(e *Event) error {
	if len(e.MoreKeys) == 0 {
		return w.addUnderKey(e)
	}
	if slices.ContainsFunc(e.MoreKeys, func(key []byte) bool { return len(key) > w.maxText }) {
		return w.errTooLong()
	}
	err := w.addUnderKey(e) // which refuses it if any key would be refused
	first, more := e.Key, e.MoreKeys
	e.MoreKeys, e.KeyOnly = nil, true // it is lent, as a copy would be allocated
	for i := 0; err == nil && i < len(more); i++ {
		e.Key = more[i]
		err = w.addUnderKey(e)
	}
	e.Key, e.MoreKeys, e.KeyOnly = first, more, false
	return err
}

func (w *Windows) addUnderKey(e *Event) error {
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
	}
	w.latest = day
	if w.restored {
		return w.addRunning(e)
	}
	number, sort := sortOfMember(e)
	for _, s := range w.series {
		if s.Takes != kind.EveryMember && s.Takes != sort {
			continue
		}
		at := s.last
		if at == nil || at.day != day {
			at = s.days[day]
			if at == nil {
				at = &slot{Window: s.open(), table: s.Table, day: day}
				s.days[day] = at
			}
			s.last = at
		}
		if !at.changed {
			w.touch(at)
		}
		if err := at.Add(e, number); err != nil {
			return err
		}
	}
	return nil
}

// sortOfMember also returns the stored member as a number, if it is one.
func sortOfMember(e *Event) (uint64, kind.Takes) {
	number, integer := ids.Integer(e.StoredMember())
	switch {
	case e.Token != nil:
		return number, kind.ErasedMembers
	case integer:
		return number, kind.IntegerMembers
	}
	return 0, kind.NamedMembers
}

func (w *Windows) touch(at *slot) {
	at.changed, at.usedAt = true, w.snapshots
	w.touched = append(w.touched, at)
}

// Snapshot returns all that changed since the last one. Call Ack once it is stored.
func (w *Windows) Snapshot() []Rows {
	changes := make([]Rows, 0, len(w.touched))
	for _, at := range w.touched {
		before := at.Size()
		changes = append(changes, Rows{Table: at.table, Day: at.day, Each: at.Snapshot(at.day)})
		if cells, ok := at.Window.(*cellWindow); ok && len(cells.labels.fresh) > 0 {
			changes = append(changes, Rows{Table: kind.Labels.Table, Day: at.day, Each: cells.labels.snapshot(at.day)})
		}
		at.lentSize += max(0, before-at.Size())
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
		if cells, ok := at.Window.(*cellWindow); ok {
			all = append(all, cells.labels.overflows(at.day)...)
		} else if d := w.running[at.day]; d != nil && d.overflowed {
			all, d.overflowed = append(all, Overflow{Day: at.day, Limit: KeyLimit}), false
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
	size := at.Size() + at.lentSize + at.shed.size() + slotOverhead
	w.size += size - at.counted
	at.counted = size
}
