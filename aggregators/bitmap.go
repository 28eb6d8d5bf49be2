package aggregators

import (
	"iter"
	"math"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric/ids"
)

func init() {
	structures["members"] = structure{resend, integerMembers, func(*config.Metric, int) func() window {
		return func() window { return &bitmapWindow{} }
	}}
	audited := func(def *config.Metric, _ int) func() window {
		audit := newAudit(def)
		return func() window { return &bitmapWindow{audit: audit} }
	}
	structures["audited members"] = structure{resend, integerMembers, audited}
	structures["audited tokens"] = structure{resend, erasedMembers, audited} // a token is so large that it has a row to itself
}

// bitmapWindow holds each key's members that are integers. It only saves writes, so it may start empty at any time.
type bitmapWindow struct {
	keys  keys
	audit *audit // nil keeps every key

	small   []*idSet    // by key
	waiting [][2]uint32 // key and id
	held    int
	fresh   journal

	// Ids past 32 bits are kept as text: scattered ones make roaring64's inserts quadratic.
	wide     dict
	queue    queue[struct{}]
	wideSent int
}

func (w *bitmapWindow) add(e *Event, n uint64) error {
	total, small := w.keys.total(e.Site), n <= math.MaxUint32
	w.insert(total, small, uint32(n), e.stored())
	if len(e.Key) > 0 && (w.audit == nil || w.audit.covers(e.Key)) {
		w.insert(w.keys.key(total, e.Key), small, uint32(n), e.stored())
	}
	return nil
}

func (w *bitmapWindow) insert(id uint32, small bool, n uint32, member []byte) {
	if !small {
		if w.queue.add(id, member, struct{}{}) {
			w.queue.settle(&w.wide)
		}
		return
	}
	w.waiting = append(w.waiting, [2]uint32{id, n})
	if len(w.waiting) >= queueLength {
		w.settle()
	}
}

// settle adds the waiting ids in one tight loop, so that their cache misses overlap.
func (w *bitmapWindow) settle() {
	for _, pair := range w.waiting {
		if id, n := pair[0], pair[1]; int(id) >= len(w.small) || w.small[id] == nil || !w.small[id].addFlat(n) {
			w.addSparse(id, n)
		}
	}
	w.waiting = w.waiting[:0]
}

func (w *bitmapWindow) addSparse(id, n uint32) {
	for int(id) >= len(w.small) {
		w.small = push(w.small, nil)
	}
	s := w.small[id]
	if s == nil {
		s = new(idSet)
		w.small[id], w.held = s, w.held+s.size()
	}
	if before := s.size(); s.addSparse(n) {
		w.fresh.add(id, n)
		w.held += s.size() - before
	}
}

func (w *bitmapWindow) snapshot(day uint16) iter.Seq[*Row] {
	w.settle()
	var words []word
	w.held = 0
	for id, s := range w.small {
		if s != nil {
			words = s.snapshot(words, uint32(id))
			w.held += s.size()
		}
	}
	w.queue.settle(&w.wide)
	names, fresh, wide, from := w.keys.entries, w.fresh.take(), w.wide.entries, w.wideSent
	w.wideSent = wide.len()
	return func(yield func(*Row) bool) {
		row, more := Row{Day: day}, true
		fresh.sorted(6, func(pairs []uint64) {
			for ; more && len(pairs) > 0; more = yield(&row) {
				first := pairs[0]
				for row.Bits = 0; len(pairs) > 0 && pairs[0]>>6 == first>>6; pairs = pairs[1:] {
					row.Bits |= 1 << (pairs[0] & 63)
				}
				row.Site, row.Key = names.name(uint32(first >> 32))
				row.Word = uint64(uint32(first) >> 6)
			}
		})
		for i := 0; more && i < len(words); i++ {
			row.Site, row.Key = names.name(words[i].key)
			row.Word, row.Bits = uint64(words[i].index), words[i].bits
			more = yield(&row)
		}
		for i := from; more && i < wide.len(); i++ {
			id, member := wide.at(uint32(i))
			row.Site, row.Key = names.name(id)
			n, _ := ids.Integer(member)
			row.Word, row.Bits = n>>6, 1<<(n&63)
			more = yield(&row)
		}
	}
}

func (w *bitmapWindow) size() int {
	return w.keys.size() + 8*(cap(w.small)+cap(w.waiting)) + w.held + w.fresh.size() + w.wide.size() + w.queue.size()
}
