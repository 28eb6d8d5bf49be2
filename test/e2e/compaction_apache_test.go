package e2e

import (
	"context"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/apache"
)

func TestLongCompactionOnApacheKafka(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	cluster := apache.Start(t, 1, func(*apache.Cluster, int) string {
		return "log.cleaner.backoff.ms=200\nlog.cleaner.min.cleanable.ratio=0\nlog.cleaner.max.compaction.lag.ms=100\nlog.roll.ms=100\n"
	})
	client, err := kgo.NewClient(kgo.SeedBrokers(cluster.Brokers...))
	noError(t, err)
	defer client.Close()
	_, err = kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "events")
	noError(t, err)
	s := (&site{t: t, dsn: migratedDatabase(t)}).with(t, "kafka.brokers="+cluster.Brokers[0], "http.addr=off")
	s.set("clickhouse.dsn", s.dsn)
	s.configure(onlyLikes)
	s.compactWhileNoWorkerRuns(cluster.Brokers, func() {
		eventually(t, "the cleaner", func() bool { return countRecords(t, cluster.Brokers, 12) == 9 })
	})
}

// countRecords reads the topic up to an offset.
func countRecords(t *testing.T, brokers []string, last int64) (n int) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumeTopics("events"))
	noError(t, err)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for reached := false; !reached; {
		fetches := client.PollFetches(ctx)
		noError(t, fetches.Err())
		fetches.EachRecord(func(r *kgo.Record) { n, reached = n+1, r.Offset >= last })
	}
	return n
}
