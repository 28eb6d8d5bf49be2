package aggregators

import (
	"iter"
	"slices"
	"unsafe"

	"github.com/headcount/headcount/config"
)

func init() {
	structures["sketches"] = structure{resketch, func(def *config.Metric, _ int) func() window {
		audit := newAudit(def)
		return func() window { return &sketchWindow{p: uint8(def.Precision), audit: audit} }
	}}
}

// sketchWindow holds one HLL a key. It only saves writes, so it may start empty at any time.
type sketchWindow struct {
	keys     keys
	queue    queue[uint32] // register<<6 | rank
	sketches []HLL
	held     int
	fresh    journal // register<<12 | old rank<<6 | new rank
	p        uint8
	audit    *audit
}

func (w *sketchWindow) add(e *Event) error {
	register, rank := locate(e.Member, w.p)
	total := w.keys.total(e.Site)
	w.extend()
	w.raise(total, register, rank)
	if len(e.Key) > 0 && w.queue.add(&w.keys.dict, total+1, e.Key, register<<6|uint32(rank)) {
		w.settle()
	}
	return nil
}

func (w *sketchWindow) settle() {
	items := w.queue.settle(&w.keys.dict)
	loaded := byte(0)
	w.extend()
	for i := range items {
		loaded += w.sketches[items[i].id].p
	}
	for i := range items {
		loaded += w.sketches[items[i].id].peek(items[i].value >> 6)
	}
	keep(loaded)
	for i := range items {
		w.raise(items[i].id, items[i].value>>6, uint8(items[i].value&63))
	}
}

func (w *sketchWindow) extend() {
	for len(w.sketches) < w.keys.len() {
		w.sketches = push(w.sketches, HLL{p: w.p})
	}
}

func (w *sketchWindow) raise(id, register uint32, rank uint8) {
	h := &w.sketches[id]
	before := h.size()
	if old := h.raise(register, rank); old < rank {
		w.fresh.add(id, register<<12|uint32(old)<<6|uint32(rank))
		w.held += h.size() - before
	}
}

func (w *sketchWindow) snapshot(day uint16) iter.Seq[*Row] {
	w.settle()
	names, fresh := w.keys.entries, w.fresh.take()
	return func(yield func(*Row) bool) {
		row := Row{Day: day, Precision: w.p}
		fresh.sorted(12, func(raises []uint64) {
			for more := true; more && len(raises) > 0; more = yield(&row) {
				id, n := uint32(raises[0]>>32), 1
				for n < len(raises) && uint32(raises[n]>>32) == id {
					n++
				}
				row.Codes, raises = w.codes(row.Codes, raises[:n]), raises[n:]
				row.Site, row.Key = names.name(id)
				row.Audited = w.audit.covers([]byte(row.Key))
			}
		})
	}
}

// codes gives one code for each rank that a register newly reached, in ascending order.
// That makes OR over stored bitmaps the same as max over registers.
func (w *sketchWindow) codes(buf []uint32, raises []uint64) []uint32 {
	var next [64]int32 // first as the change in the number of codes from one rank to the next
	var top uint64
	for _, r := range raises {
		next[r>>6&63]++
		next[r&63]--
		top = max(top, r&63)
	}
	var count, sum int32
	for level := range top {
		count += next[level]
		next[level], sum = sum, sum+count
	}
	buf = slices.Grow(buf[:0], int(sum))[:sum]
	for _, r := range raises {
		for level := uint32(r >> 6 & 63); level < uint32(r&63); level++ {
			buf[next[level]] = level<<(w.p&31) | uint32(r)>>12
			next[level]++
		}
	}
	return buf
}

func (w *sketchWindow) size() int {
	return w.keys.size() + w.queue.size() + cap(w.sketches)*int(unsafe.Sizeof(HLL{})) + w.held + w.fresh.size()
}

// audit chooses the keys that are also counted exactly. Every worker makes the same choice.
type audit struct {
	below  uint64 // of 2^32
	pinned map[string]bool
}

func newAudit(def *config.Metric) *audit {
	a := &audit{below: uint64(def.AuditSample * (1 << 32)), pinned: map[string]bool{}}
	for _, key := range def.AuditKeys {
		a.pinned[key] = true
	}
	return a
}

func (a *audit) covers(key []byte) bool {
	return len(key) == 0 || murmur64A(key)>>32 < a.below || len(a.pinned) > 0 && a.pinned[string(key)]
}
