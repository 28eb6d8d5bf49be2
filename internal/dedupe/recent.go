// Package dedupe finds repeated events by their ids, and chooses how many ids are remembered.
//
// A trail is the ids of a partition's events in order, repeats and rejected events included. An event is a repeat if its id's latest entry,
// among the last max_ids, is within the window of its record's time. So the verdict depends on the log alone, and not on any metric.
//
//   - A flush stores the new entries as a stretch, before the checkpoints. Rivals' stretches overlap, and agree where they do.
//   - A reader restores only the entries before its start, and counts overlapping ones once. Those after it, which a crashed flush
//     may have stored, would make each event a repeat of itself.
//   - max_ids decides outcomes, so its choice is stored: once for each source, and with each later revision.
//   - The max_ids entries before Kafka's first record are kept, or a backfill would count a copy whose original has expired.
package dedupe

import (
	"math/bits"
	"unsafe"
)

// Entry is one event that had an id.
type Entry struct {
	Hash     uint64
	Position int64
	Time     int64 // the record's, in milliseconds
}

const (
	// UsualMaxIDs is what dedupe.max_ids is if it is unset, the partitions are few, and their traffic needs no more.
	UsualMaxIDs = 1_000_000
	// MostMaxIDs is the highest that it can be.
	MostMaxIDs  = 100_000_000
	pageEntries = 1024
	// EntryBytes is the most that Recent takes for an entry.
	EntryBytes = int(unsafe.Sizeof(page{}))/pageEntries + 8
)

// Bytes is the most that a Recent of so many entries takes.
func Bytes(entries int) int { return entries*EntryBytes + int(unsafe.Sizeof(page{})) }

// MostBytes is the share of a memory.limit that ids may take. It leaves the windows their least room.
func MostBytes(limit int) int { return limit * 5 / 8 }

// LimitFor returns the memory.limit whose share is so many bytes.
func LimitFor(bytes int) int { return (bytes*8 + 4) / 5 }

// page keeps the times apart, as a search reads only the links.
type page struct {
	links [pageEntries]link
	times [pageEntries]int64
}

// bucket spares most searches the ring, where each step is a cache miss.
type bucket struct {
	head  uint32 // the serial of its newest entry
	marks uint32 // has those of all its entries, and of some that have left the ring
}

type link struct {
	high, low uint32 // of the hash
	back      uint32 // how many entries ago its bucket last took one
}

func (l link) marks() uint32 { return 1<<(l.high&31) | 1<<(l.high>>5&31) }

// Recent is the last entries of a trail. They lie in a ring, and each bucket chains its own from the newest back.
// A chain simply ends where the ring has been overwritten, so nothing is ever deleted.
type Recent struct {
	window int64 // in milliseconds
	most   int

	pages   []*page
	buckets []bucket
	count   int
	next    int // the place in the ring that the next entry takes
	// serial numbers the entries. Once it wraps, an idle bucket may lead into another's chain, where no hash can match.
	serial uint32

	// Forgotten counts the entries that left the ring while within the window. Reach is the age of the last, in milliseconds.
	Forgotten uint64
	Reach     int64
}

// New takes the settings dedupe.window, in milliseconds, and dedupe.max_ids.
func New(window int64, most int) *Recent {
	return &Recent{window: window, most: most, buckets: make([]bucket, 1), serial: 1}
}

// Size is the bytes held.
func (r *Recent) Size() int { return len(r.pages)*int(unsafe.Sizeof(page{})) + 8*len(r.buckets) }

// Expect says that a hash will soon be added. Its bucket is then fetched while the rest of its event is read.
func (r *Recent) Expect(hash uint64) { prefetch(r.bucketOf(hash)) }

func (r *Recent) bucketOf(hash uint64) *bucket { return &r.buckets[hash&uint64(len(r.buckets)-1)] }

// Add takes the next entry, and reports whether it is a repeat.
func (r *Recent) Add(hash uint64, time int64) (repeat bool) {
	if r.count == 2*len(r.buckets) && r.count < r.most {
		r.grow()
	}
	b := r.bucketOf(hash)
	added := link{high: uint32(hash >> 32), low: uint32(hash), back: r.serial - b.head}
	if marks := added.marks(); b.marks&marks == marks {
		earlier, found := r.find(b, added)
		repeat = found && r.within(earlier, time)
	}
	b.head, b.marks = r.serial, b.marks|added.marks()
	r.put(added, time)
	return repeat
}

func (r *Recent) within(a, b int64) bool { return max(a-b, b-a) <= r.window }

// find returns the time of the latest entry that has the hash of a link which is not yet in the ring.
// If there is none it has seen the whole chain, and renews the bucket's marks.
func (r *Recent) find(b *bucket, wanted link) (time int64, found bool) {
	var marks uint32
	for age, step := 0, wanted.back; step > 0 && age+int(step) <= r.count; {
		age += int(step)
		place := r.next - age
		if place < 0 {
			place += r.most
		}
		p, i := r.pages[uint(place)/pageEntries], uint(place)%pageEntries
		if p.links[i].high == wanted.high && p.links[i].low == wanted.low {
			return p.times[i], true
		}
		step, marks = p.links[i].back, marks|p.links[i].marks()
	}
	b.marks = marks
	return 0, false
}

func (r *Recent) put(added link, time int64) {
	if r.next == len(r.pages)*pageEntries {
		r.pages = append(r.pages, new(page))
	}
	p, i := r.pages[uint(r.next)/pageEntries], uint(r.next)%pageEntries
	if r.count < r.most {
		r.count++
	} else if r.within(p.times[i], time) {
		r.Forgotten++
		r.Reach = max(0, time-p.times[i])
	}
	p.links[i], p.times[i] = added, time
	r.serial++
	r.next++
	if r.next == r.most {
		r.next = 0
	}
}

// grow makes more buckets. The ring has not come round yet, so an entry's serial is one more than its place.
func (r *Recent) grow() {
	r.buckets = make([]bucket, min(4*len(r.buckets), 1<<bits.Len(uint(r.most-1))/2))
	for place := range r.count {
		l := &r.pages[place/pageEntries].links[place%pageEntries]
		b, serial := r.bucketOf(uint64(l.low)), uint32(place+1)
		l.back = serial - b.head
		b.head, b.marks = serial, b.marks|l.marks()
	}
}
