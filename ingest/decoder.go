package ingest

import (
	"unsafe"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest/internal/decode"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/letters/resend"
)

// Reading is what one metric makes of an event: what to count, or the reason to reject it.
// A metric that ignores the event has no Reading.
type Reading struct {
	Metric int // index into the Decoder's metrics
	Event  aggregators.Event
	Err    error
}

// Decoder turns records into events. A metric's Reading depends only on the record and on that
// metric, so workers with different sets of metrics agree on those they share.
type Decoder struct{ decoder *decode.Decoder }

// NewDecoder takes one or more metrics of a single Config.
func NewDecoder(metrics []config.Metric) (*Decoder, error) { return NewDecoderOfDays(metrics, nil) }

// NewDecoderOfDays takes revisions of metrics, each with the days whose events it reads.
// A record whose day cannot be read is rejected by those whose days have no end.
func NewDecoderOfDays(metrics []config.Metric, days []calendar.Span) (*Decoder, error) {
	d, err := decode.New(metrics, days)
	if err != nil {
		return nil, err
	}
	return &Decoder{d}, nil
}

// Decode returns the record's readings in order of event, without Position. They are valid until the next call.
// It knows nothing of earlier records, so it gives repeats too.
func (d *Decoder) Decode(r *Record) []Reading {
	var record decode.Record // a literal would be built, and then copied
	record.Topic, record.Time, record.Damage = r.Topic, r.Time, r.damage
	record.Key, record.Value, record.Headers = r.Key, r.Value, r.headers
	return exported(d.decoder.Decode(&record))
}

// Left returns the events of the last record that a revision left to an earlier one, each as the Reading that would reject it.
func (d *Decoder) Left() []Reading { return exported(d.decoder.Left) }

func exported(readings []decode.Reading) []Reading {
	// Go converts a pointer to a struct with the same fields, and checks that they are the same, but not a slice of them.
	return unsafe.Slice((*Reading)(unsafe.SliceData(readings)), len(readings))
}

// DecodeTranscribed is Decode for a record whose value, after any frame, is the JSON that its schema made of it.
func (d *Decoder) DecodeTranscribed(r *Record) []Reading {
	d.decoder.TakeJSON(true)
	defer d.decoder.TakeJSON(false)
	return d.Decode(r)
}

// Transcribed reports whether a schema made the JSON that Alone returns.
func (d *Decoder) Transcribed(r *Reading) bool { return d.decoder.Transcribed((*decode.Reading)(r)) }

// Resent returns the header of the record that was decoded last, if that is the corrected copy of a dead letter.
func (d *Decoder) Resent() *resend.Header { return d.decoder.Resent }

// UseSchema says what the id in the next record's frame stands for, if anything, and which metrics must take that id as unknown even so.
func (d *Decoder) UseSchema(s *schema.Registered, unknownTo []int) {
	d.decoder.Schema, d.decoder.UnknownTo = s, unknownTo
}

// Forewarn has each id announced, as soon as it is found, to where its metric will add it. That only saves time.
func (d *Decoder) Forewarn(byMetric []*dedupe.Recent) { d.decoder.Expecting = byMetric }

// Sightings returns the ids of the last record's events, for the metrics with the setting dedupe.
func (d *Decoder) Sightings() []dedupe.Sighting { return d.decoder.Sightings }

// Events returns how many a metric found in the last record. One that it could not read, or that was empty, counts as one.
func (d *Decoder) Events(metric int) int { return d.decoder.Events(metric) }

// MostEvents is the highest of those numbers.
func (d *Decoder) MostEvents() int { return d.decoder.Most }

// Alone returns one event of the last record as JSON, with the frame by which the record named its schema.
// It returns nil for a record that is such an event itself, or that could not be read.
func (d *Decoder) Alone(r *Reading) (event, frame []byte) {
	return d.decoder.Alone((*decode.Reading)(r))
}

// Picker returns a function that gives one field of a JSON record as the Decoder reads it, or nil.
// The result is valid until the next call.
func Picker(paths []string) func(record []byte) []byte {
	return decode.Picker(config.Metric{}, config.Field{Paths: paths})
}

// FieldPicker is Picker for a field that may be computed, under a metric's settings missing and events_at. It reads the first event.
func FieldPicker(m config.Metric, f config.Field) func(record []byte) []byte {
	return decode.Picker(m, f)
}

// Retimer returns a function that gives a JSON event with its time in RFC 3339, as a metric would read that. It gives nil if it cannot.
func Retimer(m config.Metric) (func(event []byte) []byte, error) { return decode.Retimer(m) }
