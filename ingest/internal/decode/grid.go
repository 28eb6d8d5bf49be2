package decode

import (
	"fmt"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

// grid is a way to divide a day into cells, with the cell that it found last. Metrics may share one.
type grid struct {
	dimensions []field
	every      int // in minutes, or 0
	clock      *clock

	turn  uint64
	found cell.Labelled
	space []byte
}

func (b builder) gridOf(def metric.Definition, c *clock) *grid {
	if !def.HasCells() {
		return nil
	}
	return share(b, []any{def.By, def.Every, fmt.Sprintf("%p", c)}, func(g *grid) {
		g.dimensions, g.every, g.clock = make([]field, len(def.By)), def.Every, c
		g.found = cell.Labelled{Cell: cell.Cell{Period: cell.NoPeriod}, Values: make([][]byte, len(def.By))}
		for i, dimension := range def.By {
			b.want(&g.dimensions[i], dimension.Field)
		}
	})
}

// cellIn follows a reading of the grid's clock that found no fault.
func (d *reader) cellIn(g *grid) *cell.Labelled {
	if g.turn == d.turn {
		return &g.found
	}
	g.turn = d.turn
	for i := range g.dimensions {
		g.found.Values[i] = d.label(&g.dimensions[i])
	}
	g.found.Combination, g.space = cell.Combine(g.space, g.clock.day, g.found.Values)
	if g.every > 0 {
		g.found.Period = g.clock.times.Period(g.clock.micros, g.every)
	}
	return &g.found
}

var unreadable = []byte(cell.Unreadable)

// label rejects no event, so that a dimension never changes a metric's totals.
func (d *reader) label(f *field) []byte {
	v := d.lookup(f)
	if v == nil {
		return nil
	}
	if text := d.normalise(f, v.Text); v.Type <= format.Boolean && len(text) <= cell.MaxValueBytes {
		return text
	}
	return unreadable
}
