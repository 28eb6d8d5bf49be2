package worker

import (
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/sinks"
)

const (
	letterOverhead = 192
	milestoneBytes = 64
	// smallRowBytes is for a mark or a hole, in a growing list and in a snapshot's copy of that.
	smallRowBytes = 256
)

// outcomes is what became of some records.
type outcomes struct {
	fresh      tally         // those that no metric had read
	refilled   tally         // those before a lane's refillBelow
	byMetric   []metricTally // one for each checkpoint
	newest     int64         // the latest Kafka time, in milliseconds
	letters    []sinks.DeadLetter
	milestones []sinks.Milestone
	stretches  []dedupe.Stretch
	marks      []resend.Mark // a snapshot takes these two straight from the counter
	holes      []sinks.Gap
	bytes      int // of those lists, with the entries of the stretches that have not ended
	ids        idReport
}

func (o *outcomes) add(more outcomes) {
	o.fresh.add(more.fresh)
	o.refilled.add(more.refilled)
	o.byMetric = append(o.byMetric, more.byMetric...)
	o.ids.add(more.ids)
	o.newest = max(o.newest, more.newest)
	o.letters = append(o.letters, more.letters...)
	o.milestones = append(o.milestones, more.milestones...)
	o.stretches = append(o.stretches, more.stretches...)
	o.bytes += more.bytes
}

// metricTally is what one metric made of some events.
type metricTally struct {
	metric            string
	counted, rejected uint64
}

// addMetric notes what a stream has counted and rejected between two checkpoints.
func (o *outcomes) addMetric(name string, before, after sinks.Tally) {
	o.byMetric = append(o.byMetric, metricTally{name, after.Counted - before.Counted, after.Rejected - before.Rejected})
}

func (o *outcomes) addLetter(letter sinks.DeadLetter) {
	o.letters = append(o.letters, letter)
	o.bytes += 2 * letterOverhead // a snapshot copies the list
	o.bytes += len(letter.Reason) + len(letter.Key) + len(letter.Payload) + len(letter.Headers)
}

func (o *outcomes) addMilestone(m sinks.Milestone) {
	o.milestones = append(o.milestones, m)
	o.bytes += milestoneBytes
}

func (o *outcomes) addMark(m resend.Mark) {
	o.marks = append(o.marks, m)
	o.bytes += smallRowBytes + len(m.Part)
}

func (o *outcomes) addHole(g sinks.Gap) {
	o.holes = append(o.holes, g)
	o.bytes += smallRowBytes
}

// outcome is what became of an event in any metric. The highest speaks for it.
type outcome int

const (
	ignored outcome = iota
	repeated
	counted
	rejected
)

// tally has the repeats among the ignored events too.
type tally struct {
	sinks.Tally
	repeats uint64
}

func (t *tally) add(more tally) {
	t.Counted += more.Counted
	t.Ignored += more.Ignored
	t.Rejected += more.Rejected
	t.repeats += more.repeats
}

func (t *tally) addOutcome(o outcome) {
	switch o {
	case counted:
		t.Counted++
	case rejected:
		t.Rejected++
	case repeated:
		t.repeats++
		t.Ignored++
	case ignored:
		t.Ignored++
	}
}

func (t tally) events() uint64 { return t.Counted + t.Ignored + t.Rejected }
