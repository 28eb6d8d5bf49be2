package aggregators

import (
	"hash/maphash"
	"iter"
	"math/bits"
	"slices"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

// labels knows a window's combinations. It keeps their number within limits.combinations, and stores what each stands for.
// The first ones in the log are admitted, so a restored window goes on as the last one would have.
type labels struct {
	def      *metric.Definition
	known    combinations
	admitted int
	values   []valueBits // by dimension, to tell which has the most
	fresh    []label
	bytes    int // of those
	shared   *sharedLabels
}

// SentLabels remembers most of the labels that some Windows have put into snapshots, as each partition would send the same ones.
// All of those Windows must be in each snapshot together, and it must be stored before any later one.
type SentLabels [1 << 17]uint64

// sharedLabels is one revision's use of a SentLabels.
type sharedLabels struct {
	sent     *SentLabels // or nil
	revision uint64
}

// ShareLabels takes the id of the metric's revision.
func (w *Windows) ShareLabels(sent *SentLabels, revision uint64) {
	w.labels = sharedLabels{sent, revision}
}

// claim reports whether a label is still to be sent. One with an erased value always is, as it overrules the other.
func (s *sharedLabels) claim(c *cell.Labelled) bool {
	if s.sent == nil || slices.ContainsFunc(c.Values, func(value []byte) bool { return string(value) == cell.Erased }) {
		return true
	}
	mark := c.Combination ^ s.revision
	place := &s.sent[mark%uint64(len(s.sent))]
	unsent := *place != mark
	*place = mark
	return unsent
}

// valueBits has a bit for the hash of each value. Two dimensions that fill it both have far too many.
type valueBits [64]uint64

func (v *valueBits) count() (set int) {
	for _, word := range v {
		set += bits.OnesCount64(word)
	}
	return set
}

var valueSeed = maphash.MakeSeed()

type label struct {
	combination uint64
	values      []string
}

func newLabels(def *metric.Definition, shared *sharedLabels) labels {
	return labels{def: def, shared: shared, values: make([]valueBits, len(def.By))}
}

// admit returns the combination under which an event is counted. It is valid until another is added.
func (l *labels) admit(day uint16, c *cell.Labelled) *combination {
	found := l.known.place(c.Combination)
	if found.labelled {
		return found
	}
	l.noteValues(c.Values)
	if found.number == 0 && l.admitted >= max(1, l.def.Combinations) {
		return l.overflow(day, cell.Combinations)
	}
	found = l.enrol(c.Combination)
	found.labelled = true
	if l.shared.claim(c) {
		values := make([]string, len(c.Values))
		for i, value := range c.Values {
			values[i] = string(value)
		}
		l.add(label{c.Combination, values})
	}
	return found
}

// overflow returns the combination that takes what is past a limit.
func (l *labels) overflow(day uint16, past cell.Limit) *combination {
	reserved := l.enrol(past.Reserved(day))
	if !reserved.labelled {
		reserved.labelled = true
		l.add(label{reserved.number, slices.Repeat([]string{cell.Other}, len(l.def.By))})
	}
	return reserved
}

// enrol gives a combination its place under the limit, whether it is new or restored. A reserved one needs none.
func (l *labels) enrol(number uint64) *combination {
	if found := l.known.place(number); found.number == number {
		return found
	}
	if !cell.IsReserved(number) {
		l.admitted++
	}
	return l.known.add(number)
}

func (l *labels) add(fresh label) {
	const overhead = 48
	l.fresh = append(l.fresh, fresh)
	l.bytes += overhead
	for _, value := range fresh.values {
		l.bytes += len(value) + overhead/2
	}
}

func (l *labels) noteValues(values [][]byte) {
	for i, value := range values {
		hash, noted := maphash.Bytes(valueSeed, value), &l.values[i]
		noted[hash/64%uint64(len(noted))] |= 1 << (hash % 64)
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
	for i := range l.values {
		if values := l.values[i].count(); values > most {
			name, most = l.def.By[i].Name, values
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

func (l *labels) size() int { return l.known.size() + 8*len(valueBits{})*len(l.values) + l.bytes }
