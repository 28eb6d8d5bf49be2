package pipeline

import (
	"errors"
	"slices"
	"strings"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/letters"
)

const (
	// keptBytes is how much a dead letter keeps of a record's value, its key and its headers. A broker takes about that much by default.
	keptBytes = 1 << 20
	// mostLetterBytes bounds how much the dead letters of one record repeat of its key and headers. The rest have neither.
	mostLetterBytes = 8 << 20
	// lateExamples is how many events past retention a lane keeps whole. They can never be counted, so of the rest only the number matters.
	lateExamples = 10
)

// keptLetters is how much a lane's dead letters have kept.
type keptLetters struct {
	late  int // events past retention, so far
	bytes int // of the last record's key and headers
}

// reject makes an event's dead letter, unless that would store an erased id.
func (l *Lane) reject(r *ingest.Record, position int64, read *ingest.Result, readings []ingest.Reading) {
	letter := letters.Letter{Source: l.Source.ID, Topic: l.At.Topic, Partition: l.At.Index, Position: position, Time: r.Time,
		Event: readings[0].Event.Index}
	var rejecting []ingest.Reading
	onlyLate := true
	for _, reading := range readings {
		if to := l.Streams[reading.Metric]; reading.Err != nil && r.Offset >= to.From.Offset {
			rejecting = append(rejecting, reading)
			letter.Metrics = append(letter.Metrics, to.Metric.ID)
			letter.Day = max(letter.Day, reading.Event.Day)
			onlyLate = onlyLate && errors.Is(reading.Err, aggregators.ErrClosed)
		}
	}
	slices.Sort(letter.Metrics)
	letter.Reason = l.explain(rejecting, readings)
	if onlyLate {
		l.kept.late++
	}
	if !onlyLate || l.kept.late <= lateExamples {
		l.keep(r, read, &rejecting[0], &letter)
	}
	if position >= l.erasedBefore || !l.erased.TakesLetter(letter) {
		l.out.addLetter(letter)
	}
}

// keep copies the event into its letter. Of several it takes that one alone, or an export would send the others again.
func (l *Lane) keep(r *ingest.Record, read *ingest.Result, reading *ingest.Reading, into *letters.Letter) {
	payload, frame, transcribed := read.Alone(reading)
	if payload == nil {
		payload = r.Value
	} else {
		into.Transcribed = transcribed
	}
	start := func(text []byte) string { return string(text[:min(len(text), keptBytes)]) }
	into.Payload, into.Frame = start(payload), string(frame)
	if l.kept.bytes > mostLetterBytes {
		into.Reason += " (its key and headers are not kept)"
	} else {
		into.Key, into.Headers = start(r.Key), start(r.Headers)
		l.kept.bytes += len(into.Key) + len(into.Headers)
	}
	if max(len(r.Key), len(payload), len(r.Headers)) > keptBytes {
		into.Reason += " (only its first MiB is kept)"
	}
}

// explain gives the reasons for a rejection. It names the metrics only when others counted the record.
func (l *Lane) explain(rejecting, all []ingest.Reading) string {
	var names, reasons []string
	for _, reading := range rejecting {
		names = append(names, l.Streams[reading.Metric].Metric.Name)
		reasons = append(reasons, reading.Err.Error())
	}
	slices.Sort(names)
	slices.Sort(reasons)
	reason := strings.Join(slices.Compact(reasons), "; ")
	countedByAnother := func(reading ingest.Reading) bool {
		return reading.Err == nil && !slices.Contains(names, l.Streams[reading.Metric].Metric.Name)
	}
	if slices.ContainsFunc(all, countedByAnother) {
		return "only for " + strings.Join(slices.Compact(names), ", ") + ": " + reason
	}
	return reason
}
