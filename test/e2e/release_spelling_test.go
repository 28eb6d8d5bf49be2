package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
	"github.com/headcount/headcount/test/testrig/older"
)

// changeSpellings takes a migrated database across an update to the third reader. The records of the first day have left Kafka by then.
func (s *site) changeSpellings(released *inprocess.Site) {
	const capitals = "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
	const settings = "metrics: {attendance: {by: [town]}}\nflush: {interval: 100ms}\n"
	lower, t := strings.ToLower(capitals), s.t
	s.configure(settings)
	released.WithFile(settings).DefineAsReleased()
	sendAll := func(day int, users ...string) {
		const shape = `{"type":%q,"user":%q,"ts":"2024-03-0%d","page":"/","target":"a ","item":"a ","id":%[2]q,"town":"ko\u0308ln"}`
		for _, typ := range []string{"check_in", "page_view", "follow", "comment", "like"} {
			for _, user := range users {
				s.send(fmt.Sprintf(shape, typ, user, day))
			}
		}
	}
	sendAll(1, capitals, "   880011", "zoe\u0301")
	sendAll(2, capitals, lower, "undefined")
	const figures = "SELECT (SELECT groupArray(uv) FROM (SELECT uv FROM uv_daily WHERE page = '' ORDER BY day)), " +
		"(SELECT count() FROM followers)"
	s.drain()
	s.replay()
	s.run("rollup")
	s.want(figures, "[3 3]|5")

	s.expire(5 * 3)
	contains(t, s.run("metric", "update", "--from", "2024-03-02"), "for 3 ids", "a UUID in lower case")
	s.send(`{"type":"unfollow","user":"zoé","target":"a","ts":"2024-03-02"}`)
	s.drain()
	s.want(figures, "[3 1]|3")
	s.want("SELECT item, user FROM comments ORDER BY user", "a|"+lower, "a|880011", "a|undefined", "a|zoé")
	for _, user := range []string{capitals, lower} {
		contains(t, s.printed("streaks", user), lower+",2,2,2024-03-01,2024-03-02,2")
		contains(t, s.printed("is-member", "a ", user), "true")
		s.want("SELECT count() FROM member_days(metric = 'attendance', site = '', key = '', member = '"+user+"')", "2")
	}
	contains(t, s.printed("calendar", "880011"), "2024-03-01,true")
	contains(t, s.printed("rank", "a"), "1,a,6")
	contains(t, s.printed("breakdown", "--metric=attendance", "--by=town", "--filter=town=köln"), "köln,3")
	contains(t, s.printed("intersect", "--metric=attendance", "2024-03-01", "2024-03-02"), lower)

	contains(t, s.run("erase", lower, "880011", "zoé"), "The figures had 3 of them")
	s.replay()
	s.want("SELECT user FROM attendance_month(site = '', month = '2024-03-01')")
	if found := testrig.Traces(t, s.dsn, lower, capitals, "880011", "zoé", "zoe\u0301"); found != nil {
		t.Errorf("%q", found)
	}
}

func TestAUserIsFoundAndErasedInEitherSpelling(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.changeSpellings(inprocess.On(t, s.dsn))
}

// A name's new spelling may belong on another shard.
func TestLongSpellingsChangeOnTwoShards(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	nodes := startShards(t)
	s := bareSite(t, 1).through(nodes[0], nodes[1])
	s.run("migrate")
	s.changeSpellings(inprocess.On(t, s.dsn, "clickhouse.cluster=pair"))
}

func TestLongSpellingsChangeUnderLeastGrants(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s := bareSite(t, 1).at(startWithGrants(t, stack.ClickHouseOptions{}, "grants.sql"), "headcount")
	s.as("headcount_migrator").run("migrate")
	s.as("headcount_worker").changeSpellings(inprocess.On(t, s.dsn))
}

func TestSpellingsChangeOnOlderServers(t *testing.T) {
	if !*olderServers {
		t.Skip("it runs only with -older")
	}
	t.Parallel()
	for release := range older.Releases {
		t.Run(release, func(t *testing.T) {
			t.Parallel()
			s := siteAt(t, older.Start(t, release).DSN("headcount"), 1)
			s.run("migrate")
			s.changeSpellings(inprocess.On(t, s.dsn))
		})
	}
}

func TestAnImportTakesTheSpellingOfEachDaysRevision(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	inprocess.On(t, s.dsn).DefineAsReleased()
	s.drain()
	s.run("metric", "update", "likes", "attendance", "--from", "2024-03-02")
	s.drain()
	r := s.redis()
	for _, day := range []string{"20240301", "20240302"} {
		r.do("ZADD likes:%s 1 café 2 cafe\u0301", day)
	}
	r.do("SETBIT sign:zoe\u0301:202403 1 1")
	r.do("SETBIT sign:zoe\u0301:202403 2 1")
	s.run("redis", "import", "likes", "likes:{day}")
	s.run("redis", "import", "attendance", "sign:{member}:{month}")
	s.want("SELECT day, item, score FROM likes_daily ORDER BY day, item",
		"2024-03-01|cafe\u0301|2", "2024-03-01|café|1", "2024-03-02|café|3")
	s.want("SELECT DISTINCT day, arrayJoin(names) FROM packs ORDER BY day", "2024-03-01|zoe\u0301", "2024-03-02|zoé")
}
