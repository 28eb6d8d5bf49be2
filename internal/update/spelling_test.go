package update_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/headcount/headcount/internal/erasure"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

const (
	capitals = "3F2B8C1E-7A4D-4E9B-B5C6-0D1E2F3A4B5C"
	lower    = "3f2b8c1e-7a4d-4e9b-b5c6-0d1e2f3a4b5c"
)

func event(typ, user string, day int) string {
	const shape = `{"type":%q,"user":%q,"ts":"2024-03-0%d","page":"/café","target":"ann ","item":"ann ","id":"%[2]s"}`
	return fmt.Sprintf(shape, typ, user, day)
}

func TestAnUpdateCountsTheNamesThatItRespells(t *testing.T) {
	s := inprocess.New(t).WithFile("metrics: {hidden: {kind: hll, types: [page_view], member: user, audit_ids: hashed}}").DefineAsReleased()
	for _, user := range []string{capitals, "  8", "8", "bob"} {
		s.Send(event("page_view", user, 1), event("page_view", user, 2), event("follow", user, 1))
	}
	s.Drain()
	changes, err := updater(s).Update(t.Context(), update.Options{From: "2024-03-02", DryRun: true})
	s.Must(err)
	notes := map[string]string{}
	for _, change := range changes {
		notes[change.Metric] = strings.Join(change.Notes, "\n")
		if !change.NewReading || strings.Contains(strings.ToLower(notes[change.Metric]), lower) {
			t.Errorf("%+v", change)
		}
	}
	s.Contains(notes["visitors"], "for 2 ids that", "before 2024-03-02", "twice")
	s.Contains(notes["followers"], "for 2 ids and 1 key that", "rewritten")
	s.Contains(notes["hidden"], "hashed")
	if notes["views"] != "" {
		t.Errorf("a metric with tidy names has the note %q", notes["views"])
	}
}

func TestSetsAndListsAreRewrittenInTheNewSpelling(t *testing.T) {
	s := inprocess.On(t, inprocess.New(t).DSN+"?mutations_sync=1").DefineAsReleased()
	s.Send(event("follow", capitals, 1), event("follow", "  8", 1), event("comment", " 9", 1), event("comment", capitals, 1))
	s.Drain()
	s.Expire(3)
	s.Update("")
	s.Send(event("unfollow", lower, 2))
	for range 2 {
		s.Replay()
		s.Expect("SELECT target, user FROM followers", "[[ann 8]]")
		s.Expect("SELECT item, id, user FROM comments ORDER BY id", "[[ann "+lower+" "+lower+"] [ann 9 9]]")
	}
	s.Expect("SELECT uniqExact(metric_id) FROM (SELECT metric_id FROM memberships UNION ALL SELECT metric_id FROM items)", "[[2]]")
}

func TestAnUpdateAfterAPendingRebuildCopiesNothing(t *testing.T) {
	s := inprocess.New(t).DefineAsReleased()
	s.Send(event("follow", "7", 1), event("follow", "8", 1))
	s.Drain()
	s.Expire(1)
	s.Must(updater(s).Rebuild(t.Context(), "followers", true))
	s = s.With("types.follow=follow,subscribe")
	s.Update("")
	s.Expect("SELECT user FROM followers", "[[8]]")
}

// The rows that are put back stand for those that the copy read just before the erasure deleted them.
func TestACopyBringsNoErasedUserBack(t *testing.T) {
	s := inprocess.New(t).With("flush.interval=10ms", "rollup.schedule=off").DefineAsReleased()
	s.Send(event("follow", capitals, 1), event("follow", "8", 1))
	s.Drain()
	row := s.Ask("SELECT concat(toString(metric_id), ',', toString(version)) FROM memberships WHERE member != '8'")
	_, err := erasure.Eraser(s.Planner()).Erase(t.Context(), erasure.Request{IDs: []string{lower}})
	s.Must(err)
	s.Expect("SELECT user FROM followers", "[[8]]")
	id, version, _ := strings.Cut(strings.Trim(row, "[]"), ",")
	s.Exec("INSERT INTO memberships (metric_id, key, member, version) SELECT " + id + ", 'ann ', '" + capitals +
		"', toUInt128('" + version + "')")
	s.Update("")
	s.Expect("SELECT user FROM followers", "[[8]]")
}
