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
	// lateExamples is how many events past retention a lane keeps whole. They can never be counted, so of the rest only the number matters.
	lateExamples = 10
)

// reject makes a record's dead letter, unless that would store an erased id.
func (l *lane) reject(r *ingest.Record, position int64, readings []ingest.Reading, into *outcomes) {
	letter := sinks.DeadLetter{Source: l.source.ID, Topic: l.at.Topic, Partition: l.at.Index, Position: position, Time: r.Time}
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
		keep := func(text []byte) string { return string(text[:min(len(text), keptBytes)]) }
		letter.Key, letter.Payload, letter.Headers = keep(r.Key), keep(r.Value), keep(r.RawHeaders())
	}
	if max(len(r.Key), len(r.Value), len(r.RawHeaders())) > keptBytes {
		letter.Reason += " (only its first MiB is kept)"
	}
	if position >= l.erasedBefore || !letter.Mentions(l.erased) {
		into.addLetter(letter)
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
