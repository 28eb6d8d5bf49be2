package aggregators

import (
	"unsafe"

	"github.com/headcount/headcount/config"
)

// sketchWindow holds one HLL a key. It only saves writes, so it may start empty at any time.
type sketchWindow struct {
	keys     keys
	sketches []HLL
	held     int
	fresh    journal
	p        uint8
	audit    *audit
}

func (w *sketchWindow) add(e *Event) error {
	register, rank := locate(e.Member, w.p)
	total := w.keys.total(e.Site)
	w.raise(total, register, rank)
	if len(e.Key) > 0 {
		w.raise(w.keys.key(total, e.Key), register, rank)
	}
	return nil
}

func (w *sketchWindow) raise(id, register uint32, rank uint8) {
	if int(id) == len(w.sketches) {
		w.sketches = push(w.sketches, HLL{p: w.p})
	}
	h := &w.sketches[id]
	before := h.size()
	// One code a rank makes OR over stored bitmaps the same as max over registers.
	for level := h.raise(register, rank); level < rank; level++ {
		w.fresh.add(id, uint32(level)<<w.p|register)
	}
	w.held += h.size() - before
}

func (w *sketchWindow) cut(day uint16) Rows {
	names, sorted := w.keys.entries, w.fresh.take()
	return Rows{Sketches, day, func(yield func(*Row) bool) {
		row := Row{Day: day, Precision: w.p}
		for pairs := sorted(); len(pairs) > 0; {
			id := uint32(pairs[0] >> 32)
			for row.Codes = row.Codes[:0]; len(pairs) > 0 && uint32(pairs[0]>>32) == id; pairs = pairs[1:] {
				row.Codes = append(row.Codes, uint32(pairs[0]))
			}
			row.Site, row.Key = names.name(id)
			row.Audited = w.audit.covers([]byte(row.Key))
			if !yield(&row) {
				return
			}
		}
	}}
}

func (w *sketchWindow) size() int {
	return w.keys.size() + cap(w.sketches)*int(unsafe.Sizeof(HLL{})) + w.held + w.fresh.size()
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
