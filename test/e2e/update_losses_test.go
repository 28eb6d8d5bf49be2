package e2e

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
)

func TestLongUpdateSaysWhatItWouldCost(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	// A stray whose Kafka time is ahead too is counted, but must not move the first day.
	stray := `{"type":"like","item":"a","ts":"2099-01-01"}`
	testrig.ProduceRecords(t, s.kafka.Brokers, &kgo.Record{Value: []byte(stray), Timestamp: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)})
	s.send(vote("like", "2024-03-01", "a", 1), vote("like", "2024-03-02", "a", 2), vote("like", "2024-03-03", "a", 4),
		`{"type":"follow","user":1,"target":2,"ts":"2024-03-03"}`, `{"type":"sub","user":3,"target":2,"ts":"2024-03-03"}`)
	s.drain()
	s.expire(2)
	again := []string{"metric", "update", "likes", "--types.like=like,fave"}
	contains(t, s.run(append(again, "--dry-run")...), "from 2024-03-02")
	s.refused([]string{"metric", "update", "likes", "--timezone=Asia/Tokyo"}, "2024-03-01 15:00 to 2024-03-02 00:00 UTC are counted twice")
	s.refused([]string{"metric", "update", "likes", "--timezone=America/Lima"}, "00:00 to 2024-03-02 05:00 UTC are not counted")
	s.refused([]string{"metric", "update", "--hll.precision=15"}, "headcount metric rebuild visitors")
	s.refused([]string{"metric", "update", "likes", "--from=03/04/2024"}, "--from")
	r := s.redis()
	r.do("ZADD likes:20240302 8 a")
	s.run("redis", "import", "likes", "likes:{day}")
	s.refused(append(again, "--from=2024-03-02"), "redis import", "from 2024-03-03 on")

	// What it needs expires before any worker comes to it.
	s.run(again...)
	s.refused([]string{"redis", "import", "likes", "likes:{day}"}, "being counted again")
	s.expire(4)
	contains(t, s.told(drain...), "has failed", "before they were read")
	contains(t, s.run("metric", "list"), "failed")
	s.want(totalLikes, "16")

	s.run(append(again, "--force", "--from=2024-03-03")...)
	contains(t, s.run("metric", "update", "followers", "--types.follow=follow,sub"), "nothing is taken away")
	s.expire(5)
	s.drain()
	s.want(totalLikes, "11")
	s.want("SELECT user FROM followers", "1", "3")
	r.do("ZADD likes:20240301 16 a")
	r.do("ZADD likes:20240303 32 a")
	s.run("redis", "import", "likes", "likes:{day}")
	s.run("redis", "export", "likes", "out:{day}")
	s.want(totalLikes, "59")
	contains(t, r.one("ZSCORE out:20240301 a")+" "+r.one("ZSCORE out:20240303 a"), "17 32")
}

func TestLongMetricOfTheReleaseCanBeUpdated(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := fixture{t, releasesDir + "/schema3"}.site()
	s.run("migrate")
	const figures = "SELECT 'views', day, sum(pv) FROM daily_uv(quick = false) GROUP BY day UNION ALL " +
		"SELECT 'attendance', day, sum(members) FROM daily_members(metric = 'attendance', quick = false) GROUP BY day"
	before := s.inquire(figures)
	s.set("fields.user", "user,uid")
	contains(t, s.run("metric", "update"), "attendance is counted again from 2024-02-01", "kept no record of imports",
		"readers is counted again from 2024-02-28")
	s.send(`{"type":"check_in","uid":"new","ts":"2024-03-01"}`)
	s.drain()
	want := slices.Sorted(slices.Values(append(before, "attendance|2024-03-01|1")))
	if got := s.inquire(figures); !slices.Equal(got, want) {
		t.Errorf("got %v\nwant %v", got, want)
	}
	s.want("SELECT uniques FROM metric_uniques(metric = 'readers') WHERE site = 'redis' AND key = ''", "4")
}

func TestAnUpdateFailsIfItsTopicIsMadeAgain(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.like(3)
	s.drain()
	s.run("metric", "update", "likes", "--from=2024-03-07")
	s.use(testrig.Kafka(t, 1))
	s.run("source", "new", "events")
	s.like(1)
	contains(t, s.told(drain...), "has failed")
	s.want(totalLikes, "4")
}

func TestLongOldWorkersFollowWhatTheyCan(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	const view = `{"type":"page_view","page":"/","ts":"2024-03-07","agent":"bot","user":%d}`
	old := s.with(t, "config="+s.file("old.yaml", withBots))
	s.send(fmt.Sprintf(view, 1))
	old.drain()
	// The update takes the rule away, and brings a secret that the old workers lack.
	s.configure(withSpellings + "audit: {ids: hashed}\nid_secret: swordfish")
	s.run("metric", "update")
	s.send(fmt.Sprintf(view, 2))
	contains(t, old.told(drain...), "follows the stored definition", "restart this worker with id_secret")
	s.drain()
	s.want("SELECT pv, uv FROM uv_daily WHERE page = ''", "2|2")
}
