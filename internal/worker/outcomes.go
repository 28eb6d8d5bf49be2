package worker

import (
	"slices"
	"strings"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/sinks"
)

const (
	// keptBytes is how much a dead letter keeps of a record's value, and of its key. A broker takes about that much by default.
	keptBytes      = 1 << 20
	letterOverhead = 192
)

// outcomes is what became of some records.
type outcomes struct {
	fresh       sinks.Tally // those that no metric had read
	refilled    sinks.Tally // those before a lane's refillBelow
	newest      int64       // the latest Kafka time, in milliseconds
	letters     []sinks.DeadLetter
	letterBytes int
}

func (o *outcomes) add(more outcomes) {
	addTally(&o.fresh, more.fresh)
	addTally(&o.refilled, more.refilled)
	o.newest = max(o.newest, more.newest)
	o.letters = append(o.letters, more.letters...)
	o.letterBytes += more.letterBytes
}

func (o *outcomes) addLetter(letter sinks.DeadLetter) {
	o.letters = append(o.letters, letter)
	o.letterBytes += 2*letterOverhead + len(letter.Reason) + len(letter.Key) + len(letter.Payload) // a snapshot copies the list
}

// letter makes a rejected record's dead letter. The reason names the metrics only when others counted the record.
func (l *lane) letter(r *ingest.Record, position int64, readings []ingest.Reading) sinks.DeadLetter {
	letter := sinks.DeadLetter{Source: l.source.ID, Topic: l.at.Topic, Partition: l.at.Index, Position: position,
		Key: string(r.Key[:min(len(r.Key), keptBytes)]), Payload: string(r.Value[:min(len(r.Value), keptBytes)])}
	var names, reasons []string
	for _, reading := range readings {
		if metric := l.streams[reading.Metric].metric; reading.Err != nil {
			letter.Metrics = append(letter.Metrics, metric.ID)
			names = append(names, metric.Name)
			reasons = append(reasons, reading.Err.Error())
		}
	}
	slices.Sort(letter.Metrics)
	slices.Sort(names)
	slices.Sort(reasons)
	letter.Reason = strings.Join(slices.Compact(reasons), "; ")
	if len(names) < len(readings) {
		letter.Reason = "only for " + strings.Join(names, ", ") + ": " + letter.Reason
	}
	if max(len(r.Key), len(r.Value)) > keptBytes {
		letter.Reason += " (only its first MiB is kept)"
	}
	return letter
}

func addTally(sum *sinks.Tally, t sinks.Tally) {
	sum.Counted += t.Counted
	sum.Ignored += t.Ignored
	sum.Rejected += t.Rejected
}

func addOutcome(t *sinks.Tally, counted, rejected bool) {
	switch {
	case rejected:
		t.Rejected++
	case counted:
		t.Counted++
	default:
		t.Ignored++
	}
}

func recordsIn(t sinks.Tally) uint64 { return t.Counted + t.Ignored + t.Rejected }
