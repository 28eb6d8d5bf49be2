package e2e

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
)

func TestCorrectedLettersAreCountedOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.configure("fields: {site: ['header:site']}\nmetrics: {by_country: {kind: zset, types: [page_view], key: country}}")
	sent := func(value string) *kgo.Record {
		return &kgo.Record{Key: []byte("\xff"), Value: []byte(value), Timestamp: time.Date(2024, 3, 7, 12, 0, 0, 0, time.UTC),
			Headers: []kgo.RecordHeader{{Key: "site", Value: []byte("shop")}, {Key: "trace", Value: []byte("\x00\xfe")}}}
	}
	testrig.ProduceRecords(t, s.kafka.Brokers,
		sent(`{"type":"page_view","page":"/<a>","user":1,"country":{"BAD":1}}`), // views and visitors count it
		sent(`{"type":"like","item":"a","ts":"BAD DAY"}`), sent(`{"type":"like","item":"b"BAD`), sent("\xff\xfe"))
	s.drain()
	s.want("SELECT DISTINCT record_time, position(headers, 'shop') > 0 FROM dead_letters", "2024-03-07 12:00:00|1")

	s.refused([]string{"send", s.corrected(`"BAD DAY"`, `oops`)}, "no longer a JSON object", "nothing was sent")
	// The like that is still wrong becomes a dead letter again, and keeps its day.
	corrected := s.corrected(`{"BAD":1}`, `"cz"`, `BAD DAY`, `2024-03-01`)
	contains(t, s.run("check", corrected, "--format=csv"), "by_country,shop,2024-03-07")
	s.run("send", corrected)
	s.drain()
	s.want("SELECT count(), countIf(reason LIKE '%; sent again') FROM dead_letters", "6|4")
	contains(t, s.run("send", s.corrected(`\"BAD`, `\"}`)), "Sent 2 events")
	s.drain()

	for range 2 {
		s.want("SELECT site, day, page, pv FROM uv_daily", "shop|2024-03-07||1", "shop|2024-03-07|/<a>|1")
		s.want("SELECT site, day, key, score FROM metric_scores(metric = 'by_country') WHERE key != ''", "shop|2024-03-07|cz|1")
		s.want("SELECT * FROM likes_daily", "shop|2024-03-01|a|1", "shop|2024-03-07|b|1")
		s.run("metric", "rebuild", "views")
		s.drain()
	}
	s.want("SELECT DISTINCT hex(key), hex(payload) FROM dead_letters WHERE length(payload) = 2", "FF|FFFE")

	s.want("SELECT count() FROM dead_letters WHERE reason LIKE '%only for%JSON%'", "0")

	// No copy was for a metric that comes later, so its letters are still open.
	s.configure("fields: {site: ['header:site']}\n" + withNewcomer)
	s.drain()
	contains(t, s.run("dead-letters", "export", "--reason=ts is not"), `"metrics":["again"]`)
}

func TestAnUpdateTakesOverTheLettersThatItReadsAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.send("expired junk", `{"type":"like","sku":1,"ts":"2024-03-01"}`, `{"type":"like","sku":2,"ts":"2024-03-02"}`, "held junk",
		`{"type":"like","sku":3,"ts":"2024-03-03"}`)
	s.drain("--config=" + s.file("likes.yaml", onlyLikes))
	s.expire(2)
	s.configure(onlyLikes + "fields: {item: [item, sku]}")
	s.run("metric", "update", "--from=2024-03-03")
	s.drain()
	s.want("SELECT item FROM likes_daily", "3")
	s.want("SELECT offset FROM dead_letters", "0", "1", "2", "3")
}

const onlyLikes = "metrics: {views: &off {enabled: false}, visitors: *off, attendance: *off, " +
	"followers: *off, online: *off, comments: *off}\n"

func TestLettersStaySmall(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.set("date_order", "mdy")
	s.like(1)
	s.drain()
	s.seal("2024-04-01")
	s.like(100)
	s.send(`{"type":"like","item":"a","ts":"13/01/2025"}`, `{"type":"like","item":"a","ts":"14/01/2025"}`, `{"a":x}`, `{"ab":x}`)
	s.drain()
	contains(t, s.run("dead-letters", "--summary", "--format=csv"), `is final",100,`, `mdy",2,`, "invalid JSON,2,")
	s.want("SELECT count() FROM dead_letters WHERE payload != '' AND reason LIKE '%retention%'", "10")
	if lines := slices.Collect(strings.Lines(s.run("dead-letters", "export"))); len(lines) != 4 {
		t.Errorf("want those that can still be counted, got %q", lines)
	}

	for _, step := range []struct{ old, left, command string }{{"retention", "4", "rollup"}, {"JSON", "2", "run --drain"}} {
		s.post("ALTER TABLE rejections UPDATE written_at = now() - INTERVAL if(reason LIKE '%"+step.old+"%', 31, 29) DAY WHERE 1 "+
			"SETTINGS mutations_sync = 1, allow_nondeterministic_mutations = 1", nil)
		s.run(append(strings.Fields(step.command), "--dead_letters.days=30")...)
		s.want(letters, step.left)
	}
}

func TestAnUpdateHidesNoEventThatNothingCounts(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.configure(onlyLikes)
	const early = `{"type":"like","item":"a","ts":"03/01/2024"}`
	s.send(early, `{"type":"like","item":"b","ts":"2024-03-01"}`, `{"type":"like","item":"c","ts":"03/08/2024"}`)
	s.drain()
	s.set("date_order", "mdy")
	s.run("metric", "update", "--from=2024-03-07", "--force")
	s.drain()
	s.send(early)
	s.drain()
	s.want("SELECT item FROM likes_daily", "b", "c")
	s.want("SELECT offset FROM dead_letters WHERE reason LIKE '%earlier revision%'", "0", "3")
	s.run("send", s.corrected("03/01/2024", "2024-03-01"))
	s.drain()
	s.want("SELECT item, score FROM likes_daily", "a|2", "b|1", "c|1")
}
