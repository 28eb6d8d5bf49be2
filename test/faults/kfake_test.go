package faults

import (
	"context"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/headcount/headcount/internal/servers/stack"
	"github.com/headcount/headcount/test/testrig"
)

// fakeCluster is kfake on disk. Its brokers are one program, so they stop and start together.
type fakeCluster struct {
	running *stack.Kafka
	dir     string
	ports   []int
}

func startFake(t *testing.T, brokers int) (cluster, []string) {
	dir, err := stack.NewTempDir()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := dir.Remove(); err != nil {
			t.Error(err)
		}
	})
	c := &fakeCluster{dir: dir.Path}
	for range brokers {
		c.ports = append(c.ports, testrig.FreePort(t))
	}
	if err := c.start(t.Context(), 0); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { c.stop(0) })
	return c, c.running.Brokers
}

func (c *fakeCluster) stop(int) { c.running.Close() }

func (c *fakeCluster) start(context.Context, int) error {
	k, err := stack.StartKafka(stack.KafkaOptions{Dir: c.dir}, kfake.NumBrokers(len(c.ports)), kfake.Ports(c.ports...))
	if err == nil {
		c.running = k
	}
	return err
}

func (c *fakeCluster) elect(_ context.Context, _ *kadm.Client, partition, leader int32) error {
	return c.running.MoveTopicPartition(topic, partition, leader)
}
