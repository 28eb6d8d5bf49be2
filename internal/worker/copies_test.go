package worker

import (
	"slices"
	"testing"

	"github.com/headcount/headcount/internal/letters/resend"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/sinks"
)

func TestWhichCopiesCount(t *testing.T) {
	const (
		sound, wrong = `{"type":"like","item":"a","ts":"1999-08-02"}`, `{"type":"like","ts":"1999-08-02"}`
		dayBefore    = `{"type":"like","item":"a","ts":"1999-08-01"}`
		day          = firstDay + 5
	)
	of := func(original, part, value string) simEvent {
		return copyOf(resend.Original{Part: part, Time: -1, Value: []byte(original)}, "likes", []byte(value))
	}
	bare := of(sound, "", sound)
	bare.headers = bare.headers[len(bare.headers)-1:]
	for name, c := range map[string]struct {
		log    []simEvent
		reader metric.ReaderVersion
		start  int64 // of the log, when the revision was made
		want   sinks.Tally
	}{
		"the first sound one": {log: []simEvent{of(wrong, "", wrong), of(wrong, "", sound), of(wrong, "", sound), of(wrong, "", wrong)},
			want: sinks.Tally{Counted: 1, Ignored: 2, Rejected: 1}},
		"none, if the original counts":    {log: []simEvent{of(sound, "", sound)}, want: sinks.Tally{Ignored: 1}},
		"one whose original is too early": {log: []simEvent{of(dayBefore, "", sound)}, want: sinks.Tally{Counted: 1}},
		"none after another revision's":   {log: []simEvent{of(wrong, "", dayBefore), of(wrong, "", sound)}, want: sinks.Tally{Ignored: 2}},
		"each event of several once": {log: []simEvent{of(wrong, "", sound+wrong), of(wrong, "/2", sound), of(wrong, "", sound+sound)},
			want: sinks.Tally{Counted: 2, Ignored: 2, Rejected: 1}},
		"all that have only the old header": {log: []simEvent{bare, bare}, want: sinks.Tally{Counted: 2}},
		"the first, for an earlier reader": {log: []simEvent{of(sound, "", sound), of(sound, "", sound)}, reader: metric.Reader2,
			want: sinks.Tally{Counted: 1, Ignored: 1}},
		"one whose original had expired": {log: []simEvent{of(sound, "", sound)}, start: 1, want: sinks.Tally{Counted: 1}},
	} {
		w := newWorld(baseWith(t, nil), 1)
		w.store.pause = func() bool { return true }
		likes := w.likes()
		likes.Reader, likes.From, likes.Days.From, likes.Dedupe, likes.SchemaRegistry = c.reader, day, day, nil, false
		likes.Places = map[uint64]registry.Places{0: {Starts: []int64{c.start}}}
		w.plan.Metrics = []registry.Counted{likes}
		w.logs, w.starts, w.ends = [][]simEvent{slices.Clone(c.log)}, []int64{0}, []int64{int64(len(c.log))}
		s, err := w.open(w.newWriter().Worker)
		if err != nil {
			t.Fatal(err)
		}
		w.count(s.counters[0], s.lanes[0], int64(len(c.log)), w.store.pause)
		if got := s.takeSnapshot().checkpoints[0].Tally; got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
