package erasure_test

import (
	"slices"
	"testing"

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
