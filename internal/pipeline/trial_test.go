package pipeline

import (
	"slices"
	"testing"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/letters/resend"
)

// outcomesOf gives those of a record's events, the unread ones last.
func outcomesOf(trial *Trial, r ingest.Record) (all []Outcome) {
	events, unread := trial.Count(r, nil)
	for _, e := range events {
		all = append(all, e.Outcome)
	}
	return append(all, slices.Repeat([]Outcome{Ignored}, unread)...)
}

func newTrial(t *testing.T, s settings) *Trial {
	trial, err := NewTrial(load(t, s))
	must(t, err)
	return trial
}

func TestATrialGivesEachEventsOutcome(t *testing.T) {
	trial := newTrial(t, deduped(0))
	equal(t, outcomesOf(trial, records("")[0]), []Outcome{Ignored})
	equal(t, trial.SawIDs(), false)
	batch := records(like(1) + `{"type":"other"}` + like(1) + `{"type":"like"}`)[0]
	equal(t, outcomesOf(trial, batch), []Outcome{Counted, Repeated, Rejected, Ignored})
	equal(t, trial.SawIDs(), true)
}

func TestATrialRemembersIDsPastItsSnapshots(t *testing.T) {
	trial := newTrial(t, deduped(0))
	equal(t, outcomesOf(trial, records(like(1))[0]), []Outcome{Counted})
	for range 25_000 {
		trial.Count(records(`{"type":"online","user":1}`)[0], nil)
	}
	equal(t, outcomesOf(trial, records(like(1) + like(2))[0]), []Outcome{Repeated, Counted})
}

func TestATrialCountsOneCopyOfALetter(t *testing.T) {
	trial := newTrial(t, nil)
	corrected := copyOf(resend.Original{Time: -1, Value: []byte(`{"type":"like"}`)}, `{"type":"like","item":"a","ts":"1999-08-02"}`)
	equal(t, outcomesOf(trial, corrected), []Outcome{Counted})
	equal(t, outcomesOf(trial, corrected), []Outcome{Ignored})
}
