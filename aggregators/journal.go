package aggregators

import (
	"slices"
	"sync"
)

// journal lists the (key, value) pairs that are new since the last cut, so that a flush costs
// as much as the change and not as much as the window.
type journal []uint64

func (j *journal) add(key, value uint32) { *j = push(*j, uint64(key)<<32|uint64(value)) }

func (j journal) size() int { return 8 * cap(j) }

// take empties the journal. The result sorts the pairs on first use, off the counting goroutine,
// by all but so many low bits.
func (j *journal) take(ignored uint) func() []uint64 {
	pairs := *j
	*j = nil
	return sync.OnceValue(func() []uint64 { return radixSort(pairs, ignored) })
}

// radixSort is several times faster than slices.Sort here, since most digits never vary.
func radixSort(a []uint64, ignored uint) []uint64 {
	const width, mask = 11, 1<<11 - 1
	if len(a) < 512 {
		slices.Sort(a)
		return a
	}
	var varying uint64
	for _, v := range a {
		varying |= v ^ a[0]
	}
	b := make([]uint64, len(a))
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
