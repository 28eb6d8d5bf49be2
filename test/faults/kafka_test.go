package faults

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// kafka is a cluster of either make, with the one topic.
type kafka struct {
	cluster
	brokers []string
	admin   *kadm.Client
}

// cluster is what the protocol cannot do alike on both makes. Brokers have ids from 0.
type cluster interface {
	stop(id int)
	start(ctx context.Context, id int) error
	// elect asks for a partition to be led by the other of two brokers.
	elect(ctx context.Context, admin *kadm.Client, partition, leader int32) error
}

func startKafka(t *testing.T, brokers, partitions int) *kafka {
	k := &kafka{}
	switch *kafkaFlag {
	case "kfake":
		k.cluster, k.brokers = startFake(t, brokers)
	case "apache":
		k.cluster, k.brokers = startApache(t, brokers)
	default:
		t.Fatalf("-kafka: want kfake or apache, got %q", *kafkaFlag)
	}
	client, err := k.client()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	k.admin = kadm.NewClient(client)
	// A new broker may not have heard of the others yet.
	err = await(t.Context(), "the topic", func(ctx context.Context) error {
		_, err := k.admin.CreateTopic(ctx, int32(partitions), int16(brokers), nil, topic)
		if errors.Is(err, kerr.TopicAlreadyExists) { // an earlier try timed out, and went through
			return nil
		}
		return err
	})
	if err := errors.Join(err, k.awaitHealth(t.Context())); err != nil {
		t.Fatal(err)
	}
	return k
}

func (k *kafka) client(opts ...kgo.Opt) (*kgo.Client, error) {
	return kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(k.brokers...),
		// Follow restarts, new leaders and new partitions closely.
		kgo.MetadataMinAge(100 * time.Millisecond),
		kgo.MetadataMaxAge(time.Second),
		kgo.RetryBackoffFn(func(int) time.Duration { return 200 * time.Millisecond }),
		// A connection that ends at once is a broker that was killed, and not one that wants TLS.
		kgo.AlwaysRetryEOF(),
	}, opts...)...)
}

// producingClient spreads records over the topic. It waits for its producer id, as a broker may be down.
func (k *kafka) producingClient(ctx context.Context, opts ...kgo.Opt) (*kgo.Client, error) {
	client, err := k.client(append(opts, kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()),
		kgo.UnknownTopicRetries(-1))...)
	if err != nil {
		return nil, err
	}
	err = await(ctx, "a producer id", func(ctx context.Context) error {
		_, _, err := client.ProducerID(ctx)
		return err
	})
	if err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// partitions describes the topic, provided that every replica is in step.
func (k *kafka) partitions(ctx context.Context) (kadm.PartitionDetails, error) {
	meta, err := k.admin.Metadata(ctx, topic)
	if err != nil {
		return nil, err
	}
	details := meta.Topics[topic]
	for _, p := range details.Partitions {
		if p.Err != nil || p.Leader < 0 || len(p.ISR) < len(p.Replicas) {
			return nil, fmt.Errorf("partition %d is not whole: %+v", p.Partition, p)
		}
	}
	return details.Partitions, details.Err
}

func (k *kafka) awaitHealth(ctx context.Context) error {
	return await(ctx, "the replicas", func(ctx context.Context) error {
		_, err := k.partitions(ctx)
		return err
	})
}

// ends returns the end offset of each partition.
func (k *kafka) ends(ctx context.Context) (map[int32]int64, error) {
	listed, err := k.admin.ListEndOffsets(ctx, topic)
	ends := map[int32]int64{}
	listed.Each(func(o kadm.ListedOffset) { ends[o.Partition] = o.Offset })
	return ends, errors.Join(err, listed.Error())
}

// awaitMembers waits for a group to come to rest with n members.
func (k *kafka) awaitMembers(ctx context.Context, n int) error {
	return await(ctx, fmt.Sprintf("%d members in group %s", n, group), func(ctx context.Context) error {
		groups, err := k.admin.DescribeGroups(ctx, group)
		if g := groups[group]; err == nil && (g.State != "Stable" || len(g.Members) != n) {
			err = errors.Join(fmt.Errorf("it is %q with %d", g.State, len(g.Members)), g.Err)
		}
		return err
	})
}
