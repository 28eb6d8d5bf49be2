package erasure

import (
	"slices"

	"github.com/headcount/headcount/internal/metric"
)

// Set is some erasures, ready to be asked about records and rows.
type Set struct {
	keys    *Keys
	all     []*Erasure
	byHash  map[uint64][]*Erasure
	lengths []uint16
}

// NewSet keeps the erasures, which must not change afterwards.
func NewSet(keys *Keys, erasures []*Erasure) *Set {
	s := &Set{keys: keys, all: erasures, byHash: map[uint64][]*Erasure{}}
	for _, e := range erasures {
		alone := []*Erasure{e} // most ids are in one erasure, and share this
		for _, hash := range e.Hashes {
			if earlier := s.byHash[hash]; earlier != nil {
				s.byHash[hash] = slices.Concat(earlier, alone)
			} else {
				s.byHash[hash] = alone
			}
		}
		s.lengths = append(s.lengths, e.Lengths...)
	}
	slices.Sort(s.lengths)
	s.lengths = slices.Compact(s.lengths)
	return s
}

// All returns the erasures.
func (s *Set) All() []*Erasure { return s.all }

// End returns the position from which no record of a partition is erased.
func (s *Set) End(source uint64, partition int32) (end int64) {
	for _, e := range s.all {
		end = max(end, e.End(source, partition))
	}
	return end
}

// Hash returns what an erasure has in place of an id.
func (s *Set) Hash(id []byte) uint64 { return s.keys.Erased.Hash(id) }

// Of returns the erasures that name an id, wherever they take it from.
func (s *Set) Of(id []byte) []*Erasure {
	if len(id) == 0 {
		return nil
	}
	return s.byHash[s.Hash(id)]
}

// Covers reports whether an id is taken out of a field of a record.
func (s *Set) Covers(id []byte, from metric.Named, site []byte, at Place) bool {
	return slices.ContainsFunc(s.Of(id), func(e *Erasure) bool { return e.Follows(at) && e.Takes(from, string(site)) })
}
