package retention_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/update"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/inprocess"
)

const (
	rolledLikes  = "SELECT sum(score) FROM metric_rollup(metric = 'likes') WHERE key = ''"
	countLetters = "SELECT count() FROM dead_letters"
)

// retain runs a job that wants the day of the likes sealed, and returns what it said.
func retain(s *inprocess.Site) string {
	s.T.Helper()
	s.Logged()
	s.KeepingFrom("2024-04-01").RunJob(calendar.Choice{})
	return s.Logged()
}

func TestRetentionWaitsForWhatKafkaHolds(t *testing.T) {
	for name, before := range map[string]func(*inprocess.Site){
		"a first backfill": func(s *inprocess.Site) { s.Like(10) },
		"records after the workers caught up": func(s *inprocess.Site) {
			s.Like(4)
			s.Drain()
			s.Like(6)
		},
		"an added partition": func(s *inprocess.Site) {
			s.Like(4)
			s.Drain()
			_, err := s.Admin().CreatePartitions(s.T.Context(), 1, "events")
			s.Must(err)
			s.Like(6)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := inprocess.New(t)
			s.Kafka = testrig.Kafka(t, 2)
			before(s)
			s.Contains(retain(s)+retain(s), "retention waits", "no worker has")
			s.Expect("SELECT detail_from FROM stored_days", "[[1970-01-01]]")
			s.Drain()
			s.Expect(countLetters, "[[0]]")
			retain(s)
			s.Expect(rolledLikes, "[[10]]")
			s.Expect(countScores, "[[0]]")

			s.Like(1)
			s.Drain()
			s.Expect("SELECT reason LIKE '%retention.days%' FROM dead_letters", "[[1]]")
		})
	}
}

func TestRetentionWaitsForAnOpenTransaction(t *testing.T) {
	s := inprocess.New(t)
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Kafka.Brokers...), kgo.TransactionalID("open"), kgo.DefaultProduceTopic("events"))
	s.Must(err)
	defer client.Close()
	s.Must(client.BeginTransaction())
	s.Must(client.ProduceSync(t.Context(), kgo.StringRecord(inprocess.Vote("like", "2024-03-07", "a", 5))).FirstErr())

	retain(s)
	s.Drain()
	s.Contains(retain(s), "metric likes on topic events is 1 offsets behind")
	s.Must(client.EndTransaction(t.Context(), kgo.TryCommit))
	s.Drain()
	retain(s)
	s.Expect(rolledLikes, "[[5]]")
}

func TestACorrectedSettingTakesRetentionBack(t *testing.T) {
	s := inprocess.New(t)
	s.Like(1)
	s.Drain()
	retain(s)
	s.KeepingFrom("2024-01-01").RunJob(calendar.Choice{})
	for range 2 {
		s.Drain()
		s.Like(1)
	}
	s.Drain()
	s.Expect(inprocess.TotalLikes, "[[3]]")
}

// A rollup cannot know what has reached Kafka since the workers last looked, so it must never be the one that closes a day.
func TestADayThatStillCountsIsNotClosedByTheNextRollup(t *testing.T) {
	s := inprocess.New(t)
	s.Like(1)
	s.WithFile(inprocess.Newcomer).Drain()
	retain(s)
	s.Like(1)
	s.Drain()
	s.Must(update.Updater(s.Planner()).Retire(t.Context(), "again")) // so that nothing is awaited any more
	s.Like(1)
	s.Contains(retain(s), "no worker has looked yet")
	s.Drain()
	s.Expect(inprocess.TotalLikes, "[[3]]")

	// That drain closed the day, without waiting for the rollup that seals it.
	s.Like(1)
	s.Drain()
	s.Expect(countLetters, "[[1]]")
	retain(s)
	s.Expect(rolledLikes, "[[3]]")
}
