// Package dict has what the kinds' structures are built from: numbered keys, and lists of what changed, that cost the collector nothing.
package dict

import (
	"encoding/binary"
	"hash/maphash"
	"unsafe"

	"github.com/headcount/headcount/internal/metric"
)

const (
	chunkShift  = 13 // a reference is chunk<<13 | offset/8
	chunkBytes  = 8 << chunkShift
	entryHeader = 10 // id, group, length
	// MaxTextBytes is what an entry's length can hold. Windows refuses more, even from a caller that does not keep to MaxKeyBytes.
	MaxTextBytes = 1<<16 - 1
)

var seed = maphash.MakeSeed()

// Dict numbers (group, text) pairs from 0. Unlike a map it holds no pointer an entry, so the
// collector has nothing to scan, and its size is known.
type Dict struct {
	Entries
	slots []uint64 // hash<<32 | reference+1
	free  int      // offset of the unused end of the last chunk
	held  int      // bytes in chunks
}

// Entries is append-only, so a copy can be read by another goroutine while the dict grows.
type Entries struct {
	refs   []uint32
	chunks [][]byte
}

func (e *Entries) Len() int { return len(e.refs) }

func (e *Entries) entry(ref uint32) (id, group uint32, text []byte) {
	b := e.chunks[ref>>chunkShift][ref&(1<<chunkShift-1)*8:]
	header := (*[entryHeader]byte)(b)
	n := int(binary.LittleEndian.Uint16(header[8:]))
	return binary.LittleEndian.Uint32(header[:]), binary.LittleEndian.Uint32(header[4:]), b[entryHeader : entryHeader+n]
}

func (e *Entries) At(id uint32) (group uint32, text string) {
	_, group, b := e.entry(e.refs[id])
	return group, unsafe.String(unsafe.SliceData(b), len(b)) // the bytes never change
}

func hashOf(group uint32, text []byte) uint32 {
	return uint32(maphash.Bytes(seed, text)) + group*0x9e3779b1
}

// Find returns a pair's number, if it has one.
func (d *Dict) Find(group uint32, text []byte) (id uint32, ok bool) {
	return d.find(hashOf(group, text), group, text)
}

func (d *Dict) find(hash, group uint32, text []byte) (id uint32, ok bool) {
	slots := d.slots
	for i := uint(hash); len(slots) > 0; i++ {
		slot := slots[i&uint(len(slots)-1)]
		if slot == 0 {
			break
		}
		if uint32(slot>>32) != hash {
			continue
		}
		if id, g, t := d.entry(uint32(slot) - 1); g == group && string(t) == string(text) {
			return id, true
		}
	}
	return 0, false
}

// Intern returns the pair's number, which is the old Len when the pair is new.
func (d *Dict) Intern(group uint32, text []byte) uint32 {
	return d.internHashed(hashOf(group, text), group, text)
}

func (d *Dict) internHashed(hash, group uint32, text []byte) uint32 {
	if id, ok := d.find(hash, group, text); ok {
		return id
	}
	if len(d.refs) >= len(d.slots)*3/4 {
		old := d.slots
		d.slots = Zeroed[uint64](max(8, 2*len(old)))
		for _, slot := range old {
			if slot != 0 {
				d.place(slot)
			}
		}
	}
	id := uint32(len(d.refs))
	ref := d.store(id, group, text)
	d.refs = Push(d.refs, ref)
	d.place(uint64(hash)<<32 | uint64(ref+1))
	return id
}

func (d *Dict) place(slot uint64) {
	mask := uint32(len(d.slots) - 1)
	i := uint32(slot>>32) & mask
	for d.slots[i] != 0 {
		i = (i + 1) & mask
	}
	d.slots[i] = slot
}

func (d *Dict) store(id, group uint32, text []byte) (ref uint32) {
	need := (entryHeader + len(text) + 7) &^ 7
	if len(d.chunks) == 0 || d.free+need > len(d.chunks[len(d.chunks)-1]) {
		// Chunks start small because a backfill opens thousands of tiny windows.
		size := max(need, min(chunkBytes, max(128, d.held)))
		d.chunks = append(d.chunks, make([]byte, size))
		d.free = 0
		d.held += size
	}
	last := len(d.chunks) - 1
	b := d.chunks[last][d.free:]
	binary.LittleEndian.PutUint32(b, id)
	binary.LittleEndian.PutUint32(b[4:], group)
	binary.LittleEndian.PutUint16(b[8:], uint16(len(text)))
	copy(b[entryHeader:], text)
	ref = uint32(last<<chunkShift | d.free/8)
	d.free += need
	return ref
}

func (d *Dict) Size() int { return d.held + 8*len(d.slots) + 4*cap(d.refs) }

// Zeroed is make for memory that will be read first: a fresh page faults once if written, but twice if read.
func Zeroed[T any](n int) []T {
	s := make([]T, n)
	clear(s)
	return s
}

// Push is append that doubles: append's own 1.25 copies a large slice five times over.
func Push[T any](s []T, v T) []T {
	if len(s) == cap(s) {
		s = append(make([]T, 0, max(4, 2*len(s))), s...)
	}
	return append(s, v)
}

// DigestGroup is set in the group of a key that is held by its hash.
const DigestGroup = 1 << 31

// Keys numbers a window's keys. A site's total is (0, site), and its keys are (total+1, key).
type Keys struct {
	Dict
	lastSite  string
	lastTotal uint32
	Totals    int
}

func (k *Keys) Total(site []byte) uint32 {
	if k.Len() == 0 || len(site)+len(k.lastSite) > 0 && k.lastSite != string(site) {
		before := k.Len()
		k.lastTotal = k.Intern(0, site)
		k.Totals += k.Len() - before
		_, k.lastSite = k.At(k.lastTotal)
	}
	return k.lastTotal
}

// TotalOf is Total for an event's site, which it need not search for twice.
func (k *Keys) TotalOf(e *metric.Event) uint32 {
	if e.TotalNote == nil {
		return k.Total(e.Site)
	}
	if *e.TotalNote == 0 {
		*e.TotalNote = k.Total(e.Site) + 1
	}
	return *e.TotalNote - 1
}

// Key returns total itself for the empty key.
func (k *Keys) Key(total uint32, key []byte) uint32 {
	if len(key) == 0 {
		return total
	}
	return k.Intern(total+1, key)
}

// Name is the inverse of Total and Key.
func (e *Entries) Name(id uint32) (site, key string) {
	group, text := e.At(id)
	if group == 0 {
		return text, ""
	}
	_, site = e.At(group&^DigestGroup - 1)
	return site, text
}
