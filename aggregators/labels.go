package aggregators

import (
	"hash/maphash"
	"iter"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

// labels knows a window's combinations. It keeps their number within limits.combinations, and stores what each stands for.
// The first ones in the log are admitted, so a restored window goes on as the last one would have.
type labels struct {
	def      *metric.Definition
	labelled map[uint64]bool // a restored one is not, as its row of labels may not be durable yet
	admitted int
	values   []map[uint64]struct{} // their hashes, by dimension, to tell which has the most
	fresh    []label
	bytes    int // of those
}

var valueSeed = maphash.MakeSeed()

type label struct {
	combination uint64
	values      []string
}

func newLabels(def *metric.Definition) labels {
	l := labels{def: def, labelled: map[uint64]bool{}}
	for range def.By {
		l.values = append(l.values, map[uint64]struct{}{})
	}
	return l
}

// admit returns the combination under which an event is counted.
func (l *labels) admit(day uint16, c *cell.Labelled) uint64 {
	labelled, known := l.labelled[c.Combination]
	if labelled {
		return c.Combination
	}
	l.noteValues(c.Values)
	if !known && l.admitted >= max(1, l.def.Combinations) {
		return l.overflow(day, cell.Combinations)
	}
	l.enrol(c.Combination)
	values := make([]string, len(c.Values))
	for i, value := range c.Values {
		values[i] = string(value)
	}
	l.add(label{c.Combination, values})
	return c.Combination
}

// overflow returns the combination that takes what is past a limit.
func (l *labels) overflow(day uint16, past cell.Limit) uint64 {
	reserved := past.Reserved(day)
	if !l.labelled[reserved] {
		l.add(label{reserved, slices.Repeat([]string{cell.Other}, len(l.def.By))})
	}
	return reserved
}

// enrol gives a combination its place under the limit, whether it is new or restored.
func (l *labels) enrol(combination uint64) {
	if _, known := l.labelled[combination]; !known && !cell.IsReserved(combination) {
		l.labelled[combination] = false
		l.admitted++
	}
}

func (l *labels) add(fresh label) {
	const overhead = 48
	l.labelled[fresh.combination] = true
	l.fresh = append(l.fresh, fresh)
	l.bytes += overhead
	for _, value := range fresh.values {
		l.bytes += len(value) + overhead/2
	}
}

func (l *labels) noteValues(values [][]byte) {
	for i, value := range values {
		if len(l.values[i]) <= l.def.Combinations {
			l.values[i][maphash.Bytes(valueSeed, value)] = struct{}{}
		}
	}
}

// Overflow says that a day has reached a limit.
type Overflow struct {
	Day   uint16
	Limit string // the setting
	// Dimension is the one with the most values, or empty if the metric has none or the limit is KeyLimit.
	Dimension string
}

// overflows lists those since the last snapshot.
func (l *labels) overflows(day uint16) (all []Overflow) {
	for _, limit := range []cell.Limit{cell.Combinations, cell.KeyCells} {
		if slices.ContainsFunc(l.fresh, func(fresh label) bool { return fresh.combination == limit.Reserved(day) }) {
			all = append(all, Overflow{day, limit.String(), l.widest()})
		}
	}
	return all
}

func (l *labels) widest() (name string) {
	most := 0
	for i, values := range l.values {
		if len(values) > most {
			name, most = l.def.By[i].Name, len(values)
		}
	}
	return name
}

func (l *labels) snapshot(day uint16) iter.Seq[kind.Row] {
	fresh := l.fresh
	l.fresh, l.bytes = nil, 0
	return func(yield func(kind.Row) bool) {
		row := kind.Label{Subject: kind.Subject{Day: day}}
		for _, dimension := range l.def.By {
			row.Dimensions = append(row.Dimensions, dimension.Name)
		}
		for _, each := range fresh {
			row.Cell.Combination, row.Values = each.combination, each.values
			if !yield(&row) {
				return
			}
		}
	}
}

func (l *labels) size() int {
	const perEntry = 32
	entries := len(l.labelled)
	for _, values := range l.values {
		entries += len(values)
	}
	return perEntry*entries + l.bytes
}
