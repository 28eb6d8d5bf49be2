package worker

import (
	"github.com/headcount/headcount/sinks"
)

const (
	letterOverhead = 192
	milestoneBytes = 64
)

// outcomes is what became of some records.
type outcomes struct {
	fresh      sinks.Tally // those that no metric had read
	refilled   sinks.Tally // those before a lane's refillBelow
	newest     int64       // the latest Kafka time, in milliseconds
	letters    []sinks.DeadLetter
	milestones []sinks.Milestone
	bytes      int // of those two
}

func (o *outcomes) add(more outcomes) {
	addTally(&o.fresh, more.fresh)
	addTally(&o.refilled, more.refilled)
	o.newest = max(o.newest, more.newest)
	o.letters = append(o.letters, more.letters...)
	o.milestones = append(o.milestones, more.milestones...)
	o.bytes += more.bytes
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
