package health

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/internal/calendar"
)

var noon = time.Date(2024, 3, 7, 12, 0, 0, 0, time.UTC)

// sound has a worker that has counted all of one partition, an hour ago, for two metrics.
func sound() Facts {
	stream := Stream{Offset: 1000, Events: 1000, StoredAt: noon.Add(-time.Hour)}
	ends := map[int32]int64{0: 1000}
	return Facts{Now: noon, Metrics: []string{"likes", "views"}, Days: 1, Sources: []Source{{
		Topic: "events", FirstPartitions: 1, Logs: map[int32]Log{0: {End: 1000}},
		Streams: map[string]map[int32]Stream{"likes": {0: stream}, "views": {0: stream}},
		Workers: []Worker{{Metrics: []string{"likes", "views"}, BeatAt: noon, CountedAt: noon, Patience: time.Minute,
			Ends: ends, OldEnds: ends}},
	}}}
}

type change func(*Facts, *Source, *Worker)

func stopped(_ *Facts, _ *Source, w *Worker)      { w.Stopped = true }
func withoutKafka(_ *Facts, s *Source, _ *Worker) { s.Logs = nil }

func after(d time.Duration) change {
	return func(f *Facts, _ *Source, _ *Worker) { f.Now = noon.Add(d) }
}

func logAt(partition int32, start, end int64) change {
	return func(_ *Facts, s *Source, _ *Worker) { s.Logs[partition] = Log{start, end} }
}

func sawEnds(old, last int64) change {
	return func(_ *Facts, _ *Source, w *Worker) {
		w.OldEnds, w.Ends = map[int32]int64{0: old}, map[int32]int64{0: last}
	}
}

func storedLately(_ *Facts, s *Source, _ *Worker) {
	for _, streams := range s.Streams {
		streams[0] = Stream{Offset: 1000, Events: 1000, StoredAt: noon.Add(-2 * time.Minute)}
	}
}

func noTrace(_ *Facts, s *Source, _ *Worker) { s.Streams, s.Workers = nil, nil }

func likesHeld(_ *Facts, s *Source, w *Worker) {
	w.Held = []string{"likes"}
	s.Streams["views"][0] = Stream{Offset: 1001, StoredAt: noon}
}

func recorded(f *Facts, _ *Source, _ *Worker) {
	f.Gaps = []Gap{{Topic: "events", FirstOffset: 1000, Records: 400, Metrics: f.Metrics, NoticedAt: noon}}
	f.Missed = map[string]Missed{"likes": {400, noon}, "views": {400, noon}}
}

func TestJudge(t *testing.T) {
	for name, c := range map[string]struct {
		changes []change
		kinds   string // with a ! after each that fails
		lag     string // of likes
		words   string
	}{
		"an idle topic":          {nil, "", "0", ""},
		"a flush's worth":        {[]change{logAt(0, 0, 1090)}, "", "90", ""},
		"a large lag":            {[]change{logAt(0, 0, 3000)}, "lag", "2000", "2,000 records in Kafka are not"},
		"an old lag":             {[]change{storedLately, logAt(0, 0, 1001), sawEnds(1001, 1001)}, "lag", "1", "over 60 seconds"},
		"an old lag, no Kafka":   {[]change{storedLately, withoutKafka, sawEnds(1002, 1005)}, "lag", "5", "waited"},
		"a stall":                {[]change{logAt(0, 0, 1001), sawEnds(1001, 1001)}, "lag stall!", "1", "was stored for over"},
		"a crash loop":           {[]change{stopped, logAt(0, 0, 1001), sawEnds(1001, 1001)}, "no-worker lag stall!", "1", "logs"},
		"a held metric":          {[]change{likesHeld, logAt(0, 0, 1001), sawEnds(1001, 1001)}, "held! lag", "1", "events of likes are"},
		"expired heartbeats":     {[]change{noTrace}, "no-worker! lag", "1000", "over 5 minutes"},
		"a drain, long ago":      {[]change{stopped, after(time.Hour)}, "no-worker", "0", "no worker is counting, so"},
		"a restart":              {[]change{stopped, logAt(0, 0, 1090)}, "no-worker lag", "90", "90 records"},
		"a missed heartbeat":     {[]change{after(25 * time.Second)}, "", "0", ""},
		"a killed worker":        {[]change{after(31 * time.Second)}, "no-worker", "0", ""},
		"abandoned records":      {[]change{after(6 * time.Minute), logAt(0, 0, 1090)}, "no-worker! lag", "90", "over 5 minutes"},
		"no worker and no Kafka": {[]change{stopped, withoutKafka}, "unwatched", "unknown", "may have deleted"},
		"deleted unread":         {[]change{stopped, logAt(0, 1400, 1400)}, "no-worker new-gap", "400", "deleted 400 records"},
		"deleted once read":      {[]change{logAt(0, 1000, 1000)}, "", "0", ""},
		"a gap, half written":    {[]change{logAt(0, 1400, 1410), recorded}, "gap", "10", "deleted 400 records"},
		"an added partition":     {[]change{logAt(1, 7, 10)}, "new-gap", "3", "deleted 7 records"},
		"a new metric, old topic": {[]change{logAt(0, 990, 1000), func(_ *Facts, s *Source, _ *Worker) { delete(s.Streams, "likes") }},
			"", "10", ""},
		"a metric left out": {[]change{func(_ *Facts, _ *Source, w *Worker) { w.Metrics = []string{"views"} }},
			"no-worker", "0", "no worker is counting likes,"},
		"a stuck worker": {[]change{func(_ *Facts, _ *Source, w *Worker) { w.Trouble = "waits" }}, "worker no-worker", "0", "as it waits"},
		"Kafka is down": {[]change{withoutKafka, func(f *Facts, _ *Source, _ *Worker) { f.KafkaError = errors.New("refused") }},
			"kafka!", "unknown", "refused"},
	} {
		f := sound()
		for _, apply := range c.changes {
			apply(&f, &f.Sources[0], &f.Sources[0].Workers[0])
		}
		report := Judge(f)
		var kinds []string
		for _, p := range report.Problems {
			if p.Fails {
				p.Kind += "!"
			}
			kinds = append(kinds, p.Kind)
		}
		lag := "unknown"
		if records, known := report.Lags["likes"]; known {
			lag = fmt.Sprint(records)
		}
		if strings.Join(kinds, " ") != c.kinds || lag != c.lag || !strings.Contains(fmt.Sprint(report.Problems), c.words) {
			t.Errorf("%s: lag %s, %+v; want lag %s, %q with %q", name, lag, report.Problems, c.lag, c.kinds, c.words)
		}
	}
}

func TestAGapConcernsNoLaterDay(t *testing.T) {
	f := sound()
	recorded(&f, nil, nil)
	gap, day := Judge(f).Problems[0], calendar.Of(noon)
	later := calendar.Span{From: day + 2, To: calendar.Last}
	if !gap.Concerns("likes", calendar.Span{From: day, To: day}) || gap.Concerns("likes", later) || gap.Concerns("new", calendar.Always) {
		t.Errorf("%+v", gap)
	}
}
