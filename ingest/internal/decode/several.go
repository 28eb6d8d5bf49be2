package decode

import (
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/metric/cell"
)

// keptBufferBytes is the most that a buffer keeps from one record for the next.
const keptBufferBytes = 1 << 20

var errShared = fmt.Errorf("what the record's events share, taken once for each, is over %d MiB", format.MaxJSONBytes>>20)

// decodePieces is for a record that is not simply one event to every metric.
func (d *reader) decodePieces(r *Record) {
	b := &d.body
	err := b.split(r.Value, d.decoder.hints.Schema)
	if err == nil && len(b.pieces) > 1 && d.sharedBytes() > format.MaxJSONBytes {
		err = errShared
	}
	err = d.advise(r, err)
	err = d.bar(r, err)
	if err != nil {
		b.forget()
		d.rejectAll(err)
		return
	}
	d.decoder.result.Most = max(d.decoder.result.Most, len(b.pieces))
	if len(b.pieces) == 1 {
		d.decodePiece(r, &b.pieces[0])
		return
	}
	for i := range b.pieces {
		if i == sampledEvents {
			d.reserveReadings()
		}
		first := len(d.readings)
		d.index, d.scratch = uint16(i+1), d.scratch[:0]
		d.asSent = d.asSent[len(d.asSent):]
		d.decodePiece(r, &b.pieces[i])
		d.keep(d.readings[first:])
	}
}

// sampledEvents is how many of a record's events show how many readings the rest will have.
const sampledEvents = 256

// reserveReadings makes room at once. Grown step by step, a large record's readings would take twice their size, and leave garbage.
func (d *reader) reserveReadings() {
	expected := len(d.readings) * (len(d.body.pieces) - sampledEvents) / sampledEvents
	d.readings = slices.Grow(d.readings, expected+len(d.metrics))
}

func (d *reader) decodePiece(r *Record, p *piece) {
	since := metric.Reader1
	if p.quoted {
		since = metric.Reader3
		for _, i := range d.earlierReaders {
			d.reject(i, errQuoted)
		}
	}
	err := d.body.load(p)
	switch {
	case err == nil:
		d.decodeEvent(r, since)
	case p.quoted:
		for _, i := range d.laterReaders {
			d.reject(i, err)
		}
	default:
		d.rejectAll(err)
	}
}

// sharedBytes bounds the work that a large wrapper, key or header can cause.
func (d *reader) sharedBytes() int {
	bytes := len(d.body.pieces) * d.envelope.size()
	for _, p := range d.body.pieces {
		if p.within != nil {
			bytes += p.within.bytes
		}
	}
	return bytes
}

// keep copies what an event's readings refer to, as the next event is read into the same buffers.
func (d *reader) keep(readings []Reading) {
	for i := range readings {
		e := &readings[i].Event
		for _, text := range [...]*[]byte{&e.Site, &e.Key, &e.Member, &e.Author, &e.Text} {
			d.keepText(text)
		}
		for j := range e.MoreKeys {
			d.keepText(&e.MoreKeys[j])
		}
		if e.Cell == nil {
			continue
		}
		e.Cell = &cell.Labelled{Cell: e.Cell.Cell, Values: slices.Clone(e.Cell.Values)}
		for j := range e.Cell.Values {
			d.keepText(&e.Cell.Values[j])
		}
	}
}

func (d *reader) keepText(text *[]byte) {
	if len(*text) == 0 {
		return
	}
	if len(d.kept)+len(*text) > cap(d.kept) { // earlier texts keep the old buffer alive, so it is not copied
		d.kept = make([]byte, 0, max(len(*text), keptBufferBytes/8))
	}
	start := len(d.kept)
	d.kept = append(d.kept, *text...)
	*text = d.kept[start:]
}

// forgetPieces follows decodePieces.
func (d *reader) forgetPieces() {
	d.body.forget()
	d.index = 0
	d.forgetKept()
	const keptReadings = 1 << 12
	if cap(d.readings) > keptReadings {
		d.readings = nil
	}
}

// forgetKept lets go of the texts that the last record's readings referred to.
func (d *reader) forgetKept() {
	const keptTexts = 1 << 8
	if cap(d.keys) > keptTexts || cap(d.asSent) > keptTexts {
		d.keys, d.items, d.asSent = nil, nil, nil
	}
	d.kept, d.keys, d.asSent = d.kept[:0], d.keys[:0], d.asSent[:0]
}
