package erasure_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func TestMain(m *testing.M) { testrig.Main(m) }

func erase(s *inprocess.Site, ids ...string) (*erasure.Erased, error) {
	return erasure.Eraser(s.With("flush.interval=10ms").Planner()).Erase(s.T.Context(), erasure.Request{IDs: ids})
}

func TestFieldsThatHoldNoUsersCanBeSpared(t *testing.T) {
	s := inprocess.New(t).WithFile("id_secret: swordfish\nerase: {spare: [item], fields: [user, page]}\n" +
		"metrics: {liked: {kind: set, types: [like], key: user, member: item}, seen: {kind: bitmap, types: [like], member: item}}")
	s.Send(`{"type":"like","item":7,"user":7,"ts":"2024-03-07"}`, `{"type":"page_view","page":7,"user":7,"ts":"2024-03-07"}`,
		`{"type":"comment","item":1,"id":7,"user":8}`, `{"type":"like","item":7,"user":8,"ts":"2024-03-07"}`)
	s.Drain()
	_, err := erase(s.With("id_secret=other"), "7")
	s.Refused(err, "id_secret is not the one")
	_, err = erase(s)
	s.Refused(err, "name an id")
	_, err = erase(s.With("erase.spare=itme"), "7")
	s.Refused(err, "no metric counts by")

	erased, err := erase(s, "7", "nobody")
	s.Must(err)
	if erased.IDs != 2 || !slices.Equal(erased.NotFound, []string{"nobody"}) {
		t.Errorf("it found %+v", erased)
	}
	for range 2 {
		s.Expect("SELECT item FROM likes_daily", "[[7]]")
		s.Expect("SELECT page, pv, uv FROM uv_daily", "[[ 1 1]]")
		s.Expect("SELECT id FROM comments", "[[7]]")
		s.Expect("SELECT key, member FROM set_members(metric = 'liked')", "[[8 7]]")
		s.Expect("SELECT members FROM metric_members(metric = 'seen')", "[[1]]")
		s.Replay()
	}
	if found := testrig.Traces(t, s.DSN, "swordfish"); found != nil {
		t.Errorf("the secret is stored: %q", found)
	}
}

func TestAUserIsErasedOnBothSidesOfAnUpdate(t *testing.T) {
	const lower, capitals = "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c", "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
	s := inprocess.New(t).WithFile("metrics: {hidden: {kind: hll, types: [page_view], member: user, audit_ids: hashed}, " +
		"spent: {kind: zset, types: [page_view], key: user, by: [user]}}").DefineAsReleased()
	for _, day := range []string{"2024-03-01", "2024-03-02"} {
		for _, user := range []string{capitals, "   880011", "zoe\u0301", "0880011"} {
			for _, typ := range []string{"page_view", "check_in", "follow", "comment", "like"} { // a like has no item, and is rejected
				s.Send(fmt.Sprintf(`{"type":%q,"ts":%q,"site":"shop ","user":%q,"page":"/","target":"a"}`, typ, day, user))
			}
		}
	}
	s.Drain()
	s.RunJob(calendar.Choice{})
	s.Update("2024-03-02")
	erased, err := erase(s, lower, "880011", "zoe\u0301")
	s.Must(err)
	if erased.IDs != 3 || len(erased.NotFound) > 0 || erased.Letters != 12 {
		t.Errorf("it found %+v", erased)
	}
	const ofEachDay = "(metric = '%s', site = '%s', key = '', member = '', from = '2024-03-01', to = '2024-03-02')"
	for range 2 {
		for _, site := range []string{"shop ", "shop"} {
			s.Expect("SELECT member FROM member_streaks"+fmt.Sprintf(ofEachDay, "attendance", site), "[[0880011]]")
			s.Expect("SELECT count() FROM member_streaks"+fmt.Sprintf(ofEachDay, "hidden", site), "[[1]]")
		}
		s.Expect("SELECT user FROM followers", "[[0880011]]")
		s.Expect("SELECT count() FROM dead_letters", "[[4]]")
		if found := testrig.Traces(t, s.DSN, lower, capitals, "880011", "zoé", "zoe\u0301"); found != nil {
			t.Errorf("%q", found)
		}
		s.Replay()
	}
}
