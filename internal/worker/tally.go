package worker

import "github.com/headcount/headcount/sinks"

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
