package pipeline

import (
	"slices"
	"strings"
	"testing"

	"github.com/headcount/headcount/aggregators"
	"github.com/headcount/headcount/internal/letters"
	"github.com/headcount/headcount/sinks"
)

func TestADeadLetterHasWhatIsNeededToSendItAgain(t *testing.T) {
	const wrong = `{"type":"like","ts":"1999-08-02"}`
	log := records(like(1), wrong, like(2)+wrong)
	log[1].Key = []byte("k")
	log[1].AddHeader("h", []byte("v"))
	r := newRig(t, Setup{}, revisions(t, nil, "likes")...)
	equal(t, r.count(log...), sinks.Tally{Counted: 2, Rejected: 2})
	whole := letters.Letter{Topic: "events", Metrics: []uint64{1}, Reason: "item is missing or empty", Payload: wrong,
		Time: log[1].Time, Day: august2}
	second := whole
	whole.Position, whole.Key, whole.Headers = 1, "k", string(log[1].Headers)
	second.Position, second.Event = 2, 2
	equal(t, r.Outcomes.Letters, []letters.Letter{whole, second})
}

func TestAReasonNamesItsMetricsOnlyIfOthersCount(t *testing.T) {
	r := newRig(t, Setup{}, revisions(t, settings{"metrics.visitors.optional": []string{}}, "views", "visitors")...)
	r.count(records(`{"type":"page_view","user":1}`, `{"type":"page_view","page":"/"}`)...)
	both, one := r.Outcomes.Letters[0], r.Outcomes.Letters[1]
	equal(t, []any{both.Reason, both.Metrics}, []any{"page is missing or empty", []uint64{1, 2}})
	equal(t, []any{one.Reason, one.Metrics}, []any{"only for visitors: user is missing or empty", []uint64{2}})
}

func TestAMetricThatIsAheadTakesNoRecordTwice(t *testing.T) {
	const sound, wrong = `{"type":"page_view","page":"/","user":1}`, `{"type":"page_view"}`
	r := resumedRig(t, Setup{}, revisions(t, nil, "views", "visitors"), 2, 0)
	equal(t, r.count(records(sound+sound, wrong, sound)...), sinks.Tally{Counted: 1})
	equal(t, r.lane.Streams[1].Stored.Tally, sinks.Tally{Counted: 3, Rejected: 1})
	equal(t, r.Outcomes.Letters[0].Metrics, []uint64{2})
	equal(t, r.Outcomes.Fresh.Tally, sinks.Tally{Counted: 1})
}

func TestOnlyAFewEventsPastRetentionAreKept(t *testing.T) {
	likes := revisions(t, nil, "likes")[0]
	likes.Closed = august2 + 1
	r := newRig(t, Setup{}, likes)
	r.count(slices.Repeat(records(`{"type":"like","item":"a","ts":"1999-08-02"}`), lateExamples+2)...)
	equal(t, []int{len(r.Outcomes.Letters), len(r.Outcomes.Marks)}, []int{lateExamples + 2, 0})
	for i, letter := range r.Outcomes.Letters {
		equal(t, []any{letter.Reason, letter.Payload != ""}, []any{aggregators.ErrClosed.Error(), i < lateExamples})
	}
}

func TestLettersKeepOnlySoMuch(t *testing.T) {
	const events = 12
	log := records(strings.Repeat("x", keptBytes+1), strings.Repeat(`{"type":"like"}`, events))
	log[1].Key = make([]byte, keptBytes)
	r := newRig(t, Setup{}, revisions(t, nil, "likes")...)
	r.count(log...)
	long, last := r.Outcomes.Letters[0], r.Outcomes.Letters[events]
	if len(long.Payload) != keptBytes || !strings.HasSuffix(long.Reason, "(only its first MiB is kept)") {
		t.Errorf("%d bytes were kept, with the reason %q", len(long.Payload), long.Reason)
	}
	if last.Key != "" || !strings.HasSuffix(last.Reason, "(its key and headers are not kept)") {
		t.Errorf("%d bytes of the key were kept, with the reason %q", len(last.Key), last.Reason)
	}
}
