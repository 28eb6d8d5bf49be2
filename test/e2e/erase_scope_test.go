package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/headcount/headcount/test/testrig"
)

func TestLongErasingAShortIDTakesOnlyTheUser(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	s.set("flush.interval", "100ms")
	s.configure("metrics: {goals: {kind: zset, types: [goal], key: team}, tips: {kind: zset, types: [tip], by: [user]}}")
	for _, site := range []string{"shop", "blog"} {
		head := `{"ts":"2024-03-07","site":"` + site + `","type":`
		s.send(head+`"like","item":7,"user":8}`, head+`"page_view","page":"7","user":7}`, head+`"follow","target":7,"user":8}`,
			head+`"check_in","place":7,"user":8}`, head+`"check_in","place":7,"user":7}`,
			head+`"comment","item":7,"id":7,"user":8}`, head+`"comment","item":7,"id":1,"user":7}`,
			head+`"like","user":7}`, head+`"like","user":8,"count":7}`)
	}
	s.send(`{"ts":"2024-03-07","site":"shop","type":"goal","team":7}`, `{"user":7`,
		`{"ts":"2024-03-07","site":"shop","type":"tip","user":7}`, `{"ts":"2024-03-08","site":"blog","type":"tip","user":7}`)
	s.drain()
	s.run("rollup")

	s.refused([]string{"erase", "7"}, `"team" of goals`, "erase.fields", "erase.spare",
		`"blog" "shop"`, "--all-sites", "nothing was erased")
	s.set("erase.spare", "team")
	s.refused([]string{"erase", "7", "--dry-run"}, "--site", "attendance")
	preview := s.run("erase", "7", "--site=shop", "--dry-run", "--format=csv")
	if want := "metric,field,site,ids attendance,user,shop,1 comments,user,shop,1 followers,target,shop,1 tips,user,shop,1 " +
		"visitors,user,shop,1"; strings.Join(strings.Fields(preview), " ") != want {
		t.Errorf("the dry run lists %q", preview)
	}
	s.want("SELECT (SELECT count() FROM erasures), (SELECT count() FROM registry WHERE kind = 'secret')", "0|0")

	contains(t, s.told("erase", "7", "nobody", "--site=shop"), "had 1 of them. Deleted 2 dead letters", "in no figure", "  nobody\n",
		"item of likes", "place of attendance", `user of visitors, on the site "blog"`)
	for range 2 {
		s.want("SELECT site, item, score FROM likes_daily", "shop|7|1", "blog|7|1")
		s.want("SELECT site, key FROM rollup_top WHERE metric = 'likes'", "shop|7", "blog|7")
		s.want("SELECT site, pv FROM uv_daily WHERE page = '7'", "shop|1", "blog|1")
		s.want("SELECT site, users FROM attendance_daily WHERE place = '7'", "shop|1", "blog|2")
		s.want("SELECT site, id, user FROM comments", "shop|7|8", "blog|7|8", "blog|1|7")
		s.want("SELECT site, target FROM followers", "blog|7")
		s.want("SELECT score FROM metric_scores(metric = 'goals') WHERE key = '7'", "1")
		s.want("SELECT DISTINCT day, texts[1] FROM labels", "2024-03-07|(erased)", "2024-03-08|7")
		s.want("SELECT JSONExtractString(payload, 'site'), JSONExtractInt(payload, 'user') FROM dead_letters", "shop|8", "blog|8", "blog|7")
		s.with(t, "erase.fields=item").replay() // what was stored with the erasure decides
	}

	// Sites share a label, so the blog's user must not name the shop's again.
	s.send(`{"ts":"2024-03-07","site":"blog","type":"tip","user":7}`)
	s.drain()
	s.post("OPTIMIZE TABLE labels FINAL", nil)
	s.says("breakdown --metric=tips --by=user --site=shop", "(erased)|1")

	// A second run must not turn to the site that is left.
	s.refused([]string{"erase", "7"}, "has or had")

	// This id is a user's on one site alone, so another site's user in an unread record is not touched, by a second run either.
	s.send(`{"ts":"2024-03-07","site":"shop","type":"online","user":9}`)
	s.drain()
	s.send(`{"ts":"2024-03-07","site":"news","type":"online","user":9}`)
	for range 2 {
		contains(t, s.told("erase", "9", "--erase.spare=item"), `only in ["team"]`)
	}
	s.drain()
	s.want("SELECT site, user FROM online_users", "news|9")
}

func TestLongErasingAUserOfOverAHundredMonths(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	const months = 101
	s := newSite(t, 1)
	s.configure("metrics: {views: {enabled: false}}\naudit: {sample: 0}")
	var records []string
	for month := range months {
		day := time.Date(2010, time.Month(1+month), 1, 0, 0, 0, 0, time.UTC).Format(time.DateOnly)
		records = append(records, `{"type":"page_view","page":"/","user":"a@b.c","ts":"`+day+`"}`)
	}
	s.send(records...)
	s.drain()
	s.run("erase", "a@b.c")
	s.want("SELECT (SELECT count() FROM packs), (SELECT uniqExact(day) FROM tokens)", fmt.Sprint("0|", months))
}

func TestLongErasedUserStartsAfresh(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 1)
	s.set("flush.interval", "100ms")
	s.configure("metrics:\n  spent: {kind: zset, types: [check_in], key: user, amount: count, by: [place]}\n" +
		"  tips: {kind: zset, types: [check_in], amount: count, by: [user]}\n" +
		"  bills: {kind: histogram, types: [check_in], key: user, amount: count}")
	spend := func(user string, amount int) {
		s.send(fmt.Sprintf(`{"type":"check_in","ts":"2024-03-07","user":%q,"count":%d,"place":"bar"}`, user, amount))
	}
	const total = "SELECT sum(score) FROM metric_scores(metric = 'spent') WHERE key = ''"
	const ofTheDay = "site = '', from = '2024-03-07', to = '2024-03-07'"
	staysUnnamed := func() { // as the cell has the 500 too
		t.Helper()
		s.post("OPTIMIZE TABLE labels FINAL", nil)
		s.want("SELECT labels[1] FROM breakdown_scores(metric = 'tips', "+ofTheDay+", by = ['user'], filter = [])", "(erased)", "bob")
	}
	has := func(amount, bills int) {
		t.Helper()
		s.want("SELECT score FROM metric_scores(metric = 'spent') WHERE key = 'ann'", fmt.Sprint(amount))
		s.want("SELECT score FROM score_cells FINAL WHERE key = 'ann'", fmt.Sprint(amount))
		s.want("SELECT sum(score) FROM histograms FINAL WHERE key = 'ann'", fmt.Sprint(bills))
		s.want("SELECT users FROM attendance_daily WHERE place = 'bar'", "2")
		staysUnnamed()
	}
	worker := s.start("run")
	spend("ann", 500)
	s.awaitCell(total, "500")

	// Other traffic makes the worker restore the day after it has heard of the erasure, and before anything is deleted.
	restored := false
	out, err := s.stepping(testrig.ClickHouseHTTP(t), "ALTER TABLE", func(string) bool {
		if !restored {
			restored = true
			spend("bob", 20)
			s.awaitCell(total, "520")
		}
		return true
	}, "erase", "ann")
	if err != nil {
		t.Fatal(err, out)
	}
	spend("ann", 1)
	s.awaitCell(total, "521")
	s.awaitCell("SELECT min(counted) FROM progress WHERE counted > 0", "3")
	has(1, 1)
	for range 2 {
		s.run("rollup")
		has(1, 1)
		s.want("SELECT key, score FROM rollup_top WHERE metric = 'spent'", "bob|20", "ann|1")
	}
	worker.stop()
	spend("ann", 2)
	s.drain()
	has(3, 2)

	// The returns outlast the sweeps, and then go.
	for _, c := range []struct{ days, kept string }{{"8", "1"}, {"2", "0"}} {
		for table, column := range map[string]string{"returns": "written_at", "erasures": "erased_at"} {
			const age = "ALTER TABLE %s UPDATE %s = %[2]s - INTERVAL %s DAY WHERE 1 SETTINGS mutations_sync = 1"
			s.post(fmt.Sprintf(age, table, column, c.days), nil)
		}
		s.run("rollup")
		s.drain()
		s.want("SELECT count() > 0 FROM returns", c.kept)
	}
	spend("ann", 1)
	s.drain()
	staysUnnamed()
	s.want("SELECT score FROM breakdown_scores(metric = 'spent', "+ofTheDay+", by = ['place'], filter = ['key=ann'])", "4")
	s.want("SELECT count FROM breakdown_quantiles(metric = 'bills', "+ofTheDay+", by = [], filter = ['key=ann'], at = [0.5])", "3")
}

func TestLongErasuresDoNotStopCounting(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := newSite(t, 2)
	// So long that each flush finds an erasure, on a slow machine too.
	worker := s.start("run", "--flush.interval=4s")
	worker.await("assigned")
	s.run("erase", "first@example.com", "--flush.interval=10ms")
	const counted = "SELECT sum(counted) > 0 FROM progress"
	for erasures := 0; s.cell(counted) == "0"; erasures++ {
		if erasures == 100 {
			t.Fatal("nothing is checkpointed")
		}
		s.send(fmt.Sprintf(`{"type":"online","user":"%d@example.com"}`, erasures), `{"type":"like","item":"a"}`)
		s.run("erase", fmt.Sprint(erasures, "@example.com"), "--flush.interval=10ms")
		time.Sleep(100 * time.Millisecond)
	}
	s.send(`{"type":"online","user":"stays"}`)
	s.awaitCell("SELECT toString(groupArray(user)) FROM online_users", "['stays']")
}

func TestLongOneWorkerRollsUp(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	if !strings.Contains((&site{t: t}).run("config"), "schedule: '@hourly'") {
		t.Error("rollups are not hourly by default")
	}
	s := newSite(t, 2)
	s.set("flush.interval", "100ms")
	workers := []*process{s.start("run"), s.start("run", "--rollup.schedule=@every 1s"), s.start("run", "--rollup.schedule=@every 1s")}
	eventually(t, "the workers to share the partitions", func() bool {
		groups, err := s.admin().DescribeGroups(t.Context(), "headcount")
		return err == nil && groups["headcount"].State == "Stable" && len(groups["headcount"].Members) == len(workers)
	})
	rollups := func(p *process) int { return strings.Count(p.String(), "rolled up") }
	var before [3]int
	for day := 1; day <= 6; day++ {
		if day == 3 { // by now each has had its share
			before = [3]int{0, rollups(workers[1]), rollups(workers[2])}
		}
		s.send(fmt.Sprintf(`{"type":"like","item":"a","ts":"2024-03-0%d"}`, day))
		s.awaitCell("SELECT count() FROM rollup_top", fmt.Sprint(day))
	}
	if rollups(workers[0]) > 0 || rollups(workers[1]) > before[1] && rollups(workers[2]) > before[2] {
		t.Error("more than one worker rolls up")
	}
}
