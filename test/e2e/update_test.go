package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

const (
	withSpellings = "types: {page_view: [page_view, pv], check_in: [check_in, arrive], like: [like, fave]}\n"
	withBots      = withSpellings + "ignore: {bots: {field: agent, equals: [bot]}}\n"
)

var (
	firstOfWeek = time.Date(2024, 2, 23, 0, 0, 0, 0, time.UTC)
	epochTime   = regexp.MustCompile(`"ts":(\d+)`)
	respell     = strings.NewReplacer(`"page_view"`, `"pv"`, `"check_in"`, `"arrive"`, `"like"`, `"fave"`)
)

// untidy is a record, and what it would be if its producer had used the usual spelling.
type untidy struct {
	day       int // from 1
	sent, old []byte
	bot       bool
}

// untidyWeek is in order of day. It leaves out sets and lists, which have no days.
func untidyWeek(n int) (week []untidy) {
	events := recount.NewEvents(13, 7, 60, 8)
	for len(week) < n {
		value := events.Next()
		found := epochTime.FindSubmatch(value)
		if found == nil {
			continue
		}
		seconds, _ := strconv.ParseInt(string(found[1]), 10, 64)
		e := untidy{day: 1 + int(seconds-firstOfWeek.Unix())/86400, sent: value, old: value}
		e.bot = len(week)%7 == 0 && value[len(value)-1] == '}'
		if len(week)%3 == 0 {
			e.sent = []byte(respell.Replace(string(value)))
		}
		if e.bot {
			e.sent = append([]byte(`{"agent":"bot",`), e.sent[1:]...)
		}
		week = append(week, e)
	}
	slices.SortStableFunc(week, func(a, b untidy) int { return a.day - b.day })
	return week
}

// recountOf knows the other spellings from one day on, and ignores the bots from another.
func recountOf(week []untidy, spellingsFrom, botsFrom int) *recount.Recount {
	want := recount.New()
	for _, e := range week {
		switch {
		case e.bot && e.day >= botsFrom:
		case e.day >= spellingsFrom:
			want.Add(e.old)
		default:
			want.Add(e.sent)
		}
	}
	return want
}

func (s *site) sendUntidy(week []untidy) {
	var values [][]byte
	for _, e := range week {
		values = append(values, e.sent)
	}
	s.produce(values)
}

func TestLongUpdateKeepsTheDaysThatKafkaHasLost(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, week := newSite(t, 2), untidyWeek(6000)
	fifth := slices.IndexFunc(week, func(e untidy) bool { return e.day == 5 })
	week, fifth = week[fifth%2:], fifth-fifth%2
	s.sendUntidy(week)
	s.drain()
	s.run("rollup")
	s.expireIn(0, int64(fifth/2))
	s.expireIn(1, int64(fifth/2))

	s.configure(withSpellings)
	s.refused(drain, "headcount metric update views")
	s.refused([]string{"metric", "update", "--from=2024-02-26"}, "Kafka no longer holds", "from 2024-02-27 on", "--force")
	contains(t, s.run("metric", "update", "--dry-run"), "visitors is counted again from 2024-02-27", `is now ["pageview","pv"]`)
	s.refused(drain, "other settings")
	if out := s.run("metric", "update"); strings.Contains(out, "comments") {
		t.Errorf("comments has not changed:\n%s", out)
	}
	contains(t, s.run("metric", "update"), "No metric has changed")
	contains(t, s.run("metric", "list", "--format=csv"), "views,zset,1,live,,,,\n", `views,zset,2,pending,2024-02-27,,"0%,`)
	recountOf(week, 8, 8).Check(t, s.dsn)

	s.drain()
	contains(t, s.run("metric", "list", "--format=csv"), "views,zset,1,live,,2024-02-26,,\n", "views,zset,2,live,2024-02-27,,,")
	recountOf(week, 5, 8).CheckRollups(t, s.dsn, 100)
	for _, kind := range []string{"page_view", "pv", "check_in", "like"} {
		late := fmt.Appendf(nil, `{"type":%q,"ts":"2024-02-24T10:00:00Z","user":"late","page":"/p/0","item":1}`, kind)
		week = append(week, untidy{day: 2, sent: late, old: late})
		s.produce([][]byte{late})
	}

	s.configure(withBots)
	contains(t, s.run("metric", "update", "--from=2024-02-29"), "likes is counted again from 2024-02-29", "ignore rules")
	s.drain()
	want := recountOf(week, 5, 7)
	want.Check(t, s.dsn)
	s.answersAll(want.Answers()[:20]) // each question once, over the whole week
	s.run("rollup")
	want.CheckRollups(t, s.dsn, 100)
	s.want("SELECT count() FROM gaps", "0")
	s.want("SELECT count(), uniqExact(metric) FROM progress", "7|7")
	s.awaitCell("SELECT uniqExact(metric_id, day) FROM sketches", "7")

	contains(t, s.run("metric", "update", "likes", "--from=2024-02-28", "--dry-run"),
		"from 2024-02-28 to 2024-02-28, also the ignore rules have changed")

	// Once an old revision's days are sealed, it is not counted any more, but its late events are still told of.
	before := s.inquire("headcount query uv")
	s.seal("2024-02-29")
	s.send(`{"type":"like","ts":"2024-02-24","item":1}`)
	s.drain()
	s.want("SELECT metrics FROM dead_letters WHERE reason LIKE '%retention.days%'", "[likes]")
	if after := s.inquire("headcount query uv"); !slices.Equal(before, after) {
		t.Errorf("before the seal: %v\nafter it: %v", before, after)
	}
	s.refused([]string{"metric", "update", "likes", "--from=2024-02-27", "--force"}, "past retention")
}

// poll asks some queries over and over, until the function that it returns is called. That gives each one's distinct answers.
func (s *site) poll(queries ...string) (stop func() map[string][]string) {
	seen, done := map[string][]string{}, make(chan struct{})
	address := "http://" + testrig.ClickHouseHTTP(s.t) + "/?database=" + s.database() + "&query="
	var polling sync.WaitGroup
	polling.Go(func() {
		for last := false; !last; {
			select {
			case <-done:
				last = true
			default:
			}
			for _, sql := range queries {
				status, answer := get(address + url.QueryEscape(sql))
				if status != http.StatusOK {
					s.t.Error(answer)
				}
				seen[sql] = slices.Compact(append(seen[sql], answer))
			}
		}
	})
	return func() map[string][]string {
		close(done)
		polling.Wait()
		return seen
	}
}

func TestLongNoFigureDipsInAnUpdateOrARebuild(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, week := newSite(t, 2), untidyWeek(60_000)
	s.sendUntidy(week)
	s.drain()
	s.run("rollup")
	recountOf(week, 8, 8).CheckRollups(t, s.dsn, 100)
	const respelled = "SELECT count() FROM revisions WHERE next_day IS NULL AND position(definition, '\"pv\"') > 0"
	figures := []string{"SELECT sum(pv), sum(uv) FROM uv_daily", "SELECT sum(pv), sum(uv) FROM rollup_uv",
		"SELECT sum(score) FROM rollup_top WHERE metric = 'views'", "SELECT sum(pv), sum(uv) FROM daily_uv(quick = true)"}
	stop := s.poll(figures...)

	// It keeps the old settings throughout, and its small flushes show the figures as they grow.
	old := s.start("run", "--flush.interval=20ms", "--clickhouse.delete_delay=10m")
	s.configure(withSpellings)
	s.run("metric", "update", "views", "visitors", "likes", "attendance")
	s.awaitCell(respelled, "2")
	old.await("follows the stored definition")
	const viewsID = "SELECT metric_id FROM metrics WHERE metric = 'views'"
	updated := s.cell(viewsID)
	s.run("metric", "rebuild", "views")
	eventually(t, "the rebuild to go live", func() bool { return s.cell(viewsID) != updated })
	for sql, answers := range stop() {
		if len(answers) != 2 {
			t.Errorf("%s: want the old answer and then the new one, got %q", sql, answers)
		}
	}

	// However slow a reader was, its rows were still there. They go with a worker that has no delay.
	oldRows := "SELECT count() > 0 FROM scores WHERE metric_id = " + updated
	s.want(oldRows, "1")
	stop = s.poll(figures...)
	old.stop()
	s.drain()
	s.awaitCell(oldRows, "0")
	for sql, answers := range stop() {
		if len(answers) != 1 {
			t.Errorf("%s: want one answer while the old rows are deleted, got %q", sql, answers)
		}
	}
	recountOf(week, 1, 8).Check(t, s.dsn)
	recountOf(week, 1, 8).CheckRollups(t, s.dsn, 100)
}

func TestLongRollingDeployAndTheWayBack(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, week := newSite(t, 4), untidyWeek(3000)
	s.sendUntidy(week[:1000])
	s.drain()
	old := s.with(t)
	first := old.start("run", "--flush.interval=500ms")
	s.configure(withSpellings)
	s.run("metric", "update")
	second := s.start("run", "--flush.interval=500ms")
	s.awaitMembers(2)
	s.sendUntidy(week[1000:2000])
	first.stop()
	first = old.start("run", "--flush.interval=500ms") // as after a crash
	s.awaitMembers(2)
	s.sendUntidy(week[2000:])
	old.drain()
	recountOf(week, 1, 8).Check(t, s.dsn)
	for _, worker := range []*process{first, second} {
		if strings.Contains(worker.String(), "more than once") {
			t.Errorf("the two do not share the partitions:\n%s", worker)
		}
	}

	old.run("metric", "update")
	second.await("follows the stored definition")
	s.drain()
	recountOf(week, 8, 8).Check(t, s.dsn)
	second.stop()
	s.refused([]string{"run", "--types.like=like,other"}, "other settings")
}
