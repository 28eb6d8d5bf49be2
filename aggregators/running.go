package aggregators

import (
	"fmt"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric/cell"
)

// KeyLimit is the setting that bounds a day's keys.
const KeyLimit = "limits.window_keys"

// keyLimit gives its places to the first keys in the log. Stored rows that are ahead of a reader are of keys that will get one anyway,
// so all readers decide alike, whichever of those rows they have seen.
type keyLimit struct {
	most int
	// refuses is the rule of the readers before version 3: each row takes a place, and an event that lacks one is refused.
	// From then on it counts under cell.Other. That key and the totals are never turned away, and so they take no place.
	refuses bool
}

func (l keyLimit) takesPlace(key string) bool { return l.refuses || key != "" && key != cell.Other }

// rowsPerEvent is the most that an event adds to a day under one key: that key's, and its site's total.
const rowsPerEvent = 2

// runningDay is a day of running totals. It applies the limit on keys, to its cells too.
type runningDay struct {
	day   uint16
	limit keyLimit
	slots []*slot // one for each series
	whole kind.Totals
	cells *cellWindow // or nil

	room       int // at least so many places are free
	others     int // rows of cell.Other in whole
	lastOther  eventID
	full       bool // it has turned a key away
	overflowed bool // for the first time, since the last call of Overflows

	shed      *shed // nil while it holds every key
	horizon   int64 // the highest position of any row that was read back
	restoring bool
	awaited   bool // it was restored, and has taken no event since
}

type eventID struct {
	position int64
	index    uint16
}

func (w *Windows) newRunningDay(day uint16) *runningDay {
	d := &runningDay{day: day, limit: w.limit, horizon: -1, lastOther: eventID{position: -1}}
	for _, s := range w.series {
		d.slots = append(d.slots, &slot{table: s.Table, day: day})
	}
	w.empty(d)
	return d
}

// empty gives a day new windows, which keep only the labels of the old.
func (w *Windows) empty(d *runningDay) {
	for i, s := range w.series {
		d.slots[i].Window = s.open()
	}
	d.whole, d.others = d.slots[0].Window.(kind.Totals), 0
	if w.hasCells {
		cells := d.slots[1].Window.(*cellWindow)
		if d.cells != nil {
			cells.labels = d.cells.labels
			cells.labels.known.forgetTotals()
		}
		d.cells = cells
	}
}

func (w *Windows) install(d *runningDay) {
	w.running[d.day] = d
	for i, s := range w.series {
		s.days[d.day] = d.slots[i]
	}
}

func (w *Windows) measureDay(d *runningDay) (bytes int) {
	for _, at := range d.slots {
		w.measure(at)
		bytes += at.counted
	}
	return bytes
}

// runningDay returns nil for a day that is not in memory.
func (w *Windows) runningDay(day uint16) *runningDay {
	if w.lastRunning == nil || w.lastRunning.day != day {
		w.lastRunning = w.running[day]
	}
	return w.lastRunning
}

func (w *Windows) addRunning(e *Event) error {
	d := w.runningDay(e.Day)
	if len(w.parked) > 0 && w.parked[e.Day] != nil || d == nil && w.stored[e.Day] > 0 {
		w.park(e)
		return nil
	}
	if d == nil {
		d = w.newRunningDay(e.Day)
		w.install(d)
	}
	return w.addTo(d, e)
}

func (w *Windows) addTo(d *runningDay, e *Event) error {
	d.awaited = false
	if !d.slots[0].changed {
		for _, at := range d.slots {
			w.touch(at)
		}
	}
	switch {
	case d.limit.refuses:
		if !d.fits(rowsPerEvent+len(e.MoreKeys)) && !d.admitsAll(e) {
			return fmt.Errorf("the day already has %d keys in this partition (%s)", d.limit.most, KeyLimit)
		}
	case string(e.Key) == cell.Other:
		d.addOther(e)
		return nil
	case !d.fits(1) && len(e.Key) > 0 && d.whole.Absent(e, e.Key) > 0:
		d.overflowed, d.full = d.overflowed || !d.full, true
		d.addOther(e)
		return nil
	}
	d.add(e)
	return nil
}

// add cannot fail, as running totals refuse nothing themselves.
func (d *runningDay) add(e *Event) {
	d.room -= rowsPerEvent
	_ = d.whole.Add(e, 0)
	if d.cells != nil {
		_ = d.cells.Add(e, 0)
	}
}

// addOther counts an event under cell.Other once, however many of its keys go there.
func (d *runningDay) addOther(e *Event) {
	id := eventID{e.Position, e.Index}
	if e.KeyOnly && id == d.lastOther {
		return
	}
	key, before := e.Key, d.whole.KeyCount()
	d.lastOther, e.Key = id, other
	d.add(e)
	d.others += d.whole.KeyCount() - before
	e.Key = key
}

var other = []byte(cell.Other)

// fits reports whether so many places are free. It counts the keys only near the limit.
func (d *runningDay) fits(places int) bool { return d.room >= places || d.countRoom() >= places }

func (d *runningDay) countRoom() int {
	d.room = d.limit.most - d.placesInMemory()
	if d.shed != nil {
		d.room -= d.shed.places
	}
	return d.room
}

// admitsAll reports whether there is room for all of an event's keys, so that it never counts under only some.
func (d *runningDay) admitsAll(e *Event) bool {
	total := d.whole.Absent(e, nil)
	added := total
	for key := range e.Keys {
		added += d.whole.Absent(e, key) - total
	}
	return added == 0 || added <= d.room
}

func (d *runningDay) placesInMemory() int {
	keys := d.whole.KeyCount()
	if d.limit.refuses {
		return d.whole.Rows()
	}
	return keys - d.others
}

// restore takes a stored row of one of the day's series.
func (d *runningDay) restore(row kind.TotalRow, ofCells bool) {
	d.room = 0
	switch {
	case ofCells:
		d.cells.Restore(row)
	case row.About().Key == cell.Other:
		before := d.whole.KeyCount()
		d.whole.Restore(row)
		d.others += d.whole.KeyCount() - before
	default:
		d.whole.Restore(row)
	}
}
