package ingest

import (
	"github.com/headcount/headcount/ingest/internal/decode"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/metric"
)

// A Decoder turns each Record into what the metrics make of it. A metric's Reading depends only on the record and on that metric.
type (
	// Record is one Kafka record: its Topic, Offset, Time in milliseconds, Key and Value.
	Record = decode.Record
	// Decoder has the method Decode, which returns a record's readings in order of event. A metric that ignores an event has none.
	Decoder = decode.Decoder
	// Reading is what one Metric makes of an Event: what to count, or in Err the reason to reject it.
	Reading = decode.Reading
	// Hints are what a reader knows of a record, besides its bytes.
	Hints = decode.Hints
	// Expecter is told of an event's id early.
	Expecter = decode.Expecter
	// Result is all that the metrics make of a record.
	Result = decode.Result
)

// NewDecoder takes one or more metrics of a single Config.
func NewDecoder(metrics []metric.Definition) (*Decoder, error) { return decode.New(metrics, nil) }

// NewDecoderOfDays takes revisions of metrics, each with the days whose events it reads.
// A record whose day cannot be read is rejected by those whose days have no end.
func NewDecoderOfDays(metrics []metric.Definition, days []calendar.Span) (*Decoder, error) {
	return decode.New(metrics, days)
}

// FieldPicker returns a function that gives one field of a JSON record's first event as a Decoder reads it, or nil.
// The result is valid until the next call.
func FieldPicker(m metric.Input, f metric.Field) func(record []byte) []byte {
	return decode.Picker(m, f)
}

// Retimer returns a function that gives a JSON event with its time in RFC 3339, as a metric would read that. It gives nil if it cannot.
func Retimer(m metric.Input) (func(event []byte) []byte, error) { return decode.Retimer(m) }
