package bitmap

import (
	"slices"
	"unsafe"

	"github.com/headcount/headcount/internal/kinds/dict"
	"github.com/headcount/headcount/internal/kinds/kind"
	"github.com/headcount/headcount/internal/metric/ids"
)

const (
	// packBytes bounds a row, as an insert cannot be smaller than one.
	packBytes = 64 << 10
	// slabBits numbers the members that are sorted at once.
	slabBits = 19
	slab     = 1 << slabBits
)

// packer makes the rows of a packWindow's snapshot. It runs off the counting goroutine.
type packer struct {
	day            uint16
	names, members dict.Entries
	from           int // the first of members that is new
	large          map[uint32]bool
	fresh          []freshUUIDs
}

func (p *packer) rows(yield func(*Pack) bool) {
	for first := p.from; first < p.members.Len(); first += slab {
		if !p.packMembers(first, yield) {
			return
		}
	}
	var sorted [][16]byte
	for _, f := range p.fresh {
		for pages := range slices.Chunk(f.pages, slab/uuidPage) {
			if !p.packUUIDs(f.key, pages, &sorted, yield) {
				return
			}
		}
	}
}

// packMembers yields the rows of a slab of the dict's members, and reports whether more are wanted.
func (p *packer) packMembers(first int, yield func(*Pack) bool) (more bool) {
	n := min(p.members.Len()-first, slab)
	space := dict.BorrowSortSpace(n)
	defer space.Release()
	key, large := uint32(0), p.large[0]
	for i := range n {
		group, text := p.members.At(uint32(first + i))
		if group>>1 != key {
			key, large = group>>1, p.large[group>>1]
		}
		bucket := uint32(ids.AnyBucket)
		if large {
			bucket = ids.Bucket(unsafe.Slice(unsafe.StringData(text), len(text)))
		}
		space.Values[i] = uint64(key)<<32 | uint64(bucket)<<slabBits | uint64(i)
	}
	row := Pack{Subject: kind.Subject{Day: p.day}}
	for sorted := space.Sort(slabBits); len(sorted) > 0; {
		pack := sorted[0] >> slabBits
		row.Site, row.Key = p.names.Name(uint32(sorted[0] >> 32))
		row.Bucket = uint16(uint32(sorted[0]) >> slabBits)
		row.UUIDs, row.Names = row.UUIDs[:0], row.Names[:0]
		for size := 0; len(sorted) > 0 && sorted[0]>>slabBits == pack && size < packBytes; sorted = sorted[1:] {
			group, text := p.members.At(uint32(first) + uint32(sorted[0]%slab))
			if group&1 == 1 {
				row.UUIDs = append(row.UUIDs, [16]byte(unsafe.Slice(unsafe.StringData(text), 16)))
			} else {
				row.Names = append(row.Names, text)
			}
			size += len(text)
		}
		if !yield(&row) {
			return false
		}
	}
	return true
}

// packUUIDs does the same for pages of a large key's UUIDs. It sorts them by counting, into a space that it may grow.
func (p *packer) packUUIDs(key uint32, pages [][][16]byte, space *[][16]byte, yield func(*Pack) bool) (more bool) {
	var next [ids.Buckets]int // first the size of each bucket, and then where its next UUID goes
	bucketed := make([]uint16, 0, len(pages)*len(pages[0]))
	for _, page := range pages {
		for i := range page {
			bucket := ids.Bucket(page[i][:])
			bucketed = append(bucketed, uint16(bucket))
			next[bucket]++
		}
	}
	sum := 0
	for bucket, n := range next {
		next[bucket], sum = sum, sum+n
	}
	sorted := slices.Grow((*space)[:0], sum)[:sum]
	*space = sorted
	for nth, page := range pages {
		for i, id := range page {
			bucket := bucketed[nth*uuidPage+i]
			sorted[next[bucket]] = id
			next[bucket]++
		}
	}
	row, start := Pack{Subject: kind.Subject{Day: p.day}}, 0
	row.Site, row.Key = p.names.Name(key)
	for bucket, end := range next {
		for pack := range slices.Chunk(sorted[start:end], packBytes/16) {
			row.Bucket, row.UUIDs = uint16(bucket), pack
			if !yield(&row) {
				return false
			}
		}
		start = end
	}
	return true
}
