package aggregators

import (
	"encoding/binary"
	"iter"
	"unsafe"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/cell"
)

// cellWindow counts a day's cells in a window of any structure, to which each cell of a site is a site of its own.
// An event goes to its cell, under its key and the total, and to the total of its combination for the whole day.
type cellWindow struct {
	def    *config.Metric
	cells  window
	excess window // the keys' cells that are past limits.window_cells
	labels labels
	site   []byte
}

// cellBytes is the length of what comes before a cell's site.
const cellBytes = 12

// inCells makes cellWindows of a structure's windows.
func inCells(def *config.Metric, open func() window) func() window {
	return func() window { return &cellWindow{def: def, cells: open(), excess: open(), labels: newLabels(def)} }
}

func (w *cellWindow) siteOf(in cell.Cell, site []byte) []byte {
	w.site = binary.LittleEndian.AppendUint32(w.site[:0], uint32(in.Period))
	w.site = binary.LittleEndian.AppendUint64(w.site, in.Combination)
	w.site = append(w.site, site...)
	return w.site
}

func cellOf(site string) cell.Cell {
	b := unsafe.Slice(unsafe.StringData(site), cellBytes)
	return cell.Cell{Period: int32(binary.LittleEndian.Uint32(b)), Combination: binary.LittleEndian.Uint64(b[4:])}
}

// add lends the event to the inner windows, as a copy would cost more than counting it. They have no limit, and refuse nothing.
func (w *cellWindow) add(e *Event, number uint64) error {
	site, key := e.Site, e.Key
	in := cell.Cell{Period: e.Cell.Period, Combination: w.labels.admit(e.Day, e.Cell)}
	e.Site = w.siteOf(in, site)
	if bounded, ok := w.cells.(boundedWindow); ok && len(key) > 0 && !bounded.hasRoom(e, w.def.WindowCells) {
		e.Site = w.siteOf(cell.Cell{Period: cell.NoPeriod, Combination: w.labels.overflow(e.Day, cell.KeyCells)}, site)
		_ = w.excess.add(e, number)
		e.Site, e.Key = w.siteOf(in, site), nil
	}
	_ = w.cells.add(e, number)
	if in.Period != cell.NoPeriod {
		in.Period = cell.AllPeriods
		e.Site, e.Key = w.siteOf(in, site), nil
		_ = w.cells.add(e, number)
	}
	e.Site, e.Key = site, key
	return nil
}

func (w *cellWindow) restore(row *Row) {
	into := w.cells
	if row.Cell.Combination == cell.KeyCells.Reserved(row.Day) {
		into = w.excess
	}
	w.labels.restore(row.Cell.Combination)
	inner := *row
	inner.Site = string(w.siteOf(row.Cell, []byte(row.Site)))
	into.(wholeWindow).restore(&inner)
}

func (w *cellWindow) rows() int { return w.cells.(wholeWindow).rows() + w.excess.(wholeWindow).rows() }

func (w *cellWindow) snapshot(day uint16) iter.Seq[*Row] {
	cells, excess := w.cells.snapshot(day), w.excess.snapshot(day)
	return func(yield func(*Row) bool) {
		pass := func(row *Row) bool {
			inner := row.Site
			row.Cell, row.Site = cellOf(inner), inner[cellBytes:]
			more := yield(row)
			row.Site = inner // the next row may be of the same site
			return more
		}
		for row := range cells {
			if !pass(row) {
				return
			}
		}
		for row := range excess {
			if row.Key != "" && !pass(row) { // the totals are in their true cells
				return
			}
		}
	}
}

func (w *cellWindow) size() int { return w.cells.size() + w.excess.size() + w.labels.size() }
