package worker

import (
	"errors"
	"slices"
	"strings"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/sinks"
)

const (
	// keptBytes is how much a dead letter keeps of a record's value, its key and its headers. A broker takes about that much by default.
	keptBytes = 1 << 20
	// mostLetterBytes bounds how much the dead letters of one record repeat of its key and headers. The rest have neither.
	mostLetterBytes = 8 << 20
	// lateExamples is how many events past retention a lane keeps whole. They can never be counted, so of the rest only the number matters.
	lateExamples = 10
)

// reject makes an event's dead letter, unless that would store an erased id.
func (l *lane) reject(r *ingest.Record, position int64, readings []ingest.Reading, into *outcomes) {
	letter := sinks.DeadLetter{Source: l.source.ID, Topic: l.at.Topic, Partition: l.at.Index, Position: position, Time: r.Time,
		Event: readings[0].Event.Index}
	var rejecting []ingest.Reading
	onlyLate := true
	for _, reading := range readings {
		if to := l.streams[reading.Metric]; reading.Err != nil && r.Offset >= to.from.Offset {
			rejecting = append(rejecting, reading)
			letter.Metrics = append(letter.Metrics, to.metric.ID)
			letter.Day = max(letter.Day, reading.Event.Day)
			onlyLate = onlyLate && errors.Is(reading.Err, aggregators.ErrClosed)
		}
	}
	slices.Sort(letter.Metrics)
	letter.Reason = l.explain(rejecting, readings)
	if onlyLate {
		l.late++
	}
	if !onlyLate || l.late <= lateExamples {
		l.keep(r, &rejecting[0], &letter)
	}
	if position >= l.erasedBefore || !letter.IsErased(l.erased) {
		into.addLetter(letter)
	}
}

// keep copies the event into its letter. Of several it takes that one alone, or an export would send the others again.
func (l *lane) keep(r *ingest.Record, reading *ingest.Reading, into *sinks.DeadLetter) {
	decoder := l.stages[0].decoder
	payload, frame := decoder.Alone(reading)
	if payload == nil {
		payload = r.Value
	} else {
		into.Transcribed = decoder.Transcribed(reading)
	}
	start := func(text []byte) string { return string(text[:min(len(text), keptBytes)]) }
	into.Payload, into.Frame = start(payload), string(frame)
	if l.letterBytes > mostLetterBytes {
		into.Reason += " (its key and headers are not kept)"
	} else {
		into.Key, into.Headers = start(r.Key), start(r.RawHeaders())
		l.letterBytes += len(into.Key) + len(into.Headers)
	}
	if max(len(r.Key), len(payload), len(r.RawHeaders())) > keptBytes {
		into.Reason += " (only its first MiB is kept)"
	}
}

// explain gives the reasons for a rejection. It names the metrics only when others counted the record.
func (l *lane) explain(rejecting, all []ingest.Reading) string {
	var names, reasons []string
	for _, reading := range rejecting {
		names = append(names, l.streams[reading.Metric].metric.Name)
		reasons = append(reasons, reading.Err.Error())
	}
	slices.Sort(names)
	slices.Sort(reasons)
	reason := strings.Join(slices.Compact(reasons), "; ")
	countedByAnother := func(reading ingest.Reading) bool {
		return reading.Err == nil && !slices.Contains(names, l.streams[reading.Metric].metric.Name)
	}
	if slices.ContainsFunc(all, countedByAnother) {
		return "only for " + strings.Join(slices.Compact(names), ", ") + ": " + reason
	}
	return reason
}
