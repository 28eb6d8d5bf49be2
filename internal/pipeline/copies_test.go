package pipeline

import (
	"encoding/json"
	"testing"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

// august2 is 1999-08-02.
const august2 = 10_805

// copyOf makes the record that `send` makes of a corrected dead letter of likes.
func copyOf(o resend.Original, value string) ingest.Record {
	r := ingest.Record{Time: -1, Value: []byte(value)}
	if o.Value != nil {
		for _, field := range o.Fields() {
			r.AddHeader(field.Name, field.Content)
		}
	}
	header, _ := json.Marshal(resend.Header{Letter: o.Letter, Metrics: []string{"likes"}, Time: -1})
	r.AddHeader(resend.HeaderName, header)
	return r
}

func TestWhichCopiesCount(t *testing.T) {
	const (
		sound, wrong = `{"type":"like","item":"a","ts":"1999-08-02"}`, `{"type":"like","ts":"1999-08-02"}`
		dayBefore    = `{"type":"like","item":"a","ts":"1999-08-01"}`
	)
	of := func(original, part, value string) ingest.Record {
		return copyOf(resend.Original{Part: part, Time: -1, Value: []byte(original)}, value)
	}
	bare := copyOf(resend.Original{}, sound)
	type log = []ingest.Record
	for name, c := range map[string]struct {
		log    log
		reader metric.ReaderVersion
		start  int64 // of the log, when the revision was made
		want   sinks.Tally
	}{
		"the first sound one": {log: log{of(wrong, "", wrong), of(wrong, "", sound), of(wrong, "", sound), of(wrong, "", wrong)},
			want: sinks.Tally{Counted: 1, Ignored: 2, Rejected: 1}},
		"none, if the original counts":    {log: log{of(sound, "", sound)}, want: sinks.Tally{Ignored: 1}},
		"one whose original is too early": {log: log{of(dayBefore, "", sound)}, want: sinks.Tally{Counted: 1}},
		"none after another revision's":   {log: log{of(wrong, "", dayBefore), of(wrong, "", sound)}, want: sinks.Tally{Ignored: 2}},
		"each event of several once": {log: log{of(wrong, "", sound+wrong), of(wrong, "/2", sound), of(wrong, "", sound+sound)},
			want: sinks.Tally{Counted: 2, Ignored: 2, Rejected: 1}},
		"all that have only the old header": {log: log{bare, bare}, want: sinks.Tally{Counted: 2}},
		"the first, for an earlier reader": {log: log{of(sound, "", sound), of(sound, "", sound)}, reader: metric.Reader2,
			want: sinks.Tally{Counted: 1, Ignored: 1}},
		"one whose original had expired": {log: log{of(sound, "", sound)}, start: 1, want: sinks.Tally{Counted: 1}},
	} {
		likes := revisions(t, nil, "likes")[0]
		likes.Reader, likes.From, likes.Days.From = c.reader, august2, august2
		likes.Places = map[uint64]registry.Places{0: {Starts: []int64{c.start}}}
		if got := newRig(t, Setup{}, likes).count(c.log...); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestTheCopyOfAnEventThatAWindowRefusedCounts(t *testing.T) {
	const first, refused = `{"type":"like","item":"a","ts":"1999-08-02"}`, `{"type":"like","item":"b","ts":"1999-08-02"}`
	likes := revisions(t, settings{"limits.window_keys": 2}, "likes")[0]
	likes.Reader = metric.Reader2
	r := newRig(t, Setup{}, likes)
	equal(t, r.count(records(first, refused)...), sinks.Tally{Counted: 1, Rejected: 1})
	corrected := copyOf(resend.Original{Letter: resend.Letter{Position: 1}, Time: -1, Value: []byte(refused)}, first)
	equal(t, r.count(corrected, corrected), sinks.Tally{Counted: 2, Ignored: 1, Rejected: 1})
}
