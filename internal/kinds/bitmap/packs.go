package bitmap

import (
	"iter"

	"github.com/google/uuid"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/ids"
)

// bucketsFrom is how many members a key has before they go into buckets. So a small key costs one row.
const bucketsFrom = 2048

// Pack has many members that are not integers. Rows merge by union.
type Pack struct {
	kind.Subject
	// Bucket is that of each member, or ids.AnyBucket if they were not sorted.
	Bucket uint16
	UUIDs  [][16]byte
	Names  []string
}

// EachMember is part of kind.Members.
func (p *Pack) EachMember(buffer []byte, each func(id []byte)) {
	for _, id := range p.UUIDs {
		each(append(buffer[:0], uuid.UUID(id).String()...))
	}
	for _, name := range p.Names {
		each(append(buffer[:0], name...))
	}
}

// packWindow holds each key's members that are not integers. It only saves writes, so it may start empty at any time.
type packWindow struct {
	keys  dict.Keys
	keeps func(key []byte) bool // nil keeps every key

	members dict.Dict // the group is key<<1, and 1 if the text is a UUID's 16 bytes
	queue   dict.Queue[struct{}]
	counts  []uint32 // of those, by key
	counted int      // members before it are in counts
	sent    int      // members before it were in a snapshot

	// A key with enough members is large. Its further UUIDs go into a set of their own, which takes them several times as fast.
	large []*uuidSet // by key, or nil
	sets  []*uuidSet
}

func (w *packWindow) Add(e *metric.Event, _ uint64) error {
	var id [16]byte
	member, form := e.StoredMember(), uint32(0)
	if ids.UUID(&id, member) {
		member, form = id[:], 1
	}
	total := w.keys.TotalOf(e)
	w.insert(total, form, member)
	if len(e.Key) > 0 && (w.keeps == nil || w.keeps(e.Key)) {
		w.insert(w.keys.Key(total, e.Key), form, member)
	}
	return nil
}

func (w *packWindow) insert(key, form uint32, member []byte) {
	switch {
	case form == 1 && int(key) < len(w.large) && w.large[key] != nil:
		w.large[key].add([16]byte(member))
	case w.members.Len() < dict.CachedKeys:
		w.members.Intern(key<<1|form, member)
		w.count()
	case w.queue.Add(key<<1|form, member, struct{}{}):
		w.queue.Settle(&w.members)
		w.count()
	}
}

// count goes through the dict's new members, to see which keys have become large.
func (w *packWindow) count() {
	for ; w.counted < w.members.Len(); w.counted++ {
		group, _ := w.members.At(uint32(w.counted))
		key := group >> 1
		for int(key) >= len(w.counts) {
			w.counts, w.large = dict.Push(w.counts, 0), dict.Push(w.large, nil)
		}
		w.counts[key]++
		if w.counts[key] == bucketsFrom {
			w.large[key] = &uuidSet{fresh: freshUUIDs{key: key}}
			w.sets = append(w.sets, w.large[key])
		}
	}
}

func (w *packWindow) Snapshot(day uint16) iter.Seq[*Pack] {
	w.queue.Settle(&w.members)
	w.count()
	p := packer{day: day, names: w.keys.Entries, members: w.members.Entries, from: w.sent, large: map[uint32]bool{}}
	w.sent = w.members.Len()
	for _, s := range w.sets {
		p.large[s.fresh.key] = true
		p.fresh = append(p.fresh, s.take())
	}
	return p.rows
}

func (w *packWindow) Size() int {
	size := w.keys.Size() + w.members.Size() + w.queue.Size() + 4*cap(w.counts) + 8*cap(w.large)
	for _, s := range w.sets {
		size += s.size()
	}
	return size
}
