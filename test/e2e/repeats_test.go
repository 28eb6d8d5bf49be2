package e2e

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func likesWithIDs(from, to int) (likes []string) {
	for id := from; id < to; id++ {
		likes = append(likes, fmt.Sprintf(`{"type":"like","item":"a","ts":"2024-03-07","n":%d}`, id))
	}
	return likes
}

// catchRepeats has one worker store some ids, and the next read them back.
func (s *site) catchRepeats() {
	s.configure(onlyLikes + "dedupe: {id: n, max_ids: 10}")
	for _, from := range []int{0, 15} {
		s.send(likesWithIDs(from, from+20)...)
		s.drain()
	}
	s.want("SELECT counted, repeats FROM progress", "35|5")
}

func TestARepeatIsCaughtWhoeverReadsIt(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.configure(onlyLikes + "dedupe: {id: n, max_ids: 10}")
	const score = "SELECT sum(score) FROM likes_daily"
	for from := 0; from < 40; from += 10 {
		s.send(likesWithIDs(from, from+10)...)
		if from < 30 {
			s.drain()
		}
	}
	contains(t, s.told(drain...), "records have no key", "dedupe.max_ids shortens dedupe.window")

	// The originals expire, and the stored ids that nobody needs any more are deleted.
	s.expire(40)
	s.post("INSERT INTO event_ids SELECT * REPLACE (now() - INTERVAL 9 DAY AS written_at) FROM event_ids", nil)
	s.post("ALTER TABLE event_ids DELETE WHERE written_at > now() - INTERVAL 1 DAY SETTINGS mutations_sync = 1", nil)
	s.drain()
	s.awaitCell("SELECT min(first_position) FROM event_ids", "30")
	s.send(append(likesWithIDs(38, 41), `{"type":"like","n":99}`)...)
	url := s.serve()
	worker := s.start("run", "--flush.interval=100ms")
	awaitPage(t, url+"/metrics", "headcount_repeats_total 2")
	worker.stop()
	s.want(score, "41")
	contains(t, s.run("status", "--format=csv"), "likes,events,1,0,44,41,2,1,", "Z,2\n")

	// A correction keeps its id and counts, but only once.
	corrected := s.file("letters.jsonl", strings.Replace(s.run("dead-letters", "export"), `"n":99`, `"n":99,"item":"a"`, 1))
	s.run("send", corrected, corrected)
	s.drain()
	s.want(score, "42")
	s.run("metric", "rebuild", "likes", "--force")
	s.drain()
	s.want(score, "2")
}

func TestTwoRulesThatComeToTheSameDoNotShareTheirIDs(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.configure(onlyLikes + "dedupe: {id: n}")
	s.send(likesWithIDs(0, 3)...)
	s.drain()
	s.set("dedupe.max_ids", "1000000")
	s.run("metric", "update", "--from=2024-03-08")
	s.send(likesWithIDs(2, 5)...)
	s.drain()
	s.want("SELECT score FROM likes_daily", "5")
	s.refused([]string{"metric", "update", "--format.type=tsv", "--format.columns=type,item"}, "new format", "--force")
}

func TestABatchCountsAsItsEventsWouldAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.configure("events_at: batch\nmetrics: {waits: {kind: histogram, types: [like], amount: count, by: [item]}}")
	s.send(`{"user":48213,"ts":"2024-03-07","batch":[{"type":"like","item":"a","count":2},{"type":"like","count":1},{"type":"other"},
		{"type":"like","item":"a","count":2},{"type":"like","count":1,"user":5},{"type":"online"},{"type":"offline"},
		{"type":"comment","item":"a","id":1,"text":"z"},{"type":"comment","item":"a","id":1,"text":"last"}]}`)
	for _, read := range []func(){func() { s.drain() }, s.replay} {
		read()
		s.want("SELECT item, score FROM likes_daily", "a|4")
		s.want("SELECT count() FROM set_members(metric = 'online')", "0")
		s.want("SELECT text FROM list_items(metric = 'comments')", "last")
		s.want("SELECT counted, ignored, rejected FROM progress WHERE metric = 'likes'", "2|5|2")
		s.post("OPTIMIZE TABLE rejections FINAL", nil)
		s.want("SELECT event FROM dead_letters", "2", "5")
	}
	contains(t, s.run("query", "quantiles", "--metric=waits", "--day=2024-03-07", "--at=0.5", "--format=csv"), "\n4,1.5,")
	s.run("send", s.file("letters.jsonl", strings.Replace(s.run("dead-letters", "export"), `"count":1}`, `"count":1,"item":"b"}`, 1)))
	s.drain()
	s.want("SELECT day, item, score FROM likes_daily", "2024-03-07|a|4", "2024-03-07|b|1")
}

func TestLongReleasedMetricKeepsItsReadingUntilItIsUpdated(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := fixture{t, releasesDir + "/schema3"}.site()
	const like = `{"type":"like","site":"new","ts":"2024-03-07","item":`
	s.send(like+"7}", like+"7.0}", "["+like+"7},"+like+"7}]")
	s.drain()
	s.replay()
	s.want("SELECT score FROM likes_daily WHERE site = 'new'", "1")
	const told = `SELECT count() FROM dead_letters WHERE has(metrics, 'likes') AND payload LIKE '%"new"%' AND reason LIKE '%metric update%'`
	s.want(told, "2")
	contains(t, s.run("metric", "update", "likes"), "more spellings")
	s.drain()
	s.want("SELECT score FROM likes_daily WHERE site = 'new'", "4")
	s.want("SELECT score FROM metric_scores(metric = 'votes') WHERE site = 'new' AND key = '7'", "1")
	s.want(told, "0")
}

func TestLongRecordsAtTheLimitsFitUnderACap(t *testing.T) {
	testrig.Long(t)
	if testrig.Race {
		t.Skip("the detector maps far more memory")
	}
	t.Parallel()
	avro := `{"type":"record","name":"E","fields":[
		{"name":"batch","type":{"type":"array","items":{"type":"record","name":"I","fields":[]}}},
		{"name":"next","type":["null","E"]}]}`
	many := strings.Repeat
	for name, c := range map[string]struct{ schema, rejected string }{
		"json": {"", "32771"}, "avro": {avro, "30004"}, "protobuf": {`syntax = "proto3"; message E { repeated E batch = 1; }`, "30002"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, 1)
			s.set("events_at", "batch")
			if c.schema != "" {
				s.set("format.type", name)
				s.set("format.schema_file", s.file("schema", c.schema))
			}
			s.send(map[string][]string{
				"json": {`{"batch":[` + many("1,", 32767) + `1],"user":1,"x":"` + many("x", 900) + `"}`, "[" + many("1,", 400_000) + "1]",
					many("[", 900_000), `{"page":"` + many("x", 500_000) + `","batch":[` + many("{},", 30_000) + "{}]}"},
				"avro": {"\xe0\xd4\x03\x00\x00", "\xfe\xff\xff\xff\xff\xff\xff\xff\x7f\x00\x00", "\x80\x89\x7a\x00\x00",
					many("\x00\x02", 400_000), "\x01\xfe\xff\xff\xff\x0f"},
				"protobuf": {many("\x0a\x00", 30_000), many("\x0a\x00", 450_000) + "\x0a\xff\xff\xff\xff\x07", many("\x0b", 900_000)},
			}[name]...)
			s.run("migrate")
			worker := s.command()
			const script = `ulimit -d 400000; GOMAXPROCS=2 exec "$0" run --drain --memory.limit=128MiB`
			capped := exec.CommandContext(t.Context(), "sh", "-c", script, worker.Path)
			capped.Env = worker.Env
			if out, err := capped.CombinedOutput(); err != nil {
				t.Fatalf("%v: %.2000s", err, out)
			}
			s.want("SELECT DISTINCT rejected FROM progress", c.rejected)
		})
	}
}
