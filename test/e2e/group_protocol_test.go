package e2e

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/apache"
)

func TestLongAGroupOfTheNewProtocolIsToldOfAndLeft(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	s, brokers := newSite(t, 1), apache.Start(t, 1).Brokers
	s.set("kafka.brokers", brokers[0])
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...))
	noError(t, err)
	defer client.Close()
	admin := kadm.NewClient(client)
	_, err = admin.CreateTopic(t.Context(), 2, 1, nil, "events")
	noError(t, err)
	testrig.Produce(t, brokers, "events", [][]byte{[]byte(`{"type":"like","item":"a"}`)})
	other, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.ConsumerGroup("headcount"), kgo.ConsumeTopics("events"),
		kgo.ServerSideBalancer(), kgo.DisableAutoCommit())
	noError(t, err)
	defer other.Close()
	noError(t, other.PollFetches(t.Context()).Err())

	page, worker := s.serve(), s.start("run", "--flush.interval=50ms")
	worker.await("give headcount a kafka.group of its own")
	awaitPage(t, page+"/readyz", "KIP-848")
	eventually(t, "the worker to leave the other's group", func() bool {
		groups, err := admin.DescribeConsumerGroups(t.Context(), "headcount")
		return err == nil && len(groups["headcount"].Members) == 1
	})
	other.Close()
	s.awaitCell(totalLikes, "1")
}
