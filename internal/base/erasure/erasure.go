package erasure

import (
	"math"
	"slices"
	"time"

	"github.com/headcount/headcount/internal/base/revision"
)

// Erasure is one request to forget some users.
type Erasure struct {
	ID uint64
	At time.Time // by ClickHouse's clock
	// Hashes are of the ids, and of their aliases. Lengths are those that any of the ids has, in bytes.
	Hashes  []uint64
	Lengths []uint16
	// Ends has where each source's partitions ended. A source that could not be asked has no positions, and so no end.
	Ends map[uint64][]int64
	// Spared has the paths that hold no users' ids.
	Spared []string
}

// Spares reports whether the erasure leaves a key or a member that is read from some paths.
func (e *Erasure) Spares(paths []string) bool {
	return len(paths) > 0 && slices.Contains(e.Spared, paths[0])
}

// New fills in only Hashes and Lengths.
func New(keys *Keys, ids []string) *Erasure {
	e := new(Erasure)
	for _, id := range ids {
		e.Hashes = append(e.Hashes, keys.Erased.Hash([]byte(id)), keys.Erased.Hash(keys.AppendAlias(nil, []byte(id))))
		e.Lengths = append(e.Lengths, uint16(len(id)))
	}
	slices.Sort(e.Hashes) // so that an id's cannot be paired with its alias's
	slices.Sort(e.Lengths)
	e.Lengths = slices.Compact(e.Lengths)
	return e
}

// End returns the position of the first record that is not erased.
func (e *Erasure) End(source uint64, partition int32) int64 {
	ends, known := e.Ends[source]
	if known && len(ends) == 0 {
		return math.MaxInt64
	}
	return revision.At(ends, partition)
}

// Set is some erasures, ready to be asked about records.
type Set struct {
	key     Key
	all     []*Erasure
	byHash  map[uint64]*Erasure
	lengths []uint16
}

// NewSet takes erasures from the oldest on. An id that is in several goes by the last.
func NewSet(keys *Keys, erasures []*Erasure) *Set {
	s := &Set{key: keys.Erased, all: erasures, byHash: map[uint64]*Erasure{}}
	for _, e := range erasures {
		for _, hash := range e.Hashes {
			s.byHash[hash] = e
		}
		s.lengths = append(s.lengths, e.Lengths...)
	}
	slices.Sort(s.lengths)
	s.lengths = slices.Compact(s.lengths)
	return s
}

// End returns the position from which no record of a partition is erased.
func (s *Set) End(source uint64, partition int32) (end int64) {
	for _, e := range s.all {
		end = max(end, e.End(source, partition))
	}
	return end
}

// Place is where a record is.
type Place struct {
	Source    uint64
	Partition int32
	Position  int64
}

// Of returns an id's erasure, whenever that was, or nil.
func (s *Set) Of(id []byte) *Erasure {
	if len(id) == 0 {
		return nil
	}
	return s.byHash[s.key.Hash(id)]
}

// Covering returns the erasure that takes an id out of a record, or nil.
func (s *Set) Covering(id []byte, at Place) *Erasure {
	if e := s.Of(id); e != nil && at.Position < e.End(at.Source, at.Partition) {
		return e
	}
	return nil
}
