package bitmap

import (
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/headcount/headcount/internal/kinds/dict"
)

// Estimates of Roaring's heap use beyond what it reports.
const (
	setOverhead       = 256
	containerOverhead = 56
	bytesPerNewID     = 4
)

// A set turns flat once it has so many members, and one for every few words.
const (
	flatFrom       = 1024
	wordsPerMember = 4
)

// idSet is one key's 32-bit members. It starts as a Roaring bitmap. Once dense it is a flat one, which
// takes an id without a search or a journal entry. Only ids past its end then go to Roaring.
type idSet struct {
	words, dirty []uint64 // dirty has a bit for each word that changed since the last snapshot
	sparse       roaring.Bitmap
	added, top   uint32 // the members that went to sparse, and the highest
	sparseBytes  int
	grown        bool
}

// addFlat reports whether the id is within the flat part.
func (s *idSet) addFlat(id uint32) bool {
	i := id >> 6
	if int(i) >= len(s.words) {
		return false
	}
	s.dirty[i>>6] |= ^s.words[i] >> (id & 63) & 1 << (i & 63)
	s.words[i] |= 1 << (id & 63)
	return true
}

// addSparse reports whether the id is new.
func (s *idSet) addSparse(id uint32) bool {
	if !s.sparse.CheckedAdd(id) {
		return false
	}
	s.added++
	s.top = max(s.top, id)
	s.sparseBytes += bytesPerNewID
	s.grown = true
	// The spare quarter is for ids that are handed out in order.
	if n := int(s.top>>6) + 1; s.added >= flatFrom && n-len(s.words) <= wordsPerMember*int(s.added) {
		words, dirty := dict.Zeroed[uint64](n+n/4), make([]uint64, (n+n/4+63)/64)
		copy(words, s.words)
		copy(dirty, s.dirty)
		for id := range roaring.Values(&s.sparse) {
			words[id>>6] |= 1 << (id & 63)
		}
		*s = idSet{words: words, dirty: dirty}
	}
	return true
}

type word struct {
	key, index uint32
	bits       uint64
}

// snapshot appends the flat words that changed.
func (s *idSet) snapshot(changed []word, key uint32) []word {
	for i, dirty := range s.dirty {
		for ; dirty != 0; dirty &= dirty - 1 {
			index := i<<6 | bits.TrailingZeros64(dirty)
			changed = dict.Push(changed, word{key, uint32(index), s.words[index]})
		}
	}
	clear(s.dirty)
	if s.grown {
		stats := s.sparse.Stats()
		s.sparseBytes, s.grown = int(stats.Containers*containerOverhead+stats.BitmapContainerBytes+stats.ArrayContainerBytes*3/2), false
	}
	return changed
}

func (s *idSet) size() int { return setOverhead + s.sparseBytes + 8*(len(s.words)+len(s.dirty)) }
