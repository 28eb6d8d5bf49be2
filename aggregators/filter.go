package aggregators

import (
	"math/bits"

	"github.com/headcount/headcount/internal/kinds/dict"
)

// filter is a set of hashes that may hold one that was never added. It is a Bloom filter that grows by layers.
// A hash has one bit in each word of one cache line, so a full layer errs about twice in 10,000.
type filter struct {
	layers   [][]line
	capacity int // of them all
	added    int
	first    int // the capacity of the first layer
	most     int // hashes that it is likely to get
}

type line [8]uint64

const (
	lineBytes     = 64
	hashesPerLine = 24
)

func (f *filter) has(hash uint64) bool {
	for _, layer := range f.layers {
		at, wanted, lacking := &layer[lineOf(hash, layer)], bitsOf(hash), uint64(0)
		for i, word := range at {
			lacking |= 1 << (wanted >> (6 * i) & 63) &^ word
		}
		if lacking == 0 {
			return true
		}
	}
	return false
}

func (f *filter) add(hash uint64) {
	if f.has(hash) {
		return
	}
	if f.added == f.capacity {
		f.grow()
	}
	f.added++
	layer := f.layers[len(f.layers)-1]
	at, wanted := &layer[lineOf(hash, layer)], bitsOf(hash)
	for i := range at {
		at[i] |= 1 << (wanted >> (6 * i) & 63)
	}
}

func lineOf(hash uint64, layer []line) uint64 {
	index, _ := bits.Mul64(hash, uint64(len(layer)))
	return index
}

// bitsOf mixes the hash, whose highest bits chose the line.
func bitsOf(hash uint64) uint64 {
	high, low := bits.Mul64(hash, 0x9e3779b97f4a7c15)
	return high ^ low
}

// grow makes a small filter four times as large, as each layer adds errors, and a large one only twice, to spare memory.
func (f *filter) grow() {
	const large = 1 << 20
	more := max(f.first, f.capacity, min(3*f.capacity, large))
	if f.capacity < f.most {
		more = min(more, f.most-f.capacity)
	}
	layer := dict.Zeroed[line](more/hashesPerLine + 1)
	f.layers, f.capacity = append(f.layers, layer), f.capacity+len(layer)*hashesPerLine
}

func (f *filter) size() int { return f.capacity / hashesPerLine * lineBytes }
