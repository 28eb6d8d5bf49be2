package aggregators

import (
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric/cell"
)

// Missing returns at least as many as a day's stored keys, if it is not in memory and its counts depend on them.
func (w *Windows) Missing(day uint16) int {
	if w.running[day] != nil {
		return 0
	}
	return w.stored[day]
}

// Tables lists those whose rows a restore needs.
func (w *Windows) Tables() (tables []*kind.Table) {
	for _, s := range w.series {
		tables = append(tables, s.Table)
	}
	return tables
}

// Way is how a day is restored.
type Way int

// The ways of restoring.
const (
	// Whole reads all the rows of a day that is Missing into memory.
	Whole Way = iota
	// ByKey reads the rows of the keys that a day waits for, after it has shed them.
	ByKey
	// Census reads all of a day's rows, with the copies of each side by side. It keeps those that the day waits for, and sheds the rest.
	Census
)

// WayFor returns how to restore a day, and about how many rows that brings into memory.
// If they do not fit, the caller may take a Census in place of Whole.
func (w *Windows) WayFor(day uint16) (_ Way, rows int) {
	d, p := w.running[day], w.parked[day]
	switch {
	case d == nil:
		return Whole, w.stored[day] + p.count
	case (d.shed.inDoubt || d.horizon >= p.from) && d.nearLimit(p.events()):
		return Census, w.stored[day]
	}
	const bytesPerRow = 64 // so that long keys weigh more
	return ByKey, d.shed.lastRows + max(p.count, p.bytes/bytesPerRow)
}

// Key is one whose rows a restore needs.
type Key struct {
	Day       uint16
	Site, Key string
}

// Restoration reads days back in steps, so that one read can serve many Windows. No event may be added meanwhile.
type Restoration struct {
	// Keys are those to read, if the way is ByKey.
	Keys []Key

	into  *Windows
	way   Way
	days  map[uint16]*dayRestoration
	unfit error
}

type dayRestoration struct {
	*runningDay
	before counts               // in memory
	kept   map[fingerprint]bool // the keys that will be in memory: true for those that are read
	census *shed
	last   rowID
}

// rowID is the same for the copies of a row.
type rowID struct {
	kind.Subject
	piece int32
	table *kind.Table
}

// BeginRestore starts a Restoration, which must be closed. If it is not finished, the days go on waiting.
func (w *Windows) BeginRestore(way Way, days []uint16) *Restoration {
	r := &Restoration{into: w, way: way, days: map[uint16]*dayRestoration{}}
	for _, day := range days {
		d := &dayRestoration{runningDay: w.running[day]}
		if d.runningDay == nil {
			d.runningDay = w.newRunningDay(day)
		}
		r.days[day], d.restoring = d, true
		if way != Whole {
			r.chooseKeys(d)
		}
	}
	return r
}

func (r *Restoration) chooseKeys(d *dayRestoration) {
	d.before, d.kept = d.inMemory(), map[fingerprint]bool{}
	if r.way == Census {
		d.census = r.into.newShed(r.into.stored[d.day])
		d.eachKey(func(key fingerprint) { d.kept[key] = false })
	}
	for site, key := range r.into.parked[d.day].keys {
		id := fingerprintOfKey(site, key)
		read, held := d.kept[id]
		// A census may find even a new key, in a rival's rows.
		if wanted := d.shed != nil && d.shed.mayHave(id) || r.way == Census && !held; read || !wanted {
			continue
		}
		d.kept[id] = true
		switch {
		case r.way == Census:
		case key == "" || key == cell.Other:
			r.Keys = append(r.Keys, Key{d.day, site, ""}, Key{d.day, site, cell.Other})
		default:
			r.Keys = append(r.Keys, Key{d.day, site, key})
		}
	}
}

// Add takes a stored row, and passes over one that was not asked for.
func (r *Restoration) Add(from *kind.Table, row kind.TotalRow) {
	about := row.About()
	if max(len(about.Site), len(about.Key)) > r.into.maxText {
		r.unfit = r.into.errTooLong()
		return
	}
	d := r.days[about.Day]
	if d == nil {
		return
	}
	d.horizon = max(d.horizon, row.Running().Position)
	if r.way == Whole {
		d.restore(row, from.HasCells())
		return
	}
	key := fingerprintOfKey(about.Site, about.Key)
	if read, kept := d.kept[key]; read {
		d.restore(row, from.HasCells())
	} else if !kept && r.way == Census {
		d.shedRow(rowID{*about, row.Piece(), from}, key)
	}
}

func (d *dayRestoration) shedRow(row rowID, key fingerprint) {
	if row == d.last {
		return
	}
	d.last = row
	d.census.put(key)
	d.census.rows++
	if !row.table.HasCells() {
		if d.limit.takesPlace(row.Key) {
			d.census.places++
		}
		return
	}
	d.cells.labels.enrol(row.Cell.Combination)
	if takesCell(&row.Subject) {
		d.census.cells++
	}
}

// Size estimates the bytes that the days hold so far.
func (r *Restoration) Size() (bytes int) {
	for _, d := range r.days {
		for _, at := range d.slots {
			bytes += at.Size()
		}
	}
	return bytes
}

// Finish counts the days' parked events, once all their rows have been added. A day that turns out to need a Census goes on waiting.
func (r *Restoration) Finish() error {
	if r.unfit != nil {
		return r.unfit
	}
	w := r.into
	for _, day := range slices.Sorted(maps.Keys(r.days)) {
		d, p := r.days[day], w.parked[day]
		if r.way != Whole {
			d.noteKeys(p.from)
		}
		delete(r.days, day)
		d.restoring, d.awaited = false, true
		w.install(d.runningDay)
		for _, at := range d.slots {
			at.usedAt = w.snapshots
		}
		if p != nil && (d.shed == nil || !d.mustCount(p.events())) {
			if err := w.addParked(d.runningDay, p); err != nil {
				return err
			}
		}
		w.measureDay(d.runningDay)
	}
	return nil
}

// noteKeys takes the keys that were read out of those that the day has shed. It has counted the events before a position.
func (d *dayRestoration) noteKeys(position int64) {
	s := d.shed
	switch {
	case d.census != nil:
		s = d.census
	case s.inDoubt || d.horizon >= position:
		s.inDoubt = true
	default:
		s.add(d.before.minus(d.inMemory()))
	}
	for key := range d.kept {
		s.back[key] = struct{}{}
	}
	d.setShed(s)
}

// Close lets go of the days that were not finished. One that has shed its keys now holds some rows that it also counts as shed.
func (r *Restoration) Close() {
	for _, d := range r.days {
		d.restoring = false
		if d.shed != nil {
			d.shed.inDoubt = d.shed.inDoubt || d.inMemory() != d.before
			r.into.measureDay(d.runningDay)
		}
	}
}
