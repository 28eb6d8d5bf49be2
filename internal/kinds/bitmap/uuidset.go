package bitmap

import (
	"encoding/binary"
	"math/bits"
	"math/rand/v2"

	"github.com/headcount/headcount/internal/kinds/dict"
)

const uuidPage = 4096

// uuidSeeds keep a producer from choosing ids that collide.
var uuidSeeds = [2]uint64{rand.Uint64(), rand.Uint64()}

// uuidSet is one key's UUIDs, in an open-addressed table in which the nil UUID marks a free place.
type uuidSet struct {
	table   [][16]byte
	used    int
	waiting [][16]byte // they enter the table together, so that their cache misses overlap
	fresh   freshUUIDs
}

// freshUUIDs are those of a key that are new since the last snapshot. All pages but the last are full.
type freshUUIDs struct {
	key   uint32
	pages [][][16]byte
}

func halves(id *[16]byte) (a, b uint64) {
	return binary.LittleEndian.Uint64(id[:8]), binary.LittleEndian.Uint64(id[8:])
}

// home is where the search for an id starts. It takes the hash's high bits, so a table that grows is filled in order.
func (s *uuidSet) home(id *[16]byte) int {
	a, b := halves(id)
	high, low := bits.Mul64(a^uuidSeeds[0], b^uuidSeeds[1])
	place, _ := bits.Mul64((high^low)*0x9e3779b97f4a7c15, uint64(len(s.table)))
	return int(place)
}

// insert reports whether the id is new.
func (s *uuidSet) insert(id *[16]byte) bool {
	a, b := halves(id)
	for i := s.home(id); ; i = (i + 1) & (len(s.table) - 1) {
		switch c, d := halves(&s.table[i]); {
		case c|d == 0:
			s.table[i] = *id
			return true
		case c == a && d == b:
			return false
		}
	}
}

func (s *uuidSet) add(id [16]byte) {
	s.waiting = append(s.waiting, id)
	if len(s.waiting) == dict.QueueLength {
		s.settle()
	}
}

func (s *uuidSet) settle() {
	if s.used+len(s.waiting) > len(s.table)*3/4 {
		s.grow()
	}
	var loaded byte
	for i := range s.waiting {
		loaded += s.table[s.home(&s.waiting[i])][0]
	}
	dict.Keep(loaded)
	for i := range s.waiting {
		if s.insert(&s.waiting[i]) {
			s.used++
			s.fresh.add(s.waiting[i])
		}
	}
	s.waiting = s.waiting[:0]
}

func (s *uuidSet) grow() {
	old := s.table
	s.table = dict.Zeroed[[16]byte](max(4*dict.QueueLength, 2*len(old)))
	for i := range old {
		if a, b := halves(&old[i]); a|b != 0 {
			s.insert(&old[i])
		}
	}
}

func (f *freshUUIDs) add(id [16]byte) {
	if n := len(f.pages); n == 0 {
		f.pages = append(f.pages, nil)
	} else if len(f.pages[n-1]) == uuidPage {
		f.pages = append(f.pages, make([][16]byte, 0, uuidPage))
	}
	last := &f.pages[len(f.pages)-1]
	*last = dict.Push(*last, id)
}

// take returns the UUIDs that are new since it was last called.
func (s *uuidSet) take() freshUUIDs {
	s.settle()
	fresh := s.fresh
	s.fresh.pages = nil
	return fresh
}

// size counts the table twice when it is about to double, so that the budget hears of it in time.
func (s *uuidSet) size() int {
	ids := len(s.table) + cap(s.waiting)
	if s.used > len(s.table)*11/16 {
		ids += len(s.table)
	}
	if n := len(s.fresh.pages); n > 0 {
		ids += (n-1)*uuidPage + cap(s.fresh.pages[n-1])
	}
	return 16 * ids
}
