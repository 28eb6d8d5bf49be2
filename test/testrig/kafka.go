package testrig

import (
	"context"
	"os"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/servers/stack"
)

// Kafka starts a cluster for this test alone, with the topic "events".
func Kafka(t testing.TB, partitions int, opts ...kfake.Opt) *stack.Kafka {
	t.Helper()
	return KafkaIn(t, "", partitions, opts...)
}

// KafkaIn is Kafka with its logs in a folder, unless that is "".
func KafkaIn(t testing.TB, dir string, partitions int, opts ...kfake.Opt) *stack.Kafka {
	t.Helper()
	k, err := stack.StartKafka(stack.KafkaOptions{Dir: dir, Topics: []string{"events"}, Partitions: partitions}, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(k.Close)
	return k
}

// Truncate fills a partition by two calls of send, and has it read. It then brings the broker back from a copy of its disk
// that lacks the second half, under a new leader epoch. It passes each broker that it starts to use.
func Truncate(t testing.TB, use func(*stack.Kafka), send, read func()) {
	t.Helper()
	boot := func(dir string) *stack.Kafka {
		k := KafkaIn(t, dir, 1)
		use(k)
		return k
	}
	disk, backup := t.TempDir(), t.TempDir()
	k := boot(disk)
	send()
	k.Close()
	if err := os.CopyFS(backup, os.DirFS(disk)); err != nil {
		t.Fatal(err)
	}
	k = boot(disk)
	send()
	read()
	k.Close()
	boot(backup).ShufflePartitionLeaders()
}

// Produce sends values to the topic's partitions in turn, starting at the
// first, and returns once all are acknowledged.
func Produce(t testing.TB, brokers []string, topic string, values [][]byte, opts ...kgo.Opt) {
	t.Helper()
	records := make([]*kgo.Record, len(values))
	for i, value := range values {
		records[i] = kgo.SliceRecord(value)
	}
	produce(t, brokers, records, append([]kgo.Opt{kgo.DefaultProduceTopic(topic)}, opts...))
}

// ProduceRecords is Produce to the topic "events", for records with a key, a time or headers.
func ProduceRecords(t testing.TB, brokers []string, records ...*kgo.Record) {
	t.Helper()
	produce(t, brokers, records, []kgo.Opt{kgo.DefaultProduceTopic("events")})
}

func produce(t testing.TB, brokers []string, records []*kgo.Record, opts []kgo.Opt) {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(brokers...),
		kgo.RecordPartitioner(kgo.RoundRobinPartitioner()),
	}, opts...)...)
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()

	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	if err := client.ProduceSync(ctx, records...).FirstErr(); err != nil {
		t.Fatalf("produce: %v", err)
	}
}
