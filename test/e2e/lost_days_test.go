package e2e

import (
	"net/http"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func TestLongLossAfterARollupIsToldToEveryReader(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	s.visit()
	s.run("rollup")
	s.run("status")

	const told = "figures of visitors are too low"
	s.lose("sketches", "day = '2024-03-01'")
	s.refused([]string{"status"}, told, "headcount metric update visitors --from 2024-03-01")
	a := s.serveAPI()
	warnings := func(path string) string { return strings.Join(a.get(path).header.Values("Headcount-Warning"), "\n") }
	contains(t, warnings("/api/v1/uv"), told)
	if other := warnings("/api/v1/uv?day=2024-03-02"); strings.Contains(other, told) {
		t.Errorf("a day that is whole has the warning %s", other)
	}
	// The accuracy card asks this, and must read what the chart reads.
	if estimates, _ := a.page("/page/error-of-totals?quick=true", "approx"); strings.Join(estimates, " ") != "0 50" {
		t.Errorf("the audit has the estimates %v", estimates)
	}
	s.refused([]string{"query", "error", "--quick"}, "alarm: 3 counts")

	s.lose("bitmaps", "day = '2024-03-01'")
	s.refused([]string{"query", "error"}, "alarm: "+told)

	s.run("metric", "accept-loss", "visitors")
	s.run("status")
	contains(t, s.told("query", "uv"), told, "accepted")

	s.run("metric", "update", "visitors", "--from=2024-03-01")
	s.drain()
	s.want("SELECT count() FROM losses", "0")
	s.says("uv", "2024-03-01|50|50", "2024-03-02|50|50")
}

// The views refuse such days, so the questions must tell them where to start.
func TestLongQuestionsFollowUsersOnlyWhereTheirIDsAre(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	for _, day := range []string{"01", "02", "03", "04"} {
		s.send(`{"type":"page_view","page":"/","user":1,"ts":"2024-03-` + day + `"}`)
	}
	s.drain()
	s.run("metric", "update", "visitors", "--audit.ids=hashed", "--from=2024-03-04")
	s.drain("--audit.ids=hashed")
	// No row says that nobody came back on the day whose ids are hashed.
	s.says("retention --active --after 1 --to 2024-03-03", "2024-03-01|1|1|1|1", "2024-03-02|1|1|1|1")
	const growth = "SELECT * FROM member_growth(metric = 'visitors', site = '', key = '', from = '2024-03-04', to = '2024-03-04')"
	contains(t, testrig.Failure(t, s.dsn, growth), "audit.ids changed between")
	s.says("new-users --day 2024-03-04", "2024-03-04|1|1|0")

	s.post("INSERT INTO sketches (metric_id, day, precision, audited) SELECT metric_id, '2024-03-02', 14, false "+
		"FROM revisions WHERE metric = 'visitors' AND next_day IS NOT NULL", nil) // as an import leaves it
	for question, rows := range map[string][]string{
		"new-users --to 2024-03-03":                     {"2024-03-01|1|1|0", "2024-03-02|1|0|1", "2024-03-03|1|0|1"},
		"retention --after 1 --day 2024-03-01":          {"2024-03-01|1|1|1|1"},
		"streaks --metric visitors --to 2024-03-03":     {"1|3|3|2024-03-01|2024-03-03|3"},
		"union --metric visitors 2024-03-01 2024-03-02": {"1"},
		"calendar 1 --metric visitors --day 2024-03-02": {"2024-03-02|true"},
	} {
		s.says(question, rows...)
		contains(t, s.told(strings.Fields("query "+question)...), "imported from Redis", "first_import=2024-03-02")
	}

	// The questions' own checks come before the guards, so this puts a guard where one will meet it.
	const guard = "the figures would be wrong: ask for other days"
	testrig.Exec(t, s.dsn, "CREATE OR REPLACE VIEW days_without_ids AS SELECT '' AS site, today() AS day, '' AS key "+
		"WHERE (SELECT throwIf(count() > 0, '"+guard+"') FROM revisions WHERE metric = {metric:String}) = 0")
	for _, reader := range []*site{s, s.with(t, "clickhouse.dsn=http://"+testrig.ClickHouseHTTP(t)+"/"+s.database())} {
		got := reader.serveAPI().get("/api/v1/new-users?to=2024-03-03")
		if got.status != http.StatusBadRequest || !strings.Contains(got.body, `"`+guard+`"`) {
			t.Errorf("a guard gives %d %s", got.status, got.body)
		}
	}
}
