package faults

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/apache"
)

// producer is idempotent and retries for good, so each value lands exactly once. A loss fails the rig.
type producer struct {
	name string
	send func(values [][]byte)
	// finish returns once all that was sent is acknowledged.
	finish func() error
}

func (r *rig) producers() []producer {
	// Few batches, as LZ4 takes a buffer of megabytes for each, and the race detector hinders their reuse.
	all := []producer{r.franz(kgo.Lz4Compression(), kgo.ProducerLinger(250*time.Millisecond))}
	if *kafkaFlag == "apache" {
		all = append(all, r.java(), r.kcat())
	}
	return all
}

func (r *rig) franz(codec kgo.CompressionCodec, opts ...kgo.Opt) producer {
	opts = append(opts, kgo.ProducerBatchCompression(codec), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()))
	produce, finish := r.franzClient(opts...)
	send := func(values [][]byte) {
		for _, value := range values {
			produce(kgo.SliceRecord(value))
		}
	}
	return producer{name: "franz-go", send: send, finish: finish}
}

func (r *rig) franzClient(opts ...kgo.Opt) (produce func(*kgo.Record), finish func() error) {
	client, err := r.kafka.client(append(opts, kgo.DefaultProduceTopic(topic), kgo.MaxBufferedRecords(200_000),
		kgo.UnknownTopicRetries(-1), kgo.StopProducerOnDataLossDetected())...)
	r.must(err)
	r.t.Cleanup(client.Close)
	acked := func(_ *kgo.Record, err error) {
		if err != nil {
			r.fail(fmt.Errorf("franz-go lost a record: %w", err))
		}
	}
	finish = func() error {
		ctx, cancel := context.WithTimeout(r.ctx, patience())
		defer cancel()
		return client.Flush(ctx)
	}
	return func(record *kgo.Record) { client.Produce(r.ctx, record, acked) }, finish
}

func (r *rig) java() producer {
	p, err := apache.Java("testdata/Feed.java", strings.Join(r.kafka.brokers, ","), topic)
	r.must(err)
	java := r.piped("java", p)
	r.must(await(r.ctx, "the Java producer", func(context.Context) error {
		if out := p.Output(); !strings.Contains(out, "ready\n") {
			return errors.New(out)
		}
		return nil
	}))
	return java
}

func (r *rig) kcat() producer {
	program, err := exec.LookPath("kcat")
	r.must(err)
	// -E keeps it going while no broker answers.
	p, err := testrig.Start(nil, program, "-P", "-E", "-b", strings.Join(r.kafka.brokers, ","), "-t", topic, "-z", "snappy",
		"-X", "enable.idempotence=true", "-X", "message.timeout.ms=0", "-X", "linger.ms=100",
		"-X", "topic.metadata.refresh.interval.ms=2000", "-X", "reconnect.backoff.max.ms=1000")
	r.must(err)
	return r.piped("kcat", p)
}

// piped makes a producer of a program that sends each line of its input.
func (r *rig) piped(name string, p *testrig.Process) producer {
	r.t.Cleanup(p.Kill)
	context.AfterFunc(r.ctx, p.Kill) // frees a blocked write
	go func() {
		if err := p.Wait(); err != nil {
			r.fail(fmt.Errorf("%s: %w\n%s", name, err, p.Output()))
		}
	}()
	return producer{
		name: name,
		send: func(values [][]byte) {
			if _, err := p.Stdin.Write(append(bytes.Join(values, []byte("\n")), '\n')); err != nil {
				r.fail(fmt.Errorf("%s: %w\n%s", name, err, p.Output()))
			}
		},
		finish: func() error {
			p.Stdin.Close()
			return finish(r.ctx, name, p)
		},
	}
}
