package aggregators

import (
	"hash/crc32"
	"iter"
	"maps"
	"unsafe"

	"github.com/headcount/headcount/config"
)

// The SQL in sinks/kinds/bitmap has these numbers too, and stored rows depend on them.
const (
	buckets   = 1024
	anyBucket = buckets // of a row whose members were not sorted into buckets
)

const (
	// bucketsFrom is how many members a key has before they go into buckets. So a small key costs one row.
	bucketsFrom = 2048
	// packBytes bounds a row, as an insert cannot be smaller than one.
	packBytes = 64 << 10
	// slabBits numbers the members that are sorted at once.
	slabBits = 19
)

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
	sent    int             // members before it were in a snapshot
	counts  []uint32        // of those, by key
	large   map[uint32]bool // the keys whose members go into buckets
}

func (w *packWindow) add(e *Event, _ uint64) error {
	var id [16]byte
	member, form := e.Member, uint32(0)
	if parseUUID(&id, member) {
		member, form = id[:], 1
	}
	total := w.keys.total(e.Site)
	w.insert(total<<1|form, member)
	if len(e.Key) > 0 && (w.audit == nil || w.audit.covers(e.Key)) {
		w.insert(w.keys.key(total, e.Key)<<1|form, member)
	}
	return nil
}

func (w *packWindow) insert(group uint32, member []byte) {
	if w.members.len() < cachedKeys {
		w.members.intern(group, member)
	} else if w.queue.add(group, member, struct{}{}) {
		w.queue.settle(&w.members)
	}
}

func (w *packWindow) snapshot(day uint16) iter.Seq[*Row] {
	w.queue.settle(&w.members)
	from := w.sent
	for ; w.sent < w.members.len(); w.sent++ {
		group, _ := w.members.at(uint32(w.sent))
		w.count(group >> 1)
	}
	p := packer{day: day, names: w.keys.entries, members: w.members.entries, large: maps.Clone(w.large)}
	return func(yield func(*Row) bool) {
		for first := from; first < p.members.len() && p.slab(first, yield); {
			first += 1 << slabBits
		}
	}
}

func (w *packWindow) count(key uint32) {
	for int(key) >= len(w.counts) {
		w.counts = push(w.counts, 0)
	}
	w.counts[key]++
	if w.counts[key] == bucketsFrom {
		if w.large == nil {
			w.large = map[uint32]bool{}
		}
		w.large[key] = true
	}
}

func (w *packWindow) size() int {
	return w.keys.size() + w.members.size() + w.queue.size() + 4*cap(w.counts)
}

// packer makes a snapshot's rows. It runs off the counting goroutine.
type packer struct {
	day            uint16
	names, members entries
	large          map[uint32]bool
}

// slab yields the rows of some members, from the first on, and reports whether more are wanted.
func (p packer) slab(first int, yield func(*Row) bool) (more bool) {
	const indexMask = 1<<slabBits - 1
	n := min(p.members.len()-first, 1<<slabBits)
	space := borrowSortSpace(n)
	defer space.release()
	key, large := uint32(0), p.large[0]
	for i := range n {
		group, text := p.members.at(uint32(first + i))
		if group>>1 != key {
			key, large = group>>1, p.large[group>>1]
		}
		bucket := uint32(anyBucket)
		if large {
			bucket = crc32.ChecksumIEEE(unsafe.Slice(unsafe.StringData(text), len(text))) % buckets
		}
		space.values[i] = uint64(key)<<32 | uint64(bucket)<<slabBits | uint64(i)
	}
	row := Row{Day: p.day}
	for sorted := space.sort(slabBits); len(sorted) > 0; {
		pack := sorted[0] >> slabBits
		row.Site, row.Key = p.names.name(uint32(sorted[0] >> 32))
		row.Bucket = uint16(uint32(sorted[0]) >> slabBits)
		row.UUIDs, row.Names = row.UUIDs[:0], row.Names[:0]
		for size := 0; len(sorted) > 0 && sorted[0]>>slabBits == pack && size < packBytes; sorted = sorted[1:] {
			group, text := p.members.at(uint32(first) + uint32(sorted[0]&indexMask))
			if group&1 == 1 {
				row.UUIDs = append(row.UUIDs, [16]byte(unsafe.Slice(unsafe.StringData(text), 16)))
			} else {
				row.Names = append(row.Names, text)
			}
			size += len(text)
		}
		if !yield(&row) {
			return false
		}
	}
	return true
}

// unpacked gives each member of the packs a row of Bitmaps.
func unpacked(packs iter.Seq[*Row]) iter.Seq[*Row] {
	return func(yield func(*Row) bool) {
		for pack := range packs {
			row := Row{Day: pack.Day, Site: pack.Site, Key: pack.Key, Bits: 1}
			for _, id := range pack.UUIDs {
				row.Member = formatUUID(id)
				if !yield(&row) {
					return
				}
			}
			for _, row.Member = range pack.Names {
				if !yield(&row) {
					return
				}
			}
		}
	}
}
