package pipeline

import (
	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/dedupe"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/format/schema"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/plan"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/sinks"
)

// Trial says what a worker would make of records, with no server. It takes them as one partition of a new topic.
type Trial struct {
	pipeline *Pipeline
	lane     *Lane
	marks    map[resend.Letter][]resend.Mark // those of the copies that have won
	events   []Event
}

// Event is one of a record's that some metric reads.
type Event struct {
	Outcome  Outcome
	Readings []ingest.Reading
}

// NewTrial takes the settings' metrics as new ones. A reading's Metric is an index into those.
func NewTrial(cfg *config.Config) (*Trial, error) {
	from := new(sources.Source)
	p := &plan.Plan{Registry: new(registry.Registry), Sources: map[string]*sources.Source{"": from}}
	for i, m := range cfg.Metrics {
		p.Metrics = append(p.Metrics, registry.Counted{Definition: m, ID: uint64(i), Days: calendar.Always,
			MaxIDs: map[uint64]int{from.ID: dedupe.UsualMaxIDs}})
	}
	var streams []*Stream
	for i := range p.Metrics {
		s, _ := Resume(&p.Metrics[i], from, sinks.Checkpoint{Stream: sinks.Stream{Metric: uint64(i)}, Position: -1}, 0)
		streams = append(streams, s)
	}
	t := &Trial{pipeline: New(Setup{Plan: p, Keys: erasure.NewKeys("")}), marks: map[resend.Letter][]resend.Mark{}}
	var err error
	t.lane, err = t.pipeline.AddLane(ingest.Partition{}, streams, Share{Foremost: true})
	t.lane.watch = func(outcome Outcome, readings []ingest.Reading) {
		t.events = append(t.events, Event{outcome, readings})
	}
	return t, err
}

// Count takes the next record, with the schema that its frame names, if any. It also returns how many events no metric reads.
// The events are valid until the next call.
func (t *Trial) Count(r ingest.Record, named *schema.Registered) (events []Event, unread int) {
	const recordsPerSnapshot = 10_000
	r.Offset = t.lane.Next.Offset
	if r.Offset%recordsPerSnapshot == 0 {
		t.dropWindows()
	}
	t.events, t.lane.hints.Schema = t.events[:0], named
	before := t.lane.tallies.fresh.Events()
	// With no stored day and no Schema Registry, only marks can be needed.
	for records := []ingest.Record{r}; len(records) > 0; {
		if records, _ = t.lane.Count(records); len(records) > 0 {
			originals := OriginalsOf(records)
			t.lane.SetMarks(originals, t.marks[originals[0]])
		}
	}
	t.dropRows()
	return t.events, int(t.lane.tallies.fresh.Events()-before) - len(t.events)
}

// dropRows keeps only what decides a later record's outcome.
func (t *Trial) dropRows() {
	for _, m := range t.pipeline.Outcomes.Marks {
		t.marks[m.Letter] = append(t.marks[m.Letter], m)
	}
	t.pipeline.Outcomes.Rows = Rows{}
}

// dropWindows makes room. No window decides an outcome for the latest reader, so what they held is of no further use.
func (t *Trial) dropWindows() {
	t.lane.CutTrails()
	for _, state := range t.pipeline.States {
		state.Windows = aggregators.NewWindows(&state.Metric.Definition, state.Metric.WindowKeys, nil)
	}
}

// SawIDs reports whether any event had the field dedupe.id.
func (t *Trial) SawIDs() bool { return t.pipeline.Outcomes.IDs.WithID > 0 }
