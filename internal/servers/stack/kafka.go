package stack

import (
	"fmt"
	"time"

	"github.com/gofrs/flock"
	"github.com/twmb/franz-go/pkg/kfake"
)

// KafkaOptions configures [StartKafka].
type KafkaOptions struct {
	// Dir keeps topics, their ids, records and committed offsets across
	// restarts. If empty, they live in memory only.
	Dir string
	// Port is the loopback port; 0 means any free one.
	Port int
	// Topics are created if they do not exist. No other is created unasked.
	Topics []string
	// Partitions is the size of each new topic, at least 1.
	Partitions int
	// Dev marks the cluster with [DevSetting].
	Dev bool
}

// DevSetting is a broker's setting that only the Kafka of `headcount dev` has, in which `send` may make topics.
// The cluster's id would not do, as a directory keeps the one that it was made with.
const DevSetting = "headcount.dev"

// Kafka is a cluster inside this process.
type Kafka struct {
	*kfake.Cluster
	// Brokers holds the host:port of each broker at the start.
	Brokers []string

	lock *flock.Flock
}

// StartKafka starts one broker on loopback. The extra options override its own.
func StartKafka(opts KafkaOptions, extra ...kfake.Opt) (_ *Kafka, err error) {
	k := &Kafka{}
	defer func() {
		if err != nil {
			k.Close()
			err = fmt.Errorf("start Kafka: %w", err)
		}
	}()

	partitions := max(opts.Partitions, 1)
	all := []kfake.Opt{
		kfake.NumBrokers(1),
		kfake.DefaultNumPartitions(partitions),
		// Lets a group notice a killed member quickly.
		kfake.GroupMinSessionTimeout(100 * time.Millisecond),
	}
	if opts.Port != 0 {
		all = append(all, kfake.Ports(opts.Port))
	}
	if opts.Dev {
		all = append(all, kfake.BrokerConfigs(map[string]string{DevSetting: "true"}))
	}
	if opts.Dir != "" {
		if k.lock, err = lockDir(opts.Dir); err != nil {
			return nil, err
		}
		all = append(all, kfake.DataDir(opts.Dir))
	}
	if k.Cluster, err = kfake.NewCluster(append(all, extra...)...); err != nil {
		return nil, err
	}
	k.Brokers = k.ListenAddrs()

	// kfake.SeedTopics would be ignored once the directory holds data.
	for _, topic := range opts.Topics {
		if k.TopicInfo(topic) != nil {
			continue
		}
		if err := k.CreateTopic(topic, int32(partitions), nil); err != nil {
			return nil, fmt.Errorf("create topic %q: %w", topic, err)
		}
	}
	return k, nil
}

// Close stops the cluster and frees its directory. Calling it again does nothing.
func (k *Kafka) Close() {
	if k.Cluster != nil {
		k.Cluster.Close()
	}
	if k.lock != nil {
		k.lock.Close()
	}
}
