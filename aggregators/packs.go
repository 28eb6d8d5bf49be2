package aggregators

import (
	"iter"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/metric/ids"
)

// bucketsFrom is how many members a key has before they go into buckets. So a small key costs one row.
const bucketsFrom = 2048

func init() {
	structures["named members"] = structure{resend, namedMembers, func(*config.Metric, int) func() window {
		return func() window { return &packWindow{} }
	}}
	structures["audited named members"] = structure{resend, namedMembers, func(def *config.Metric, _ int) func() window {
		audit := newAudit(def)
		return func() window { return &packWindow{audit: audit} }
	}}
}

// packWindow holds each key's members that are not integers. It only saves writes, so it may start empty at any time.
type packWindow struct {
	keys  keys
	audit *audit // nil keeps every key

	members dict // the group is key<<1, and 1 if the text is a UUID's 16 bytes
	queue   queue[struct{}]
	counts  []uint32 // of those, by key
	counted int      // members before it are in counts
	sent    int      // members before it were in a snapshot

	// A key with enough members is large. Its further UUIDs go into a set of their own, which takes them several times as fast.
	large []*uuidSet // by key, or nil
	sets  []*uuidSet
}

func (w *packWindow) add(e *Event, _ uint64) error {
	var id [16]byte
	member, form := e.stored(), uint32(0)
	if ids.UUID(&id, member) {
		member, form = id[:], 1
	}
	total := w.keys.total(e.Site)
	w.insert(total, form, member)
	if len(e.Key) > 0 && (w.audit == nil || w.audit.covers(e.Key)) {
		w.insert(w.keys.key(total, e.Key), form, member)
	}
	return nil
}

func (w *packWindow) insert(key, form uint32, member []byte) {
	switch {
	case form == 1 && int(key) < len(w.large) && w.large[key] != nil:
		w.large[key].add([16]byte(member))
	case w.members.len() < cachedKeys:
		w.members.intern(key<<1|form, member)
		w.count()
	case w.queue.add(key<<1|form, member, struct{}{}):
		w.queue.settle(&w.members)
		w.count()
	}
}

// count goes through the dict's new members, to see which keys have become large.
func (w *packWindow) count() {
	for ; w.counted < w.members.len(); w.counted++ {
		group, _ := w.members.at(uint32(w.counted))
		key := group >> 1
		for int(key) >= len(w.counts) {
			w.counts, w.large = push(w.counts, 0), push(w.large, nil)
		}
		w.counts[key]++
		if w.counts[key] == bucketsFrom {
			w.large[key] = &uuidSet{fresh: freshUUIDs{key: key}}
			w.sets = append(w.sets, w.large[key])
		}
	}
}

func (w *packWindow) snapshot(day uint16) iter.Seq[*Row] {
	w.queue.settle(&w.members)
	w.count()
	p := packer{day: day, names: w.keys.entries, members: w.members.entries, from: w.sent, large: map[uint32]bool{}}
	w.sent = w.members.len()
	for _, s := range w.sets {
		p.large[s.fresh.key] = true
		p.fresh = append(p.fresh, s.take())
	}
	return p.rows
}

func (w *packWindow) size() int {
	size := w.keys.size() + w.members.size() + w.queue.size() + 4*cap(w.counts) + 8*cap(w.large)
	for _, s := range w.sets {
		size += s.size()
	}
	return size
}
