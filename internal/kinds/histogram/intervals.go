package histogram

import (
	"encoding/binary"
	"iter"
	"math"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/internal/metric"
)

// intervalOf numbers an amount by its sign, its exponent and the first seven bits of its fraction. So the amounts of one interval
// are within 1/128 of each other, and numbers rise with amounts. A logarithm could differ between machines in its last bit.
func intervalOf(amount float64) int32 {
	interval := int32(math.Float64bits(math.Abs(amount)) >> (52 - 7))
	if amount < 0 {
		return -interval
	}
	return interval
}

// Row has Score amounts in one interval, which add up to Sum.
type Row struct {
	kind.Total
	Interval int32
	Sum      float64
}

// Piece is the interval.
func (r *Row) Piece() int32 { return r.Interval }

// window counts amounts in a zset's window, to which each interval of a site is a site of its own. So a replay doubles none.
type window struct {
	counts *zset.Window
	sums   []float64 // by entry. They are added in the log's order, so every writer rounds alike
	site   []byte
}

func newWindow() *window { return &window{counts: zset.NewWindow()} }

const intervalBytes = 4

func (w *window) siteOf(interval int32, site []byte) []byte {
	w.site = append(binary.LittleEndian.AppendUint32(w.site[:0], uint32(interval)), site...)
	return w.site
}

func (w *window) KeyCount() int { return w.counts.KeyCount() }

func (w *window) Absent(e *metric.Event, key []byte) int {
	return w.counts.AbsentAt(w.siteOf(intervalOf(e.Measure), e.Site), key)
}

func (w *window) Names(yield func(kind.Name) bool) {
	w.counts.Names(func(name kind.Name) bool {
		name.Site = name.Site[intervalBytes:]
		return yield(name)
	})
}

func (w *window) Add(e *metric.Event, _ uint64) error {
	total := w.counts.Total(w.siteOf(intervalOf(e.Measure), e.Site))
	if !e.KeyOnly {
		w.count(total, e)
	}
	if len(e.Key) > 0 {
		w.count(w.counts.Entry(total, e.Key), e)
	}
	return nil
}

func (w *window) count(id uint32, e *metric.Event) {
	w.extend()
	if w.counts.Count(id, e) {
		w.sums[id] += e.Measure
	}
}

func (w *window) extend() {
	for len(w.sums) < w.counts.Rows() {
		w.sums = dict.Push(w.sums, 0)
	}
}

func (w *window) Restore(row *Row) {
	id, latest := w.counts.RestoreAt(w.siteOf(row.Interval, []byte(row.Site)), &row.Total)
	w.extend()
	if latest {
		w.sums[id] = row.Sum
	}
}

func (w *window) Rows() int { return w.counts.Rows() }

func (w *window) Snapshot(day uint16) iter.Seq[*Row] {
	sums := make([]float64, len(w.counts.Changed()))
	for i, id := range w.counts.Changed() {
		sums[i] = w.sums[id]
	}
	counts := w.counts.Snapshot(day)
	return func(yield func(*Row) bool) {
		var row Row
		sums := sums
		for total := range counts {
			row.Total = *total
			row.Interval = int32(binary.LittleEndian.Uint32([]byte(total.Site[:intervalBytes])))
			row.Site = total.Site[intervalBytes:]
			row.Sum, sums = sums[0], sums[1:]
			if !yield(&row) {
				return
			}
		}
	}
}

func (w *window) Size() int { return w.counts.Size() + 8*(cap(w.sums)+len(w.counts.Changed())) }
