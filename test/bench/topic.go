package main

import (
	"cmp"
	"context"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/stack"
)

// layout is how a topic is written. The zero value is four partitions, keyed by user, and lz4 batches of up to 256 KiB.
type layout struct {
	partitions, batchBytes int
	codec                  *kgo.CompressionCodec
	roundRobin             bool // records have no key, and go to each partition in turn
}

// topic is "events". The broker's CPU counts for nobody.
type topic struct {
	layout
	kafka  *stack.Kafka
	client *kgo.Client
	admin  *kadm.Client
	sent   int
	burst  int // the records that the producer gathers before it sends
}

func newTopic(l layout) (*topic, error) {
	kafka, err := stack.StartKafka(stack.KafkaOptions{Topics: []string{"events"}, Partitions: cmp.Or(l.partitions, 4)},
		kfake.BrokerConfigs(map[string]string{"message.max.bytes": "200000000"}))
	if err != nil {
		return nil, err
	}
	partitioner := kgo.StickyKeyPartitioner(nil)
	if l.roundRobin {
		partitioner = kgo.RoundRobinPartitioner()
	}
	client, err := kgo.NewClient(kgo.SeedBrokers(kafka.Brokers...), kgo.DefaultProduceTopic("events"), kgo.RecordPartitioner(partitioner),
		kgo.ProducerBatchCompression(*cmp.Or(l.codec, new(kgo.Lz4Compression()))),
		kgo.ProducerBatchMaxBytes(int32(cmp.Or(l.batchBytes, 256<<10))), kgo.BrokerMaxWriteBytes(1<<30),
		kgo.ManualFlushing(), kgo.MaxBufferedRecords(math.MaxInt32))
	if err != nil {
		kafka.Close()
		return nil, err
	}
	return &topic{layout: l, kafka: kafka, client: client, admin: kadm.NewClient(client), burst: max(100_000, l.batchBytes/16)}, nil
}

func (t *topic) close() {
	t.client.Close()
	t.kafka.Close()
}

// send returns once n more records are acknowledged.
func (t *topic) send(ctx context.Context, next source, n int) error {
	for ; n > 0; n -= t.burst {
		if err := t.sendBurst(ctx, next, min(n, t.burst)); err != nil {
			return err
		}
	}
	return nil
}

func (t *topic) sendBurst(ctx context.Context, next source, n int) error {
	var failure atomic.Pointer[error]
	done := func(_ *kgo.Record, err error) {
		if err != nil {
			failure.Store(new(err))
		}
	}
	var b []byte
	for range n {
		if cap(b)-len(b) < 2048 {
			b = make([]byte, 0, 64<<10)
		}
		start, keyBytes := len(b), 0
		b, keyBytes = next(b)
		r := &kgo.Record{Value: b[start+keyBytes:]}
		if !t.roundRobin {
			r.Key = b[start : start+keyBytes]
		}
		t.client.Produce(ctx, r, done)
	}
	t.sent += n
	err := t.client.Flush(ctx)
	return *cmp.Or(failure.Load(), &err)
}

// reach returns a group's offsets once they cover so many records. It asks Kafka, so that
// watching costs no contender anything.
func (t *topic) reach(ctx context.Context, group string, records int) (kadm.Offsets, error) {
	for {
		offsets, _ := t.admin.FetchOffsets(ctx, group) // the group may not exist yet
		left := int64(records)
		offsets.Each(func(o kadm.OffsetResponse) { left -= max(0, o.At) })
		if left <= 0 {
			return offsets.Offsets(), nil
		}
		if !retry.Sleep(ctx, 50*time.Millisecond) {
			return nil, context.Cause(ctx)
		}
	}
}

// trim waits for headcount to be within slack records, and deletes what it has checkpointed.
func (t *topic) trim(ctx context.Context, slack int) error {
	offsets, err := t.reach(ctx, "headcount", t.sent-slack)
	if err == nil {
		_, err = t.admin.DeleteRecords(ctx, offsets)
	}
	return err
}
