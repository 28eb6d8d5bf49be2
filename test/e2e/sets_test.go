package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/test/testrig"
)

func comment(id, second int, text string) string {
	return fmt.Sprintf(`{"type":"comment","ts":%d,"item":"a","id":%d,"text":%q}`, 1709251200+second, id, text)
}

// page returns the ids of a page of comments, and its last cursor.
func (s *site) page(after string) (ids, cursor string) {
	for _, row := range s.ask("comments", "a", "-n", "5", "--after", after) {
		ids, cursor = ids+row[0], row[4]
	}
	return ids, cursor
}

func TestLongPagesNeitherRepeatNorSkip(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	for name, apart := range map[string]int{"a second apart": 1, "all in one second": 0} {
		s := newSite(t, 3)
		for id := 1; id <= 6; id++ {
			s.send(comment(id, id*apart, "first"))
		}
		s.drain()
		first, cursor := s.page("")
		long := strings.Repeat("edited ", 5000)
		s.send(comment(7, 7*apart, ""), comment(8, 8*apart, ""), comment(1, 60, long), comment(4, 60, "edited"))
		s.drain()
		second, last := s.page(cursor)
		if third, _ := s.page(last); first != "65432" || second != "1" || third != "" {
			t.Errorf("%s: the pages are %q, %q and %q", name, first, second, third)
		}
		s.want("SELECT text FROM comments WHERE id = '1'", long)
		s.send(comment(9, 99, ""), comment(10, 99, ""))
		s.drain()
		if newest, _ := s.page(""); newest != "109876" {
			t.Errorf("%s: the first page is now %q", name, newest)
		}
		s.refused([]string{"query", "comments", "a", "--after", "5"}, "cursor")
	}
}

func TestTheLatestEventDecidesMembership(t *testing.T) {
	t.Parallel()
	s := newSite(t, 2)
	s.configure("metrics: {liked: {kind: set, types: [like], remove_types: [unlike], key: item, member: user}}")
	event := func(kind, user string, ts int) string {
		return fmt.Sprintf(`{"type":%q,"user":%q,"target":"t","item":"t","ts":%d}`, kind, user, ts)
	}
	// Records go to the two partitions in turn.
	s.send(event("unfollow", "time", 9), event("follow", "time", 8),
		event("unfollow", "partition", 5), event("follow", "partition", 5),
		event("follow", "offset", 5), event("like", "u", 1), event("unfollow", "offset", 5), event("like", "u", 2),
		event("follow", "oldest", 0), `{"type":"follow","user":1}`)
	s.drain()
	for range 2 {
		s.says("members t", "oldest", "partition")
		s.says("members t --metric liked --count", "1")
		testrig.Exec(t, s.dsn, "OPTIMIZE TABLE memberships FINAL")
	}
	s.want("SELECT since FROM set_members(metric = 'liked')", "1970-01-01 00:00:02")
	s.want("SELECT reason FROM dead_letters", "target is missing or empty")
	s.says("diff t t")
	s.says("intersect t t --count", "2")
	s.says("intersect t nobody")

	s.run("rollup", "--retention.days=1") // it has no say over kinds without days
	s.send(event("follow", "time", 10))
	s.drain()
	s.says("is-member t time", "true")
}
