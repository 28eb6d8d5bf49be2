package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestAUserIsFoundAndErasedOnBothSidesOfANewReader(t *testing.T) {
	t.Parallel()
	const capitals = "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
	lower, s := strings.ToLower(capitals), newSite(t, 1)
	inprocess.On(t, s.dsn).DefineAsReleased()
	for _, typ := range []string{"check_in", "page_view", "follow"} {
		for i, user := range []string{capitals, "        8", capitals, lower, "undefined"} {
			s.send(fmt.Sprintf(`{"type":%q,"user":%q,"page":"/","target":"a","ts":"2024-03-0%d"}`, typ, user, 1+min(i/2, 1)))
		}
	}
	const figures = "SELECT (SELECT groupArray(uv) FROM (SELECT uv FROM uv_daily WHERE page = '' ORDER BY day)), (SELECT count() FROM followers)"
	s.drain()
	s.replay()
	s.want(figures, "[2 3]|4")

	contains(t, s.run("metric", "update", "--from", "2024-03-02"), "for 2 ids", "a UUID in lower case")
	s.drain()
	s.want(figures, "[2 1]|3")
	contains(t, s.run("query", "streaks", capitals, "--format", "csv"), lower+",2,2,2024-03-01,2024-03-02,2")

	contains(t, s.run("erase", lower, "8"), "The figures had 2 of them")
	s.replay()
	s.want("SELECT user FROM attendance_month(site = '', month = '2024-03-01')")
	if found := testrig.Traces(t, s.dsn, lower, capitals, "        8"); found != nil {
		t.Errorf("%q", found)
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
	s.want("SELECT day, item, score FROM likes_daily ORDER BY day, item", "2024-03-01|cafe\u0301|2", "2024-03-01|café|1", "2024-03-02|café|3")
	s.want("SELECT DISTINCT day, arrayJoin(names) FROM packs ORDER BY day", "2024-03-01|zoe\u0301", "2024-03-02|zoé")
}
