package hll

import (
	"iter"
	"slices"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
)

// Row has what a key's sketch has gained. Rows merge by OR.
type Row struct {
	kind.Subject
	// Codes are in ascending order.
	Codes     []uint32
	Precision uint8
	Audited   bool
}

// sketchWindow notes the codes of each key's members. It only saves writes, so it may start empty at any time.
// Nearly every member of a quiet key has a new code, so only a busy key has a filter to tell which do not.
type sketchWindow struct {
	keys      dict.Keys
	queue     dict.Queue[uint32]
	sketches  []int32 // by key: how many members a quiet one has had, or the complement of an index into busy
	busy      []filter
	fresh     dict.Journal
	p         uint8
	estimator metric.Estimator
	audit     *audit
}

// filter has a bit for each code of the first eight ranks. Only one member in 256 has a higher rank, and its code is written again.
type filter []uint8

// admit reports whether a code may be new, and notes it.
func (f filter) admit(code uint32) bool {
	at, bit := int(code/8), uint8(1)<<(code%8)
	if at >= len(f) {
		return true
	}
	isNew := f[at]&bit == 0
	f[at] |= bit
	return isNew
}

// registersPerMember makes a key busy once its entries in the journal have taken as many bytes as its filter would.
const registersPerMember = 8

func (w *sketchWindow) Add(e *metric.Event, _ uint64) error {
	code := Code(e.Member, w.p)
	total := w.keys.TotalOf(e)
	w.note(total, code)
	switch {
	case len(e.Key) == 0:
	case w.keys.Len() < dict.CachedKeys:
		w.note(w.keys.Intern(total+1, e.Key), code)
	case w.queue.Add(total+1, e.Key, code):
		w.settle()
	}
	return nil
}

func (w *sketchWindow) settle() {
	items := w.queue.Settle(&w.keys.Dict)
	loaded := byte(0)
	w.extend()
	for i := range items {
		if sketch := w.sketches[items[i].ID]; sketch < 0 {
			loaded += w.busy[^sketch][min(items[i].Value/8, 1<<w.p-1)]
		}
	}
	dict.Keep(loaded)
	for i := range items {
		w.note(items[i].ID, items[i].Value)
	}
}

func (w *sketchWindow) extend() {
	for len(w.sketches) < w.keys.Len() {
		w.sketches = dict.Push(w.sketches, 0)
	}
}

func (w *sketchWindow) note(id, code uint32) {
	if w.filterOf(id).admit(code) {
		w.fresh.Add(id, code)
	}
}

// filterOf counts a member of a key. A quiet key has no filter, and so admits every code.
func (w *sketchWindow) filterOf(id uint32) filter {
	w.extend()
	switch sketch := &w.sketches[id]; {
	case *sketch < 0:
		return w.busy[^*sketch]
	case *sketch < 1<<w.p/registersPerMember:
		*sketch++
	default:
		*sketch = ^int32(len(w.busy))
		w.busy = append(w.busy, dict.Zeroed[uint8](1<<w.p))
	}
	return nil
}

func (w *sketchWindow) Snapshot(day uint16) iter.Seq[*Row] {
	w.settle()
	names, fresh := w.keys.Entries, w.fresh.Take()
	return func(yield func(*Row) bool) {
		row := Row{Subject: kind.Subject{Day: day}, Precision: w.p}
		fresh.Sorted(0, func(pairs []uint64) {
			var codes []uint32
			pairs = slices.Compact(pairs)
			for more := true; more && len(pairs) > 0; more = yield(&row) {
				id := uint32(pairs[0] >> 32)
				codes = codes[:0]
				for ; len(pairs) > 0 && uint32(pairs[0]>>32) == id; pairs = pairs[1:] {
					codes = append(codes, uint32(pairs[0]))
				}
				row.Codes = w.stored(row.Codes, codes)
				row.Site, row.Key = names.Name(id)
				row.Audited = w.audit.covers([]byte(row.Key))
			}
		})
	}
}

// stored gives codes the form of the metric's estimator.
func (w *sketchWindow) stored(buffer, codes []uint32) []uint32 {
	if w.estimator == metric.Redis {
		return Fill(buffer, codes, w.p)
	}
	buffer = buffer[:0]
	for _, code := range codes {
		buffer = append(buffer, Seen|code)
	}
	return buffer
}

func (w *sketchWindow) Size() int {
	return w.keys.Size() + w.queue.Size() + 4*cap(w.sketches) + len(w.busy)<<w.p + w.fresh.Size()
}
