package aggregators

import (
	"hash/maphash"
	"math/bits"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/kinds/zset"
	"github.com/headcount/headcount/internal/metric/cell"
)

// shed is what a day knows of the keys that are only stored. A key's rows, in all intervals and cells, go and come back together.
type shed struct {
	counts
	// inDoubt says that the counts may be too high. A row that is ahead of the day's position may be a rival's that was never counted,
	// or a crashed writer's that was counted and then lost. So a restore by key that may have met either takes nothing off them.
	inDoubt  bool
	filter   filter
	back     map[fingerprint]struct{} // the keys that were looked up since the filter last changed
	lastRows int                      // that the day held when it last shed
	blur     uint64
}

// counts is a number of rows, and the places that they take under the limits on keys and on cells.
type counts struct{ rows, places, cells int }

func (c *counts) add(more counts) {
	c.rows, c.places, c.cells = c.rows+more.rows, c.places+more.places, c.cells+more.cells
}

func (c counts) minus(less counts) counts {
	return counts{c.rows - less.rows, c.places - less.places, c.cells - less.cells}
}

// fingerprint tells keys apart. The first half is the same in every run, and nobody can foresee the second.
type fingerprint struct{ hash, check uint64 }

var checkSeed = maphash.MakeSeed()

// fingerprintOf takes cell.Other for the site's total, since any event may need both.
func fingerprintOf(name kind.Name) fingerprint {
	if name.Key == cell.Other {
		name.Key = ""
	}
	f := fingerprint{
		xxhash.Sum64String(name.Key) ^ bits.RotateLeft64(xxhash.Sum64String(name.Site), 23),
		maphash.String(checkSeed, name.Key) ^ bits.RotateLeft64(maphash.String(checkSeed, name.Site), 23),
	}
	if name.Digest {
		f.check = ^f.check
	}
	return f
}

func fingerprintOfKey(site, key string) fingerprint { return fingerprintOf(zset.NameOf(site, key)) }

// borrow returns text that is valid for as long as the bytes are.
func borrow(text []byte) string { return unsafe.String(unsafe.SliceData(text), len(text)) }

func (w *Windows) newShed(keys int) *shed {
	return &shed{filter: filter{first: keys, most: w.limit.most}, back: map[fingerprint]struct{}{}, blur: w.Blur}
}

func (s *shed) put(key fingerprint) { s.filter.add(key.hash &^ s.blur) }

// mayHave reports whether a key may have rows that are not in memory.
func (s *shed) mayHave(key fingerprint) bool {
	_, back := s.back[key]
	return !back && s.filter.has(key.hash&^s.blur)
}

func (s *shed) size() int {
	if s == nil {
		return 0
	}
	const perKey = 40
	return s.filter.size() + perKey*len(s.back)
}

// canCount reports whether a day knows all that an event needs, in a record of so many.
func (d *runningDay) canCount(e *Event, events int) bool {
	if d.shed == nil {
		return true
	}
	site := borrow(e.Site)
	for key := range e.Keys {
		if d.shed.mayHave(fingerprintOfKey(site, borrow(key))) {
			return false
		}
	}
	return !d.shed.mayHave(fingerprintOfKey(site, "")) && !d.mustCount(events)
}

// mustCount reports whether the day's keys have to be counted again, before a limit decides on so many events.
func (d *runningDay) mustCount(events int) bool { return d.shed.inDoubt && d.nearLimit(events) }

func (d *runningDay) nearLimit(events int) bool {
	return !d.fits(rowsPerEvent*events) || d.cells != nil && !d.cells.fits(events)
}

// inMemory counts the rows that the day holds.
func (d *runningDay) inMemory() counts {
	held := counts{places: d.placesInMemory()}
	held.rows = d.whole.Rows()
	if d.cells != nil {
		held.cells = d.cells.keyCount()
		for window := range d.cells.totals {
			held.rows += window.Rows()
		}
	}
	return held
}

// counts counts them all.
func (d *runningDay) counts() counts {
	all := d.inMemory()
	if d.shed != nil {
		all.add(d.shed.counts)
	}
	return all
}

// eachKey passes on the key of each row in memory.
func (d *runningDay) eachKey(use func(fingerprint)) {
	for name := range d.whole.Names {
		use(fingerprintOf(name))
	}
	if d.cells == nil {
		return
	}
	for window := range d.cells.totals {
		for name := range window.Names {
			name.Site = name.Site[cellBytes:]
			use(fingerprintOf(name))
		}
	}
}

// setShed follows each change to a day's shed counts.
func (d *runningDay) setShed(s *shed) {
	d.shed, d.slots[0].shed, d.room = s, s, 0
	if d.cells != nil {
		d.cells.setShed(s.cells)
	}
}

// shed empties a day whose rows are all stored, and returns the bytes that it still takes.
func (w *Windows) shed(d *runningDay) (left int) {
	held, s := d.inMemory(), d.shed
	if s == nil {
		const growth = 4 // that is expected of a day that has outgrown the memory
		s = w.newShed(growth * d.whole.Rows())
	}
	d.eachKey(s.put)
	s.add(held)
	s.back, s.lastRows = map[fingerprint]struct{}{}, held.rows
	w.empty(d)
	d.setShed(s)
	w.stored[d.day] = s.rows
	return w.measureDay(d)
}
