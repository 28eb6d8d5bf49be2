package aggregators

import (
	"encoding/binary"
	"iter"
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

// cellWindow counts a day's cells in windows of any structure: one for each period, to which each combination of a site is
// a site of its own. Most events are of the latest period, so its window stays near the CPU.
// An event goes to its cell, under its key and the total, and to the total of its combination for all periods.
type cellWindow struct {
	def     *metric.Definition
	open    func() kind.Window
	periods map[int32]*period
	last    *period
	summary *period // has the totals for all periods
	excess  *period // has the keys' cells that are past limits.window_cells
	touched []*period
	bytes   int
	labels  labels
	site    []byte
	sites   dict.Keys // only numbers them
	opened  uint32    // periods so far

	keysAtMost int  // a bound on the keys' cells, which is made exact only when it reaches the limit
	full       bool // they have reached it
	shedKeys   int  // the keys' cells that are only stored
}

type period struct {
	kind.Window
	start   int32
	serial  uint32 // differs when it is dropped and opened again
	changed bool
	bytes   int // as last added to those of the cellWindow
}

// cellBytes is the length of what comes before a cell's site.
const cellBytes = 8

// inCells makes cellWindows of a structure's windows.
func inCells(def *metric.Definition, shared *sharedLabels, open func() kind.Window) func() kind.Window {
	return func() kind.Window {
		return &cellWindow{def: def, open: open, labels: newLabels(def, shared), periods: map[int32]*period{},
			summary: &period{Window: open(), start: cell.AllPeriods}, excess: &period{Window: open(), start: cell.NoPeriod}}
	}
}

func (w *cellWindow) period(start int32) *period {
	if w.last == nil || w.last.start != start {
		if w.periods[start] == nil {
			w.opened++
			w.periods[start] = &period{Window: w.open(), start: start, serial: w.opened}
		}
		w.last = w.periods[start]
	}
	return w.last
}

func (w *cellWindow) siteOf(combination uint64, site []byte) []byte {
	w.site = append(binary.LittleEndian.AppendUint64(w.site[:0], combination), site...)
	return w.site
}

// Add lends the event to the inner windows, as a copy would cost more than counting it. They have no limit, and refuse nothing.
func (w *cellWindow) Add(e *Event, number uint64) error {
	site, key := e.Site, e.Key
	p := w.period(e.Cell.Period)
	c := w.labels.admit(e.Day, e.Cell)
	e.Site = w.siteOf(c.number, site)
	if admitted := c.number; len(key) > 0 && !w.hasRoom(p, e) {
		e.Site = w.siteOf(w.labels.overflow(e.Day, cell.KeyCells).number, site)
		w.addTo(w.excess, e, number)
		c, e.Site, e.Key = w.labels.known.place(admitted), w.siteOf(admitted, site), nil
	}
	c.totals.heed(w.sites.Total(site), p.serial)
	e.TotalNote = &c.totals.inPeriod
	w.addTo(p, e, number)
	if p.start != cell.NoPeriod {
		e.Key, e.TotalNote = nil, &c.totals.inSummary
		w.addTo(w.summary, e, number)
	}
	e.Site, e.Key, e.TotalNote = site, key, nil
	return nil
}

func (w *cellWindow) addTo(p *period, e *Event, number uint64) {
	w.touch(p)
	_ = p.Add(e, number)
}

func (w *cellWindow) touch(p *period) {
	if !p.changed {
		p.changed = true
		w.touched = append(w.touched, p)
	}
}

// hasRoom applies limits.window_cells, which only running totals have.
// The first cells in the log get the room, so a restored window goes on as the last one would have.
func (w *cellWindow) hasRoom(p *period, e *Event) bool {
	limit := w.def.WindowCells
	if limit == 0 {
		return true
	}
	if !w.full && w.fits(1) {
		w.keysAtMost++
		return true
	}
	w.full = true
	return p.Window.(kind.Totals).Absent(e, e.Key) == 0
}

// fits reports whether limits.window_cells has room for so many more.
func (w *cellWindow) fits(cells int) bool {
	limit := w.def.WindowCells
	if limit == 0 || w.keysAtMost+cells <= limit {
		return true
	}
	w.keysAtMost = w.shedKeys + w.keyCount()
	return w.keysAtMost+cells <= limit
}

// keyCount is how many places under limits.window_cells the cells in memory take.
func (w *cellWindow) keyCount() (keys int) {
	for _, p := range w.periods {
		keys += p.Window.(kind.Totals).KeyCount()
	}
	return keys
}

// takesCell reports whether a stored row has a place under limits.window_cells.
func takesCell(about *kind.Subject) bool {
	return about.Key != "" && about.Cell.Period != cell.AllPeriods && about.Cell.Combination != cell.KeyCells.Reserved(about.Day)
}

// setShed says how many of the keys' cells are only stored.
func (w *cellWindow) setShed(keys int) {
	w.shedKeys, w.keysAtMost, w.full = keys, keys+w.keyCount(), false
}

// totals yields the inner windows.
func (w *cellWindow) totals(yield func(kind.Totals) bool) {
	for _, p := range slices.AppendSeq([]*period{w.summary, w.excess}, maps.Values(w.periods)) {
		if !yield(p.Window.(kind.Totals)) {
			return
		}
	}
}

func (w *cellWindow) Restore(row kind.Row) {
	var into *period
	about := row.About()
	switch {
	case about.Cell.Period == cell.AllPeriods:
		into = w.summary
	case about.Cell.Combination == cell.KeyCells.Reserved(about.Day):
		into = w.excess
	default:
		into = w.period(about.Cell.Period)
		w.keysAtMost++
	}
	w.labels.enrol(about.Cell.Combination)
	site := about.Site
	about.Site = string(w.siteOf(about.Cell.Combination, []byte(site)))
	w.touch(into)
	into.Window.(kind.Totals).Restore(row)
	about.Site = site
}

// dropIdle forgets the periods that have had no event since the last snapshot, if their windows only save writes.
func (w *cellWindow) dropIdle() {
	for start, p := range w.periods {
		if _, whole := p.Window.(kind.Totals); !whole && !p.changed {
			w.bytes -= p.bytes
			w.last = nil
			delete(w.periods, start)
		}
	}
}

func (w *cellWindow) Snapshot(day uint16) iter.Seq[kind.Row] {
	w.dropIdle()
	periods, changes := w.touched, make([]iter.Seq[kind.Row], len(w.touched))
	for i, p := range periods {
		changes[i] = p.Snapshot(day)
		p.changed = false
	}
	w.measure()
	w.touched = nil
	return func(yield func(kind.Row) bool) {
		for i, p := range periods {
			for row := range changes[i] {
				about := row.About()
				if p == w.excess && about.Key == "" { // the totals are in their true cells
					continue
				}
				inner := about.Site
				about.Cell = cell.Cell{Period: p.start, Combination: binary.LittleEndian.Uint64([]byte(inner[:cellBytes]))}
				about.Site = inner[cellBytes:]
				if !yield(row) {
					return
				}
				about.Site = inner // the next row may be of the same site
			}
		}
	}
}

func (w *cellWindow) measure() {
	for _, p := range w.touched {
		size := p.Size() + slotOverhead
		w.bytes += size - p.bytes
		p.bytes = size
	}
}

func (w *cellWindow) Size() int {
	w.measure()
	return w.bytes + w.labels.size() + w.sites.Size()
}
