package decode

import (
	"errors"
	"slices"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/format"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/metric"
)

// reader decodes for the metrics that have one format. Those of one Config do, but revisions may differ.
type reader struct {
	decoder                      *Decoder
	body                         body
	envelope                     envelope
	fields                       []*field
	dialects                     []*dialect // those with the latest days first
	oneClock                     bool       // they all share it
	identities                   []*identity
	metrics                      []target // the decoder's
	firstReaders                 []int    // those of its own that read as the first reader did
	earlierReaders, laterReaders []int    // its own again, by whether they lack the rules of the third
	encrypted                    map[opened][]barred

	// The rest is about the last record, and its last event.

	records  uint64
	way      way
	turn     uint64 // the event's number, by which a clock or a set of rules knows that it has seen it
	index    uint16 // its place, if the record has several
	readings []Reading
	scratch  []byte // text that was made for the event
	kept     []byte // and for the earlier ones
	fault    error
	keys     [][]byte // of all the record's readings that have several
	items    [][]byte // room for an array's
	item     format.Value
	asSent   [][]byte // see metric.Event
}

// way is how a record was read.
type way uint8

const (
	unread way = iota
	whole
	inPieces
)

type target struct {
	name                string
	reader              *reader
	barredAt            uint64 // the last of its reader's records that it rejected whole, whatever other metrics did
	failedAt            uint64 // and the last in which it could find no event
	days                calendar.Span
	paths               []format.Path // on which its figures depend
	rules               *rules        // nil if it has none
	where               *condition    // or nil
	grid                *grid         // nil if it has no cells
	scale               int
	measured            bool
	key, member, amount field
	author, text        field
	checked             []field
}

// takesUndated reports whether the metric answers for a record whose day cannot be read. One whose days have ended does not.
func (m *target) takesUndated() bool { return m.days.To == calendar.Last }

func (m *target) isBarred() bool { return m.barredAt == m.reader.records }

// decode takes what is wrong with the record, whatever its format.
func (d *reader) decode(r *Record, err error) []Reading {
	d.body.asJSON = d.decoder.hints.Transcribed
	if d.way == inPieces {
		d.forgetPieces()
	}
	if len(d.keys) > 0 || len(d.asSent) > 0 {
		d.forgetKept()
	}
	d.records++
	d.readings, d.scratch, d.way = d.readings[:0], d.scratch[:0], unread
	if err != nil {
		if !errors.Is(err, errTombstone) {
			d.rejectAll(err)
		}
		return d.readings
	}
	d.envelope.read(r)
	if d.body.registered && d.body.edition == format.Latest {
		d.body.header = schema.Header(r.Headers)
	}
	if d.body.readWhole(r.Value, d.decoder.hints.Schema) && (!d.body.namesSchema() || d.barsNone()) {
		d.way = whole
		d.decodeEvent(r, metric.Reader1)
	} else {
		d.way = inPieces
		d.decodePieces(r)
	}
	return d.readings
}

// decodeEvent follows the filling of the values. It takes the earliest version of the reader that finds the event.
func (d *reader) decodeEvent(r *Record, since metric.ReaderVersion) {
	d.turn++
	d.readings = slices.Grow(d.readings, len(d.metrics))
	for _, by := range d.identities {
		if by.id.version >= since {
			d.sight(r, by)
		}
	}
	for _, t := range d.dialects {
		switch {
		case t.eventType.version < since:
		case t.clock.turn != d.turn || t.clock.latest <= t.lastDay:
			d.decodeAs(t, r)
		case d.oneClock: // so the days of the rest are over too
			return
		}
	}
}

// reject is for an event that is at fault before its type and its day are known.
func (d *reader) reject(index int, err error) {
	m := &d.metrics[index]
	if d.index == 0 {
		m.failedAt = d.records
	}
	if m.takesUndated() && !m.isBarred() {
		d.readings = append(d.readings, Reading{Metric: index, Event: metric.Event{Index: d.index}, Err: err})
	}
}

func (d *reader) rejectAll(err error) {
	for i := range d.metrics {
		if d.metrics[i].reader == d {
			d.reject(i, err)
		}
	}
}

// decodeAs goes by the day before it reads a metric's fields, so that revisions of earlier days cost next to nothing.
func (d *reader) decodeAs(t *dialect, r *Record) {
	c := t.clock
	routes, err := d.route(t)
	if err != nil {
		for _, i := range t.metrics {
			d.reject(i, err)
		}
	}
	if len(routes) == 0 {
		return
	}
	if c.turn != d.turn {
		d.readClock(c, r)
	}
	d.fault = c.fault
	site := d.id(&t.site)
	shared := d.fault // a bad time or site is a fault for every metric
	for _, route := range routes {
		m := &d.metrics[route.metric]
		if m.days.To < c.latest {
			return
		}
		if m.barredAt == d.records || m.rules != nil && d.ignores(m.rules) {
			continue
		}
		if m.days.From > c.latest {
			d.leave(route.metric, c.day)
			continue
		}
		reading := &d.readings[:len(d.readings)+1][len(d.readings)]
		e := &reading.Event
		d.fault = shared
		if m.where != nil && d.leavesOut(m.where) {
			continue
		}
		e.Time, e.Day, e.Remove = c.micros, c.day, route.remove
		e.Site, e.Index = site, d.index
		if counts := d.readFields(m, e); counts || d.fault != nil {
			reading.Metric, reading.Err = route.metric, d.fault
			d.readings = d.readings[:len(d.readings)+1]
		}
	}
}

// readFields reports whether the event has what the metric counts. Without its optional member it is a view, but not a visitor.
func (d *reader) readFields(m *target, e *metric.Event) (counts bool) {
	if len(e.MoreKeys)+len(e.AsSent) > 0 { // of the reading that last had its place
		e.MoreKeys, e.AsSent = nil, nil
	}
	switch {
	case m.key.first == nil:
		e.Key = nil
	case isUsual(m.key.first):
		e.Key = m.key.first.Text
	default:
		d.readKeys(&m.key, e)
	}
	e.Member = d.id(&m.member)
	counts = len(e.Member) > 0 || len(m.member.paths) == 0
	e.Amount, e.Measure, e.Cell = 1, 0, nil
	switch {
	case m.measured:
		e.Measure, counts = d.measure(&m.amount, m.scale)
	case m.scale > 0:
		e.Amount = d.decimalAmount(&m.amount, m.scale)
	case m.amount.first != nil:
		e.Amount = d.wholeAmount(&m.amount)
	}
	e.Author = d.id(&m.author)
	e.Text = d.id(&m.text)
	for i := range m.checked {
		d.id(&m.checked[i])
	}
	if m.grid != nil && d.fault == nil {
		e.Cell = d.cellIn(m.grid)
	}
	if len(d.asSent) > 0 {
		e.AsSent = d.asSent
	}
	return counts
}
