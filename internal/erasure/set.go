package erasure

import (
	"slices"

	"github.com/headcount/headcount/internal/kinds"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
	"github.com/headcount/headcount/internal/spelling"
)

// Set is some erasures, ready to be asked about records and rows.
type Set struct {
	keys    *Keys
	all     []*Erasure
	byHash  map[uint64][]*Erasure
	lengths []uint16
	// anyAsTyped says that some erasure knows its ids only as they were typed.
	anyAsTyped bool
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
		s.anyAsTyped = s.anyAsTyped || e.knowsOneSpelling()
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
	named := s.byHash[s.Hash(id)]
	if spelling.IsPlain(id) {
		return named
	}
	for _, e := range s.byHash[s.Hash([]byte(spelling.Respell(string(id))))] {
		if !e.knowsOneSpelling() && !slices.Contains(named, e) {
			named = append(slices.Clip(named), e)
		}
	}
	return named
}

func (e *Erasure) knowsOneSpelling() bool { return e.Scope == nil }

// formerSpellings lists those by which an erasure may know an id that a reader has tidied.
func formerSpellings(id []byte, asSent [][]byte) []string {
	all := spelling.Likely(string(id))
	for _, text := range asSent {
		if spelling.Tidy(string(text)) == string(id) {
			all = append(all, string(text))
		}
	}
	return all
}

// Covers reports whether an id is taken out of a field of a record.
func (s *Set) Covers(id []byte, from metric.Named, site []byte, at Place) bool {
	return slices.ContainsFunc(s.Of(id), func(e *Erasure) bool { return e.Follows(at) && e.Takes(from, string(site)) })
}

// BearsOn reports whether a worker that starts at some places must know of the erasure.
// So one that they have passed costs nothing, once its users' returns need no marks.
func (e *Erasure) BearsOn(starts []Place) bool {
	return e.Age() < MarkedFor || slices.ContainsFunc(starts, e.Follows)
}

// Mask takes the erased ids out of an event, and reports whether any of it is left to count.
// It then still adds to totals and sketches, but stores those ids by name nowhere.
func (s *Set) Mask(m *metric.Definition, e *metric.Event, at Place) (counts bool) {
	erased := func(id []byte, role metric.Role) bool {
		if !s.anyAsTyped || m.Reader.Before(metric.Reader3) {
			return s.Covers(id, m.Named(role), e.Site, at)
		}
		isCovered := func(spelled string) bool { return s.Covers([]byte(spelled), m.Named(role), e.Site, at) }
		return slices.ContainsFunc(formerSpellings(id, e.AsSent), isCovered)
	}
	key, user := erased(e.Key, metric.AsKey), erased(e.Member, metric.AsMember)
	if len(e.Author) > 0 {
		user = erased(e.Member, metric.AsItem) || erased(e.Author, metric.AsAuthor)
	}
	if (key || user) && !kinds.Named(m.Kind).Daily() { // which has no total to add to
		return false
	}
	if key {
		e.Key = nil
	}
	if e.Cell != nil {
		e.Cell = withoutErased(*e.Cell, func(i int, value []byte) bool { return erased(value, metric.AsDimension+metric.Role(i)) })
	}
	if user {
		e.Token = s.keys.AppendToken(nil, e.Day, e.StoredMember())
	}
	return true
}

// withoutErased keeps the cell's combination, so that its counts go on as before.
func withoutErased(c cell.Labelled, erased func(dimension int, value []byte) bool) *cell.Labelled {
	c.Values = slices.Clone(c.Values) // other metrics share them
	for i, value := range c.Values {
		if erased(i, value) {
			c.Values[i] = []byte(cell.Erased)
		}
	}
	return &c
}
