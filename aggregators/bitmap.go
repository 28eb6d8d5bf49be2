package aggregators

import (
	"math"

	"github.com/RoaringBitmap/roaring/v2"
)

// Estimates of Roaring's heap use beyond what it reports.
const (
	bitmapOverhead    = 192
	containerOverhead = 56
	bytesPerNewID     = 4
)

// bitmapWindow holds each key's exact members. It only saves writes, so it may start empty at any time.
type bitmapWindow struct {
	keys  keys
	audit *audit // nil keeps every key

	small []sizedBitmap // by key
	held  int
	fresh journal

	// Ids past 32 bits go with the text ids: scattered ones make roaring64's inserts quadratic.
	others     dict
	queue      queue[struct{}]
	othersSent int
}

type sizedBitmap struct {
	*roaring.Bitmap
	size  int32
	grown bool
}

func (w *bitmapWindow) add(e *Event) error {
	total := w.keys.total(e.Site)
	n, integer := integerID(e.Member)
	small := integer && n <= math.MaxUint32
	w.insert(total, small, uint32(n), e.Member)
	if len(e.Key) > 0 && (w.audit == nil || w.audit.covers(e.Key)) {
		w.insert(w.keys.key(total, e.Key), small, uint32(n), e.Member)
	}
	return nil
}

func (w *bitmapWindow) insert(id uint32, small bool, n uint32, member []byte) {
	if !small {
		if w.queue.add(id, member, struct{}{}) {
			w.queue.settle(&w.others)
		}
		return
	}
	for int(id) >= len(w.small) {
		w.small = push(w.small, sizedBitmap{})
	}
	b := &w.small[id]
	if b.Bitmap == nil {
		b.Bitmap = roaring.New()
		w.resize(b, bitmapOverhead)
	}
	if b.CheckedAdd(n) {
		w.fresh.add(id, n)
		w.resize(b, int(b.size)+bytesPerNewID)
		b.grown = true
	}
}

func (w *bitmapWindow) resize(b *sizedBitmap, size int) {
	size = min(size, math.MaxInt32)
	w.held += size - int(b.size)
	b.size = int32(size)
}

func (w *bitmapWindow) cut(day uint16) Rows {
	for i := range w.small {
		if b := &w.small[i]; b.grown {
			s := b.Stats()
			w.resize(b, bitmapOverhead+int(s.Containers*containerOverhead+s.BitmapContainerBytes+s.ArrayContainerBytes*3/2))
			b.grown = false
		}
	}
	w.queue.settle(&w.others)
	names, fresh, others, from := w.keys.entries, w.fresh.take(), w.others.entries, w.othersSent
	w.othersSent = others.len()
	return Rows{Bitmaps, day, func(yield func(*Row) bool) {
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
		for i := from; more && i < others.len(); i++ {
			id, member := others.at(uint32(i))
			row.Site, row.Key = names.name(id)
			row.Member, row.Word, row.Bits = member, 0, 1
			if n, integer := integerID(member); integer {
				row.Member, row.Word, row.Bits = "", n>>6, 1<<(n&63)
			}
			more = yield(&row)
		}
	}}
}

func (w *bitmapWindow) size() int {
	return w.keys.size() + 16*cap(w.small) + w.held + w.fresh.size() + w.others.size() + w.queue.size()
}

// integerID accepts only canonical decimals below 2^64, so that "007" stays apart from 7.
func integerID[T string | []byte](id T) (n uint64, ok bool) {
	if len(id) == 0 || len(id) > 20 || id[0] == '0' && len(id) > 1 {
		return 0, false
	}
	for i := range len(id) {
		digit := id[i] - '0'
		if digit > 9 {
			return 0, false
		}
		n = n*10 + uint64(digit)
	}
	return n, len(id) < 20 || string(id) <= "18446744073709551615"
}
