package pipeline

import (
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/sinks"
)

const (
	letterOverhead = 192
	milestoneBytes = 64
	// smallRowBytes is for a mark or a hole, in a growing list and in a snapshot's copy of that.
	smallRowBytes = 256
)

// Outcomes is what became of some records, besides the changes to the windows.
type Outcomes struct {
	Rows
	Fresh    Tally         // of the records that no metric had read
	Refilled Tally         // of those before a lane's RefillBelow
	ByMetric []MetricTally // one for each checkpoint
	IDs      IDReport
	Newest   int64 // the latest Kafka time, in milliseconds
	Bytes    int   // of the rows, with the entries of the stretches that have not ended
}

// Rows must be stored before the checkpoints of their records.
type Rows struct {
	Letters    []letters.Letter
	Milestones []sinks.Milestone
	Stretches  []dedupe.Stretch
	Shortfalls []dedupe.Shortfall
	Marks      []resend.Mark
	Gaps       []sinks.Gap
}

// Len is how many there are.
func (r *Rows) Len() int {
	return len(r.Letters) + len(r.Milestones) + len(r.Stretches) + len(r.Shortfalls) + len(r.Marks) + len(r.Gaps)
}

// Add takes in those of other records.
func (o *Outcomes) Add(more Outcomes) {
	o.Letters = append(o.Letters, more.Letters...)
	o.Milestones = append(o.Milestones, more.Milestones...)
	o.Stretches = append(o.Stretches, more.Stretches...)
	o.Shortfalls = append(o.Shortfalls, more.Shortfalls...)
	o.Marks = append(o.Marks, more.Marks...)
	o.Gaps = append(o.Gaps, more.Gaps...)
	o.Fresh.Add(more.Fresh)
	o.Refilled.Add(more.Refilled)
	o.ByMetric = append(o.ByMetric, more.ByMetric...)
	o.IDs.add(more.IDs)
	o.Newest = max(o.Newest, more.Newest)
	o.Bytes += more.Bytes
}

// MetricTally is what one metric made of some events.
type MetricTally struct {
	Metric            string
	Counted, Rejected uint64
}

func (o *Outcomes) addLetter(letter letters.Letter) {
	o.Letters = append(o.Letters, letter)
	o.Bytes += 2 * letterOverhead // a snapshot copies the list
	o.Bytes += len(letter.Reason) + len(letter.Key) + len(letter.Payload) + len(letter.Headers)
}

// Outcome is what became of an event in any metric. The highest speaks for it.
type Outcome int

// The outcomes.
const (
	Ignored Outcome = iota
	Repeated
	Counted
	Rejected
)

// Tally has the repeats among the ignored events too.
type Tally struct {
	sinks.Tally
	Repeats uint64
}

// Add takes in another.
func (t *Tally) Add(more Tally) {
	t.Counted += more.Counted
	t.Ignored += more.Ignored
	t.Rejected += more.Rejected
	t.Repeats += more.Repeats
}

func (t *Tally) addOutcome(o Outcome) {
	switch o {
	case Counted:
		t.Counted++
	case Rejected:
		t.Rejected++
	case Repeated:
		t.Repeats++
		t.Ignored++
	case Ignored:
		t.Ignored++
	}
}

// Events is how many there were.
func (t Tally) Events() uint64 { return t.Counted + t.Ignored + t.Rejected }
