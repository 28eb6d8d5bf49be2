package e2e

import (
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
)

func TestLongUpdatesImportsAndExpiryMeet(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	// A stray whose Kafka time is ahead too is counted, but must not move the first day.
	stray := `{"type":"like","item":"a","ts":"2099-01-01"}`
	testrig.ProduceRecords(t, s.kafka.Brokers, &kgo.Record{Value: []byte(stray), Timestamp: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)})
	s.send(likeOf("2024-03-01", "a", 1), likeOf("2024-03-02", "a", 2), likeOf("2024-03-03", "a", 4),
		`{"type":"follow","user":1,"target":2,"ts":"2024-03-03"}`, `{"type":"sub","user":3,"target":2,"ts":"2024-03-03"}`)
	s.drain()
	s.expire(2)
	again := []string{"metric", "update", "likes", "--types.like=like,fave"}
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
