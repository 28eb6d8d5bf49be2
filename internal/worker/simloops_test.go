package worker

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/ingest"
	"github.com/headcount/headcount/sinks"
	"github.com/headcount/headcount/test/testrig"
)

// The worker's real loops run on goroutines, against the faulty store and an in-process Kafka.
// A seed fixes the logs and the order of the mishaps. It cannot fix how the goroutines interleave, so a failure may not replay.
func TestRealLoops(t *testing.T) {
	// Between them these have cells, limits on keys and cells, repeats, schemas and corrected copies. None erases or updates.
	seeds := []uint64{6, 9, 10, 15, 21, 39}
	var evictions atomic.Int64
	for round := 0; round < 3 && evictions.Load() == 0; round++ { // a starved machine may need another
		var worlds sync.WaitGroup
		for _, seed := range seeds {
			worlds.Go(func() { // all at once, as they mostly wait
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { evictions.Add(playRealLoops(t, seed)) })
			})
		}
		worlds.Wait()
	}
	if evictions.Load() == 0 {
		t.Error("the memory limit never made a worker drop a window and read it back")
	}
}

func playRealLoops(t *testing.T, seed uint64) (evictions int64) {
	want, err := uncompacted(t, seed).finish()
	if err != nil {
		t.Fatal(err)
	}
	c := newCluster(t, uncompacted(t, seed), seed)
	c.start("main")
	c.start("main")
	c.start("rival")
	for range 60 {
		c.mishap()
		time.Sleep(40 * time.Millisecond)
	}
	c.heal()
	c.awaitCheckpoints()
	c.stopAll()
	t.Logf("%d workers ran, and read back %d evicted windows", c.started, c.evictions)
	if err := c.finishAs(want); err != nil {
		t.Error(err)
	}
	return c.evictions
}

// uncompacted has a record in the place of each hole, as a producer cannot leave one.
func uncompacted(t *testing.T, seed uint64) *world {
	w := newWorld(simBase(t), seed)
	for _, log := range w.logs {
		for i, e := range log {
			if e.compacted {
				log[i] = simEvent{day: e.day, value: []byte(`{"type":"unread"}`)}
			}
		}
	}
	return w
}

// cluster is a world whose logs are in Kafka, and whose writers are real workers.
type cluster struct {
	t        *testing.T
	dice     *rand.Rand
	producer *kgo.Client
	live     []*process
	started  int
	running  sync.WaitGroup

	mu sync.Mutex // guards the store, and what the world notes of its rows
	*world
	evictions int64
}

func newCluster(t *testing.T, w *world, seed uint64) *cluster {
	const sessionTimeout = 600 * time.Millisecond // which a flush that keeps failing outlasts, so its worker becomes a zombie
	c := &cluster{t: t, world: w, dice: rand.New(rand.NewPCG(seed, 2))}
	cfg := w.base.cfg
	cfg.Kafka.Brokers = testrig.Kafka(t, len(w.logs), kfake.GroupMinSessionTimeout(sessionTimeout)).Brokers
	cfg.Kafka.SessionTimeout, cfg.Flush.Interval = sessionTimeout, 50*time.Millisecond
	var err error
	c.producer, err = kgo.NewClient(kgo.SeedBrokers(cfg.Kafka.Brokers...), kgo.RecordPartitioner(kgo.ManualPartitioner()),
		kgo.ProducerLinger(0))
	c.must(err)
	t.Cleanup(c.producer.Close)
	kafka, err := ingest.NewClient(cfg.Kafka)
	c.must(err)
	defer kafka.Close()
	w.plan.Topics, err = kafka.Topics(t.Context())
	c.must(err)
	w.plan.Sources["events"].Topic = w.plan.Topics[0]
	clear(w.ends)
	w.store.faulty = true
	t.Cleanup(c.stopAll)
	return c
}

func (c *cluster) must(err error) {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
}

func (c *cluster) locked(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
}

func (c *cluster) start(group string) {
	cfg := *c.base.cfg
	cfg.Kafka.Group, cfg.Memory.Limit = group, 16<<10
	kafka, err := ingest.NewClient(cfg.Kafka)
	c.must(err)
	ctx, stop := context.WithCancel(context.Background())
	p := &process{simStore: c.store, cluster: c, group: group, stop: stop}
	counters := 1 + c.dice.IntN(2)
	consume := func() error {
		w := New(&cfg, slog.New(slog.DiscardHandler), Servers{Kafka: kafka, Schemas: p}, Options{})
		w.store, w.planner, w.tender = p, p, p
		w.join, w.counters, w.pace = c.base.join, counters, pace{counters, counters}
		return w.consume(ctx)
	}
	c.live, c.started = append(c.live, p), c.started+1
	c.running.Go(func() {
		defer kafka.Close()
		err := consume()
		for ; strings.Contains(fmt.Sprint(err), "memory.limit"); err = consume() {
			cfg.Memory.Limit *= 2 // as the refusal asks
		}
		if ctx.Err() == nil || err != nil && !errors.Is(err, errCrashed) {
			c.t.Errorf("a worker ended with %v", err)
		}
	})
}

// replace ends a worker, with or without its last flush, and starts another.
func (c *cluster) replace(crash bool) {
	i := c.dice.IntN(len(c.live))
	p := c.live[i]
	c.live = slices.Delete(c.live, i, i+1)
	c.locked(func() {
		p.crashed = crash
		p.stop()
	})
	c.start(p.group)
}

func (c *cluster) mishap() {
	partition := c.dice.IntN(len(c.logs))
	switch roll := c.dice.IntN(30); {
	case roll < 3:
		c.replace(roll > 0)
	case roll < 4:
		c.locked(func() { c.store.visible = nil }) // ClickHouse restarts
	case roll < 7:
		c.locked(c.store.landLate)
	case roll < 8: // which drops a flush, so that the next session is limited
		c.locked(func() {
			key := registryKey("erasures")
			c.store.durable.merge([]fact{{key: key, version: c.store.durable.version(key) + 2}})
		})
	case roll < 10:
		c.locked(func() { c.deleteCheckpointed(partition) })
	case roll < 13: // faults come in spells, between which the workers get somewhere
		c.locked(func() { c.store.faulty = !c.store.faulty })
	default:
		// The last record waits for heal. A worker may have begun at a checkpoint that was then lost, and only a new record mends that.
		left := int64(len(c.logs[partition])) - 1 - c.ends[partition]
		c.produce(partition, min(left, 1+c.dice.Int64N(int64(3*len(c.logs)))))
	}
}

func (c *cluster) deleteCheckpointed(partition int) {
	c.expire(partition)
	var before kadm.Offsets
	before.AddOffset("events", int32(partition), c.starts[partition], -1)
	_, err := kadm.NewClient(c.producer).DeleteRecords(c.t.Context(), before)
	c.must(err)
}

func (c *cluster) produce(partition int, most int64) {
	from := c.ends[partition]
	c.ends[partition] = min(from+most, int64(len(c.logs[partition])))
	var records []*kgo.Record
	for _, e := range c.logs[partition][from:c.ends[partition]] {
		// All at one time, as in the world with no fault.
		r := &kgo.Record{Topic: "events", Partition: int32(partition), Value: e.value, Timestamp: time.Unix(1e9, 0)}
		for _, h := range e.headers {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Content})
		}
		records = append(records, r)
	}
	c.must(c.producer.ProduceSync(c.t.Context(), records...).FirstErr())
}

// heal leaves the rest of the logs to the two peers, with all that they hold.
func (c *cluster) heal() {
	c.locked(func() { c.store.faulty = false })
	for _, p := range c.live {
		if p.group != "main" {
			p.stop()
		}
	}
	for partition, log := range c.logs {
		c.produce(partition, int64(len(log)))
	}
}

// awaitCheckpoints leaves nothing for the writer of finish to count.
func (c *cluster) awaitCheckpoints() {
	deadline := time.Now().Add(time.Minute)
	for _, m := range c.plan.Metrics {
		for partition, end := range c.ends {
			key := factKey{table: "checkpoints", Stream: sinks.Stream{Metric: m.ID, Partition: int32(partition)}}
			for reached := int64(-1); reached < end; c.locked(func() { reached = c.store.durable.version(key) }) {
				if time.Now().After(deadline) || c.t.Failed() {
					c.t.Fatalf("%s stands at %d of %d in partition %d", m.Name, reached, end, partition)
				}
				time.Sleep(time.Millisecond)
			}
		}
	}
}

func (c *cluster) stopAll() {
	for _, p := range c.live {
		p.stop()
	}
	c.running.Wait()
}
