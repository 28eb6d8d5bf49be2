// Package producer publishes events, keyed by user.
package producer

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/config"
	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/internal/metric"
	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/internal/servers/kafkaconn"
)

const (
	patience = time.Minute
	// MaxValueBytes leaves room for a key inside the 1 MB that a broker takes by default.
	MaxValueBytes = 990_000
)

// ErrTooLarge is returned for a value that was not sent. Others still can be.
var ErrTooLarge = fmt.Errorf("the event is over %d bytes, more than Kafka takes by default", MaxValueBytes)

// Producer uses franz-go because kafka-go's writer is not idempotent: its retry after a lost
// acknowledgement makes a second record, which would be counted.
type Producer struct {
	// MadeTopic says that New made its topic.
	MadeTopic bool

	client *kgo.Client
	user   func([]byte) []byte
	stuck  context.Context // ends at the first failure
	fail   context.CancelCauseFunc

	mu       sync.Mutex
	acked    int64
	answered time.Time
}

// New checks that the topic exists. It makes a missing one only in the Kafka of `headcount dev`.
func New(ctx context.Context, cfg *config.Config, topic string) (*Producer, error) {
	conn, err := kafkaconn.New(cfg.Kafka)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	options := append(conn.ProducerOptions(), kgo.DefaultProduceTopic(topic), kgo.RecordPartitioner(partitioner{}),
		kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerLinger(20*time.Millisecond),
		kgo.MaxBufferedRecords(100_000), kgo.MaxBufferedBytes(32<<20))
	p := &Producer{user: ingest.FieldPicker(metric.Input{}, metric.Field{Paths: cfg.Fields["user"]}), answered: time.Now()}
	if p.client, err = kgo.NewClient(options...); err != nil {
		return nil, err
	}
	err = retry.Within(ctx, cfg.Startup.Timeout, func(ctx context.Context) error { return p.findTopic(ctx, conn, topic) })
	if err != nil {
		p.client.Close()
		return nil, err
	}
	p.stuck, p.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	go p.watch()
	return p, nil
}

// watch gives up on a broker that has gone quiet, as an idempotent producer would wait for good.
func (p *Producer) watch() {
	for retry.Sleep(p.stuck, time.Second) {
		p.mu.Lock()
		if p.client.BufferedProduceRecords() == 0 {
			p.answered = time.Now()
		} else if time.Since(p.answered) > patience {
			p.fail(fmt.Errorf("kafka acknowledged nothing for %v", patience))
		}
		p.mu.Unlock()
	}
}

// Record is what is published.
type Record struct {
	Topic      string // empty is the producer's own
	Key, Value []byte
	Headers    []Header
	// Partition, unless nil, is where it goes whatever its key. If the topic has too few, it wraps around.
	Partition *int32
}

// Fits reports whether the record is small enough to be sent.
func (r Record) Fits() bool {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size <= MaxValueBytes
}

// Header is one of a record's.
type Header = kgo.RecordHeader

// Send queues a copy of a JSON event, keyed by its user.
func (p *Producer) Send(value []byte) error {
	return p.SendRecord(Record{Key: p.user(value), Value: value})
}

// SendRecord queues a copy of a record.
func (p *Producer) SendRecord(r Record) error {
	if !r.Fits() {
		return ErrTooLarge
	}
	record := &kgo.Record{Topic: r.Topic, Key: bytes.Clone(r.Key), Value: bytes.Clone(r.Value), Headers: r.Headers, Partition: anyPartition}
	if r.Partition != nil {
		record.Partition = *r.Partition
	}
	p.client.Produce(p.stuck, record, p.done)
	if p.stuck.Err() != nil {
		return context.Cause(p.stuck)
	}
	return nil
}

func (p *Producer) done(_ *kgo.Record, err error) {
	if errors.Is(err, kerr.MessageTooLarge) {
		err = fmt.Errorf("%w; raise the topic's max.message.bytes to its default of 1 MB", err)
	}
	if err != nil {
		p.fail(fmt.Errorf("kafka: %w", err))
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.acked, p.answered = p.acked+1, time.Now()
}

// Close waits for what is queued, and returns how many events were acknowledged in all.
func (p *Producer) Close() (acked int64, err error) {
	_ = p.client.Flush(p.stuck) // it fails only with the cause below
	err = context.Cause(p.stuck)
	p.fail(nil)
	p.client.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.acked, err
}
