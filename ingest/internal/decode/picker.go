package decode

import (
	"slices"

	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/metric"
)

// Picker returns a function that gives one field of a JSON record's first event as a metric would read a member, or nil.
// The result is valid until the next call.
func Picker(like metric.Input, wanted metric.Field) func(record []byte) []byte {
	b := new(Decoder).addReader(metric.Definition{Input: metric.Input{EventsAt: like.EventsAt}})
	b.manner = mannerOf(metric.Definition{Input: like})
	var f field
	b.wantUser(&f, wanted)
	b.bind()
	d := b.reader
	return func(record []byte) []byte {
		d.forgetPieces()
		d.turn++
		d.scratch, d.fault = d.scratch[:0], nil
		if !d.body.readWhole(record, nil) {
			if d.body.split(record, nil) != nil || len(d.body.pieces) == 0 || d.body.load(&d.body.pieces[0]) != nil {
				return nil
			}
		}
		if id := d.id(&f); d.fault == nil {
			return id
		}
		return nil
	}
}

// Retimer returns a function that gives a JSON event with its time in RFC 3339, as a metric would read that. It gives nil if it cannot.
func Retimer(like metric.Input) (func(event []byte) []byte, error) {
	b := new(Decoder).addReader(metric.Definition{})
	b.manner = mannerOf(metric.Definition{Input: like})
	d, c := b.reader, b.clockOf(like, metric.Field{})
	b.bind()
	if err := d.decoder.mistake; err != nil {
		return nil, err
	}
	return func(event []byte) []byte {
		d.forgetKept()
		d.turn++
		d.scratch = d.scratch[:0]
		if !d.body.readWhole(event, nil) {
			return nil
		}
		v := d.lookup(&c.ts)
		if v == nil {
			return nil
		}
		c.times = d.zoneOfEvent(c)
		micros, err := c.parse(v)
		if c.isZero(v, micros, err) {
			micros, err = 0, nil
		}
		before, after, inside := cutAround(event, v.Text)
		if err != nil || !inside {
			return nil
		}
		spelled := format.AppendTime(nil, micros)
		if v.Type != format.String {
			spelled = format.AppendString(nil, spelled)
		}
		return slices.Concat(before, spelled, after)
	}, nil
}
