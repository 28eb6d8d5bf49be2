package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
)

func TestWhatCompactionRemovedUnreadIsAGap(t *testing.T) {
	t.Parallel()
	s := newSite(t, 1)
	s.configure(onlyLikes)
	s.compactWhileNoWorkerRuns(s.kafka.Brokers, s.kafka.Compact)
}

// compactWhileNoWorkerRuns takes a function that returns once the broker has compacted the topic.
func (s *site) compactWhileNoWorkerRuns(brokers []string, compact func()) {
	t := s.t
	connect := func(options ...kgo.Opt) *kgo.Client {
		options = append(options, kgo.SeedBrokers(brokers...), kgo.DefaultProduceTopic("events"), kgo.ManualFlushing())
		client, err := kgo.NewClient(options...)
		noError(t, err)
		t.Cleanup(client.Close)
		return client
	}
	plain, transactional := connect(), connect(kgo.TransactionalID("t"))
	batch := func(client *kgo.Client, keys string) {
		for key := range strings.FieldsSeq(keys) {
			client.Produce(t.Context(), kgo.KeyStringRecord(key, `{"type":"like","item":"a","ts":"2024-03-07"}`),
				func(_ *kgo.Record, err error) {
					if err != nil {
						t.Error(err)
					}
				})
		}
		noError(t, client.Flush(t.Context()))
	}
	setPolicy := func(policy string) {
		change := []kadm.AlterConfig{{Name: "cleanup.policy", Value: &policy}}
		_, err := kadm.NewClient(plain).AlterTopicConfigs(t.Context(), change, "events")
		noError(t, err)
	}
	batch(plain, "read")
	s.drain()
	batch(plain, "a b")       // 1 and 2 go with their batch
	batch(plain, "c d e f g") // 4 and 7 go from within theirs
	batch(plain, "a b d g")
	time.Sleep(200 * time.Millisecond) // so that it begins a segment, as Kafka leaves the newest alone
	batch(plain, "last")
	setPolicy("compact")
	compact()
	setPolicy("delete")
	for _, commit := range []kgo.TransactionEndTry{kgo.TryAbort, kgo.TryCommit} { // whose records and markers are no gap
		noError(t, transactional.BeginTransaction())
		batch(transactional, "x y")
		noError(t, transactional.EndTransaction(t.Context(), commit))
	}
	batch(plain, "after")
	for _, read := range []func(){func() { s.drain() }, s.replay} {
		read()
		s.want("SELECT first_offset, records FROM gaps", "1|2", "4|1", "7|1")
		s.want(totalLikes, "12")
		testrig.Exec(t, s.dsn, "TRUNCATE TABLE expirations")
	}
}
