package dict

import (
	"slices"
	"sync"
)

// Journal lists the (key, value) pairs that are new since the last snapshot, so that a flush costs
// as much as the change and not as much as the window. It grows by pages, which are never copied.
type Journal struct {
	full [][]uint64
	last []uint64
}

const journalPage = 2048

func (j *Journal) Add(key, value uint32) {
	if len(j.last) == journalPage {
		j.full = append(j.full, j.last)
		j.last = make([]uint64, 0, journalPage)
	}
	j.last = Push(j.last, uint64(key)<<32|uint64(value))
}

func (j *Journal) Size() int { return 8 * (len(j.full)*journalPage + cap(j.last)) }

func (j *Journal) Take() Journal {
	taken := *j
	*j = Journal{}
	return taken
}

// Sorted lends use the pairs, in order of all but so many low bits. It runs off the counting goroutine.
func (j Journal) Sorted(ignored uint, use func([]uint64)) {
	space := BorrowSortSpace(len(j.full)*journalPage + len(j.last))
	defer space.Release()
	for i, page := range j.full {
		copy(space.Values[i*journalPage:], page)
	}
	copy(space.Values[len(j.full)*journalPage:], j.last)
	use(space.Sort(ignored))
}

// SortSpace is values to sort, with as much room again behind them.
type SortSpace struct{ Values []uint64 }

var sortSpaces = sync.Pool{New: func() any { return new(SortSpace) }}

func BorrowSortSpace(n int) *SortSpace {
	s := sortSpaces.Get().(*SortSpace)
	s.Values = slices.Grow(s.Values[:0], 2*n)[:n]
	return s
}

func (s *SortSpace) Release() { sortSpaces.Put(s) }

func (s *SortSpace) Sort(ignored uint) []uint64 {
	n := len(s.Values)
	return radixSort(s.Values, s.Values[n:2*n], ignored)
}

// radixSort is several times faster than slices.Sort here, since most digits never vary.
func radixSort(a, b []uint64, ignored uint) []uint64 {
	const width, mask = 11, 1<<11 - 1
	if len(a) < 512 {
		slices.Sort(a)
		return a
	}
	var varying uint64
	for _, v := range a {
		varying |= v ^ a[0]
	}
	for shift := ignored; shift < 64 && varying>>shift != 0; shift += width {
		for varying>>shift&1 == 0 {
			shift++
		}
		var next [mask + 1]int
		for _, v := range a {
			next[v>>(shift&63)&mask]++
		}
		sum := 0
		for digit, n := range next {
			next[digit], sum = sum, sum+n
		}
		for _, v := range a {
			digit := v >> (shift & 63) & mask
			b[next[digit]] = v
			next[digit]++
		}
		a, b = b, a
	}
	return a
}
