package aggregators

import (
	"maps"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
)

// Missing returns at least as many as a day's stored keys, if they are not in memory and its counts depend on them.
func (w *Windows) Missing(day uint16) int {
	s := w.series[0]
	if len(w.stored) == 0 || s.last != nil && s.last.day == day || s.days[day] != nil {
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

// restorable is a window of running totals, or one of their cells.
type restorable interface {
	Restore(kind.Row)
	Rows() int
}

// Restoration reads days back in steps, so that one read can serve many Windows. Only Finish touches them.
type Restoration struct {
	into   *Windows
	opened map[uint16][]kind.Window // one of each series
	unfit  error
}

// BeginRestore starts a Restoration. If it is never finished, the days stay missing.
func (w *Windows) BeginRestore(days []uint16) *Restoration {
	r := &Restoration{into: w, opened: map[uint16][]kind.Window{}}
	for _, day := range days {
		r.opened[day] = nil
		for _, s := range w.series {
			r.opened[day] = append(r.opened[day], s.open())
		}
	}
	return r
}

// Add takes a stored row, and passes over one of another day.
func (r *Restoration) Add(from *kind.Table, row kind.Row) {
	about := row.About()
	if max(len(about.Site), len(about.Key)) > r.into.maxText {
		r.unfit = r.into.errTooLong()
		return
	}
	for i, window := range r.opened[about.Day] {
		if r.into.series[i].Table == from {
			window.(restorable).Restore(row)
		}
	}
}

// Size estimates the bytes held so far.
func (r *Restoration) Size() (bytes int) {
	for _, windows := range r.opened {
		for _, window := range windows {
			bytes += window.Size()
		}
	}
	return bytes
}

// Finish opens the days, once all their rows have been added, and counts their parked events.
func (r *Restoration) Finish() error {
	if r.unfit != nil {
		return r.unfit
	}
	w := r.into
	for _, day := range slices.Sorted(maps.Keys(r.opened)) {
		p := w.parked[day]
		if p != nil {
			if err := p.addTo(day, r.opened[day]); err != nil {
				return err
			}
			delete(w.parked, day)
			w.parkedBytes -= cap(p.events)
		}
		for i, s := range w.series {
			at := &slot{Window: r.opened[day][i], table: s.Table, day: day, usedAt: w.snapshots, awaited: true}
			if p != nil {
				w.touch(at)
			}
			s.days[day] = at
			w.measure(at)
		}
	}
	return nil
}
