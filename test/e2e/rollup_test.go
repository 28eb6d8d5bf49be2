package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

func likeOf(day, item string, count int) string {
	return fmt.Sprintf(`{"type":"like","ts":%q,"item":%q,"count":%d}`, day, item, count)
}

func TestRollupSaysWhichDaysItWrote(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.send(likeOf("2024-03-01", "a", 1), likeOf("2024-03-02", "a", 1), likeOf("2024-03-03", "a", 1))
	s.drain()
	contains(t, s.run("rollup", "--to", "2024-03-01"), "1 day: 2024-03-01")
	contains(t, s.run("rollup", "--from", "2024-03-04"), "No day")
	contains(t, s.run("rollup"), "2 days")
}

func TestLongRollupsRaceAndDie(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, want, events := newSite(t, 3), recount.New(), recount.NewEvents(9, 45, 3000, 200)
	worker := s.start("run", "--flush.interval=200ms", "--rollup.schedule=@every 1s")
	for round := range 8 {
		s.produce(events.Take(4000, want))
		one, other := s.start("rollup"), s.start("rollup")
		time.Sleep(time.Duration(round) * 150 * time.Millisecond)
		one.kill()
		s.want("SELECT metric FROM rollup_top GROUP BY metric, site, day HAVING count() != uniqExact(key) OR count() != max(rank)")
		other.kill()
	}
	worker.await("rolled up")
	worker.stop()
	s.drain()
	s.run("rollup")
	want.CheckRollups(t, s.dsn, 100)
}

func TestLongRollupsOutliveRetention(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, want := newSite(t, 2), recount.New()
	s.produce(recount.NewEvents(3, 40, 500, 20).Take(8000, want))
	s.send(`{"type":"like","item":"today","site":"new"}`)
	s.drain()
	var before [][][]string
	questions := []string{"uv --all-pages", "top -n 0", "scores", "attendance --all-places"}
	for _, q := range questions {
		before = append(before, s.ask(strings.Fields(q)...))
	}
	audit := s.run("query", "error")
	worker := s.start("run", "--flush.interval=50ms")
	worker.await("assigned")

	eventually(t, "the running worker to let retention go on", func() bool {
		s.run("rollup", keepFrom("2024-02-20"))
		return s.cell(detailFrom) != unsealed
	})
	from := s.cell(detailFrom)
	if from != "2024-02-20" && from != "2024-02-21" { // midnight may have passed
		t.Fatalf("the state starts on %s", from)
	}
	s.want("SELECT min(day) FROM (SELECT day FROM scores UNION ALL SELECT day FROM sketches UNION ALL SELECT day FROM bitmaps "+
		"UNION ALL SELECT day FROM packs)", from)

	s.send(likeOf("2024-02-19", "late", 1000), `{"type":"page_view","ts":"2024-02-01","page":"/late","user":1}`)
	eventually(t, "the dead letters", func() bool {
		return s.cell("SELECT count() FROM dead_letters WHERE reason LIKE '%retention.days%'") == "2"
	})
	worker.stop()
	// A frozen worker's rows may land at any time.
	testrig.Exec(t, s.dsn, "INSERT INTO scores SELECT metric_id, '2024-02-01', '', '1', 1, 0, 9999, 99999999, 0, false FROM metrics "+
		"WHERE metric = 'likes'")
	s.want("SELECT min(day) FROM likes_daily", from)
	contains(t, s.run("rollup"), "No day")
	for i, q := range questions {
		s.answers(before[i], strings.Fields(q)...)
	}
	if after := s.run("query", "error"); after != audit {
		t.Errorf("the audit was\n%s\nand is\n%s", audit, after)
	}
	s.refused([]string{"query", "uv-range", "--page=/p/0", "--month", "2024-02"}, "starts on "+from)
	s.refused([]string{"metric", "rebuild", "likes"}, "retention.days", "--force")
}
