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
	// Codes holds (r-1)<<Precision | i for each rank r that register i newly reached.
	Codes     []uint32
	Precision uint8
	Audited   bool
}

// sketchWindow notes which registers of each key's HLL were raised. It only saves writes, so it may start empty at any time.
// Nearly every member of a quiet key raises a register, so only a busy key has registers to tell which do not.
type sketchWindow struct {
	keys     dict.Keys
	queue    dict.Queue[uint32] // register<<6 | rank
	sketches []int32            // by key: how many members a quiet one has had, or the complement of an index into busy
	busy     [][]uint8
	fresh    dict.Journal // register<<12 | old rank<<6 | new rank
	p        uint8
	audit    *audit
}

// registersPerMember makes a key busy once its entries in the journal have taken as many bytes as its registers would.
const registersPerMember = 8

func (w *sketchWindow) Add(e *metric.Event, _ uint64) error {
	register, rank := Locate(e.Member, w.p)
	total := w.keys.Total(e.Site)
	w.raise(total, register, rank)
	switch {
	case len(e.Key) == 0:
	case w.keys.Len() < dict.CachedKeys:
		w.raise(w.keys.Intern(total+1, e.Key), register, rank)
	case w.queue.Add(total+1, e.Key, register<<6|uint32(rank)):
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
			loaded += w.busy[^sketch][items[i].Value>>6]
		}
	}
	dict.Keep(loaded)
	for i := range items {
		w.raise(items[i].ID, items[i].Value>>6, uint8(items[i].Value&63))
	}
}

func (w *sketchWindow) extend() {
	for len(w.sketches) < w.keys.Len() {
		w.sketches = dict.Push(w.sketches, 0)
	}
}

func (w *sketchWindow) raise(id, register uint32, rank uint8) {
	w.extend()
	sketch, old := &w.sketches[id], uint8(0)
	switch {
	case *sketch < 0:
		at := &w.busy[^*sketch][register]
		old = *at
		*at = max(old, rank)
	case *sketch < 1<<w.p/registersPerMember:
		*sketch++
	default:
		*sketch = ^int32(len(w.busy))
		w.busy = append(w.busy, dict.Zeroed[uint8](1<<w.p))
	}
	if old < rank {
		w.fresh.Add(id, register<<12|uint32(old)<<6|uint32(rank))
	}
}

func (w *sketchWindow) Snapshot(day uint16) iter.Seq[*Row] {
	w.settle()
	names, fresh := w.keys.Entries, w.fresh.Take()
	return func(yield func(*Row) bool) {
		row := Row{Subject: kind.Subject{Day: day}, Precision: w.p}
		fresh.Sorted(12, func(raises []uint64) {
			for more := true; more && len(raises) > 0; more = yield(&row) {
				id, n := uint32(raises[0]>>32), 1
				for n < len(raises) && uint32(raises[n]>>32) == id {
					n++
				}
				row.Codes, raises = w.codes(row.Codes, oncePerRegister(raises[:n])), raises[n:]
				row.Site, row.Key = names.Name(id)
				row.Audited = w.audit.covers([]byte(row.Key))
			}
		})
	}
}

// oncePerRegister joins the raises of each register, in place. They are in order of register.
func oncePerRegister(raises []uint64) []uint64 {
	joined := raises[:1]
	for _, r := range raises[1:] {
		if last := &joined[len(joined)-1]; *last>>12 == r>>12 {
			*last = r&^(1<<12-1) | min(*last&(63<<6), r&(63<<6)) | max(*last&63, r&63)
		} else {
			joined = append(joined, r)
		}
	}
	return joined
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

func (w *sketchWindow) Size() int {
	return w.keys.Size() + w.queue.Size() + 4*cap(w.sketches) + len(w.busy)<<w.p + w.fresh.Size()
}

// audit chooses the keys that are also counted exactly. Every worker makes the same choice.
type audit struct {
	below  uint64 // of 2^32
	pinned map[string]bool
	off    bool
}

func newAudit(def *metric.Definition) *audit {
	a := &audit{below: uint64(def.AuditSample * (1 << 32)), pinned: map[string]bool{}, off: def.AuditIDs == metric.NoIDs}
	for _, key := range def.AuditKeys {
		a.pinned[def.Reader.Spell(key)] = true
	}
	return a
}

func (a *audit) covers(key []byte) bool {
	return !a.off && (len(key) == 0 || murmur64A(key)>>32 < a.below || len(a.pinned) > 0 && a.pinned[string(key)])
}
