package decode

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

// identity is a way to find an event's id. The metrics with the same setting dedupe share one.
type identity struct {
	id     field
	metric int // the first of them
	// shared counts, in the record that is being read, the events with each id that is not all their own.
	shared map[uint64]uint64
	record uint64
}

func (b builder) addIdentity(index int, def *metric.Dedupe) {
	share(b, def, func(added *identity) {
		added.metric = index
		b.want(&added.id, def.ID)
		added.id.placeholders = true // or all the events that have "undefined" would be one
		b.identities = append(b.identities, added)
	})
}

// sight notes the event's id, whatever its type and whether or not it is sound, as no metric's settings may decide what is a repeat.
func (d *reader) sight(r *Record, by *identity) {
	v := d.lookup(&by.id)
	if v == nil || v == &unset || v.Type > format.Integer {
		return
	}
	hash := xxhash.Sum64(v.Text)
	if d.index > 0 && !d.isOwn(&by.id) {
		hash = by.byPlace(hash, d.records)
	}
	// A correction keeps its original's id. Only the very same correction repeats it.
	if resent := d.decoder.result.Resent; resent != nil {
		hash = mix(mix(hash, xxhash.Sum64(fmt.Append(nil, *resent))), xxhash.Sum64(d.body.textOf(d.index, r.Value)))
	}
	if expecting := d.decoder.hints.Expecting; expecting != nil {
		expecting[by.metric].Expect(hash)
	}
	d.decoder.result.Sightings = append(d.decoder.result.Sightings, Sighting{Metric: by.metric, Index: d.index, Hash: hash})
}

// byPlace lets an id that may be the whole record's stand for each of its events.
func (by *identity) byPlace(hash, record uint64) uint64 {
	if by.record != record {
		by.shared, by.record = map[uint64]uint64{}, record
	}
	by.shared[hash]++
	if nth := by.shared[hash]; nth > 1 {
		return mix(hash, nth)
	}
	return hash
}

func mix(a, b uint64) uint64 {
	var both [16]byte
	binary.LittleEndian.PutUint64(both[:], a)
	binary.LittleEndian.PutUint64(both[8:], b)
	return xxhash.Sum64(both[:])
}

func (b *body) textOf(index uint16, record []byte) []byte {
	if index == 0 {
		return record
	}
	return b.pieces[index-1].text
}

// isOwn reports whether all of a field's value comes from the event, and none from what it shares with the rest of its record.
func (d *reader) isOwn(f *field) bool {
	for i, v := range f.values {
		switch {
		case d.value(f, i) == nil:
		case f.computed[i] != nil:
			return !slices.ContainsFunc(f.computed[i].operands, func(operand field) bool { return !d.isOwn(&operand) })
		default:
			return !slices.Contains(d.body.inherited, v) && !slices.Contains(d.envelope.values, v)
		}
	}
	return true
}
