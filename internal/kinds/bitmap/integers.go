package bitmap

import (
	"iter"
	"math"
	"math/bits"
	"strconv"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/ids"
)

// Word has up to 64 members that are integers: an id is bit id&63 of the word whose Index is id>>6. Rows merge by OR.
type Word struct {
	kind.Subject
	Index, Bits uint64
}

// EachMember is part of kind.Members.
func (w *Word) EachMember(buffer []byte, each func(id []byte)) {
	for rest := w.Bits; rest != 0; rest &= rest - 1 {
		each(strconv.AppendUint(buffer[:0], w.Index<<6|uint64(bits.TrailingZeros64(rest)), 10))
	}
}

// integerWindow holds each key's members that are integers. It only saves writes, so it may start empty at any time.
type integerWindow struct {
	keys  dict.Keys
	keeps func(key []byte) bool // nil keeps every key

	small   []*idSet // by key
	waiting []uint64 // key<<32 | id
	held    int
	fresh   dict.Journal

	// Ids past 32 bits are kept as text: scattered ones make roaring64's inserts quadratic.
	wide     dict.Dict
	queue    dict.Queue[struct{}]
	wideSent int
}

func (w *integerWindow) Add(e *metric.Event, n uint64) error {
	total, small := w.keys.TotalOf(e), n <= math.MaxUint32
	w.insert(total, small, uint32(n), e.StoredMember())
	if len(e.Key) > 0 && (w.keeps == nil || w.keeps(e.Key)) {
		w.insert(w.keys.Key(total, e.Key), small, uint32(n), e.StoredMember())
	}
	return nil
}

func (w *integerWindow) insert(id uint32, small bool, n uint32, member []byte) {
	if !small {
		if w.queue.Add(id, member, struct{}{}) {
			w.queue.Settle(&w.wide)
		}
		return
	}
	w.waiting = append(w.waiting, uint64(id)<<32|uint64(n))
	if len(w.waiting) >= dict.QueueLength {
		w.settle()
	}
}

// settle adds the waiting ids in one tight loop, so that their cache misses overlap.
func (w *integerWindow) settle() {
	for _, pair := range w.waiting {
		if id, n := uint32(pair>>32), uint32(pair); int(id) >= len(w.small) || w.small[id] == nil || !w.small[id].addFlat(n) {
			w.addSparse(id, n)
		}
	}
	w.waiting = w.waiting[:0]
}

func (w *integerWindow) addSparse(id, n uint32) {
	for int(id) >= len(w.small) {
		w.small = dict.Push(w.small, nil)
	}
	s := w.small[id]
	if s == nil {
		s = new(idSet)
		w.small[id], w.held = s, w.held+s.size()
	}
	if before := s.size(); s.addSparse(n) {
		w.fresh.Add(id, n)
		w.held += s.size() - before
	}
}

func (w *integerWindow) Snapshot(day uint16) iter.Seq[*Word] {
	w.settle()
	var words []word
	w.held = 0
	for id, s := range w.small {
		if s != nil {
			words = s.snapshot(words, uint32(id))
			w.held += s.size()
		}
	}
	w.queue.Settle(&w.wide)
	names, fresh, wide, from := w.keys.Entries, w.fresh.Take(), w.wide.Entries, w.wideSent
	w.wideSent = wide.Len()
	return func(yield func(*Word) bool) {
		row, more := Word{Subject: kind.Subject{Day: day}}, true
		fresh.Sorted(6, func(pairs []uint64) {
			for ; more && len(pairs) > 0; more = yield(&row) {
				first := pairs[0]
				for row.Bits = 0; len(pairs) > 0 && pairs[0]>>6 == first>>6; pairs = pairs[1:] {
					row.Bits |= 1 << (pairs[0] & 63)
				}
				row.Site, row.Key = names.Name(uint32(first >> 32))
				row.Index = uint64(uint32(first) >> 6)
			}
		})
		for i := 0; more && i < len(words); i++ {
			row.Site, row.Key = names.Name(words[i].key)
			row.Index, row.Bits = uint64(words[i].index), words[i].bits
			more = yield(&row)
		}
		for i := from; more && i < wide.Len(); i++ {
			id, member := wide.At(uint32(i))
			row.Site, row.Key = names.Name(id)
			n, _ := ids.Integer(member)
			row.Index, row.Bits = n>>6, 1<<(n&63)
			more = yield(&row)
		}
	}
}

func (w *integerWindow) Size() int {
	return w.keys.Size() + 8*(cap(w.small)+cap(w.waiting)) + w.held + w.fresh.Size() + w.wide.Size() + w.queue.Size()
}
