package dryrun

import (
	"cmp"
	"fmt"
	"regexp"
	"time"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/cli/producer"
	"github.com/headcount/headcount/internal/cli/records"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/pipeline"
	"github.com/headcount/headcount/internal/spelling"
)

// Add takes a record that is about to be sent.
func (r *Run) Add(file string, line int, made records.Made) {
	if len(made.Value) > producer.MaxValueBytes {
		r.Reject(file, line, producer.ErrTooLarge)
		return
	}
	record := ingest.Record{Topic: made.Topic, Time: time.Now().UnixMilli(), Key: made.Key, Value: made.Value}
	for _, h := range made.Headers {
		record.AddHeader(h.Key, h.Value)
	}
	r.add(file, line, record, made.Schema, made.Event)
}

// AddFetched takes a record that Kafka holds, with the schema that its frame names, if any, and its value as JSON.
func (r *Run) AddFetched(record ingest.Record, named *schema.Registered, event []byte) {
	r.add(record.Topic, int(record.Offset), record, named, event)
}

func (r *Run) add(file string, line int, record ingest.Record, named *schema.Registered, event []byte) {
	events, unread := r.trial.Count(record, named)
	if r.probes != nil {
		addTakes(r.probed, r.probes.Read(&record, &ingest.Hints{Schema: named}).Readings)
	}
	for _, e := range events {
		addTakes(r.taken, e.Readings)
		if e.Outcome == pipeline.Repeated {
			r.Ignored++
			r.Repeats++
		} else {
			r.addEvent(file, line, record.Time, e.Readings)
		}
	}
	if unread > 0 {
		r.ignore(event, unread, unread+len(events) == 1)
	}
}

// ignore takes those events of a record that no metric reads.
func (r *Run) ignore(event []byte, events int, alone bool) {
	r.Ignored += events
	name := "(in a record of several)"
	if alone {
		name = string(r.eventType(event))
	}
	if r.types[name] > 0 || len(r.types) < ignoredTypes {
		r.types[name] += events
	}
}

func (r *Run) addEvent(file string, line int, sentAt int64, readings []ingest.Reading) {
	var refused error
	for _, reading := range readings {
		refused = cmp.Or(refused, reading.Err)
		if reading.Err == nil {
			r.count(&r.cfg.Metrics[reading.Metric], reading.Event)
		}
	}
	e := &readings[0].Event
	switch {
	case refused != nil && e.Index > 0:
		r.reject(file, line, refused, fmt.Sprintf("event %d: ", e.Index))
		return
	case refused != nil:
		r.Reject(file, line, refused)
		return
	case e.Time == sentAt*1000:
		r.undated++
	case time.UnixMicro(e.Time).Year() < 1980:
		r.ancient++
	}
	r.Counted++
}

// Reject takes an event that would not be counted, or not even sent.
func (r *Run) Reject(file string, line int, why error) { r.reject(file, line, why, "") }

var quoted = regexp.MustCompile(spelling.QuotedInReason)

func (r *Run) reject(file string, line int, why error, place string) {
	r.Rejected++
	reason := quoted.ReplaceAllString(why.Error(), "$1$2")
	r.reasons[reason]++
	if r.reasons[reason] <= examplesPerReason {
		r.Rejections.Rows = append(r.Rejections.Rows, []any{file, line, place + why.Error()})
	}
}
