package ingest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// meter is a Memory that refuses more than most at once.
type meter struct {
	mu               sync.Mutex
	most, held, peak int
}

func (m *meter) Take(_ context.Context, bytes int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if bytes > m.most {
		return TooLarge{bytes}
	}
	m.held += bytes
	m.peak = max(m.peak, m.held)
	return nil
}

func (m *meter) Give(bytes int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.held -= bytes
}

// readAll runs a Reader until each cursor has reached the end, and returns the values of each.
func readAll(t *testing.T, r Reader, end int64, delivered func()) ([][]string, error) {
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	values, places := make([][]string, len(r.Cursors)), make([]int64, len(r.Cursors))
	for i, c := range r.Cursors {
		places[i] = c.place.Offset
	}
	out, ended := make(chan *Delivery), make(chan error, 1)
	go func() { ended <- r.Run(ctx, out) }()
	for slices.Min(places) < end {
		select {
		case err := <-ended:
			return nil, errors.Join(err, ctx.Err())
		case d := <-out:
			for _, part := range d.Parts {
				part.Each(places[part.Cursor], func(record *Record) bool {
					values[part.Cursor] = append(values[part.Cursor], string(record.Value))
					return true
				})
				places[part.Cursor] = part.Next().Offset
			}
			d.Release()
			delivered()
		}
	}
	cancel()
	return values, <-ended
}

// The requests are so small that most reach their limit, which is when kfake forgets the aborted transactions.
func TestAReaderServesManyPartitionsInOrder(t *testing.T) {
	const partitions, rounds = 40, 6
	r := newRig(t, kfake.NumBrokers(3))
	must(t, r.CreateTopic("wide", partitions, nil))
	p := r.producer(kgo.TransactionalID("p"), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	for round := range rounds {
		must(t, p.BeginTransaction())
		var records []*kgo.Record
		for partition := range int32(partitions) {
			records = append(records, &kgo.Record{Topic: "wide", Partition: partition, Value: fmt.Append(nil, partition, ":", round)})
		}
		r.send(p, records...)
		must(t, p.EndTransaction(t.Context(), round%2 == 0))
	}
	client := r.connect("wide")
	topics, err := client.Topics(t.Context())
	must(t, err)
	var requests atomic.Int64
	r.ControlKey(int16(kmsg.Fetch), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	reader := Reader{Bytes: 5000, Memory: &meter{most: 1 << 20},
		Failed: func(Partition, error) error { return nil }, Recovered: func(Partition) {}}
	for partition := range int32(partitions) {
		reader.Cursors = append(reader.Cursors, client.Cursor(topics[0], partition, beginning, 1<<20))
	}
	reader.Cursors = append(reader.Cursors, client.Cursor(topics[0], 0, Place{4, -1}, 1<<20))
	got, err := readAll(t, reader, 2*rounds, sync.OnceFunc(r.ShufflePartitionLeaders))
	must(t, err)
	for partition := range partitions {
		equal(t, strings.Join(got[partition], " "), fmt.Sprintf("%d:0 %[1]d:2 %[1]d:4", partition))
	}
	equal(t, got[partitions], []string{"0:2", "0:4"})
	equal(t, reader.Memory.(*meter).held, 0)
	if requests.Load() >= partitions {
		t.Errorf("%d requests", requests.Load())
	}
}

func TestAResponseThatCannotFitIsNamed(t *testing.T) {
	r := newRig(t)
	must(t, r.CreateTopic("wide", 9, nil))
	r.send(r.producer(kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.RecordPartitioner(kgo.ManualPartitioner())),
		&kgo.Record{Topic: "wide", Partition: 5, Value: make([]byte, 900_000)})
	client := r.connect("wide")
	topics, err := client.Topics(t.Context())
	must(t, err)
	reader := Reader{Bytes: 1000, Memory: &meter{most: 100_000}, Failed: func(_ Partition, err error) error { return err }}
	for partition := range int32(9) {
		reader.Cursors = append(reader.Cursors, client.Cursor(topics[0], partition, beginning, 1000))
	}
	_, err = readAll(t, reader, 1, func() {})
	if !errors.As(err, new(TooLarge)) || !strings.Contains(err.Error(), "wide/5: the batch at offset 0") {
		t.Errorf("got %v", err)
	}
}
