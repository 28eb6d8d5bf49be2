// Package decode turns a record into what each metric makes of it, whatever its format.
package decode

import (
	"errors"
	"fmt"
	"slices"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest/internal/format"
	"github.com/headcount/headcount/ingest/internal/times"
	"github.com/headcount/headcount/internal/base/spelling"
)

const (
	// maxRecordBytes is four times what a broker accepts by default.
	maxRecordBytes = 4 << 20
	// maxRecordMillis is in the year 5138. A record's own time past it is not believed.
	maxRecordMillis = 100_000_000_000_000
	microsPerDay    = 24 * 60 * 60 * 1_000_000
)

var errRecordSize = fmt.Errorf("the record is over %d MiB", maxRecordBytes>>20)

// Record is what decides a Kafka record's outcome.
type Record struct {
	Topic      string
	Time       int64 // milliseconds since 1970, or below 0 when unknown
	Key, Value []byte
	Headers    []byte // as on the wire
	Damage     error  // why the record could not be fetched whole
}

// Reading is what one metric makes of a record: an event, or the reason to reject it.
// A metric that ignores the record has no Reading.
type Reading struct {
	Metric int // index into the Decoder's metrics
	Event  aggregators.Event
	Err    error
}

// Decoder turns records into events. A metric's Reading depends only on the record and on that
// metric, so workers with different sets of metrics agree on those they share.
type Decoder struct {
	format              format.Format
	envelope            envelope
	filters             []filter
	eventType, ts, site field
	fields              []*field
	times               *times.Parser
	metrics             []metricFields
	routes              map[string][]route // by folded type
	seen                []seenType
	readings            []Reading
	scratch             []byte // text that was made for this record
	fault               error
}

type metricFields struct {
	key, member, amount field
	author, text        field
	checked             []field
}

type route struct {
	metric int
	remove bool
}

// seenType spares the usual spellings of a type the folding and the map.
type seenType struct {
	spelled string
	routes  []route
}

const maxSeenTypes = 16

// New takes one or more metrics of a single Config.
func New(metrics []config.Metric) (*Decoder, error) {
	if len(metrics) == 0 {
		return nil, errors.New("no metric to decode for")
	}
	common := metrics[0]
	d := &Decoder{routes: map[string][]route{}}
	var err error
	if d.format, err = newFormat(common.Format); err != nil {
		return nil, err
	}
	if d.times, err = times.New(common.Timezone, common.TSTimezone, common.DateOrder); err != nil {
		return nil, err
	}
	d.want(&d.eventType, common.Type)
	d.want(&d.ts, common.Time)
	d.want(&d.site, common.Site)
	d.filters = make([]filter, len(common.Ignore))
	for i, f := range common.Ignore {
		d.filters[i].Filter = f
		d.want(&d.filters[i].field, f.Field)
	}
	d.metrics = make([]metricFields, len(metrics))
	for i, m := range metrics {
		fields := &d.metrics[i]
		d.want(&fields.key, m.Key)
		d.want(&fields.member, m.Member)
		d.want(&fields.amount, m.Amount)
		d.want(&fields.author, m.Author)
		d.want(&fields.text, m.Text)
		fields.text.limit = maxRecordBytes
		fields.checked = make([]field, len(m.Checked))
		for j, f := range m.Checked {
			d.want(&fields.checked[j], f)
		}
		for j, name := range slices.Concat(m.Types, m.RemoveTypes) {
			d.routes[name] = append(d.routes[name], route{metric: i, remove: j >= len(m.Types)})
		}
	}
	d.bind()
	d.readings = make([]Reading, len(metrics))
	return d, nil
}

// Decode returns the record's readings, without Position. They are valid until the next call.
func (d *Decoder) Decode(r *Record) []Reading {
	routes, err := d.route(r)
	if err != nil {
		for i := range d.readings {
			d.readings[i] = Reading{Metric: i, Err: err}
		}
		return d.readings
	}
	if len(routes) == 0 || len(d.filters) > 0 && d.ignores() {
		return nil
	}
	at, day := d.when(r)
	site := d.id(&d.site)
	shared := d.fault // a bad time or site is a fault for every metric
	n := 0
	for _, route := range routes {
		m, reading := &d.metrics[route.metric], &d.readings[n]
		e := &reading.Event
		d.fault = shared
		e.Time, e.Day, e.Remove = at, day, route.remove
		e.Site = site
		e.Key = d.id(&m.key)
		e.Member = d.id(&m.member)
		e.Amount = d.amount(&m.amount)
		e.Author = d.id(&m.author)
		e.Text = d.id(&m.text)
		for i := range m.checked {
			d.id(&m.checked[i])
		}
		// Without its optional member an event is nothing to this metric: a view, not a visitor.
		if d.fault != nil || len(e.Member) > 0 || len(m.member.paths) == 0 {
			reading.Metric, reading.Err = route.metric, d.fault
			n++
		}
	}
	return d.readings[:n]
}

func (d *Decoder) load(r *Record) error {
	d.scratch = d.scratch[:0]
	d.fault = nil
	d.envelope.read(r)
	return d.format.Read(r.Value)
}

// route loads the record and finds the metrics that read its type.
func (d *Decoder) route(r *Record) ([]route, error) {
	switch {
	case r.Damage != nil:
		return nil, r.Damage
	case len(r.Value) == 0:
		return nil, nil
	case len(r.Value) > maxRecordBytes:
		return nil, errRecordSize
	}
	if err := d.load(r); err != nil {
		return nil, err
	}
	spelled := d.id(&d.eventType)
	if d.fault != nil {
		return nil, d.fault
	}
	for i := range d.seen {
		if d.seen[i].spelled == string(spelled) {
			return d.seen[i].routes, nil
		}
	}
	start := len(d.scratch)
	d.scratch = spelling.Fold(d.scratch, spelled)
	routes := d.routes[string(d.scratch[start:])]
	if len(d.seen) < maxSeenTypes {
		d.seen = append(d.seen, seenType{string(spelled), routes})
	}
	return routes, nil
}

// when returns the event's time and day. It never asks the wall clock, so a replay decides the same.
func (d *Decoder) when(r *Record) (micros int64, day uint16) {
	v := d.lookup(&d.ts)
	known := r.Time >= 0 && r.Time < maxRecordMillis
	var err error
	switch {
	case v == nil && !known:
		d.fail("%s is missing, and the record has no time", d.ts.label)
		return 0, 0
	case v == nil:
		micros = r.Time * 1000
	case v.Type > format.Fraction:
		d.fail("%s is %s, not a time", d.ts.label, v.Type)
		return 0, 0
	default:
		micros, err = d.times.Parse(v.Text)
	}
	if err == nil {
		day, err = d.times.Day(micros)
	}
	if err != nil {
		d.fail("%s %w", d.ts.label, err)
	} else if known && micros > r.Time*1000+microsPerDay {
		d.fail("%s is over a day after the record's own time", d.ts.label)
	}
	return micros, day
}
