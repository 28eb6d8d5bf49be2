package faults

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/headcount/headcount/internal/retry"
	"github.com/headcount/headcount/test/testrig"
	"github.com/headcount/headcount/test/testrig/recount"
)

const (
	outagePartitions = 2
	// memory.limit is soft and leaves out the code, so the bound only shows that the backlog is not held.
	residentBound = 120 << 20
	backlogBytes  = 128 << 20
)

// outage is one worker that finds a server down and a backlog waiting.
type outage struct {
	*rig
	worker   *worker
	ledger   *ledger
	events   *recount.Events
	producer producer
}

func TestLongOutages(t *testing.T) {
	testrig.Long(t)
	t.Parallel()
	o := &outage{rig: newRig(t, 1, outagePartitions), ledger: newLedger(), events: recount.NewEvents(1, days, users, keys)}
	o.producer = o.franz(kgo.NoCompression())

	o.hire("1m") // outlasts the freeze, so that the worker wakes up reading
	o.pileUp()
	o.house.Kill()
	o.worker.Signal(syscall.SIGCONT)
	before := o.watch("ClickHouse")
	// The worker has stopped fetching, as its memory shows. Its lag must rise all the same.
	o.send(take(o.events, 1000))
	o.must(await(o.ctx, "the lag to rise", func(context.Context) error {
		if o.metrics()["headcount_lag_records"] < before["headcount_lag_records"]+1000 {
			return errors.New("it stands still")
		}
		return nil
	}))
	o.must(o.house.Restart(o.ctx))
	o.must(o.awaitEnd())
	o.stopWithoutClickHouse()

	o.hire("2s") // a restarted broker waits this long for the worker's old membership
	o.pileUp()
	o.worker.Signal(syscall.SIGCONT)
	o.must(o.worker.awaitWork(o.ctx))
	o.kafka.stop(0)
	o.watch("Kafka")
	o.must(o.kafka.start(o.ctx, 0))
	o.must(o.awaitEnd())
	o.must(o.worker.terminate(o.ctx))

	o.audit(o.ledger)

	// Here, as a broker of their own would take longer to start than they do to run.
	if c, ok := o.kafka.cluster.(apacheCluster); ok {
		c.testRefusals(t)
	}
}

// hire starts the worker and sees it count.
func (o *outage) hire(session string) {
	var err error
	o.worker, err = o.startWorker("--memory.limit", "32MiB", "--flush.interval", "200ms", "--kafka.session_timeout", session)
	o.must(err)
	o.send(take(o.events, 1000))
	o.must(o.awaitEnd())
}

func (o *outage) send(values [][]byte) {
	o.producer.send(o.ledger.enter(values))
	o.must(o.producer.finish())
}

func (o *outage) metrics() map[string]float64 {
	all, err := o.worker.metrics(o.ctx)
	o.must(err)
	return all
}

// pileUp freezes the worker, makes a backlog, and leaves the worker frozen.
// The bulk is broken records, as a dead letter is held whole until it is written.
func (o *outage) pileUp() {
	o.worker.Signal(syscall.SIGSTOP)
	broken := bytes.Repeat([]byte("x"), 32<<10)
	var backlog [][]byte
	for range backlogBytes / len(broken) {
		backlog = append(append(backlog, broken), take(o.events, 10)...)
	}
	for part := range slices.Chunk(backlog, 5000) {
		o.send(part)
	}
}

// stopWithoutClickHouse leaves events that the worker could not flush, for the next one to count.
func (o *outage) stopWithoutClickHouse() {
	o.house.Kill()
	o.send(take(o.events, 1000))
	if err := o.worker.terminate(o.ctx); !errors.Is(err, errUnflushed) {
		o.t.Errorf("a stop without ClickHouse: want exit status 1 and the cause, got %v", err)
	}
	o.must(o.house.Restart(o.ctx))
}

// watch checks the worker's retries and memory for a while, and returns its last metrics.
func (o *outage) watch(server string) map[string]float64 {
	const retries = "headcount_retries_total"
	o.must(o.worker.awaitRise(o.ctx, retries))
	began, first := time.Now(), o.metrics()
	last, resident := first, 0.0
	for time.Since(began) < 3*time.Second && retry.Sleep(o.ctx, 200*time.Millisecond) {
		last = o.metrics()
		resident = max(resident, last["process_resident_memory_bytes"])
	}
	tries, seconds := last[retries]-first[retries], time.Since(began).Seconds()
	o.t.Logf("%s down: %.0f retries in %.1fs, at most %.0f MiB resident", server, tries, seconds, resident/(1<<20))
	// A step backs off within ten tries. The steps are the lanes, the flush and the group.
	// A slow machine only makes fewer.
	if bound := (outagePartitions + 2) * (10 + seconds); tries > bound {
		o.t.Errorf("%s down: want at most %.0f retries", server, bound)
	}
	if resident > residentBound && !testrig.Race {
		o.t.Errorf("%s down: want at most %d MiB resident", server, residentBound>>20)
	}
	return last
}
