package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
)

const (
	detailFrom  = "SELECT detail_from FROM stored_days"
	rolledLikes = "SELECT sum(score) FROM metric_rollup(metric = 'likes') WHERE key = ''"
	letters     = "SELECT count() FROM dead_letters"
	unsealed    = "1970-01-01"
)

// retain runs a rollup that wants the day of site.like sealed, with no way to reach Kafka, and returns what it said.
func (s *site) retain() string {
	s.t.Helper()
	return s.told("rollup", keepFrom("2024-04-01"), "--kafka.brokers=127.0.0.1:1")
}

func TestLongRetentionWaitsForEveryMetricAndTopicUntilRetired(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	_, err := s.admin().CreateTopic(t.Context(), 1, 1, nil, "more")
	noError(t, err)
	everything := []string{"--kafka.topics=events,more", "--config=" + s.file("more.yaml", withNewcomer)}
	s.like(3)
	s.drain(everything...)
	s.retain()
	s.drain()
	contains(t, s.retain(), "no worker has reported on metric again, topic more", "retire")

	s.refused([]string{"metric", "retire", "likes"}, "still count")
	s.refused([]string{"source", "retire", "events"}, "still read")
	s.run("metric", "retire", "again")
	s.drain(everything[1]) // which takes it up again
	s.run("source", "retire", "more")
	s.run("metric", "rebuild", "again", "--force", everything[1])
	s.drain()
	contains(t, s.retain(), "no worker has reported on metric again")
	s.want(detailFrom, unsealed)
	s.drain(everything[1])
	s.retain()
	s.want(rolledLikes, "3")
	s.want("SELECT score FROM metric_rollup(metric = 'again') WHERE key = ''", "3")
	s.want("SELECT count() FROM scores", "0")
}

func TestLongQuestionSaysWhatRetentionLeavesOut(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	for day := 1; day <= 20; day++ {
		head := fmt.Sprintf(`{"ts":"2024-03-%02d","user":1,"type":`, day)
		s.send(head+`"check_in"}`, head+`"page_view","page":"/"}`, head+fmt.Sprintf(`"like","item":"%c"}`, 'a'+day/13))
	}
	s.drain()
	questions := []string{"streaks", "streaks 1 --to 2024-03-20", "uv-range --page /", "calendar 1", "full-attendance",
		"new-users --from 2024-03-15", "retention --from 2024-03-15"}
	quiet := func(questions ...string) {
		t.Helper()
		for _, question := range questions {
			if out := s.told(strings.Fields("query " + question)...); strings.Contains(out, "retention.days") {
				t.Errorf("query %s: %s", question, out)
			}
		}
	}
	quiet(questions...)

	s.seal("2024-03-11")
	from := s.cell(detailFrom)
	for _, question := range questions {
		contains(t, s.told(strings.Fields("query "+question)...), "retention.days", from)
	}
	quiet("uv", "uv-range", "active", "top", "attendance",
		"streaks --from 2024-03-15", "retention --active --from 2024-03-15", "calendar 1 --day 2024-03-15")
	s.redis()
	contains(t, s.told("redis", "export", "likes", "likes:{day}"), "retention.days", from)

	s.says("rank a", "1|a|12")
	s.want("SELECT * FROM top_n(metric = 'likes', site = '', from = '2024-03-01', to = '2024-03-31', n = 5)", "1|a|12", "2|b|8")
	s.says("uv --metric visitors --day 2024-03-01", "2024-03-01|1|1")
}

func TestEachMetricMayHaveItsOwnRetention(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	ago := func(days int) string { return time.Now().UTC().AddDate(0, 0, -days).Format(time.DateOnly) }
	visit := func() {
		for _, day := range []string{ago(50), ago(20), ago(0)} {
			head := `{"ts":"` + day + `","user":1,"page":"/","item":"a","type":`
			s.send(head+`"page_view"}`, head+`"check_in"}`, head+`"like"}`)
		}
	}
	s.configure("retention: {days: 30}\nmetrics: {visitors: {retention_days: 10}, attendance: {retention_days: 0}}")
	visit()
	s.drain()
	for range 2 {
		s.run("rollup", "--config="+s.file("without.yaml", "retention: {days: 30}")) // so it goes by what the workers have
		s.drain()
	}
	s.want("SELECT metric, uniqExact(day) FROM (SELECT metric_id, day FROM scores UNION ALL SELECT metric_id, day FROM bitmaps) AS state "+
		"JOIN metrics USING metric_id GROUP BY metric", "views|2", "likes|2", "visitors|1", "attendance|3")
	visit()
	s.drain()
	s.want("SELECT metrics FROM dead_letters", "[views visitors]", "[likes]", "[visitors]")
	s.says("uv", ago(50)+"|1|1", ago(20)+"|2|1", ago(0)+"|2|1")
	s.want("SELECT pv, uv FROM uv_daily WHERE page = ''", "2|1")
	s.refused([]string{"query", "new-users", "--from", ago(20)}, "past retention")
	s.says("streaks 1 --from "+ago(50), "1|3|1|"+ago(50)+"|"+ago(50)+"|1")
}
