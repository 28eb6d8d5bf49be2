package aggregators

import (
	"slices"
	"sync"
)

// journal lists the (key, value) pairs that are new since the last snapshot, so that a flush costs
// as much as the change and not as much as the window. It grows by pages, which are never copied.
type journal struct {
	full [][]uint64
	last []uint64
}

const journalPage = 2048

func (j *journal) add(key, value uint32) {
	if len(j.last) == journalPage {
		j.full = append(j.full, j.last)
		j.last = make([]uint64, 0, journalPage)
	}
	j.last = push(j.last, uint64(key)<<32|uint64(value))
}

func (j *journal) size() int { return 8 * (len(j.full)*journalPage + cap(j.last)) }

func (j *journal) take() journal {
	taken := *j
	*j = journal{}
	return taken
}

// sorted lends use the pairs, in order of all but so many low bits. It runs off the counting goroutine.
func (j journal) sorted(ignored uint, use func([]uint64)) {
	space := borrowSortSpace(len(j.full)*journalPage + len(j.last))
	defer space.release()
	for i, page := range j.full {
		copy(space.values[i*journalPage:], page)
	}
	copy(space.values[len(j.full)*journalPage:], j.last)
	use(space.sort(ignored))
}

// sortSpace is values to sort, with as much room again behind them.
type sortSpace struct{ values []uint64 }

var sortSpaces = sync.Pool{New: func() any { return new(sortSpace) }}

func borrowSortSpace(n int) *sortSpace {
	s := sortSpaces.Get().(*sortSpace)
	s.values = slices.Grow(s.values[:0], 2*n)[:n]
	return s
}

func (s *sortSpace) release() { sortSpaces.Put(s) }

func (s *sortSpace) sort(ignored uint) []uint64 {
	n := len(s.values)
	return radixSort(s.values, s.values[n:2*n], ignored)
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
