package ingest

import (
	"github.com/headcount/headcount/ingest/internal/decode"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// These are a Decoder's question and its answer.
type (
	// Reading is what one metric makes of an event: what to count, or the reason to reject it.
	Reading = decode.Reading
	// Hints are what a reader knows of a record, besides its bytes.
	Hints = decode.Hints
	// Expecter is told of an event's id early.
	Expecter = decode.Expecter
	// Result is all that the metrics make of a record.
	Result = decode.Result
)

// Decoder turns records into events. A metric's Reading depends only on the record and on that
// metric, so workers with different sets of metrics agree on those they share.
type Decoder struct{ decoder *decode.Decoder }

// NewDecoder takes one or more metrics of a single Config.
func NewDecoder(metrics []metric.Definition) (*Decoder, error) { return NewDecoderOfDays(metrics, nil) }

// NewDecoderOfDays takes revisions of metrics, each with the days whose events it reads.
// A record whose day cannot be read is rejected by those whose days have no end.
func NewDecoderOfDays(metrics []metric.Definition, days []calendar.Span) (*Decoder, error) {
	d, err := decode.New(metrics, days)
	if err != nil {
		return nil, err
	}
	return &Decoder{d}, nil
}

// Decode returns the record's readings in order of event, without Position. They are valid until the next call.
// A metric that ignores an event has none. It knows nothing of earlier records, so it gives repeats too.
func (d *Decoder) Decode(r *Record) []Reading { return d.Read(r, new(Hints)).Readings }

// Read is Decode with all that a worker needs.
func (d *Decoder) Read(r *Record, hints *Hints) *Result {
	var record decode.Record // a literal would be built, and then copied
	record.Topic, record.Time, record.Damage = r.Topic, r.Time, r.damage
	record.Key, record.Value, record.Headers = r.Key, r.Value, r.headers
	return d.decoder.Read(&record, hints)
}

// Picker returns a function that gives one field of a JSON record as the Decoder reads it, or nil.
// The result is valid until the next call.
func Picker(paths []string) func(record []byte) []byte {
	return decode.Picker(metric.Input{}, metric.Field{Paths: paths})
}

// FieldPicker is Picker for a field that may be computed, under the settings missing and events_at. It reads the first event.
func FieldPicker(m metric.Input, f metric.Field) func(record []byte) []byte {
	return decode.Picker(m, f)
}

// Retimer returns a function that gives a JSON event with its time in RFC 3339, as a metric would read that. It gives nil if it cannot.
func Retimer(m metric.Input) (func(event []byte) []byte, error) { return decode.Retimer(m) }
