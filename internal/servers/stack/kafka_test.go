package stack_test

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

func startKafka(t *testing.T, opts stack.KafkaOptions) *stack.Kafka {
	t.Helper()
	k, err := stack.StartKafka(opts)
	must(t, err)
	t.Cleanup(k.Close)
	return k
}

func connect(t *testing.T, brokers []string, opts ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(brokers...))...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// wantRecords takes sorted records, each written as partition:value.
func wantRecords(t *testing.T, client *kgo.Client, want ...string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var got []string
	for len(got) < len(want) && ctx.Err() == nil {
		for _, r := range client.PollFetches(ctx).Records() {
			got = append(got, fmt.Sprintf("%d:%s", r.Partition, r.Value))
		}
	}
	slices.Sort(got)
	if !slices.Equal(got, want) {
		t.Fatalf("got records %q, want %q", got, want)
	}
}

func TestKafkaRestartsOnItsDirectory(t *testing.T) {
	opts := stack.KafkaOptions{Dir: t.TempDir(), Port: testrig.FreePort(t), Topics: []string{"events"}, Partitions: 2}
	k := startKafka(t, opts)
	if want := []string{fmt.Sprint("127.0.0.1:", opts.Port)}; !slices.Equal(k.Brokers, want) {
		t.Fatalf("got brokers %q, want %q", k.Brokers, want)
	}
	id := k.TopicInfo("events").TopicID
	testrig.Produce(t, k.Brokers, "events", [][]byte{[]byte("a"), []byte("b")})

	_, err := stack.StartKafka(stack.KafkaOptions{Dir: opts.Dir})
	wantError(t, err, "in use by another headcount")
	k.Close()

	opts.Topics = append(opts.Topics, "more")
	k = startKafka(t, opts)
	if k.TopicInfo("events").TopicID != id {
		t.Error("the topic's id changed")
	}
	if k.TopicInfo("more") == nil {
		t.Error("the new topic was not created")
	}
	wantRecords(t, connect(t, k.Brokers, kgo.ConsumeTopics("events")), "0:a", "1:b")
}

func TestKafkaDoesNotCreateAMistypedTopic(t *testing.T) {
	client := connect(t, testrig.Kafka(t, 1).Brokers, kgo.AllowAutoTopicCreation(), kgo.UnknownTopicRetries(0))
	err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "event"}).FirstErr()
	wantError(t, err, "UNKNOWN_TOPIC_OR_PARTITION")
}
