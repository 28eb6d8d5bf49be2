package update_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/registry"
	"github.com/headcount/headcount/internal/sources"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

func updater(s *inprocess.Site) update.Updater { return update.Updater(s.Planner()) }

func TestAnUpdateSaysWhatItWouldCost(t *testing.T) {
	s, ctx, vote := inprocess.New(t), t.Context(), inprocess.Vote
	// A stray whose Kafka time is ahead too is counted, but must not move the first day.
	stray := &kgo.Record{Value: []byte(vote("like", "2099-01-01", "a", 1)), Timestamp: time.Date(2099, 1, 1, 0, 0, 0, 0, time.UTC)}
	testrig.ProduceRecords(t, s.Kafka.Brokers, stray)
	s.Send(vote("like", "2024-03-01", "a", 1), vote("like", "2024-03-02", "a", 2), vote("like", "2024-03-03", "a", 4))
	s.Drain()
	s.Expire(2)

	likes := []string{"likes"}
	changes, err := updater(s.With("types.like=like,fave")).Update(ctx, update.Options{Names: likes, DryRun: true})
	s.Must(err)
	s.Contains(changes[0].Summary(), "from 2024-03-02")
	changes, err = updater(s.With("timezone=Asia/Tokyo")).Update(ctx, update.Options{Names: likes})
	s.Refused(err, "nothing was changed", "--force")
	s.Contains(fmt.Sprint(changes[0].Losses), "2024-03-01 15:00 to 2024-03-02 00:00 UTC are counted twice")
	_, err = updater(s.With("hll.precision=15")).Update(ctx, update.Options{})
	s.Refused(err, "headcount metric rebuild visitors")
	_, err = updater(s).Update(ctx, update.Options{Names: likes, From: "03/04/2024"})
	s.Refused(err, "--from")
	s.Refused(updater(s).Rebuild(ctx, "likes", false), "expired", "--force")
	if seen := s.Registry(); len(seen.Claims) != len(seen.Histories) {
		t.Error("a revision was stored")
	}
}

func TestAnUpdateFailsIfItsTopicIsMadeAgain(t *testing.T) {
	s := inprocess.New(t)
	s.Like(3)
	s.Drain()
	_, err := updater(s).Update(t.Context(), update.Options{Names: []string{"likes"}, From: "2024-03-07"})
	s.Must(err)
	s.Kafka = testrig.Kafka(t, 1)
	s.Refused(updater(s).Rebuild(t.Context(), "views", false), "is not the topic that was counted")
	s.Must(sources.Logs(s.Planner()).New(t.Context(), "events"))
	s.Like(1)
	s.Drain()
	s.Contains(s.Logged(), "has failed")
	s.Expect(inprocess.TotalLikes, "[[4]]")
}

func TestARebuildAsksOnceBeforeItDiscardsAnImport(t *testing.T) {
	s, ctx := inprocess.On(t, inprocess.New(t).DSN+"?mutations_sync=1"), t.Context()
	s.Like(1)
	s.Drain()
	s.Must(registry.RecordImport(ctx, s.DB, s.Stream("likes").Metric, inprocess.Feb1))
	s.Refused(updater(s).Rebuild(ctx, "likes", false), "redis import", "--force")
	s.Must(updater(s).Rebuild(ctx, "likes", true))
	s.Drain()
	s.Expect("SELECT uniqExact(metric_id) FROM scores", "[[1]]") // the old rows are purged
	s.Must(updater(s).Rebuild(ctx, "likes", false))
}
