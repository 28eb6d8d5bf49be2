package ingest

import (
	"unsafe"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest/internal/decode"
	"github.com/headcount/headcount/internal/base/calendar"
	"github.com/headcount/headcount/internal/base/resend"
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

// Decode returns the record's readings, without Position. They are valid until the next call.
func (d *Decoder) Decode(r *Record) []Reading {
	var record decode.Record // a literal would be built, and then copied
	record.Topic, record.Time, record.Damage = r.Topic, r.Time, r.damage
	record.Key, record.Value, record.Headers = r.Key, r.Value, r.headers
	readings := d.decoder.Decode(&record)
	// Go converts a pointer to a struct with the same fields, and checks that they are the same, but not a slice of them.
	return unsafe.Slice((*Reading)(unsafe.SliceData(readings)), len(readings))
}

// Resent returns the header of the record that was decoded last, if that is the corrected copy of a dead letter.
func (d *Decoder) Resent() *resend.Header { return d.decoder.Resent }

// Picker returns a function that gives one field of a JSON record as the Decoder reads it, or nil.
// The result is valid until the next call.
func Picker(paths []string) func(record []byte) []byte { return decode.Picker(paths) }
