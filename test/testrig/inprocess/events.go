package inprocess

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount"
	"github.com/headcount/headcount/internal/calendar"
	"github.com/headcount/headcount/internal/upkeep"
	"github.com/headcount/headcount/test/testrig"
)

// These go with Like. Newcomer is a file of settings with a second metric of likes.
const (
	TotalLikes    = "SELECT sum(score) FROM likes_daily"
	Newcomer      = "metrics: {again: {kind: zset, types: [like], key: item}}"
	NewcomerLikes = "SELECT sum(score) FROM metric_scores(metric = 'again') WHERE key = ''"
)

// Send puts records into the topic's partitions in turn.
func (s *Site) Send(values ...string) {
	s.T.Helper()
	var records [][]byte
	for _, value := range values {
		records = append(records, []byte(value))
	}
	testrig.Produce(s.T, s.Kafka.Brokers, "events", records)
}

// Like sends so many likes of one item, on 2024-03-07.
func (s *Site) Like(n int) { s.Send(slices.Repeat([]string{Vote("like", "2024-03-07", "a", 1)}, n)...) }

// Vote is a like or an unlike.
func Vote(typ, day, item string, count int) string {
	return fmt.Sprintf(`{"type":%q,"ts":%q,"item":%q,"count":%d}`, typ, day, item, count)
}

// Admin is a client that sees a change of the topics at once.
func (s *Site) Admin() *kadm.Client {
	client, err := kgo.NewClient(kgo.SeedBrokers(s.Kafka.Brokers...), kgo.MetadataMinAge(10*time.Millisecond))
	s.Must(err)
	s.T.Cleanup(client.Close)
	return kadm.NewClient(client)
}

// Expire deletes the first partition's records before an offset.
func (s *Site) Expire(before int64) {
	s.T.Helper()
	var offsets kadm.Offsets
	offsets.AddOffset("events", 0, before, -1)
	answers, err := s.Admin().DeleteRecords(s.T.Context(), offsets)
	s.Must(err)
	s.Must(answers.Error())
}

// TryDrain runs a worker until it has stored all that the topics hold.
func (s *Site) TryDrain() error {
	const stuck = 5 * time.Minute
	ctx, cancel := context.WithTimeout(s.T.Context(), stuck)
	defer cancel()
	return headcount.Run(ctx, s.Config(), headcount.Options{Drain: true, Log: s.Log})
}

// Drain is TryDrain that must succeed.
func (s *Site) Drain() {
	s.T.Helper()
	s.Must(s.TryDrain())
}

// Replay has all that Kafka holds read again.
func (s *Site) Replay() {
	s.T.Helper()
	s.Exec("TRUNCATE TABLE checkpoints")
	s.Drain()
}

// RunJob runs the rollup job, and returns the days that it has written.
func (s *Site) RunJob(days calendar.Choice) (written []string) {
	s.T.Helper()
	rewritten, err := upkeep.RollupJob{Config: s.Config(), DB: s.DB, Log: s.Log}.Run(s.T.Context(), days)
	s.Must(err)
	for _, day := range rewritten {
		written = append(written, calendar.Day(day).String())
	}
	return written
}

// KeepingFrom returns a copy whose retention.days reaches back to a day, or to the next if midnight passes.
func (s *Site) KeepingFrom(day string) *Site {
	first, err := time.Parse(time.DateOnly, day)
	s.Must(err)
	return s.With(fmt.Sprint("retention.days=", int(time.Since(first).Hours()/24)))
}

// Retain takes the days before one through all the steps of retention.
func (s *Site) Retain(from string) {
	s.T.Helper()
	s.KeepingFrom(from).RunJob(calendar.Choice{})
	s.Drain()
	s.KeepingFrom(from).RunJob(calendar.Choice{})
}
