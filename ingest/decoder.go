package ingest

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/internal/base/spelling"
)

// maxRecordBytes is four times what a broker accepts by default.
const maxRecordBytes = 4 << 20

var (
	errRecordSize = fmt.Errorf("the record is over %d MiB", maxRecordBytes>>20)
	byteOrderMark = []byte("\uFEFF")
)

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
	scanner
	root                node
	envelope            envelope
	filters             []filter
	eventType, ts, site field
	fields              []*field
	clock               clock
	metrics             []metricFields
	routes              map[string][]route // by folded type
	seen                []seenType
	readings            []Reading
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

// NewDecoder takes one or more metrics of a single Config.
func NewDecoder(metrics []config.Metric) (*Decoder, error) {
	if len(metrics) == 0 {
		return nil, errors.New("no metric to decode for")
	}
	common := metrics[0]
	zone, err := time.LoadLocation(common.Timezone)
	if err != nil {
		return nil, err
	}
	d := &Decoder{routes: map[string][]route{}, clock: clock{zone: zone, order: common.DateOrder}}
	d.clock.zoneless = d.clock.named(common.TSTimezone)
	d.compile(&d.eventType, common.Type)
	d.compile(&d.ts, common.Time)
	d.compile(&d.site, common.Site)
	d.filters = make([]filter, len(common.Ignore))
	for i, f := range common.Ignore {
		d.filters[i].Filter = f
		d.compile(&d.filters[i].field, f.Field)
	}
	d.metrics = make([]metricFields, len(metrics))
	for i, m := range metrics {
		fields := &d.metrics[i]
		d.compile(&fields.key, m.Key)
		d.compile(&fields.member, m.Member)
		d.compile(&fields.amount, m.Amount)
		d.compile(&fields.author, m.Author)
		d.compile(&fields.text, m.Text)
		fields.text.limit = maxRecordBytes
		fields.checked = make([]field, len(m.Checked))
		for j, f := range m.Checked {
			d.compile(&fields.checked[j], f)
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
	site, shared, n := d.id(&d.site), d.fault, 0
	for _, route := range routes {
		m, reading := &d.metrics[route.metric], &d.readings[n]
		e := &reading.Event
		d.fault = shared
		e.Time, e.Day, e.Site, e.Remove = at, day, site, route.remove
		e.Key, e.Member, e.Amount = d.id(&m.key), d.id(&m.member), d.amount(&m.amount)
		e.Author, e.Text = d.id(&m.author), d.id(&m.text)
		for i := range m.checked {
			d.id(&m.checked[i])
		}
		// Without its optional member an event is nothing to this metric: a view, not a visitor.
		if d.fault != nil || len(e.Member) > 0 || len(m.member.nodes) == 0 {
			reading.Metric, reading.Err = route.metric, d.fault
			n++
		}
	}
	return d.readings[:n]
}

func (d *Decoder) load(r *Record) error {
	clear(d.values)
	d.scratch, d.fault = d.scratch[:0], nil
	if d.envelope.used {
		d.loadEnvelope(r)
	}
	return d.scan(bytes.TrimPrefix(r.Value, byteOrderMark), &d.root)
}

// route scans the record and finds the metrics that read its type.
func (d *Decoder) route(r *Record) ([]route, error) {
	switch {
	case r.damage != nil:
		return nil, r.damage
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
	known := r.Time >= 0 && r.Time < maxEpochMillis
	var err error
	switch {
	case v == nil && !known:
		d.fail("%s is missing, and the record has no time", d.ts.label)
		return 0, 0
	case v == nil:
		micros = r.Time * 1000
	case v.kind > fraction:
		d.fail("%s is %s, not a time", d.ts.label, kindNames[v.kind])
		return 0, 0
	default:
		micros, err = d.clock.parse(v.text)
	}
	if err == nil {
		day, err = d.clock.day(micros)
	}
	if err != nil {
		d.fail("%s %w", d.ts.label, err)
	} else if known && micros > r.Time*1000+microsPerDay {
		d.fail("%s is over a day after the record's own time", d.ts.label)
	}
	return micros, day
}
