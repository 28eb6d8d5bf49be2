// Package decode turns a record into what each metric makes of it, whatever its format.
//
// A replay must agree with the stored rows. So a reading depends only on the record and on the metric's definition, which includes
// the version of the reader. To count what was rejected, or to spell a key otherwise, needs a new version. Stored revisions keep theirs.
//
// Days divide a metric's revisions, and an old one goes on taking late events until its days are closed. So the decoder finds an event's
// day first, and stops at the revisions that have ended. Metrics share whatever they define alike, so each field is read once.
package decode

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/format/wire"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/metric"
)

// maxRecordBytes is four times what a broker accepts by default.
const maxRecordBytes = 4 << 20

var (
	errRecordSize = fmt.Errorf("the record is over %d MiB", maxRecordBytes>>20)
	errTombstone  = errors.New("the record has no value")
)

// Record is one Kafka record. A Value that is empty is a tombstone.
type Record struct {
	Topic      string
	Offset     int64
	Epoch      int32 // the leader's, when it was written
	Time       int64 // milliseconds since 1970, or below 0 when unknown
	Key, Value []byte
	Headers    []byte // as on the wire
	Damage     error  // why the record could not be fetched whole
}

// AddHeader is for a record that was not fetched.
func (r *Record) AddHeader(name string, content []byte) {
	r.Headers = wire.AppendHeader(r.Headers, name, content)
}

// Reading is what one metric makes of an event: what to count, or the reason to reject it.
// A metric that ignores the event has no Reading.
type Reading struct {
	Metric int // index into the Decoder's metrics
	Event  metric.Event
	Err    error
}

// Decoder turns records into events. A metric's Reading depends only on the record and on that
// metric, so workers with different sets of metrics agree on those they share. Only a stray, which nothing counts, may differ.
type Decoder struct {
	readers []*reader
	metrics []target
	mistake error // the first in their definitions
	merged  []Reading
	left    []Reading // see strays.go

	hints  *Hints // of the record that is being read
	result Result
}

// Hints are what a reader knows of a record, besides its bytes. The zero value is nothing.
type Hints struct {
	// Schema is what the id in its frame stands for. UnknownTo has the metrics that must take that id as unknown even so.
	Schema    *schema.Registered
	UnknownTo []int
	// Transcribed says that its value, after any frame, is the JSON that its schema made of it.
	Transcribed bool
	// Expecting, unless nil, has for each metric with dedupe where its ids will go. Each is told of an id early, which only saves time.
	Expecting []Expecter
}

var noHints Hints

// Expecter can load what it will need for an id.
type Expecter interface{ Expect(hash uint64) }

// Result is all that the metrics make of a record. It is valid until the decoder reads another.
type Result struct {
	// Readings are in order of event, and have no Position. They include repeats, as a decoder knows nothing of earlier records.
	Readings []Reading
	// Resent is the record's header, if it is the corrected copy of a dead letter.
	Resent *resend.Header
	// Sightings has the ids of its events, for the metrics with dedupe.
	Sightings []Sighting
	// Left has the events that a revision left to an earlier one, each as the Reading that would reject it as a stray.
	Left []Reading
	// Most is the highest number of events that a metric found in it, and at least 1.
	Most int
	// MoreKeys is how many of those all the readings have.
	MoreKeys int

	metrics []target
}

// Sighting is the id of one event of a record.
type Sighting struct {
	Hash   uint64
	Metric int    // one of those that read ids in this way
	Index  uint16 // the event's, as in a metric.Event
}

// Decode returns the readings of a record that needs no hints. They are valid until the next call.
func (d *Decoder) Decode(r *Record) []Reading { return d.Read(r, &noHints).Readings }

// Read is Decode with all that a worker needs.
func (d *Decoder) Read(r *Record, hints *Hints) *Result {
	out := &d.result
	d.hints = hints
	out.Sightings, out.Left, out.Most, out.MoreKeys = out.Sightings[:0], out.Left[:0], 1, 0
	err := d.open(r)
	readings := d.readers[0].decode(r, err)
	if len(d.readers) > 1 || len(d.left) > 0 {
		d.merged = append(d.merged[:0], readings...)
		for _, other := range d.readers[1:] {
			d.merged = append(d.merged, other.decode(r, err)...)
		}
		d.merged = append(d.merged, d.strays()...)
		slices.SortStableFunc(d.merged, func(a, b Reading) int { return cmp.Compare(a.Event.Index, b.Event.Index) })
		readings, d.left = d.merged, d.left[:0]
	}
	if out.Resent != nil {
		hadItsTurn := func(r Reading) bool { return !slices.Contains(out.Resent.Metrics, d.metrics[r.Metric].name) }
		readings, out.Left = slices.DeleteFunc(readings, hadItsTurn), slices.DeleteFunc(out.Left, hadItsTurn)
	}
	out.Readings = readings
	return out
}

func (d *Decoder) open(r *Record) (err error) {
	d.result.Resent = nil
	if len(r.Headers) > len(resend.HeaderName) {
		d.result.Resent, err = findResend(r.Headers)
	}
	switch {
	case r.Damage != nil:
		return r.Damage
	case err != nil:
		return err
	case len(r.Value) == 0:
		return errTombstone
	case len(r.Value) > maxRecordBytes:
		return errRecordSize
	}
	return nil
}

// Events is how many a metric found in the record. One that it could not read, or that was empty, counts as one.
func (res *Result) Events(index int) int {
	if m := &res.metrics[index]; !m.isBarred() {
		return max(1, len(m.reader.body.pieces))
	}
	return 1
}

// Alone returns the event of a reading as JSON, for its dead letter, the frame that its record began with, and whether a schema
// made that JSON. It returns no event if the record must be kept as it is.
func (res *Result) Alone(r *Reading) (event, frame []byte, transcribed bool) {
	m := &res.metrics[r.Metric]
	switch b := &m.reader.body; {
	case m.reader.way == whole:
		return b.whole(), b.frame, b.schema != nil
	case m.isBarred() || len(b.pieces) == 0:
		return nil, nil, false
	default:
		p := &b.pieces[max(1, r.Event.Index)-1]
		return b.alone(p), b.frame, b.schema != nil && (!b.lines || p.err == nil)
	}
}
